"""Recording people's approvals, so that the gate and `verify` need only the log."""

from collections.abc import Sequence

from roundtable_bot.core.review.approvals import Approval, Approvals, SeatFailure
from roundtable_bot.core.review.gate import phase_gates, seat_failures
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, InvalidEvent, State
from roundtable_bot.core.text import Name


class ApprovalsSeen(Event):
    """The approvals of `head` that stand on the host. They replace those that were seen before."""

    head: Name
    base: Name
    author: Name
    # The id of the pull request's newest review, or 0.
    newest: int
    approvals: tuple[Approval, ...]

    def validate(self, state: State) -> None:
        for approval in self.approvals:
            login = approval.by.lower()
            if login == self.author.lower():
                raise InvalidEvent("counts the author's own approval")
            if any(name != login and not name.startswith("@") for name in approval.listed_as):
                raise InvalidEvent(f"counts the approval of {approval.by} as another person's")
            if approval.id > self.newest:
                raise InvalidEvent("has an approval that is newer than the newest review")

    def apply(self, state: State) -> None:
        failures, seen = current_failures(state), state.edit(Approvals)
        seen.note_base(self.base)
        seen.head, seen.given = self.head, self.approvals
        if seen.newest_at_base is None:
            seen.newest_at_base = self.newest
        for failure in failures:
            seen.newest_at_failure.setdefault(failure, self.newest)


class RecordApprovals(Command):
    """Store the event only if it tells the log something."""

    event: ApprovalsSeen

    def decide(self, state: State, now: float) -> Sequence[Event]:
        old, new = state[Approvals], self.event
        # With no review yet, none can be mistaken for a review of another base.
        new_base = old.base != new.base and (old.base is not None or new.newest > 0)
        is_news = (
            old.given != new.approvals
            or (old.given and old.head != new.head)
            or new_base
            or old.newest_at_base is None
            or any(each not in old.newest_at_failure for each in current_failures(state))
        )
        return [new] if is_news else []


def current_failures(state: State) -> list[SeatFailure]:
    """In every phase, since one that has passed may rest on a stand-in."""
    review = state[Review]
    results = phase_gates(state) if review.submission else ()
    return [failure for result in results for failure in seat_failures(review, result)]
