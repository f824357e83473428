"""Whether the rules could have produced each event. Hashes cannot tell: anyone can redo them."""

from dataclasses import replace
from functools import singledispatch

from roundtable_bot.audit.replay import Damage, Line, Watcher
from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.plan_choice import (
    PlanChosen,
    PlanFinished,
    TopicPlan,
    choice_problem,
    finish_problem,
    submission_problem,
)
from roundtable_bot.core.precedents import TOPIC, PrecedentRetired, Precedents, PrecedentSet
from roundtable_bot.core.review.answers import (
    CheckRan,
    Moderated,
    PatchesRead,
    ReportsSalvaged,
    Summarized,
    VotesCast,
)
from roundtable_bot.core.review.bindings import dismissal_covers, scan_counts
from roundtable_bot.core.review.citing import PrecedentsCited
from roundtable_bot.core.review.gate import VerdictReached, gate, open_review_turns, verdict_of
from roundtable_bot.core.review.merging import (
    AdviceDropped,
    CheckCounted,
    ReportsMerged,
    check_finding_ids,
    drop_stale_advice,
    fresh_ids,
)
from roundtable_bot.core.review.people import ChangeMerged, FindingDismissed
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.review.turns import SUMMARY
from roundtable_bot.core.state import Event, State, Task, Turn

_Answer = PatchesRead | CheckRan | Moderated | Summarized | VotesCast
_ANSWERS = {
    PatchesRead: "a reading",
    CheckRan: "a check's result",
    Moderated: "a moderator's answer",
    Summarized: "a summary",
    VotesCast: "a vote",
}


class Rules(Watcher):
    def __init__(self) -> None:
        # The turn that the line before ended well. Its answer is always the very next line.
        self.answering: Turn | None = None
        # The seat whose vote turn it ended, if that turn was no longer owed.
        self.late_voter: str | None = None
        # The turn that it ended with a failure, from which reports may have been saved.
        self.failed: Turn | None = None

    def before(self, state: State, line: Line) -> None:
        event, turn = line.event, self.answering
        late_voter, self.answering, self.late_voter = self.late_voter, None, None
        failed, self.failed = self.failed, None
        if isinstance(event, ReportsSalvaged) and not turn:
            reading = PatchesRead(event.phase, event.seat, event.pieces, event.reports)
            problem = _answer_problem(state[Review], reading, failed)
        elif isinstance(event, VotesCast) and event.seat == late_voter:
            counts = list(event.if_late(state)) == [event]
            problem = None if counts else "is a late vote on a ballot that was no longer open"
        elif isinstance(event, _Answer):
            problem = _answer_problem(state[Review], event, turn)
        elif turn:
            problem = f"stands where the answer of {turn.seat} belongs"
        else:
            problem = _problem(event, state)
        if problem:
            raise Damage.at(line.spot, problem)
        if isinstance(event, TurnEnded):
            self._end_turn(state, event, line)

    def _end_turn(self, state: State, ended: TurnEnded, line: Line) -> None:
        turn = next((turn for turn in open_review_turns(state) if turn.id == ended.turn), None)
        # Failures too: the gate goes by a failure's task, so a failed check could pass for less.
        if turn and (turn.task, turn.seat) != (ended.task, ended.seat):
            raise Damage.at(line.spot, f"gives {ended.seat} a turn that was not its own")
        if ended.error is None:
            self.answering = turn
            if turn is None and ended.task == Task.VOTE:
                self.late_voter = ended.seat
        else:
            self.failed = turn

    def finish(self, state: State, last: Line) -> None:
        if self.answering:
            following = replace(last.spot, line=last.spot.line + 1)
            raise Damage.at(following, f"was removed: it held the answer of {self.answering.seat}")


def _answer_problem(review: Review, answer: _Answer, turn: Turn | None) -> str | None:
    what = _ANSWERS[type(answer)]
    seated = {seat for panel in review.current.panels for seat in panel.names}
    if isinstance(answer, PatchesRead | VotesCast) and answer.seat not in seated:
        return f"is {what} by {answer.seat}, which is not on the panel"
    if turn is None:
        return f"is {what} for which no turn was due"
    if isinstance(answer, CheckRan) and not all(
        scan_counts(check, review.current)
        for check in review.current.checks
        if check.name == answer.check
    ):
        return "counts a scan of another commit"
    return None if _answers(answer, turn) else f"is {what} that its turn did not ask for"


def _answers(answer: _Answer, turn: Turn) -> bool:
    match answer:
        case PatchesRead(phase, seat, pieces, reports):
            asked = ("review", phase, seat, pieces) == (
                turn.task,
                turn.phase,
                turn.seat,
                turn.about,
            )
            return asked and all(report.source == seat for report in reports)
        case CheckRan(check, key):
            return (Task.CHECK, check, key) == (turn.task, turn.seat, turn.id)
        case Moderated(phase):
            return (Task.MERGE, phase, ()) == (turn.task, turn.phase, turn.about)
        case Summarized():
            return (turn.task, turn.about) == (Task.MERGE, SUMMARY)
        case VotesCast(seat, votes):
            voted = sorted(vote.finding for vote in votes)
            return (Task.VOTE, seat, voted) == (turn.task, turn.seat, sorted(turn.about))


@singledispatch
def _problem(event: Event, state: State) -> str | None:
    """What is wrong with an event in the state before it. Most can happen at any time."""
    return None


@_problem.register
def _verdict(event: VerdictReached, state: State) -> str | None:
    # Reasons are wording, which a later release may change.
    due = verdict_of(state)
    if event.verdict != due.verdict:
        return f"records the verdict {event.verdict}, but the votes give {due.verdict}"
    if (event.phase, event.head, event.diff) != (due.phase, due.head, due.diff):
        return "records a verdict on something other than what was before the panel"
    return None


@_problem.register
def _submitted(event: ChangeSubmitted, state: State) -> str | None:
    submission = event.submission
    if state[Review].unmerged:
        return "submits a change before the reports on the last one were counted"
    if (before := state[Review].submission) and submission.format < before.format:
        return "goes back to the rules of an older log format"
    if not submission.panels or any(len({*p.names}) < len(p.names) for p in submission.panels):
        return "submits a change to no panel, or to one that counts a seat twice"
    if not all(file.pieces for file in submission.readable.values()):
        return "submits a file with no patch to read"
    if problem := submission_problem(state[TopicPlan], submission):
        return problem
    return None


@_problem.register
def _plan_chosen(event: PlanChosen, state: State) -> str | None:
    return choice_problem(state[TopicPlan], event)


@_problem.register
def _plan_finished(event: PlanFinished, state: State) -> str | None:
    return finish_problem(state[Review].submission, event)


@_problem.register
def _merged(event: ReportsMerged, state: State) -> str | None:
    review = state[Review]
    labels = [label for group in event.groups for label in group.reports]
    if dropped := review.readings[event.phase].pending.keys() - labels:
        return f"is a merge that drops the report {min(dropped)}"
    known = {found.id for found in review.findings_in(event.phase) if not found.check}
    fresh, pending = fresh_ids(review), review.readings[event.phase].pending
    for group in event.groups:
        if group.finding not in known and group.finding != next(fresh):
            return f"puts reports into {group.finding}, which cannot take them"
        found = review.findings.get(group.finding or "")
        if found and found.dismissal and review.current.format > 1:
            reports = (pending[label] for label in group.reports)
            if not all(dismissal_covers(found, report, review.current) for report in reports):
                return f"hides a report behind the dismissal of {found.id}"
    return None


@_problem.register
def _counted(event: CheckCounted, state: State) -> str | None:
    review = state[Review]
    due = check_finding_ids(review, event.check, fresh_ids(review))
    return None if event.findings == due else f"miscounts what {event.check} reported"


@_problem.register
def _advice_dropped(event: AdviceDropped, state: State) -> str | None:
    return None if [event] == drop_stale_advice(state[Review]) else "drops a finding that stands"


@_problem.register
def _dismissed(event: FindingDismissed, state: State) -> str | None:
    review = state[Review]
    status = review.findings[event.finding].status(review.current)
    if status in ("fixed", "dismissed"):
        return f"dismisses {event.finding}, which was already {status}"
    return None if event.reason.strip() else f"dismisses {event.finding} without a reason"


@_problem.register
def _cited(event: PrecedentsCited, state: State) -> str | None:
    review = state[Review]
    finding = review.findings[event.finding]
    if finding.check or not finding.blocks(review.current):
        return f"cites a precedent for {finding.id}, on which there can be no vote"
    return None


@_problem.register
def _completed(event: ChangeMerged, state: State) -> str | None:
    approved = state[Review].submission and gate(state).verdict == "approved"
    return None if approved or event.bypass else "hides that a merge went past the gate"


@_problem.register
def _precedent_set(event: PrecedentSet, state: State) -> str | None:
    due = (TOPIC, f"P{len(state[Precedents].by_id) + 1}")
    return None if (state.topic, event.precedent.id) == due else "sets a precedent out of turn"


@_problem.register
def _precedent_retired(event: PrecedentRetired, state: State) -> str | None:
    return f"retires {event.id} again" if event.id in state[Precedents].retired_by else None
