"""Events and commands for people's actions on a review: dismiss, reopen, reply and merge."""

from collections.abc import Sequence
from dataclasses import field

from roundtable_bot.core.review.findings import Remark
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.state import Merge, Review
from roundtable_bot.core.state import OMIT_IF_DEFAULT, Command, Event, InvalidEvent, Part, State
from roundtable_bot.core.text import Name, shortened
from roundtable_bot.errors import Refused

LONGEST_REMARK = 10_000
NO_DISMISSALS = (
    "The base branch's config restricts `dismiss`, and a log shared with --log-remote cannot tell "
    "who asks, so it takes no dismissal. Fix the finding, appeal with `local --full` (once until "
    "its file changes), or lift the restriction on the base branch and review again."
)


class Dismissals(Part):
    # By finding: the `Submission.binding` under which it was last dismissed.
    bindings: dict[str, str] = field(default_factory=dict)
    # By finding: who undid each of its dismissals.
    reopened_by: dict[str, list[str]] = field(default_factory=dict)


class FindingDismissed(Event):
    """A person set a finding aside."""

    finding: Name
    by: str
    reason: str
    by_author: bool | None = field(default=None, metadata=OMIT_IF_DEFAULT)

    def validate(self, state: State) -> None:
        review, name = state[Review], self.finding
        if review.current.no_dismissals:
            raise InvalidEvent(f"dismisses {name} in a log that takes no dismissal", NO_DISMISSALS)
        if not self.reason.strip():
            refusal = f"A dismissal needs a reason. Say why {name} does not apply."
            raise InvalidEvent(f"dismisses {name} without a reason", refusal)
        if (status := review.findings[name].status(review.current)) in ("fixed", "dismissed"):
            refusal = f"{name} is already {status}, so there is nothing to dismiss."
            raise InvalidEvent(f"dismisses {name}, which was already {status}", refusal)

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.findings[self.finding].dismissal = Remark(self.by, self.reason, self.by_author)
        state.edit(Dismissals).bindings[self.finding] = review.current.binding


class Dismiss(Command):
    finding: str
    by: str
    reason: str
    by_author: bool | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        finding, reason = state[Review].finding(self.finding), self.reason.strip()
        if len(reason) > LONGEST_REMARK:
            raise Refused(
                f"Say why {finding.id} does not apply, in at most {LONGEST_REMARK:,} characters."
            )
        if finding.dismissal and reason:
            return ()
        return [FindingDismissed(finding.id, self.by, reason, self.by_author)]


class FindingReopened(Event):
    """Undoes a dismissal. The finding has the votes that it had, if they are on this change."""

    finding: Name
    by: str

    def validate(self, state: State) -> None:
        review, name = state[Review], self.finding
        if not review.findings[name].dismissal:
            status = review.findings[name].status(review.current)
            refusal = f"{name} is {status}, not dismissed, so there is nothing to reopen."
            raise InvalidEvent(f"reopens {name}, which was not dismissed", refusal)

    def apply(self, state: State) -> None:
        review, dismissals = state.edit(Review), state.edit(Dismissals)
        finding, submission = review.findings[self.finding], review.current
        # Going back to an earlier diff must not bring the dismissal back.
        copies = (copy for earlier in review.earlier.values() for copy in earlier.findings)
        for each in (finding, *copies):
            if each.id == finding.id:
                each.dismissal = None
        dismissals.reopened_by.setdefault(finding.id, []).append(self.by)
        moved_on = dismissals.bindings[finding.id] != submission.binding
        # While it was dismissed, no new report could end an earlier closure or lowering.
        is_stale = moved_on or finding.closed or finding.lowered
        if is_stale and not finding.check and finding.blocks(submission):
            if finding.closed:
                finding.reopen()
            finding.send_to_vote(submission)
            finding.blocked_earlier = True


class Reopen(Command):
    finding: str
    by: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return [FindingReopened(state[Review].finding(self.finding).id, self.by)]


class ReopenIfRestricted(Command):
    """Undo the dismissals that were taken before the config restricted them."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        findings = review.findings.values() if review.current.no_dismissals else ()
        return [FindingReopened(f.id, "the config's `dismiss`") for f in findings if f.dismissal]


class FindingAnswered(Event):
    """A person's reply, for the next vote."""

    finding: Name
    by: str
    text: str

    def apply(self, state: State) -> None:
        state.edit(Review).findings[self.finding].replies.append(Remark(self.by, self.text))


class AnswerFinding(Command):
    """A reply for the next vote to read. `AppealFinding` calls that vote."""

    finding: str
    by: str
    text: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        finding = state[Review].finding(self.finding)
        return [FindingAnswered(finding.id, self.by, shortened(self.text, LONGEST_REMARK))]


class ChangeMerged(Event):
    """A merge. `bypass` says why it went past the gate, if it did."""

    by: str
    commit: Name
    bypass: str | None = None

    def validate(self, state: State) -> None:
        if not self.bypass and _gate_bypass(state):
            raise InvalidEvent("hides that a merge went past the gate")

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.merge = Merge(self.by, self.commit, self.bypass)
        review.merge_commits.add(self.commit)


class RecordMerge(Command):
    """Complete the topic. `as_reviewed` says that what was merged is what was last submitted."""

    by: str
    commit: str
    as_reviewed: bool
    # The status that it was merged under, if that is known to have been no pass.
    shown: str | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if self.commit in state[Review].merge_commits:
            return ()
        differs = None if self.as_reviewed else "what was merged is not what the panel approved"
        early = self.shown and f"its status was {self.shown}"
        return [ChangeMerged(self.by, self.commit, _gate_bypass(state) or differs or early)]


def _gate_bypass(state: State) -> str | None:
    """Why a merge now would go past the gate, if it would."""
    if state[Review].submission is None:
        return "it was never reviewed"
    verdict = gate(state).verdict
    return None if verdict == "approved" else f"the gate was {verdict}"
