"""Running the turns of the configured reviewers at one table."""

from contextlib import suppress
from dataclasses import replace

from roundtable_bot.core.engine import Retry
from roundtable_bot.core.state import Command, Event
from roundtable_bot.hub.context import Hub
from roundtable_bot.log.journal import Journal


class SeatJournal(Journal):
    """A run's own view of a table, which writes by the hub's rules."""

    def __init__(self, hub: Hub, topic: str) -> None:
        super().__init__(hub.tables.store, topic)
        self._hub = hub

    def submit(self, *commands: Command) -> list[Event]:
        if self._hub.workers.stopping.is_set():
            # A turn that the server's end cut short has not failed: the next server takes it.
            commands = (*commands, Retry())
        with self._hub.tables.writing():
            return super().submit(*self._hub.tables.completed(*commands))


def take_seat_turns(hub: Hub, journal: SeatJournal) -> None:
    # The seats' libraries are slow to import, and most tables have no seats.
    from roundtable_bot.hub.seat_turns import taker_and_run
    from roundtable_bot.runner.loop import take_turns

    taker, run = taker_and_run(hub, journal)
    # A run that is cancelled ends as if by Ctrl-C.
    with suppress(KeyboardInterrupt):
        take_turns(journal, taker, replace(run, retry_failed=False))
