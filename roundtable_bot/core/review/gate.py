"""The gate: the verdict with its reasons, and the event that records it.

Every report, comment and status renders this one value.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from roundtable_bot.core.hiding import is_hidden
from roundtable_bot.core.ledger import Cause, Ledger, TurnEnded, TurnRelayed
from roundtable_bot.core.quorum import Quorum, needed
from roundtable_bot.core.review.approvals import Approvals, SeatFailure
from roundtable_bot.core.review.findings import BLOCKING_STATUSES
from roundtable_bot.core.review.proof_turns import PROOF_TASKS
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.core.review.submission import Panel
from roundtable_bot.core.review.turns import open_turns_in, summary_turns
from roundtable_bot.core.state import Command, Event, InvalidEvent, State, Task, Turn
from roundtable_bot.core.text import Name, counted, shortened

NOTHING_TO_REVIEW = "there is nothing to review"


@dataclass(frozen=True, slots=True)
class SeatResult:
    name: str
    status: Literal["approved", "rejected", "failed", "waiting"]
    error: str | None = None
    overruled_on: list[str] = field(default_factory=list)

    @property
    def word(self) -> str:
        """What to tell people. `status` is for the quorum."""
        return "overruled" if self.overruled_on else self.status


@dataclass(frozen=True, slots=True)
class QuorumCount:
    policy: Quorum
    needed: int
    approvals: int
    seats: int


@dataclass(frozen=True, slots=True)
class Gate:
    verdict: Verdict
    reasons: tuple[str, ...]
    # The first phase that has not approved, or else the last.
    phase: str
    quorum: QuorumCount
    seats: tuple[SeatResult, ...] = ()
    # Files that fewer than a quorum have read.
    unreviewed: tuple[str, ...] = ()
    failures: tuple[TurnEnded, ...] = ()
    # It is incomplete only because seats failed that a person may replace.
    is_outage: bool = False
    # The person whose approval did replace them.
    stand_in: str | None = None


def gate(state: State) -> Gate:
    """The panel's verdict, held back while a path lacks the approval of one of its `approvers`."""
    result, submission = _panel_gate(state), state[Review].current
    needs = tuple(
        f"{', '.join(rule.patterns)} needs the approval of {' or '.join(rule.people)}"
        for rule in state[Approvals].unmet_rules(submission)
    )
    if needs and result.verdict == "approved":
        return replace(result, verdict="waiting", reasons=needs + result.reasons)
    return replace(result, reasons=result.reasons + needs)


def _panel_gate(state: State) -> Gate:
    review = state[Review]
    result = _with_stand_in(state, current_panel(state))
    if result.verdict == "waiting":
        return result
    if relayed := relayed_turns(state):
        return _waiting_for_replies(result, relayed)
    # A later phase's finding blocks even while an earlier phase is unfinished.
    reasons = tuple(
        f"{found.id} is {status}"
        + (", and its proof has not passed" if found.proof.holds(review.current) else "")
        + f": {shortened(found.lead_report.title, 100)}"
        for found in review.findings.values()
        if (status := found.status(review.current)) in BLOCKING_STATUSES
    )
    if not reasons:
        return result
    return replace(result, verdict="changes_requested", reasons=reasons + result.reasons)


def phase_gates(state: State) -> list[Gate]:
    return [_with_stand_in(state, panel) for panel in state[Review].current.panels]


def current_panel(state: State) -> Panel:
    review = state[Review]
    *before, last = review.current.panels
    unapproved = (p for p in before if _with_stand_in(state, p).verdict != "approved")
    return next(unapproved, last)


def open_review_turns(state: State) -> Sequence[Turn]:
    review = state[Review]
    if review.submission is None:
        return ()
    return [*open_turns_in(review, state[Ledger], current_panel(state)), *summary_turns(review)]


def relayed_turns(state: State) -> list[TurnRelayed]:
    """The open turns that wait for a relay seat's reply."""
    relayed = state[Ledger].relayed
    turns = open_review_turns(state) if relayed else ()
    return [relayed[turn.id] for turn in turns if turn.id in relayed]


def _waiting_for_replies(result: Gate, relayed: Sequence[TurnRelayed]) -> Gate:
    names = dict.fromkeys(turn.seat for turn in relayed)
    seats = tuple(SeatResult(s.name, "waiting") if s.name in names else s for s in result.seats)
    reasons = (
        f"{counted(len(relayed), 'turn')} to answer, for {', '.join(names)}",
        *dict.fromkeys(f"{ended.seat} failed: {ended.error}" for ended in result.failures),
    )
    count = replace(result.quorum, approvals=sum(seat.status == "approved" for seat in seats))
    return replace(result, verdict="waiting", reasons=reasons, quorum=count, seats=seats)


def seat_failures(review: Review, result: Gate) -> list[SeatFailure]:
    failures = (ended for ended in result.failures if not _was_stopped(ended))
    seats = (ended.seat for ended in failures if ended.task in (Task.REVIEW, Task.VOTE))
    return [(review.epoch, result.phase, seat) for seat in dict.fromkeys(seats)]


def _with_stand_in(state: State, panel: Panel) -> Gate:
    review, approvals = state[Review], state[Approvals]
    result = _phase_gate(review, state[Ledger], panel)
    if not result.is_outage:
        return result
    given, failures = approvals.by_stand_ins(review.current), seat_failures(review, result)
    if by := next((each.by for each in given if approvals.follows(each, failures)), None):
        stood_in = f"{by} reviewed it in place of {counted(len(failures), 'reviewer')} that failed"
        causes = (f"{seat.name} failed: {seat.error}" for seat in result.seats if seat.error)
        return replace(
            result,
            verdict="approved",
            reasons=(stood_in, *causes),
            unreviewed=(),
            is_outage=False,
            stand_in=by,
        )
    early = tuple(f"{each.by} approved before the failure, so must do so again" for each in given)
    return replace(result, reasons=result.reasons + early)


def _phase_gate(review: Review, ledger: Ledger, panel: Panel) -> Gate:
    submission = review.current
    seats = len(panel.reviewers)
    quorum = submission.quorum_for(panel, None)
    count = QuorumCount(quorum, needed(quorum, seats), 0, seats)
    if submission.waiting:
        files = tuple(submission.readable)
        return Gate("waiting", (submission.waiting,), panel.phase, count, unreviewed=files)
    if not submission.files:
        return Gate("approved", (NOTHING_TO_REVIEW,), panel.phase, count)

    open_turns = open_turns_in(review, ledger, panel)
    # A proof that cannot be made changes nothing, and one that cannot be rerun still holds.
    counted_turns = (turn.id for turn in open_turns if turn.task not in PROOF_TASKS)
    failures = tuple(ledger.failures[turn] for turn in counted_turns if turn in ledger.failures)
    findings, reading = review.findings_in(panel.phase), review.readings[panel.phase]
    blocking = [found for found in findings if found.status(submission) in BLOCKING_STATUSES]
    unread = {seat: reading.unread_files(seat, submission) for seat in panel.names}
    upholders = {seat for found in blocking for seat in found.blocked_by(submission)}
    unfinished = {seat for seat, paths in unread.items() if paths} | reading.uncounted_seats
    dismissed = {
        found.id: found.blocked_by(submission)
        for found in findings
        # Dismissing what a vote has already cleared or lowered overrules nobody.
        if found.dismissal
        and replace(found, dismissal=None).status(submission) in BLOCKING_STATUSES
    }
    results = tuple(
        _seat_result(seat, seat not in unfinished, seat in upholders, dismissed, failures)
        for seat in panel.names
    )
    count = replace(count, approvals=sum(seat.status == "approved" for seat in results))
    absent = Counter(path for paths in unread.values() for path in paths)
    unreviewed = tuple(
        path
        for path in submission.readable
        if len(unread) - absent[path] < needed(submission.quorum_for(panel, path), seats)
    )

    due, unmerged = len(ledger.without_failed(open_turns)), review.unmerged_in(panel)
    gaps = _gaps(failures, unreviewed, due, unmerged)
    summary = _tally(count, sum(bool(seat.overruled_on) for seat in results))
    failed = [f"{seat.name} failed: {seat.error}" for seat in results if seat.status == "failed"]
    behind = (s.name for s in results if s.status == "waiting" and unread[s.name])
    failed += [f"{seat} has not read every patch yet" for seat in behind]
    gaps += [
        f"{seat.name} is required, so there is no approval without it"
        for reviewer, seat in zip(panel.reviewers, results, strict=True)
        if reviewer.required and seat.status in ("failed", "waiting")
    ]
    has_quorum = count.approvals >= count.needed
    if not submission.readable:
        # Nobody read anything, so nobody approved.
        results = tuple(seat for seat in results if seat.status != "approved")
        count, summary = replace(count, approvals=0), NOTHING_TO_REVIEW
    verdict: Verdict
    if not seats:
        verdict, reasons = "incomplete", ["no reviewer is set up", *gaps]
    elif blocking:
        verdict, reasons = "changes_requested", [*failed, *gaps]
    elif gaps or not has_quorum:
        verdict, reasons = "incomplete", [summary, *failed, *gaps]
    else:
        verdict, reasons = "approved", [summary, *failed]
    is_outage = verdict == "incomplete" and not (due or unmerged) and _replaceable(failures, panel)
    return Gate(
        verdict, tuple(reasons), panel.phase, count, results, unreviewed, failures, is_outage
    )


def _tally(count: QuorumCount, overruled: int) -> str:
    approved, objected = count.approvals - overruled, "objected only to what was dismissed"
    if not overruled:
        said = f"{approved} of {count.seats} reviewers approved"
    elif approved:
        said = f"{approved} of {count.seats} reviewers approved, and {overruled} {objected}"
    else:
        said = f"{overruled} of {count.seats} reviewers {objected}"
    return f"{said} ({count.needed} needed)"


def _replaceable(failures: Sequence[TurnEnded], panel: Panel) -> bool:
    """Not a check or a required seat, nor a turn that we stopped."""
    required = {reviewer.name for reviewer in panel.reviewers if reviewer.required}
    needed_turns = [ended for ended in failures if ended.task != Task.MERGE]
    return bool(needed_turns) and not any(
        ended.task == Task.CHECK or ended.seat in required or _was_stopped(ended)
        for ended in needed_turns
    )


def _was_stopped(ended: TurnEnded) -> bool:
    """The seat did not fail, and a new run would finish its turn."""
    return ended.stopped_by_budget or ended.cause == Cause.INTERRUPTED


def _seat_result(
    seat: str,
    is_done: bool,
    upholds: bool,
    dismissed: Mapping[str, Sequence[str]],
    failures: Sequence[TurnEnded],
) -> SeatResult:
    """`dismissed` has the seats that would block on each dismissed finding."""
    for failure in failures:
        if failure.seat == seat and failure.task in (Task.REVIEW, Task.VOTE):
            return SeatResult(seat, "failed", failure.error)
    if not is_done:
        return SeatResult(seat, "waiting")
    if upholds:
        return SeatResult(seat, "rejected")
    overruled_on = [name for name, seats in dismissed.items() if seat in seats]
    return SeatResult(seat, "approved", overruled_on=overruled_on)


def _gaps(
    failures: Sequence[TurnEnded], unreviewed: Sequence[str], due: int, unmerged: bool
) -> list[str]:
    """The reasons why a review is incomplete, however many seats approve."""
    gaps = [
        f"check {ended.seat} failed: {ended.error}"
        for ended in failures
        if ended.task == Task.CHECK
    ]
    if stopped := sum(ended.stopped_by_budget for ended in failures):
        gaps.append(f"the budget stopped {counted(stopped, 'turn')}")
    if unreviewed:
        gaps.append(f"{counted(len(unreviewed), 'file')} not read by enough reviewers")
    if due:
        gaps.append(f"{counted(due, 'turn')} still to take")
    if unmerged:
        gaps.append("some reports are not counted yet")
    return gaps


class VerdictReached(Event):
    """What a run concluded. The gate never reads it: it is stored for `verify` to check."""

    verdict: Verdict
    phase: Name
    head: Name
    diff: Name
    reasons: tuple[str, ...]

    def validate(self, state: State) -> None:
        # Reasons are not compared: a later release may reword them.
        due = verdict_of(state)
        if self.verdict != due.verdict:
            raise InvalidEvent(
                f"records the verdict {self.verdict}, but the votes give {due.verdict}"
            )
        if (self.phase, self.head, self.diff) != (due.phase, due.head, due.diff):
            raise InvalidEvent(
                "records a verdict on something other than what was before the panel"
            )

    def apply(self, state: State) -> None:
        state.edit(Review).last_verdict = self


def verdict_of(state: State) -> VerdictReached:
    result, submission = gate(state), state[Review].current
    return VerdictReached(
        result.verdict, result.phase, submission.head, submission.diff, result.reasons
    )


class RecordVerdict(Command):
    def decide(self, state: State, now: float) -> Sequence[Event]:
        reached = verdict_of(state)
        # Any event puts a review that was deleted from the hub's page back on it.
        is_recorded = reached == state[Review].last_verdict and not is_hidden(state)
        return [] if is_recorded else [reached]
