"""A small project with a regression, tests for a scripted prover, and a `bwrap` to put on PATH."""

import shlex
import sys
from pathlib import Path

GOOD = "def half(n):\n    return n / 2\n"
BAD = "def half(n):\n    return n // 2\n"
FIXED = "def half(n):\n    return n * 0.5\n"
FLAG = "n // 2"
PROVE = {"run": f"{sys.executable} -S {{test}}"}


def written(check, path="check_half.py", **more):
    return {"path": path, "text": f"from calc import *\nassert {check}, 'wrong half'\n", **more}


PROOF = written("half(3) == 1.5")


def patch_to(line):
    hunk = f"@@ -1,2 +1,2 @@\n def half(n):\n-    return n // 2\n+    return {line}\n"
    return {"summary": "Halves properly.", "patch": f"--- a/calc.py\n+++ b/calc.py\n{hunk}"}


def put_bwrap(env, script):
    program = Path(env["PATH"].split(":")[0], "bwrap")
    program.unlink(missing_ok=True)
    program.write_text(script)
    program.chmod(0o755)


def stand_in_sandbox(env, folder):
    """Returns a function that counts the commands run so far."""
    folder.mkdir()
    command = [
        sys.executable,
        "-IS",
        str(Path(__file__).with_name("stand_in_bwrap.py")),
        str(folder),
    ]
    put_bwrap(env, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    return lambda: len(list(folder.iterdir()))
