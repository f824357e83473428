"""How a pull request stands. The status, the summary and the labels all show this one value."""

from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.review.state import Verdict
from roundtable_bot.core.text import counted
from roundtable_bot.github.api import status_text
from roundtable_bot.github.records import Pull, Status, StatusState
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.report import ReviewReport

Kind = Verdict | Literal["draft", "unasked", "failed", "merged", "closed"]

REVIEWING = Status("pending", "The panel is reviewing this commit.")
CRASHED = Status(
    "error", "Could not review: the run stopped early. A maintainer can comment /roundtable review."
)


@dataclass(frozen=True, slots=True)
class Standing:
    pull: Pull
    kind: Kind
    # Without a job, this is what the log says about an earlier change, if anything.
    report: ReviewReport | None = None
    job: ReviewJob | None = None
    problem: str = ""
    # Other open pull requests with the same head. A status belongs to a commit, so they share it.
    twins: tuple[int, ...] = ()
    # Whether the author's next push is reviewed without a maintainer's command.
    reviews_pushes: bool = True

    @property
    def verdict(self) -> Verdict | None:
        if self.kind == "failed":
            return "incomplete"
        return self.report.verdict if self.report and self.job else None

    @property
    def dismissed(self) -> list[str]:
        """A seat that objected only to these counts as approving, which a reader should know."""
        return (
            [f.id for f in self.report.findings if f.status == "dismissed"] if self.report else []
        )

    @property
    def status(self) -> Status:
        state, text = self._status()
        return Status(state, status_text(text))

    def _status(self) -> tuple[StatusState, str]:
        report = self.report
        if self.kind == "failed":
            return "error", f"Could not review: {self.problem}"
        if self.kind == "draft":
            return "pending", "Drafts are not reviewed. Mark it ready for review."
        if report is None or self.job is None:
            return "pending", "Not reviewed yet. A maintainer can comment /roundtable review."
        reasons = "; ".join(report.reasons)
        if self.kind == "changes_requested":
            first, blocking = report.blockers[0], counted(len(report.blockers), "blocking finding")
            return "failure", f"{blocking}. {first.id}: {first.title}"
        if self.kind == "waiting":
            return "pending", f"Waiting: {reasons}"
        if self.kind != "approved":
            return "error", f"Could not finish the review: {reasons}"
        if self.twins:
            passed = "Nothing to review" if report.nothing_to_review else "Approved"
            return "pending", f"{passed}, but #{self.twins[0]} has the same commit. Close one."
        aside = f" with {counted(len(self.dismissed), 'finding')} dismissed"
        aside = (aside if self.dismissed else "") + (
            f", but {report.caveat}" if report.caveat else ""
        )
        if report.nothing_to_review:
            return "success", f"Passed{aside}: there is nothing to review"
        return "success", f"Approved{aside}: {reasons}"
