"""Start the installed commands as forks of a process that has already imported the product.

While `forked_starts` is active, this applies to every `subprocess.Popen` of such a command. The run
is a real child process with its own arguments, folder, environment, streams, signals and exit code.
It starts cold where a fork would differ: when Python or an import reads what the test has changed.
"""

import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from tests.support.fork_server import MOST_REQUEST_BYTES, SECOND_SERVER, SYS_CLONE, entry_points
from tests.support.repos import BIN, scrubbed_environment
from tests.support.threaded_seats import with_threaded_seats

TOP = Path(__file__).parents[2]
READ_AT_START = (b"PYTHON", b"LC_", b"GIT_PYTHON", b"TZ")
PLAIN_VARIABLES = {b"HOME", b"PATH", b"LANG", b"TMPDIR", b"SSL_CERT_DIR", b"GIT_CONFIG_NOSYSTEM"}

_cold_start = subprocess._fork_exec
_start_other_program = with_threaded_seats(_cold_start)


class ForkServer:
    """Starts with the first run that it is asked for.

    The slow libraries would double the cost of every fork, so only a second server imports them.
    """

    def __init__(self):
        self._commands = {str(BIN / name) for name in entry_points()}
        self._lock, self._stack = threading.Lock(), ExitStack()

    @contextmanager
    def forked_starts(self):
        with patch("subprocess._fork_exec", self._start if SYS_CLONE else _start_other_program):
            yield

    def close(self):
        self._stack.close()

    def _start(self, *details):
        """Takes the arguments of `_posixsubprocess.fork_exec`."""
        args, _, _, kept, cwd, env, stdin, _, _, stdout, _, stderr = details[:12]
        new_session, before_exec = details[15], any(map(callable, details[16:]))
        args = [os.fsdecode(arg) for arg in args]
        if args[0] not in self._commands or len(kept) > 1 or before_exec:
            return _start_other_program(*details)
        if env is None:
            env = [name + b"=" + value for name, value in os.environb.items()]
        request = pickle.dumps((args, env, os.path.abspath(cwd or "."), new_session))
        if len(request) > MOST_REQUEST_BYTES or not is_usual(env):
            return _cold_start(*details)
        streams = [own if fd < 0 else fd for own, fd in enumerate((stdin, stdout, stderr))]
        with self._lock:
            server = self._second if _may_need_slow_libraries(args, env) else self._first
            return _ask(server, request, streams)

    @cached_property
    def _second(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            pid = _ask(self._first, SECOND_SERVER, [theirs.fileno()])
        self._stack.callback(os.waitpid, pid, 0)
        return self._stack.enter_context(ours)

    @cached_property
    def _first(self):
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, (folder / "log").open("w") as log:
            server = subprocess.Popen(
                [sys.executable, "-m", "tests.support.fork_server", str(theirs.fileno())],
                cwd=TOP,
                env=scrubbed_environment(folder),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._stack.enter_context(server)
        self._stack.enter_context(ours)
        assert ours.recv(32) == b"ready", (folder / "log").read_text()
        return ours


def _ask(server, request, descriptors):
    socket.send_fds(server, [request], descriptors)
    pid = server.recv(32)
    assert pid, "The fork server has ended."
    return int(pid)


def is_usual(env):
    path = next((entry[5:] for entry in env if entry.startswith(b"PATH=")), b"")
    return (
        b"LANG=C.UTF-8" in env
        and not any(entry.startswith(READ_AT_START) for entry in env)
        and shutil.which("git", path=os.fsdecode(path))
    )


def _may_need_slow_libraries(args, env):
    """A model's key and GitHub's event come in variables."""
    names = {entry.partition(b"=")[0] for entry in env}
    return not names <= PLAIN_VARIABLES or not {"serve", "mcp"}.isdisjoint(args[1:2])
