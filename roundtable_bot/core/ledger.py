"""Who is taking which turn, which turns failed, and what they all cost."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from roundtable_bot.core.state import Command, Event, Part, State, Task, Turn

# The error of a turn whose run was stopped. It is no fault of the seat.
INTERRUPTED = "Interrupted."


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


@dataclass(frozen=True)
class TurnsClaimed(Event):
    turns: tuple[str, ...]
    holder: str
    until: float

    def apply(self, state: State) -> None:
        state.edit(Ledger).claims.update(dict.fromkeys(self.turns, self))


@dataclass(frozen=True)
class ClaimsReleased(Event):
    turns: tuple[str, ...]

    def apply(self, state: State) -> None:
        for turn in self.turns:
            state.edit(Ledger).claims.pop(turn, None)


@dataclass(frozen=True)
class TurnEnded(Event):
    turn: str
    task: Task
    seat: str
    model: str
    spend: Spend
    error: str | None = None
    stopped_by_budget: bool = False
    optional: bool = False
    # What a reader of the report should know, such as that a fallback model answered.
    notes: tuple[str, ...] = ()

    def apply(self, state: State) -> None:
        ledger = state.edit(Ledger)
        ledger.claims.pop(self.turn, None)
        ledger.spend += self.spend
        if self.error is None:
            ledger.failures.pop(self.turn, None)
            # A vote belongs to the review before it, so that review's notes still hold.
            earlier = ledger.notes.get(self.seat, ()) if self.task == Task.VOTE else ()
            if notes := tuple(dict.fromkeys((*earlier, *self.notes))):
                ledger.notes[self.seat] = notes
            else:
                ledger.notes.pop(self.seat, None)
        else:
            ledger.failures[self.turn] = self


@dataclass(frozen=True)
class TurnsReopened(Event):
    turns: tuple[str, ...]

    def apply(self, state: State) -> None:
        for turn in self.turns:
            state.edit(Ledger).failures.pop(turn, None)


@dataclass
class Ledger(Part):
    claims: dict[str, TurnsClaimed] = field(default_factory=dict)
    failures: dict[str, TurnEnded] = field(default_factory=dict)
    spend: Spend = field(default_factory=Spend)
    # The latest notes of each seat that has any.
    notes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def unfailed(self, turns: Iterable[Turn]) -> list[Turn]:
        return [turn for turn in turns if turn.id not in self.failures]

    def holder(self, turn: Turn, now: float) -> str | None:
        claim = self.claims.get(turn.id)
        return claim.holder if claim and claim.until > now else None


def owed_turns(state: State) -> list[Turn]:
    return [turn for part in state.parts.values() for turn in part.owed(state)]


@dataclass(frozen=True)
class Claim(Command):
    """Take up to `most` of the free turns that `wanted` accepts."""

    holder: str
    seconds: float
    most: int
    wanted: Callable[[Turn], bool]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        ledger = state[Ledger]
        due = ledger.unfailed(owed_turns(state))
        free = [turn.id for turn in due if self.wanted(turn) and not ledger.holder(turn, now)]
        taken = tuple(free[: max(self.most, 0)])
        return [TurnsClaimed(taken, self.holder, now + self.seconds)] if taken else []


@dataclass(frozen=True)
class Renew(Command):
    """Extend a holder's claims once one of them has less than `margin` seconds left."""

    holder: str
    seconds: float
    margin: float

    def decide(self, state: State, now: float) -> Sequence[Event]:
        held = {t: c.until for t, c in state[Ledger].claims.items() if c.holder == self.holder}
        if held and min(held.values()) - now < self.margin:
            return [TurnsClaimed(tuple(held), self.holder, now + self.seconds)]
        return ()


@dataclass(frozen=True)
class Release(Command):
    """Free the claims of holders that will not finish them."""

    gone: Callable[[str], bool]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        turns = tuple(t for t, claim in state[Ledger].claims.items() if self.gone(claim.holder))
        return [ClaimsReleased(turns)] if turns else []


@dataclass(frozen=True)
class Finish(Command):
    """Record a turn. Its cost counts even if it is no longer owed."""

    ended: TurnEnded
    outcome: Sequence[Event] = ()

    def decide(self, state: State, now: float) -> Sequence[Event]:
        still_owed = any(turn.id == self.ended.turn for turn in owed_turns(state))
        if still_owed:
            return [self.ended, *self.outcome]
        return [self.ended, *(kept for event in self.outcome for kept in event.if_late(state))]


@dataclass(frozen=True)
class Retry(Command):
    """Make failed turns due again. A run asks once, when it starts."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        turns = tuple(
            turn
            for turn, failure in state[Ledger].failures.items()
            if failure.stopped_by_budget or not failure.optional
        )
        return [TurnsReopened(turns)] if turns else []
