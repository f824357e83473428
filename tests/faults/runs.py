"""One run of the product: a real process, forked from one that has already imported the product."""

import multiprocessing
import os
import re
import threading
import time
from multiprocessing.connection import wait

from tests.faults import child

LONGEST_RUN_SECONDS = 240

FORKS = multiprocessing.get_context("forkserver")
# Starting a process polls all the others, and an exit code can be read only once.
_POLLING = threading.RLock()


class Hung(Exception):
    pass


class Run:
    def __init__(self, args, cwd, env, faults, own_disk, plant):
        self.args, self.stderr = args, ""
        # What happened it that can destroy a reply before it is stored.
        self.harms = set()
        # The version that a push replaced while it was at work.
        self.overtaken_version = None
        pipes = [FORKS.Pipe(duplex=False) for _ in range(3)]
        theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
        ours = [pipes[0][1], pipes[1][0], pipes[2][0]]
        details = (args, cwd, env, theirs, faults, own_disk, plant)
        self._process = FORKS.Process(target=child.enter, args=details, daemon=True)
        with _POLLING:
            self._process.start()
        self.stdin, self.stdout, errors = (
            os.fdopen(os.dup(end.fileno()), mode, buffering)
            for end, mode, buffering in zip(ours, ("wb", "rb", "rb"), (0, -1, 0), strict=True)
        )
        for end in (*theirs, *ours):
            end.close()
        self._listener = threading.Thread(target=self._listen, args=(errors,), daemon=True)
        self._listener.start()

    def poll(self):
        with _POLLING:
            return self._process.exitcode

    def kill(self):
        with _POLLING:
            self._process.kill()

    def wait(self):
        self.stdin.close()
        deadline = time.monotonic() + LONGEST_RUN_SECONDS
        while self.poll() is None:
            if time.monotonic() > deadline:
                self.kill()
                raise Hung(f"`{self.args[0]}` did not end")
            wait([self._process.sentinel], 1)
        self._listener.join()
        return self.poll()

    def fired_traps(self):
        """The traps that went off inside it."""
        return re.findall(f"{re.escape(child.FIRED)}(.*)", self.stderr)

    def _listen(self, errors):
        with errors:
            while chunk := errors.read(65536):
                self.stderr += chunk.decode(errors="replace")
