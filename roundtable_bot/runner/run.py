"""What the loop is given: a `Taker` for a protocol's turns, a `Run`, and its claims' `Holder`."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from filelock import FileLock

from roundtable_bot.core.ledger import (
    TurnEnded,
)
from roundtable_bot.core.state import Command, Event, Turn
from roundtable_bot.runner.budget import Budget
from roundtable_bot.seats.base import Meter

_LOCAL = "local-"
_LOCAL_FOLDER = "roundtable-runs"
# A name comes from the log, so it must not be able to leave the folder of lock files.
_HOLDER = re.compile(r"[\w-]{1,100}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Holder:
    """The run that holds a claim."""

    name: str
    # Whether another holder is known to have died. If unsure, its claims expire in time.
    gone: Callable[[str], bool]


@contextmanager
def process_holder(folder: Path, name: str, also_gone: Callable[[str], bool]) -> Iterator[Holder]:
    """Lock a file in `folder` while the run lasts. The system unlocks it however the run ends.

    `also_gone` is asked about the holders whose death no unlocked file shows.
    """

    def gone(other: str) -> bool:
        if other == name or not _HOLDER.fullmatch(other):
            return False
        return _is_unlocked(_lock_file(folder, other)) or also_gone(other)

    try:
        with FileLock(_lock_file(folder, name)):
            yield Holder(name, gone)
    finally:
        _lock_file(folder, name).unlink(missing_ok=True)


def local_holder(git_dir: Path) -> AbstractContextManager[Holder]:
    """For a local log. All its runs share one folder, so a run with no file there has ended."""
    name = _LOCAL + secrets.token_hex(8)
    return process_holder(git_dir / _LOCAL_FOLDER, name, partial(has_ended, git_dir))


def has_ended(git_dir: Path, holder: str) -> bool:
    """Whether this is a run on the local log whose process is gone."""
    if not (holder.startswith(_LOCAL) and _HOLDER.fullmatch(holder)):
        return False
    file = _lock_file(git_dir / _LOCAL_FOLDER, holder)
    return not file.exists() or _is_unlocked(file)


def _lock_file(folder: Path, holder: str) -> Path:
    # No prefix on a local run's file: a run of an earlier release may share the folder.
    return folder / (holder if holder.startswith(_LOCAL) else f"roundtable-{holder}.lock")


def _is_unlocked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            if path.name.startswith(_LOCAL):
                # For a local run, a missing file says the same.
                path.unlink(missing_ok=True)
            return True
    except OSError:
        # It is locked, or is another user's.
        return False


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
    # The turn has not ended, and the events say what it waits for.
    is_waiting: bool = False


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
    # On a remote log, how long a result may wait for the others, to be pushed with them.
    gather_seconds: float = 0
    # Stored with the last results, which saves a push. They must be safe to decide twice.
    closing: Sequence[Command] = ()
    poll_seconds: float = 0.2
    # Which turns this run may take.
    share: Callable[[Turn], bool] = lambda turn: True
    retry_failed: bool = True
    # Set for a run that may write only in its own time slots.
    pace: Pace | None = None
    # Called only if there is a turn to take, since it may load the price list.
    warnings: Callable[[], Sequence[str]] = tuple
