"""A finding, and how its status follows from the votes."""

from dataclasses import dataclass, field, replace
from typing import Literal

from roundtable_bot.core.quorum import clears, is_majority, lowers, needed
from roundtable_bot.core.reports import Place, Report, Severity, rank
from roundtable_bot.core.review.proofs import Proof
from roundtable_bot.core.review.submission import CRITERION, Submission
from roundtable_bot.core.state import OMIT_IF_DEFAULT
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
    # On an uphold: the voter's own rating. Without one it counts at the finding's highest.
    severity: Severity | None = field(default=None, metadata=OMIT_IF_DEFAULT)
    # On an appeal: the reply that called this vote argues nothing against the finding.
    undisputed: bool = field(default=False, metadata=OMIT_IF_DEFAULT)
    # The test that the voter was shown does not show the finding.
    rejects_proof: bool = field(default=False, metadata=OMIT_IF_DEFAULT)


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
    # These seats count as upholding it, at these severities, until they vote.
    raised_by: dict[str, Severity] = field(default_factory=dict)
    votes: dict[str, Vote] = field(default_factory=dict)
    # Incremented whenever earlier votes stop counting, so that the next vote is a new turn.
    ballot: int = 0
    # It goes to a vote even if a majority raised it.
    carried: bool = False
    # It blocked an earlier diff of the change, or a vote on one upheld it as advice.
    blocked_earlier: bool = False
    # The lines changed since `lead_report` was written, so its suggestion no longer fits.
    outdated: bool = False
    closed: Closure | None = None
    # A vote on an earlier diff made it advisory. That holds for as long as a closure would.
    lowered: bool = False
    # The versions of the change between which a fix can have come. See `bindings.py`.
    raised_at: int = 0
    closed_at: int | None = None
    # It is closed, but a file that may hold the reason has changed since.
    needs_new_vote: bool = False
    # The votes that closed or lowered it, once it has come back.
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
    proof: Proof = field(default_factory=Proof)

    @property
    def severity(self) -> Severity:
        """The highest that it was raised at, or upheld at before the current vote."""
        raised = [wording.severity for wording in self.wordings]
        return max([*raised, *self.raised_by.values()], key=rank)

    def copy(self) -> "Finding":
        """The copy shares the replies and the proof, so that restoring it loses neither."""
        return replace(
            self,
            wordings=[*self.wordings],
            raised_by={**self.raised_by},
            votes={**self.votes},
        )

    def blocks(self, submission: Submission) -> bool:
        """Whether anyone rated it high enough to block. `status` says whether it does."""
        return submission.can_block(self.severity, self.place.path)

    def ratings(self, submission: Submission) -> dict[str, Severity]:
        """The severity at which each seat upholds it."""
        ratings = {}
        # Format 1 did not count severity, and no seat can lower a criterion of an agreed plan.
        is_counted = submission.format > 1 and not self.lead_report.key
        for seat in submission.panel(self.phase).names:
            vote = self.votes.get(seat)
            if vote.vote == "uphold" if vote else seat in self.raised_by:
                own = vote.severity if vote else self.raised_by[seat]
                ratings[seat] = own if own and is_counted else self.severity
        return ratings

    def upheld_by(self, submission: Submission) -> list[str]:
        return list(self.ratings(submission))

    def blocked_by(self, submission: Submission) -> list[str]:
        """The seats that uphold it at a severity that blocks."""
        lowest = rank(submission.block_on_for(self.place.path))
        return [seat for seat, rating in self.ratings(submission).items() if rank(rating) >= lowest]

    def is_lowered(self, submission: Submission) -> bool:
        """Whether a vote made it advisory, though a seat had rated it high enough to block."""
        return self.lowered or (self.blocks(submission) and self._count(submission) == "advisory")

    def counted_severity(self, submission: Submission) -> Severity:
        """The severity to show: its highest, without the ratings that a vote overruled."""
        if not self.is_lowered(submission):
            return self.severity
        ratings, path = self.ratings(submission).values(), self.place.path
        lower = (rating for rating in ratings if not submission.can_block(rating, path))
        return max(lower, key=rank, default=self.severity)

    def is_advice_for_a_thread(self, submission: Submission) -> bool:
        """Most seats stand behind it, and it is at least as severe as `comment_on`."""
        return (
            self.status(submission) == "advisory"
            and is_majority(
                len(self.upheld_by(submission)), len(submission.panel(self.phase).names)
            )
            and rank(self.counted_severity(submission)) >= rank(submission.comment_on)
        )

    def refuted_by(self, submission: Submission) -> list[str]:
        return [
            seat
            for seat in submission.panel(self.phase).names
            if seat in self.votes and self.votes[seat].vote == "refute"
        ]

    def status(self, submission: Submission) -> Status:
        if self.dismissal:
            return "dismissed"
        if self.closed and not self.proof.holds(submission):
            return self.closed
        if not submission.files:
            # Not closed: if the change comes back, so does the finding, and it needs a vote.
            return self.obsolete_status(submission)
        if self._lost_its_criterion(submission):
            return "cleared"
        if self.lowered or not self.blocks(submission):
            return "advisory"
        status = self._count(submission)
        if status == "cleared" and self.blocked_earlier:
            said_fixed = any(vote.fixed for vote in (*self.votes.values(), *self.earlier_votes))
            return "fixed" if said_fixed else self.obsolete_status(submission)
        return status

    def _count(self, submission: Submission) -> Status:
        """What the seats make of a finding that someone rated high enough to block."""
        panel = submission.panel(self.phase)
        seats, blocking = len(panel.reviewers), self.blocked_by(submission)
        if self.check or is_majority(len(blocking), seats):
            return "confirmed"
        quorum = submission.quorum_for(panel, self.place.path)
        # A failing proof settles that it is real, so a refutation counts for nothing.
        void = self.refuted_by(submission) if self.proof.holds(submission) else []
        if not void and clears(len(self.refuted_by(submission)), quorum, seats):
            return "cleared"
        # Only votes count here: a seat that raised it lower has not yet seen the case for more.
        against = sum(seat in self.votes and seat not in blocking for seat in panel.names)
        return "advisory" if lowers(against - len(void), quorum, seats) else "disputed"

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
        if self.lowered or self._lost_its_criterion(submission):
            return False
        if self.carried or self.precedents:
            return True
        before_the_vote = replace(self, votes={}) if self.votes else self
        seats = len(submission.panel(self.phase).reviewers)
        return not is_majority(len(before_the_vote.blocked_by(submission)), seats)

    def awaits_vote(self, submission: Submission) -> bool:
        """A vote on it is due, and has not begun."""
        return bool(submission.files) and self.on_ballot(submission) and not self.votes

    def count_vote(self, seat: str, vote: Vote, submission: Submission) -> None:
        proof, panel = self.proof, submission.panel(self.phase)
        if proof.accepted:
            # Rejections in different votes do not add up to a quorum.
            others = proof.rejected_by.intersection(self.votes, panel.names) - {seat}
            proof.rejected_by = others | {seat} if vote.rejects_proof else others
            quorum = submission.quorum_for(panel, self.place.path)
            proof.is_rejected = len(proof.rejected_by) >= needed(quorum, len(panel.names))
            proof.voted_on = submission.diff
        self.votes[seat] = vote

    def is_fully_voted(self, submission: Submission) -> bool:
        return self.votes.keys() >= set(submission.panel(self.phase).names)

    def send_to_vote(self, submission: Submission) -> None:
        """Discard its votes. Seats that upheld it count as upholding until they vote again."""
        self.raised_by = self.ratings(submission)
        if self.lowered:
            self._end_lowering()
        elif self.raised_by.keys() & self.votes.keys():
            self.upheld_blob, self.earlier_votes = self.place.blob, ()
        self.votes = {}
        self.ballot += 1
        self.carried = True

    def discard_lower_votes(self, submission: Submission) -> None:
        """Seats that voted against blocking vote again. Until then their ratings stand."""
        ratings, blocking = self.ratings(submission), self.blocked_by(submission)
        if self.is_lowered(submission):
            self._end_lowering()
        for seat in self.votes.keys() - blocking:
            del self.votes[seat]
            if seat in ratings:
                self.raised_by[seat] = ratings[seat]

    def _end_lowering(self) -> None:
        self.earlier_votes = tuple(self.votes.values())
        self.lowered, self.closed_at = False, None

    def reopen(self) -> None:
        """Open a closed finding again, with no votes for or against it."""
        self.earlier_votes = tuple(self.votes.values()) or self.earlier_votes
        self.closed, self.closed_at, self.needs_new_vote = None, None, False
        self.raised_by, self.votes, self.lowered = {}, {}, False
