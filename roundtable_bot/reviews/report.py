"""ReviewReport: the result of a review, computed from the log. Every output renders it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from roundtable_bot.core.ledger import Ledger, Spend
from roundtable_bot.core.reports import Severity, rank
from roundtable_bot.core.review.approvals import Approvals
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Citation, Finding, Remark, Status
from roundtable_bot.core.review.gate import (
    Gate,
    QuorumCount,
    SeatResult,
    gate,
    phase_gates,
    relayed_turns,
)
from roundtable_bot.core.review.plan_choice import TopicPlan, plan_warnings
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.core.review.submission import ApproverRule, ChangedFile, Submission
from roundtable_bot.core.review.turns import has_run, moderator_failures
from roundtable_bot.core.state import State
from roundtable_bot.core.text import counted
from roundtable_bot.masking import MASK
from roundtable_bot.reviews.guidelines import guideline_warnings
from roundtable_bot.reviews.proof_report import ReviewProof, proof_of, proof_warnings
from roundtable_bot.reviews.since import SinceLastReview, since_last_review

EXIT_CODES: dict[Verdict, int] = {
    "approved": 0,
    "changes_requested": 1,
    "waiting": 1,
    "incomplete": 3,
}
MOST_ADVISORY_THREADS = 5
_STATUS_ORDER = ("confirmed", "disputed", "advisory", "dismissed", "fixed", "cleared")


@dataclass(frozen=True, slots=True)
class FindingVote:
    seat: str
    vote: str
    reason: str


@dataclass(frozen=True, slots=True)
class Opinion:
    """What one seat holds of a finding on which the panel split."""

    seat: str
    # None if it refutes the finding.
    severity: Severity | None
    reason: str

    @property
    def stance(self) -> str:
        return f"rates it {self.severity}" if self.severity else "refutes it"


@dataclass(frozen=True, slots=True)
class ReviewFinding:
    """A finding with its status, its current place and the votes on it."""

    id: str
    # None if it is about the whole change.
    path: str | None
    # None if it is about a whole file.
    line: int | None
    end_line: int | None
    # The highest rating that no vote overruled.
    severity: Severity
    title: str
    body: str
    suggestion: str | None
    status: Status
    upheld_by: list[str]
    refuted_by: list[str]
    votes: list[FindingVote]
    other_wordings: list[str]
    phase: str
    # The check that reported it, if one did.
    check: str | None
    rule: str | None
    dismissal: Remark | None
    precedents: list[Citation]
    # The severity at which each seat that upholds it counts.
    ratings: dict[str, Severity]
    # Each seat's opinion, most severe first, if it stands and they differ on whether it is real
    # or on whether it blocks.
    split: list[Opinion]
    # It blocks, or is advice that is shown as prominently. A host can open the thread only on
    # lines of the diff, and otherwise writes the finding out in its summary.
    has_thread: bool
    proof: ReviewProof | None

    @property
    def blocks(self) -> bool:
        return self.status in BLOCKING_STATUSES

    @property
    def refuted_word(self) -> str:
        """What the seats in `refuted_by` did. A defect that was fixed was no false alarm."""
        return "seen as fixed" if self.status == "fixed" else "refuted"

    @property
    def rule_id(self) -> str:
        return f"{self.check}/{self.rule}" if self.check else f"panel/{self.severity}"

    @property
    def where(self) -> str:
        lines = f":{self.line}{f'-{self.end_line}' if self.end_line else ''}" if self.line else ""
        return f"{self.path}{lines}" if self.path else "the whole change"


@dataclass(frozen=True, slots=True)
class ReviewFile:
    path: str
    status: Literal["reviewed", "ignored", "binary", "unreviewed"]
    note: str | None


@dataclass(frozen=True, slots=True)
class Criterion:
    text: str
    state: Literal["met", "missed", "waived", "unclear"]
    finding: str | None


@dataclass(frozen=True, slots=True)
class ReviewPlan:
    name: str
    criteria: list[Criterion]


@dataclass(frozen=True, slots=True)
class ReviewReport:
    """The result of a review. Its fields are the JSON format: add to them, and change none."""

    # The log's name for this work.
    topic: str
    verdict: Verdict
    # Why the verdict is what it is.
    reasons: list[str]
    # The merge base.
    base: str
    # The commit that was reviewed.
    head: str
    # 1, or 2 if there was a vote on this diff. 0 if nothing was asked.
    rounds: int
    # What this run spent.
    cost_usd: float
    # What all the topic's runs have spent.
    total_cost_usd: float
    tokens: int
    calls: int
    # This run's calls of unknown price, which `cost_usd` leaves out.
    unpriced_calls: int
    quorum: QuorumCount
    # A seat counts as `approved` if it upholds nothing that blocks. `overruled_on` has the
    # dismissed findings on which it would have blocked.
    seats: list[SeatResult]
    # Blocking findings first, then the others with a thread, each by severity.
    findings: list[ReviewFinding]
    # Every changed file. `reviewed` means by a quorum.
    files: list[ReviewFile]
    # The moderator's account of the change.
    summary: str
    # The current phase.
    phase: str
    phases: list[str]
    plan: ReviewPlan | None
    # What failed, or was given up or cut, without affecting the verdict.
    warnings: list[str]
    # A warning for the headline of an approval, such as that a seat failed.
    caveat: str | None = None
    # The ids of the turns that wait for `roundtable-bot answer`.
    waiting_turns: list[str] = field(default_factory=list)
    # The named people whose approval counts.
    approved_by: list[str] = field(default_factory=list)
    # The rules that still lack one.
    awaited_approvers: list[ApproverRule] = field(default_factory=list)
    # The people who replaced seats that failed.
    stand_ins: list[str] = field(default_factory=list)
    # Whether a stand-in could now.
    is_outage: bool = False
    # Whether it was reviewed after a bypass.
    after_merge: bool = False
    # The moderator's line on each file that it described, by path.
    walkthrough: dict[str, str] = field(default_factory=dict)
    since_last_review: SinceLastReview | None = None
    # A seat of any phase would have blocked but for a dismissal.
    is_overruled: bool = False

    @property
    def waits_for_people(self) -> bool:
        """The panel has approved, and only `approvers` are missing."""
        return self.verdict == "waiting" and bool(self.awaited_approvers)

    @property
    def nothing_to_review(self) -> bool:
        """It passed because no file had text to read, not because anybody approved."""
        return self.verdict == "approved" and all(f.status != "reviewed" for f in self.files)

    @property
    def approving(self) -> int:
        """How many seats approve. `quorum.approvals` also counts those that were overruled."""
        return sum(seat.word == "approved" for seat in self.seats)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def blockers(self) -> list[ReviewFinding]:
        return [finding for finding in self.findings if finding.blocks]

    @property
    def standing(self) -> list[ReviewFinding]:
        return [f for f in self.findings if f.blocks or f.status == "advisory"]

    @property
    def first_path(self) -> str:
        """Where to show a finding about the whole change, in a format that needs a file."""
        return next((file.path for file in self.files), ".")

    @property
    def to_read(self) -> list[ReviewFinding]:
        """The advice that has a thread."""
        return [finding for finding in self.findings if finding.has_thread and not finding.blocks]

    @property
    def headline_note(self) -> str:
        """What must follow the word "Approved", so that green hides nothing."""
        shown = len(self.to_read) if self.verdict == "approved" else 0
        note = f" with {counted(shown, 'finding')} to read" if shown else ""
        return note + (f", but {self.caveat}" if self.caveat else "")

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def report_of(state: State, spent: Spend | None = None) -> ReviewReport:
    review, result, spent = state[Review], gate(state), spent or Spend()
    submission, unreviewed = review.current, set(result.unreviewed)
    # The diff is also empty after a merge, which fixed nothing.
    merged_away = review.merge and not submission.files
    known = [] if merged_away else list(review.findings.values())
    threaded = _advice_with_threads(known, submission)
    findings = [_finding(review, found, threaded) for found in known]
    findings.sort(
        key=lambda f: (
            0 if f.blocks else _STATUS_ORDER.index(f.status),
            not f.has_thread,
            -rank(f.severity),
        )
    )
    was_reviewed = submission.readable or review.voted
    phases = phase_gates(state) if len(submission.panels) > 1 else [result]
    return ReviewReport(
        topic=state.topic,
        verdict=result.verdict,
        reasons=list(result.reasons),
        base=submission.base,
        head=submission.head,
        rounds=0 if submission.waiting or not was_reviewed else 1 + review.voted,
        cost_usd=round(spent.usd, 6),
        total_cost_usd=round(state[Ledger].spend.usd, 6),
        tokens=spent.tokens,
        calls=spent.calls,
        unpriced_calls=spent.unpriced_calls,
        quorum=result.quorum,
        seats=list(result.seats),
        findings=findings,
        files=[_file(file, unreviewed) for file in submission.files],
        summary=review.summary if submission.files else "",
        phase=result.phase,
        phases=[panel.phase for panel in submission.panels],
        plan=_plan(review, result),
        warnings=_warnings(state),
        caveat=_caveat(submission, phases) if result.verdict == "approved" else None,
        waiting_turns=[relayed.ticket for relayed in relayed_turns(state)],
        approved_by=[each.by for each in state[Approvals].counting(submission)],
        awaited_approvers=[] if submission.waiting else state[Approvals].unmet_rules(submission),
        stand_ins=list(dict.fromkeys(each.stand_in for each in phases if each.stand_in)),
        is_outage=result.is_outage and result.verdict == "incomplete",
        after_merge=submission.after_merge,
        walkthrough={
            file.path: line
            for file in submission.files
            if (line := review.file_summaries.get((file.path, file.digest)))
        },
        since_last_review=None if merged_away else since_last_review(review),
        is_overruled=any(seat.overruled_on for phase in phases for seat in phase.seats),
    )


def _warnings(state: State) -> list[str]:
    submission = state[Review].current
    seated = {
        submission.moderator,
        submission.prover and submission.prover.seat,
        *(seat for panel in submission.panels for seat in panel.names),
    }
    by_note: dict[str, list[str]] = {}
    for seat, notes in sorted(state[Ledger].notes.items()):
        for note in notes if seat in seated and submission.readable else ():
            by_note.setdefault(note, []).append(seat)
    return [
        *plan_warnings(state[TopicPlan], submission),
        *moderator_failures(state[Review], state[Ledger]),
        *proof_warnings(state[Review], state[Ledger]),
        *guideline_warnings(submission.guidelines),
        *(
            f"The file of {check.name} is missing or is no scan of this commit, so it was set "
            "aside. An earlier scan of this commit counts."
            for check in submission.checks
            if not submission.scan_counts(check) and has_run(state[Review], check)
        ),
        *(f"{', '.join(seats)}: {note}" for note, seats in by_note.items()),
    ]


def _caveat(submission: Submission, phases: list[Gate]) -> str | None:
    failed = sum(seat.status == "failed" for phase in phases for seat in phase.seats)
    total = sum(len(panel.reviewers) for panel in submission.panels)
    return f"{failed} of {total} reviewers failed" if failed else None


def _file(file: ChangedFile, unreviewed: set[str]) -> ReviewFile:
    if file.status != "readable":
        return ReviewFile(file.path, file.status, file.note)
    return ReviewFile(file.path, "unreviewed" if file.path in unreviewed else "reviewed", file.note)


def _advice_with_threads(findings: list[Finding], submission: Submission) -> set[str]:
    """The most severe advice that most seats stand behind. Of equals, the oldest keep theirs."""
    ranks = {
        found.id: rank(found.counted_severity(submission))
        for found in findings
        if found.is_advice_for_a_thread(submission)
    }
    return set(sorted(ranks, key=lambda name: -ranks[name])[:MOST_ADVISORY_THREADS])


def _split(finding: Finding, submission: Submission) -> list[Opinion]:
    ratings, refuters = finding.ratings(submission), finding.refuted_by(submission)
    sides = {submission.can_block(rating, finding.place.path) for rating in ratings.values()}
    if len(sides) + bool(refuters) < 2:
        return []
    # A seat that has not voted gave its reason when it raised the finding.
    reasons = {w.source: w.body for w in sorted(finding.wordings, key=lambda w: rank(w.severity))}
    reasons |= {seat: vote.reason for seat, vote in finding.votes.items()}
    seats = [*sorted(ratings, key=lambda seat: -rank(ratings[seat])), *refuters]
    return [Opinion(seat, ratings.get(seat), reasons.get(seat, "")) for seat in seats]


def _finding(review: Review, finding: Finding, threaded: set[str]) -> ReviewFinding:
    submission, shown, place = review.current, finding.lead_report, finding.place
    # Applying a masked suggestion would write the mask into the code.
    usable = not finding.outdated and MASK not in (shown.suggestion or "")
    wordings = dict.fromkeys(f"{w.title}\n{w.body}" for w in (shown, *finding.wordings))
    status = finding.status(submission)
    blocks = status in BLOCKING_STATUSES
    return ReviewFinding(
        id=finding.id,
        path=place.path,
        line=place.line,
        end_line=place.end_line if place.end_line != place.line else None,
        severity=finding.counted_severity(submission),
        title=shown.title,
        body=shown.body,
        suggestion=shown.suggestion if usable else None,
        status=status,
        upheld_by=finding.upheld_by(submission),
        refuted_by=finding.refuted_by(submission),
        votes=[FindingVote(seat, v.vote, v.reason) for seat, v in sorted(finding.votes.items())],
        other_wordings=list(wordings)[1:],
        phase=finding.phase,
        check=finding.check,
        rule=shown.rule,
        dismissal=finding.dismissal,
        precedents=list(finding.precedents),
        ratings=finding.ratings(submission),
        split=_split(finding, submission) if blocks or status == "advisory" else [],
        has_thread=blocks or finding.id in threaded,
        proof=proof_of(review, finding),
    )


def _plan(review: Review, result: Gate) -> ReviewPlan | None:
    submission, plan = review.current, review.current.plan
    if plan is None:
        return None
    panel = submission.panel(result.phase)
    assessed = {key: state for key, (state, _) in review.readings[panel.phase].criteria.items()}
    criteria = []
    for number, text in enumerate(plan.criteria, 1):
        about = [f for f in review.findings.values() if f.lead_report.key == plan.key(number)]
        statuses = {finding.status(submission): finding.id for finding in about}
        agreed = sum(assessed.get((seat, number)) == "met" for seat in panel.names)
        if missed := next(
            (statuses[status] for status in BLOCKING_STATUSES if status in statuses), None
        ):
            criteria.append(Criterion(text, "missed", missed))
        elif "dismissed" in statuses:
            criteria.append(Criterion(text, "waived", statuses["dismissed"]))
        elif about or agreed >= result.quorum.needed:
            criteria.append(Criterion(text, "met", None))
        else:
            criteria.append(Criterion(text, "unclear", None))
    return ReviewPlan(plan.name, criteria)
