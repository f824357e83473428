"""What the log says about one case. Every figure is computed from this."""

from collections import defaultdict
from dataclasses import dataclass, field

from roundtable_bot.core.engine import open_turns
from roundtable_bot.core.ledger import Ledger, Spend, TurnEnded
from roundtable_bot.core.reports import Report
from roundtable_bot.core.review.answers import PatchesRead
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.review.turns import moderator_failures
from roundtable_bot.core.state import Event
from roundtable_bot.evaluation.preparation import CaseReview
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.proof_report import proof_warnings
from roundtable_bot.reviews.report import ReviewFinding, report_of

# One claimed defect, in all its wordings.
Claim = tuple[Report, ...]


@dataclass(frozen=True, slots=True)
class CaseAnswer:
    """The defects that a seat or the panel claimed in a case."""

    blocking: list[Claim]
    advisory: list[Claim]
    spend: Spend


@dataclass(frozen=True)
class CaseRecord:
    case_review: CaseReview
    # Why the review is incomplete. Then the panel has no answer.
    gaps: list[str]
    panel: CaseAnswer | None = None
    # Only the seats that read all of the change.
    seats: dict[str, CaseAnswer] = field(default_factory=dict)
    spend: Spend = field(default_factory=Spend)
    warnings: list[str] = field(default_factory=list)
    stopped_by_budget: bool = False
    # Its only gap is that a relay seat has not answered yet.
    waiting: bool = False
    # Every finding, also those that a vote cleared, with the reports that were merged into it.
    findings: list[tuple[ReviewFinding, Claim]] = field(default_factory=list)

    @property
    def is_in_english(self) -> bool:
        """A case's English words say nothing about findings in another language."""
        return (self.case_review.job.trusted.config.language or "en").lower().startswith("en")


def seat_label(submission: Submission, phase: str, seat: str) -> str:
    return f"{phase}/{seat}" if len(submission.panels) > 1 else seat


def record_of(store: Store, case_review: CaseReview) -> CaseRecord:
    journal = Journal(store, case_review.topic)
    events = [line.event for line in journal.history()]
    if not events:
        return CaseRecord(case_review, ["it has not been reviewed yet"])
    state = journal.state
    review, result, spend = state[Review], gate(state), state[Ledger].spend
    # A quorum may approve without one seat, but that is not the panel that is being measured.
    failed = [f for f in result.failures if f.stopped_by_budget or not f.optional]
    gaps = list(dict.fromkeys(f"{failure.seat} failed: {failure.error}" for failure in failed))
    waiting = not gaps and result.verdict == "waiting"
    if waiting:
        gaps = list(result.reasons)
    if not gaps and (review.unmerged or state[Ledger].without_failed(open_turns(state))):
        gaps = ["it was interrupted"]
    if not gaps and result.verdict not in ("approved", "changes_requested"):
        gaps = list(result.reasons)
    if not gaps and review.current.prover != case_review.job.submission.prover:
        gaps = ["the config's `prove` has changed since it was reviewed"]
    findings = [(f, tuple(review.findings[f.id].wordings)) for f in report_of(state).findings]
    panel = CaseAnswer(
        [claim for finding, claim in findings if finding.blocks],
        [claim for finding, claim in findings if finding.status == "advisory"],
        spend,
    )
    return CaseRecord(
        case_review,
        gaps,
        None if gaps else panel,
        _blind_answers(review, events),
        spend,
        [*moderator_failures(review, state[Ledger]), *proof_warnings(review, state[Ledger])],
        any(failure.stopped_by_budget for failure in failed),
        waiting,
        findings,
    )


def _blind_answers(review: Review, events: list[Event]) -> dict[str, CaseAnswer]:
    submission = review.current
    turns = {t.id: t for reading in review.readings.values() for t in reading.batches.values()}
    reports: dict[tuple[str, str], list[Report]] = defaultdict(list)
    spent: dict[tuple[str, str], Spend] = defaultdict(Spend)
    for event in events:
        if isinstance(event, PatchesRead):
            reports[event.phase, event.seat] += event.reports
        elif isinstance(event, TurnEnded) and event.turn in turns:
            spent[turns[event.turn].phase, event.seat] += event.spend
    pieces = {piece for file in submission.readable.values() for piece in file.piece_ids}
    return {
        seat_label(submission, phase, seat): CaseAnswer(
            [(r,) for r in raised if submission.can_block(r.severity, r.place.path)],
            [(r,) for r in raised if not submission.can_block(r.severity, r.place.path)],
            spent[phase, seat],
        )
        for (phase, seat), raised in reports.items()
        if review.readings[phase].read[seat] >= pieces
    }
