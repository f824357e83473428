"""The result of reconciling a pull request. The status, summary and labels all show this value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.review.state import Verdict
from roundtable_bot.core.text import counted
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Host, Pull, Status, StatusState
from roundtable_bot.pulls.setup import PanelSetup
from roundtable_bot.pulls.triggers import Trigger
from roundtable_bot.render import one_line
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.report import ReviewReport

# "landed": it is open and has not passed, but its base branch already has its head.
ResultKind = Verdict | Literal["draft", "not_requested", "failed", "landed", "merged", "closed"]

REVIEWING = Status("pending", "The reviewers are reading this commit.")
CRASHED = Status(
    "error", "Could not review: the run stopped early. A maintainer can comment /roundtable review."
)


@dataclass(frozen=True, slots=True)
class PullResult:
    pull: Pull
    kind: ResultKind
    # Without a job, this is what the log says about an earlier change, if anything.
    report: ReviewReport | None = None
    job: ReviewJob | None = None
    problem: str = ""
    # Other open pull requests with the same head. A status belongs to a commit, so they share it.
    same_head: tuple[Pull, ...] = ()
    # Whether the author's next push is reviewed without a maintainer's command.
    reviews_pushes: bool = True

    @property
    def verdict(self) -> Verdict | None:
        if self.kind == "failed":
            return "incomplete"
        return self.report.verdict if self.report and self.job else None

    @property
    def is_advisory(self) -> bool:
        """It was reviewed in advisory mode, where nothing blocks the merge."""
        return bool(self.job and self.job.trusted.config.github.advisory)

    @property
    def dismissed(self) -> list[str]:
        """A seat that objected only to these counts as approving, which a reader should know."""
        return (
            [f.id for f in self.report.findings if f.status == "dismissed"] if self.report else []
        )

    def status(self, host: Host) -> Status:
        state, text = self._status()
        return Status(state, host.status_text(one_line(text)))

    def _status(self) -> tuple[StatusState, str]:
        report = self.report
        if self.kind == "failed":
            return "error", f"Could not review: {self.problem}"
        if self.kind == "draft":
            return "pending", "Drafts are not reviewed. Mark it ready for review."
        if self.kind == "landed":
            return "pending", "This commit reached the base branch without passing its review."
        if self.kind == "closed":
            return "pending", "This pull request was closed. Reopen it for a verdict."
        if report is None or self.job is None:
            return "pending", "Not reviewed yet. A maintainer can comment /roundtable review."
        reasons = "; ".join(report.reasons)
        if self.kind == "changes_requested":
            noun = "serious finding" if self.is_advisory else "blocking finding"
            first, blocking = report.blockers[0], counted(len(report.blockers), noun)
            return "failure", f"{blocking}. {first.id}: {first.title}"
        if self.kind == "waiting":
            return "pending", f"Waiting: {reasons}"
        if self.kind != "approved":
            return "error", f"Could not finish the review: {reasons}"
        if self.same_head:
            passed = "Nothing to review" if report.nothing_to_review else "Approved"
            other = self.same_head[0].reference
            return "pending", f"{passed}, but {other} has the same commit. Close one."
        note = (
            f" with {counted(len(self.dismissed), 'finding')} dismissed" if self.dismissed else ""
        )
        if own := sum(bool(f.dismissal and f.dismissal.by_author) for f in report.findings):
            note += " by the author" if own == len(self.dismissed) else f", {own} by the author"
        if report.stand_ins:
            people = " and ".join(report.stand_ins)
            return "success", f"Reviewed by a person, {people}{note}: {report.caveat}"
        note += report.headline_note.replace(" with ", " and ", bool(note and report.to_read))
        if report.nothing_to_review:
            return "success", f"Passed{note}: there is nothing to review"
        return "success", f"Approved{note}: {reasons}"


@dataclass(frozen=True, slots=True)
class CommandContext:
    """What a command that is answered with a comment works from."""

    discussion: Discussion
    setup: PanelSetup
    # None on an issue.
    result: PullResult | None
    # What our token does starts no run, so a command reconciles the pull requests that it changes.
    reconcile: Callable[[Trigger], PullResult]


def pulls_with_same_head(host: Host, pull: Pull) -> tuple[Pull, ...]:
    return tuple(
        other
        for other in host.open_pulls()
        if other.is_open and other.head == pull.head and other.number != pull.number
    )
