"""How a matrix's first job divides the readings. It authorises nothing: only the log does."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Self

from pydantic import Field, TypeAdapter, ValidationError

from roundtable_bot.core.engine import next_turns
from roundtable_bot.core.ledger import Cause, Ledger, Spend, TurnsReopened
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, State, Task, Turn
from roundtable_bot.errors import UsageError
from roundtable_bot.github.context import ActionContext


@dataclass(frozen=True)
class Handover:
    pull: int
    head: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
    # These two name a list of batches, which was fixed when the change was submitted.
    epoch: int
    phase: str
    # Shard n reads the batches from `cuts[n - 1]` up to `cuts[n]`.
    cuts: Annotated[tuple[int, ...], Field(min_length=2)]
    attempt: str
    # What the pull request had cost before this run.
    spend: Spend

    @classmethod
    def read(cls, context: ActionContext) -> Self | None:
        text = context.get("ROUNDTABLE_HANDOVER")
        try:
            return TypeAdapter(cls).validate_json(text) if text else None
        except ValidationError:
            raise UsageError(
                "The input `handover` must be the output `handover` of the stage `submit`, "
                "from the same release of the action."
            ) from None

    def text(self) -> str:
        return TypeAdapter(Handover).dump_json(self).decode()

    @property
    def shards(self) -> int:
        return len(self.cuts) - 1

    def turns(self, state: State, shard: int | None = None) -> set[str]:
        """The ids in one share or in all, done or not. Empty once another change is submitted."""
        review = state[Review]
        if review.epoch != self.epoch or self.phase not in review.readings:
            return set()
        start, stop = self.cuts[shard - 1 : shard + 1] if shard else (0, None)
        return {turn.id for batch in _batches(review, self.phase)[start:stop] for turn in batch}


def divide(state: State, pull: int, attempt: str, shards: int, parallel: int) -> Handover | None:
    """None if one runner can take all the readings at once, so that more would only be slower."""
    review = state[Review]
    due = {turn.id: turn for turn in next_turns(state) if turn.task == Task.REVIEW}
    if len(due) <= parallel:
        return None
    phase = next(iter(due.values())).phase
    batches = _batches(review, phase)
    unread = [n for n, batch in enumerate(batches) if any(turn.id in due for turn in batch)]
    count = min(shards, ceil(len(due) / parallel), len(unread))
    if count < 2:
        return None
    cuts = (*(unread[n * len(unread) // count] for n in range(count)), len(batches))
    spend = state[Ledger].spend
    return Handover(pull, review.current.head, review.epoch, phase, cuts, attempt, spend)


def _batches(review: Review, phase: str) -> list[list[Turn]]:
    """Seats that read the same patches stay on one runner, which shares the prompt's cache."""
    together: dict[tuple[str, ...], list[Turn]] = {}
    for turn in review.readings[phase].batches.values():
        together.setdefault(turn.about, []).append(turn)
    return list(together.values())


@dataclass(frozen=True)
class ResumeTurns(Command):
    """Make those of the turns due again that were cut short through no fault of their seat."""

    turns: set[str]
    budget_stops: bool = False

    def decide(self, state: State, now: float) -> Sequence[Event]:
        stopped = tuple(
            turn
            for turn, ended in state[Ledger].failures.items()
            if turn in self.turns
            and (
                ended.cause == Cause.INTERRUPTED or (self.budget_stops and ended.stopped_by_budget)
            )
        )
        return [TurnsReopened(stopped)] if stopped else []
