"""The server's background thread: ends rounds at their deadline, and starts the seats' reviews."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import filelock

from roundtable_bot.errors import RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.table_review import review_submission
from roundtable_bot.render import plain

TICK_SECONDS = 0.1
AFTER_ERROR_SECONDS = 5
AFTER_REVIEW_ERROR_SECONDS = 60
AFTER_LOCKED_SECONDS = 1
COMMITS_BETWEEN_GC = 200

_log = logging.getLogger(__name__)


@contextmanager
def background_scheduler(hub: Hub) -> Iterator[None]:
    thread = threading.Thread(target=_Scheduler(hub).run, name="scheduler", daemon=True)
    thread.start()
    try:
        yield
    finally:
        hub.runs.stopping.set()
        thread.join()
        hub.runs.stop()


class _Scheduler:
    def __init__(self, hub: Hub) -> None:
        self.hub, self.tables = hub, hub.tables
        # By the table's name.
        self._reviews: dict[str, Future[None]] = {}
        # Also after the first commit, since a stdio server may never make many.
        self._next_gc = 1

    def run(self) -> None:
        pause = 0.0
        while not self.hub.runs.stopping.wait(pause):
            try:
                self.tables.settle_due()
                self._start_reviews()
                self._collect_garbage()
                pause = TICK_SECONDS
            except (RoundtableError, OSError) as error:
                _log.error(plain(str(error)))
                pause = AFTER_ERROR_SECONDS

    def _start_reviews(self) -> None:
        for name in [name for name, future in self._reviews.items() if future.done()]:
            error = self._reviews.pop(name).exception()
            if isinstance(error, filelock.Timeout):
                self.tables.postpone_review(name, AFTER_LOCKED_SECONDS)
            elif error:
                # One table's error must not stop the others' deadlines. A bug keeps its traceback.
                trace = None if isinstance(error, RoundtableError | OSError) else error
                _log.error("The seats of %s stopped: %s", name, plain(str(error)), exc_info=trace)
                self.tables.postpone_review(name, AFTER_REVIEW_ERROR_SECONDS)
        for name in self.tables.due_reviews() - self._reviews.keys():
            self._reviews[name] = self.hub.runs.submit(review_submission, self.hub, name)

    def _collect_garbage(self) -> None:
        """Plumbing leaves loose objects, and never packs them as `git commit` would."""
        if self.tables.commits >= self._next_gc:
            self._next_gc = self.tables.commits + COMMITS_BETWEEN_GC
            self.tables.store.repository.git("gc", "--auto", "--quiet")
