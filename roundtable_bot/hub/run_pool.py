"""The thread pool for reviews and talks. It cancels them when the server stops."""

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from roundtable_bot.core.state import Turn
from roundtable_bot.render import one_line
from roundtable_bot.runner.run import Progress

MAX_THREADS = 32
POLL_SECONDS = 0.1


class RunPool(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(MAX_THREADS, "panel")
        self.stopping = threading.Event()

    def progress(self, is_wanted: Callable[[], bool] = lambda: True) -> Progress:
        """Give this to a run. It then ends as if by Ctrl-C once it is unwanted or the hub stops."""
        return _Canceller(lambda: is_wanted() and not self.stopping.is_set())

    def stop(self) -> None:
        self.stopping.set()
        self.shutdown(cancel_futures=True)


class _Canceller(Progress):
    """A run calls its `Progress` from its own tasks, which is how this finds them."""

    def __init__(self, is_wanted: Callable[[], bool]) -> None:
        self._is_wanted = is_wanted

    def warn(self, text: str) -> None:
        print(one_line(text), file=sys.stderr, flush=True)

    def started(self, turn: Turn) -> None:
        self._watch(asyncio.current_task())

    def waiting(self) -> None:
        if not self._is_wanted():
            raise asyncio.CancelledError

    def _watch(self, task: asyncio.Task[object] | None) -> None:
        if task is None or task.done():
            return
        if self._is_wanted():
            task.get_loop().call_later(POLL_SECONDS, self._watch, task)
        else:
            task.cancel()
