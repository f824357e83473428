"""What a server does unasked: notice other servers, fire deadlines, and start the seats' turns."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

from roundtable_bot.errors import RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.seats import SeatJournal, take_seat_turns
from roundtable_bot.render import plain

TICK_SECONDS = 0.1
AFTER_ERROR_SECONDS = 5
AFTER_SEAT_ERROR_SECONDS = 60
COMMITS_BETWEEN_TIDYING = 200

_log = logging.getLogger(__name__)


@contextmanager
def background_scheduler(hub: Hub) -> Iterator[None]:
    thread = threading.Thread(target=_Scheduler(hub).run, name="keeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        hub.workers.stopping.set()
        thread.join()
        hub.workers.stop()


class _Scheduler:
    def __init__(self, hub: Hub) -> None:
        self.hub, self.tables = hub, hub.tables
        self._running: dict[str, Future[None]] = {}
        self._journals: dict[str, SeatJournal] = {}
        # Also after the first commit, since a stdio server may never make many.
        self._tidy_at = 1

    def run(self) -> None:
        pause = 0.0
        while not self.hub.workers.stopping.wait(pause):
            try:
                self.tables.settle_due()
                self._start_seats()
                self._tidy()
                pause = TICK_SECONDS
            except (RoundtableError, OSError) as error:
                _log.error(plain(str(error)))
                pause = AFTER_ERROR_SECONDS

    def _start_seats(self) -> None:
        for topic in [topic for topic, run in self._running.items() if run.done()]:
            if error := self._running.pop(topic).exception():
                self._put_off(topic, error)
        with self.tables.lock:
            self.tables.catch_up()
            now = time.time()
            due = [topic for topic, at in self.tables.seats_at.items() if at <= now]
        for topic in set(due) - self._running.keys():
            journal = self._journals.setdefault(topic, SeatJournal(self.hub, topic))
            self._running[topic] = self.hub.workers.start(
                partial(take_seat_turns, self.hub, journal)
            )

    def _put_off(self, topic: str, error: BaseException) -> None:
        """One table's trouble must not stop the deadlines of the others. A bug keeps its trace."""
        trace = None if isinstance(error, RoundtableError | OSError) else error
        _log.error("The seats of %s stopped: %s", topic, plain(str(error)), exc_info=trace)
        with self.tables.lock:
            if topic in self.tables.seats_at:
                self.tables.seats_at[topic] = time.time() + AFTER_SEAT_ERROR_SECONDS

    def _tidy(self) -> None:
        """Plumbing leaves loose objects, and never packs them as `git commit` would."""
        if self.tables.commits >= self._tidy_at:
            self._tidy_at = self.tables.commits + COMMITS_BETWEEN_TIDYING
            self.tables.store.repository.git("gc", "--auto", "--quiet")
