"""The core's entry points: deciding, applying and validating events, and running turns.

The verdict comes from `gate`, in `review/gate.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import field

from roundtable_bot.core.ledger import (
    ClaimsReleased,
    Ledger,
    TurnEnded,
    TurnsClaimed,
    TurnsReopened,
)
from roundtable_bot.core.review.answers import ReportsSalvaged, TurnAnswer, VotesCast
from roundtable_bot.core.review.gate import open_review_turns
from roundtable_bot.core.review.merging import drop_stale_advice, merge_when_ready
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, InvalidEvent, Part, State, Task, Turn
from roundtable_bot.core.text import Name


def decide(state: State, command: Command, now: float) -> Sequence[Event]:
    return command.decide(state, now)


def apply(state: State, event: Event, at: float) -> State:
    """Fold an event into the state. It works in place, so that a replay takes linear time."""
    if not state.events:
        state.created_at = at
    state.events += 1
    state.updated_at = at
    event.apply(state)
    return state


def open_turns(state: State) -> list[Turn]:
    """The turns that are not done and can be taken now, claimed and failed ones included."""
    # The review's rules import `Review`, so they cannot be its methods as those of other parts are.
    turns = [turn for part in state.parts.values() for turn in part.open_turns(state)]
    return [*turns, *open_review_turns(state)]


def next_turns(state: State) -> list[Turn]:
    """The turns that are due. One that failed is not, until a `Retry`."""
    return state[Ledger].without_failed(open_turns(state))


class Settle(Command):
    """Record what follows from the state alone, such as a merge once all seats have answered."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        for part in state.parts.values():
            if events := part.settle(state, now):
                return events
        review = state[Review]
        return merge_when_ready(state) if review.unmerged else drop_stale_advice(review)


class HandledCommands(Part):
    ids: set[str] = field(default_factory=set)


class CommandHandled(Event):
    """A comment's command was carried out, so a repeat does nothing."""

    id: Name

    def apply(self, state: State) -> None:
        state.edit(HandledCommands).ids.add(self.id)


class Once(Command):
    """A command from outside, with an id that makes a second delivery do nothing."""

    id: str
    command: Command | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if self.id in state[HandledCommands].ids:
            return ()
        events = self.command.decide(state, now) if self.command else ()
        return [*events, CommandHandled(self.id)]


class Claim(Command):
    """Take up to `most` of the free turns that `wanted` accepts."""

    holder: str
    seconds: float
    most: int
    wanted: Callable[[Turn], bool]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        ledger, due = state[Ledger], next_turns(state)
        free = [turn.id for turn in due if self.wanted(turn) and not ledger.holder(turn, now)]
        taken = tuple(free[: max(self.most, 0)])
        return [TurnsClaimed(taken, self.holder, now + self.seconds)] if taken else []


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


class Release(Command):
    """Free the claims of holders that will not finish them."""

    gone: Callable[[str], bool]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        turns = tuple(t for t, claim in state[Ledger].claims.items() if self.gone(claim.holder))
        return [ClaimsReleased(turns)] if turns else []


class Finish(Command):
    """Record a turn. Its cost counts even if it is no longer open."""

    ended: TurnEnded
    outcome: Sequence[Event] = ()

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if any(turn.id == self.ended.turn for turn in open_turns(state)):
            return [self.ended, *self.outcome]
        return [self.ended, *(kept for event in self.outcome for kept in event.if_late(state))]


class Postpone(Command):
    """Record why a turn stays open. It has not ended, so it has not failed."""

    events: Sequence[Event]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return self.events


class Retry(Command):
    """Make the failed turns that `which` accepts due again. A run does this as it starts."""

    which: Callable[[TurnEnded], bool] = lambda ended: ended.stopped_by_budget or not ended.optional

    def decide(self, state: State, now: float) -> Sequence[Event]:
        turns = tuple(turn for turn, ended in state[Ledger].failures.items() if self.which(ended))
        return [TurnsReopened(turns)] if turns else []


class Validator:
    """Whether the rules could have produced a sequence of events.

    A journal refuses to write an event that fails here, and `verify` reports one that is stored. A
    plain replay checks none of this. Each event states its own rule in `Event.validate`; this adds
    the rule that spans two events: a turn's answer comes right after its `TurnEnded`.
    """

    def __init__(self) -> None:
        # The previous event if it ended a turn, and that turn if it was an open one of the review.
        self._ended: TurnEnded | None = None
        self._turn: Turn | None = None

    def check(self, state: State, event: Event) -> None:
        """Call it for each event in order, with the state before it. Raises InvalidEvent."""
        ended, turn = self._ended, self._turn
        succeeded = ended if ended and ended.error is None else None
        self._ended = self._turn = None
        late = succeeded if succeeded and not turn and succeeded.task == Task.VOTE else None
        if isinstance(event, VotesCast) and late and event.seat == late.seat:
            if list(event.if_late(state)) != [event]:
                raise InvalidEvent("is a late vote on a ballot that was no longer open")
            return
        # Salvaged reports follow a failed turn, and every other answer a successful one.
        is_salvage = isinstance(event, ReportsSalvaged)
        if turn and succeeded and (is_salvage or not isinstance(event, TurnAnswer)):
            raise InvalidEvent(f"stands where the answer of {turn.seat} belongs")
        event.validate(state)
        if isinstance(event, TurnAnswer):
            if not (turn and (succeeded or is_salvage)):
                raise InvalidEvent(f"is {event.noun} for which no turn was due")
            if not event.answers(turn):
                raise InvalidEvent(f"is {event.noun} that its turn did not ask for")
        elif isinstance(event, TurnEnded):
            turn = next((t for t in open_review_turns(state) if t.id == event.turn), None)
            # Failures too: the gate goes by a failure's task, so a wrong one could hide it.
            if turn and (turn.task, turn.seat) != (event.task, event.seat):
                raise InvalidEvent(f"gives {event.seat} a turn that was not its own")
            self._ended, self._turn = event, turn

    def check_end(self) -> None:
        """The problem that this raises is about the line that should have come next."""
        if self._turn and self._ended and self._ended.error is None:
            seat = self._turn.seat
            raise InvalidEvent(
                f"was removed: it held the answer of {seat}",
                f"The turn of {seat} ended without an answer, so it was not stored. Run again.",
            )
