"""First-come, first-served locks: one between threads, and one between processes."""

import fcntl
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def fair_file_lock(folder: Path) -> Iterator[None]:
    """Not `filelock`, which polls: each write would cost more, and each handover a sleep."""
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        # A file lock is not fair: a busy process would take it again before a waiting one wakes.
        # Whoever waits holds the queue, so that the other has to wait behind it.
        with (folder / "queue").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class FairLock:
    """Re-entrant. With `threading.RLock`, a waiter that wakes too slowly can starve."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        # The first is the owner.
        self._queue: deque[tuple[int, threading.Event]] = deque()
        self._depth = 0

    def __enter__(self) -> None:
        me, turn = threading.get_ident(), threading.Event()
        with self._mutex:
            if not self._queue or self._queue[0][0] != me:
                self._queue.append((me, turn))
            if self._queue[0][0] == me:
                turn.set()
        turn.wait()
        self._depth += 1

    def __exit__(self, *failure: object) -> None:
        self._depth -= 1
        if not self._depth:
            with self._mutex:
                self._queue.popleft()
                if self._queue:
                    self._queue[0][1].set()
