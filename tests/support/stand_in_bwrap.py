"""Stands in for `bwrap` in `make test`. It isolates nothing: conformance tests the real one."""

import os
import sys

folder, arguments = sys.argv[1], sys.argv[2:]
root = f"{folder}/{os.getpid()}"
os.makedirs(f"{root}/tree")
for index, word in enumerate(arguments):
    if word == "--ro-bind":
        os.symlink(arguments[index + 1], arguments[index + 2].replace("/sandbox", root))
    elif word == "--info-fd":
        # No process has this id, so there is nothing to measure.
        os.write(int(arguments[index + 1]), b'{"child-pid": 0}')
os.chdir(f"{root}/tree")
command = arguments[arguments.index("sh") :]
os.execvp("sh", [word.replace("/sandbox/", f"{root}/") for word in command])
