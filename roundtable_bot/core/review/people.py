"""What people do to a review: dismiss, reply and merge."""

from collections.abc import Sequence
from dataclasses import dataclass

from roundtable_bot.core.review.findings import Remark
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.state import Merge, Review
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import Refused

LONGEST_REMARK = 10_000


@dataclass(frozen=True)
class FindingDismissed(Event):
    finding: str
    by: str
    reason: str

    def apply(self, state: State) -> None:
        state.edit(Review).findings[self.finding].dismissal = Remark(self.by, self.reason)


@dataclass(frozen=True)
class Dismiss(Command):
    finding: str
    by: str
    reason: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        finding, reason = review.finding(self.finding), self.reason.strip()
        if not reason:
            raise Refused(f"A dismissal needs a reason. Say why {finding.id} does not apply.")
        if len(reason) > LONGEST_REMARK:
            raise Refused(
                f"Say why {finding.id} does not apply, in at most {LONGEST_REMARK:,} characters."
            )
        status = finding.status(review.current)
        if status == "fixed":
            raise Refused(f"{finding.id} is already fixed, so there is nothing to dismiss.")
        return [] if status == "dismissed" else [FindingDismissed(finding.id, self.by, reason)]


@dataclass(frozen=True)
class FindingAnswered(Event):
    finding: str
    by: str
    text: str

    def apply(self, state: State) -> None:
        state.edit(Review).findings[self.finding].replies.append(Remark(self.by, self.text))


@dataclass(frozen=True)
class AnswerFinding(Command):
    """A reply for the next vote to read. It does not call a vote."""

    finding: str
    by: str
    text: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        finding = state[Review].finding(self.finding)
        return [FindingAnswered(finding.id, self.by, shortened(self.text, LONGEST_REMARK))]


@dataclass(frozen=True)
class ChangeMerged(Event):
    by: str
    commit: str
    bypass: str | None = None

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.merge = Merge(self.by, self.commit, self.bypass)
        review.merge_commits.add(self.commit)


@dataclass(frozen=True)
class RecordMerge(Command):
    """Complete the topic. `as_reviewed` says that what was merged is what was last submitted."""

    by: str
    commit: str
    as_reviewed: bool

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        if self.commit in review.merge_commits:
            return ()
        bypass = None
        if review.submission is None:
            bypass = "it was never reviewed"
        elif (verdict := gate(state).verdict) != "approved":
            bypass = f"the gate was {verdict}"
        elif not self.as_reviewed:
            bypass = "what was merged is not what the panel approved"
        return [ChangeMerged(self.by, self.commit, bypass)]
