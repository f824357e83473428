"""The thread pool for reviews and talks. It cancels them when the server stops."""

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from roundtable_bot.core.state import Turn
from roundtable_bot.render import one_line
from roundtable_bot.runner.run import Progress

MAX_THREADS = 32

Result = TypeVar("Result")


class RunPool(Progress):
    """Also each run's `Progress`, which is how it learns of the tasks to cancel."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._pool = ThreadPoolExecutor(MAX_THREADS, "panel")
        self._runs: set[asyncio.Task[object]] = set()

    def start(self, work: Callable[[], Result]) -> Future[Result]:
        return self._pool.submit(work)

    def warn(self, text: str) -> None:
        print(one_line(text), file=sys.stderr, flush=True)

    def started(self, turn: Turn) -> None:
        self._track_task()

    def waiting(self) -> None:
        self._track_task()

    def _track_task(self) -> None:
        task = asyncio.current_task()
        assert task
        if task not in self._runs:
            self._runs.add(task)
            task.add_done_callback(self._runs.discard)
        if self.stopping.is_set():
            task.cancel()

    def stop(self) -> None:
        self.stopping.set()
        for task in list(self._runs):
            # Its loop may have closed this instant.
            with suppress(RuntimeError):
                task.get_loop().call_soon_threadsafe(task.cancel)
        self._pool.shutdown(cancel_futures=True)
