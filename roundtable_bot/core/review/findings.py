"""A finding, and how its status follows from the votes."""

from dataclasses import dataclass, field, replace
from typing import Literal

from roundtable_bot.core.quorum import clears, is_majority
from roundtable_bot.core.reports import Place, Report, Severity, rank
from roundtable_bot.core.review.submission import CRITERION, Submission
from roundtable_bot.core.text import Name

Status = Literal["confirmed", "disputed", "cleared", "advisory", "fixed", "dismissed"]
Closure = Literal["cleared", "fixed"]
BLOCKING_STATUSES: tuple[Status, ...] = ("confirmed", "disputed")


@dataclass(frozen=True, slots=True)
class Vote:
    finding: Name
    vote: Literal["uphold", "refute"]
    reason: str
    # The finding's ballot when the seat was asked.
    ballot: int = 0
    # On a refutation: the defect was real, and the change has fixed it since.
    fixed: bool = False


@dataclass(frozen=True, slots=True)
class Remark:
    """A person's words about a finding: a dismissal, or a reply for the next vote to read."""

    by: str
    text: str
    # Whether `by` wrote the change. None where that is not known, as in a local review.
    by_author: bool | None = None


@dataclass(frozen=True, slots=True)
class Citation:
    """A precedent as the voters saw it. The copy lets a topic be read without any other."""

    id: Name
    topic: str
    finding: Name
    path: Name | None
    title: str
    body: str
    by: str
    reason: str


@dataclass
class Finding:
    id: str
    phase: str
    # The report whose text is shown.
    lead_report: Report
    place: Place
    check: str | None = None
    # All its distinct reports.
    wordings: list[Report] = field(default_factory=list)
    # These seats count as upholding it until they vote.
    raised_by: set[str] = field(default_factory=set)
    votes: dict[str, Vote] = field(default_factory=dict)
    # Incremented whenever earlier votes stop counting, so that the next vote is a new turn.
    ballot: int = 0
    # It goes to a vote even if a majority raised it.
    carried: bool = False
    # It blocked an earlier diff of the change.
    blocked_earlier: bool = False
    # The lines changed since `lead_report` was written, so its suggestion no longer fits.
    outdated: bool = False
    closed: Closure | None = None
    # The versions of the change between which a fix can have come. See `bindings.py`.
    raised_at: int = 0
    closed_at: int | None = None
    # It is closed, but a file that may hold the reason has changed since.
    needs_new_vote: bool = False
    # The votes that closed it, once it has come back.
    earlier_votes: tuple[Vote, ...] = ()
    # When it was last raised: the round, and the pieces that were being read.
    epoch: int = 0
    read_in: tuple[str, ...] = ()
    # Its place's `blob` when it was last raised or upheld.
    upheld_blob: str = ""
    dismissal: Remark | None = None
    replies: list[Remark] = field(default_factory=list)
    # Similar findings that were dismissed. They also send it to a vote, and are shown there.
    precedents: tuple[Citation, ...] = ()

    @property
    def severity(self) -> Severity:
        return max((wording.severity for wording in self.wordings), key=rank)

    def copy(self) -> "Finding":
        """The copy shares the replies, so that restoring it loses none."""
        return replace(
            self,
            wordings=[*self.wordings],
            raised_by={*self.raised_by},
            votes={**self.votes},
        )

    def blocks(self, submission: Submission) -> bool:
        return rank(self.severity) >= rank(submission.block_on)

    def upheld_by(self, submission: Submission) -> list[str]:
        return [
            seat
            for seat in submission.panel(self.phase).names
            if (self.votes[seat].vote == "uphold" if seat in self.votes else seat in self.raised_by)
        ]

    def refuted_by(self, submission: Submission) -> list[str]:
        return [
            seat
            for seat in submission.panel(self.phase).names
            if seat in self.votes and self.votes[seat].vote == "refute"
        ]

    def status(self, submission: Submission) -> Status:
        if self.dismissal:
            return "dismissed"
        if self.closed:
            return self.closed
        if not submission.files:
            # Not closed: if the change comes back, so does the finding, and it needs a vote.
            return self.obsolete_status(submission)
        if self._lost_its_criterion(submission):
            return "cleared"
        if not self.blocks(submission):
            return "advisory"
        panel = submission.panel(self.phase)
        if self.check or is_majority(len(self.upheld_by(submission)), len(panel.reviewers)):
            return "confirmed"
        if clears(len(self.refuted_by(submission)), panel.quorum, len(panel.reviewers)):
            if not self.blocked_earlier:
                return "cleared"
            said_fixed = any(vote.fixed for vote in (*self.votes.values(), *self.earlier_votes))
            return "fixed" if said_fixed else self.obsolete_status(submission)
        return "disputed"

    def _lost_its_criterion(self, submission: Submission) -> bool:
        """It is about a criterion of a plan that has since been dropped or revised."""
        key = self.lead_report.key or ""
        applies = submission.format > 1 and not (self.check or submission.waiting)
        return applies and key.startswith(CRITERION) and key not in submission.criterion_keys

    def obsolete_status(self, submission: Submission) -> Closure:
        """The status of a finding that no longer applies. `fixed` needs its file changed."""
        unchanged = self.upheld_blob and self.upheld_blob == self.place.blob
        return "cleared" if unchanged and submission.format > 1 else "fixed"

    def on_ballot(self, submission: Submission) -> bool:
        if self.check or self.dismissal or self.closed or not self.blocks(submission):
            return False
        if self._lost_its_criterion(submission):
            return False
        if self.carried or self.precedents:
            return True
        seats = submission.panel(self.phase).names
        return not is_majority(len(self.raised_by & {*seats}), len(seats))

    def send_to_vote(self, submission: Submission) -> None:
        """Discard its votes. Seats that upheld it count as upholding until they vote again."""
        self.raised_by = set(self.upheld_by(submission))
        if self.raised_by & self.votes.keys():
            self.upheld_blob, self.earlier_votes = self.place.blob, ()
        self.votes = {}
        self.ballot += 1
        self.carried = True

    def reopen(self) -> None:
        """Open a closed finding again, with no votes for or against it."""
        self.earlier_votes = tuple(self.votes.values()) or self.earlier_votes
        self.closed, self.closed_at, self.needs_new_vote = None, None, False
        self.raised_by, self.votes = set(), {}
