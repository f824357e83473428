"""Start the installed commands as forks of a process that has already imported the product.

While `forked_starts` is active, this applies to every `subprocess.Popen` of such a command. The run
is a real child process with its own arguments, folder, environment, streams, signals and exit code.
It starts cold where a fork would differ: when Python or an import reads what the test has changed.
"""

import ctypes
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.fork_server import MOST_REQUEST_BYTES, entry_points
from tests.support.repos import BIN, scrubbed_environment
from tests.support.threaded_seats import with_threaded_seats

TOP = Path(__file__).parents[2]
READ_AT_START = (b"PYTHON", b"LC_", b"GIT_PYTHON", b"TZ")
PR_SET_CHILD_SUBREAPER = 36

_cold_start = subprocess._fork_exec
_start_other_program = with_threaded_seats(_cold_start)


class ForkServer:
    """Starts with the first run that it is asked for."""

    def __init__(self):
        self._commands = {str(BIN / name) for name in entry_points()}
        self._lock, self._stack, self._socket = threading.Lock(), ExitStack(), None

    @contextmanager
    def forked_starts(self):
        with patch(
            "subprocess._fork_exec", self._start if sys.platform == "linux" else _cold_start
        ):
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
        request = pickle.dumps((args, os.path.abspath(cwd or "."), env, new_session))
        if len(request) > MOST_REQUEST_BYTES or not _is_usual(env):
            return _cold_start(*details)
        streams = [own if fd < 0 else fd for own, fd in enumerate((stdin, stdout, stderr))]
        with self._lock:
            self._socket = self._socket or self._connect()
            with _adopting_orphans():
                socket.send_fds(self._socket, [request], streams)
                pid, adopted = sorted(self._socket.recv(32) for _ in range(2))
        assert adopted == b"adopted", "The fork server has ended."
        return int(pid)

    def _connect(self):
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


def _is_usual(env):
    path = next((entry[5:] for entry in env if entry.startswith(b"PATH=")), b"")
    return (
        b"LANG=C.UTF-8" in env
        and not any(entry.startswith(READ_AT_START) for entry in env)
        and shutil.which("git", path=os.fsdecode(path))
    )


@contextmanager
def _adopting_orphans():
    prctl = ctypes.CDLL(None).prctl
    assert prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
