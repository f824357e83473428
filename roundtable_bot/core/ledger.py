"""The ledger of turns: which run has claimed which, which failed, and what they cost."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from roundtable_bot.core.state import OMIT_IF_DEFAULT, Event, Part, State, Task, Turn
from roundtable_bot.core.text import Name


class Cause(StrEnum):
    """Why a turn failed, for the failures that code tells apart. `error` is only for people."""

    TIMED_OUT = "timed_out"
    # Its run was stopped, which is no fault of the seat.
    INTERRUPTED = "interrupted"
    EMPTY_REPLY = "empty_reply"


@dataclass(frozen=True, slots=True)
class Spend:
    """`input_tokens` includes cached ones. `unpriced_calls` had no known price."""

    usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    unpriced_calls: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.usd + other.usd,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.calls + other.calls,
            self.unpriced_calls + other.unpriced_calls,
        )


class TurnsClaimed(Event):
    """The run `holder` takes these turns."""

    turns: tuple[Name, ...]
    holder: Name
    until: float

    def apply(self, state: State) -> None:
        state.edit(Ledger).claims.update(dict.fromkeys(self.turns, self))


class ClaimsReleased(Event):
    """These turns are free to be taken again."""

    turns: tuple[Name, ...]

    def apply(self, state: State) -> None:
        for turn in self.turns:
            state.edit(Ledger).claims.pop(turn, None)


class TurnEnded(Event):
    """A turn's cost or failure. Its answer is the next event."""

    turn: Name
    task: Task
    seat: Name
    model: str
    spend: Spend
    error: str | None = None
    stopped_by_budget: bool = False
    optional: bool = False
    # What a reader of the report should know, such as that a fallback model answered.
    notes: tuple[str, ...] = ()
    cause: Cause | None = field(default=None, metadata=OMIT_IF_DEFAULT)

    def apply(self, state: State) -> None:
        ledger = state.edit(Ledger)
        ledger.claims.pop(self.turn, None)
        ledger.relayed.pop(self.turn, None)
        ledger.spend += self.spend
        if self.error is None:
            ledger.failures.pop(self.turn, None)
            # A vote belongs to the review before it, so that review's notes still apply.
            earlier = ledger.notes.get(self.seat, ()) if self.task == Task.VOTE else ()
            if notes := tuple(dict.fromkeys((*earlier, *self.notes))):
                ledger.notes[self.seat] = notes
            else:
                ledger.notes.pop(self.seat, None)
        else:
            ledger.failures[self.turn] = self


class TurnRelayed(Event):
    """The turn stays open, with no claim, until `roundtable-bot answer TICKET` gives its reply."""

    turn: Name
    seat: Name
    ticket: Name

    def apply(self, state: State) -> None:
        ledger = state.edit(Ledger)
        ledger.claims.pop(self.turn, None)
        ledger.relayed[self.turn] = self


class TurnsReopened(Event):
    """These failed turns are due again."""

    turns: tuple[Name, ...]

    def apply(self, state: State) -> None:
        for turn in self.turns:
            state.edit(Ledger).failures.pop(turn, None)


class Ledger(Part):
    claims: dict[str, TurnsClaimed] = field(default_factory=dict)
    failures: dict[str, TurnEnded] = field(default_factory=dict)
    relayed: dict[str, TurnRelayed] = field(default_factory=dict)
    spend: Spend = field(default_factory=Spend)
    # The latest notes of each seat that has any.
    notes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def without_failed(self, turns: Iterable[Turn]) -> list[Turn]:
        return [turn for turn in turns if turn.id not in self.failures]

    def holder(self, turn: Turn, now: float) -> str | None:
        claim = self.claims.get(turn.id)
        return claim.holder if claim and claim.until > now else None
