"""Whether the rules could have produced a sequence of events.

A journal refuses to write an event that fails here, and `verify` reports one that is stored. A
plain replay checks none of this. Each event states its own rule in `Event.validate`; this module
adds the rule that spans two events: a turn's answer comes right after its `TurnEnded`.
"""

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.review.answers import ReportsSalvaged, TurnAnswer, VotesCast
from roundtable_bot.core.review.gate import open_review_turns
from roundtable_bot.core.state import Event, InvalidEvent, State, Task, Turn


class Validator:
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
