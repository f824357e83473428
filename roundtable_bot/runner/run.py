"""What the loop is given: a `Taker` for one protocol's turns, and the options of one `Run`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from roundtable_bot.core.ledger import (
    TurnEnded,
)
from roundtable_bot.core.state import Event, Turn
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.holders import Holder
from roundtable_bot.seats.base import Meter


@dataclass(frozen=True, slots=True)
class Pace:
    """Rate-limits log pushes across `runs` shards: each in turn has a slot of `gap` seconds."""

    gap: float
    position: int
    runs: int

    @property
    def period(self) -> float:
        return self.gap * self.runs

    def seconds_to_slot(self, now: float) -> float:
        return (self.position * self.gap - now) % self.period


@dataclass(frozen=True, slots=True)
class Outcome:
    events: Sequence[Event]
    # The model that answered, if it may differ from the one that was asked.
    model: str | None = None
    notes: Sequence[str] = ()


class Taker(Protocol):
    """Takes one protocol's turns: builds the request, calls the seat, and returns the events."""

    def wants(self, turn: Turn) -> bool: ...

    def model_of(self, turn: Turn) -> str: ...

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        """Raise RoundtableError to fail this turn. The other turns go on."""

    async def aclose(self) -> None: ...


class Progress:
    """Callbacks for showing what a run does. This base class shows nothing."""

    _reported_waiting = False

    def show(self, line: str) -> None:
        """Print one line of progress, such as that a seat waits for a rate limit."""

    def warn(self, text: str) -> None:
        """About the whole run, before its first turn."""
        self.show(text)

    def started(self, turn: Turn) -> None:
        pass

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        pass

    def waiting(self) -> None:
        """Another run holds the turns that are left. Called on every poll."""
        if not self._reported_waiting:
            self._reported_waiting = True
            self.show("Another run is taking these turns. Waiting for it.")


@dataclass(frozen=True, slots=True)
class Run:
    """The limits and options of one run of the loop."""

    budget: Budget
    timeout_seconds: float
    parallel: int = 16
    progress: Progress = field(default_factory=Progress)
    # By default, a process on this machine.
    holder: Holder | None = None
    # On a remote log, how long results may gather before they are pushed together.
    gather_seconds: float = 0
    poll_seconds: float = 0.2
    # Which turns this run may take.
    share: Callable[[Turn], bool] = lambda turn: True
    retry_failed: bool = True
    # A run that may write only now and then claims all its share at once, so that it never idles.
    pace: Pace | None = None
    # Called only if there is a turn to take, since it may load the price list.
    warnings: Callable[[], Sequence[str]] = tuple
