"""Describing each event for people. One that has no case here is shown field by field."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from roundtable_bot.core.engine import CommandHandled
from roundtable_bot.core.ledger import (
    ClaimsReleased,
    TurnEnded,
    TurnRelayed,
    TurnsClaimed,
    TurnsReopened,
)
from roundtable_bot.core.precedents import PrecedentRetired, PrecedentSet
from roundtable_bot.core.pulls import PostedAs, PostsClaimed, ReviewAllowed
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review import answers
from roundtable_bot.core.review.appeals import AppealWithdrawn, FindingAppealed
from roundtable_bot.core.review.approving import ApprovalsSeen
from roundtable_bot.core.review.citing import PrecedentsCited
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.gate import VerdictReached
from roundtable_bot.core.review.joining import RecordJoined
from roundtable_bot.core.review.merging import AdviceDropped, CheckCounted, ReportsMerged
from roundtable_bot.core.review.people import (
    ChangeMerged,
    FindingAnswered,
    FindingDismissed,
    FindingReopened,
)
from roundtable_bot.core.review.plan_choice import PlanChosen, PlanFinished
from roundtable_bot.core.review.proving import ProofAttempted, ProofRequested, ProofRerun
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import PathPolicy, split_piece_id
from roundtable_bot.core.review.submitting import ChangeSubmitted, RereadRequested
from roundtable_bot.core.state import Task
from roundtable_bot.core.text import counted
from roundtable_bot.log.codec import Line
from roundtable_bot.reviews.proof_report import RESULTS, runs_of, summary_of


@dataclass(frozen=True, slots=True)
class Detail:
    text: str
    # Someone's own words, which may run over many lines.
    quote: str = ""
    finding: str | None = None


@dataclass
class Description:
    headline: str
    details: list[Detail] = field(default_factory=list)
    # Bookkeeping, which `explain` leaves out.
    routine: bool = False
    # It concerns every finding.
    general: bool = False


def describe(line: Line, review: Review) -> Description:
    """`review` is the state before the line."""
    return (
        _of_turns(line)
        or _of_panel(line, review)
        or _of_proofs(line)
        or _of_people(line)
        or _generic(line)
    )


def _of_turns(line: Line) -> Description | None:
    match event := line.event:
        case TurnsClaimed(turns):
            return Description(f"A run claimed {counted(len(turns), 'turn')}", routine=True)
        case ClaimsReleased(turns):
            return Description(f"A run let go of {counted(len(turns), 'turn')}", routine=True)
        case TurnsReopened(turns):
            return Description(f"{counted(len(turns), 'failed turn')} came due again", routine=True)
        case TurnRelayed(_, seat, ticket):
            return Description(f"The turn {ticket} of {seat} began to wait", routine=True)
        case CommandHandled(name):
            return Description(f"The command {name} was handled", routine=True)
        case PostsClaimed() | PostedAs():
            return replace(_generic(line), routine=True)
        case TurnEnded(_, task, seat, model, spend):
            cost = "price unknown" if spend.unpriced_calls else f"${spend.usd:.4f}"
            turn = f"{task} turn" + (
                "" if task in (Task.CHECK, Task.RERUN) else f" ({model}, {cost})"
            )
            if event.error is None:
                return Description(f"{seat} ended its {turn}", routine=True)
            return Description(
                f"{seat} could not finish its {turn}", [Detail("Cause", event.error)]
            )
    return None


def _of_panel(line: Line, review: Review) -> Description | None:
    match event := line.event:
        case ChangeSubmitted():
            return _submitted(event, review)
        case answers.PatchesRead(_, seat, pieces, reports):
            files = counted(len({split_piece_id(piece)[0] for piece in pieces}), "file")
            return Description(f"{seat} read {files} and made {counted(len(reports), 'report')}")
        case answers.ReportsSalvaged(_, seat, _, reports):
            return Description(
                f"{counted(len(reports), 'report')} of {seat}'s failed turn could be used"
            )
        case answers.Summarized(summary, walkthrough):
            described = [Detail(each.path, each.summary) for each in walkthrough]
            return Description(
                "The moderator described the change", [Detail("Summary", summary), *described]
            )
        case AdviceDropped(names):
            cleared = [Detail(f"{name} is cleared", finding=name) for name in names]
            return Description("Advice was not raised again on a new reading", cleared)
        case answers.CheckRan(check, _, reports):
            made = counted(len(reports), "report")
            return Description(f"The check {check} made {made}", routine=not reports)
        case answers.Moderated(_, summary, joined):
            joins = [Detail(f"One defect: {', '.join(names)}") for names in joined]
            summed_up = [Detail("Summary", summary)] if summary else []
            return Description("The moderator answered", [*summed_up, *joins])
        case ReportsMerged(phase, groups):
            pending = review.readings[phase].pending
            raised = [
                detail
                for group in groups
                for detail in _raised(group.finding, [pending[label] for label in group.reports])
            ]
            return Description("The reports were merged into findings", raised)
        case CheckCounted(check, names):
            named = zip(names, review.check_reports[check], strict=True)
            raised = [detail for name, report in named for detail in _raised(name, [report])]
            return Description(f"The check {check} was counted", raised, routine=True)
        case PrecedentsCited():
            return _cited(event)
        case answers.VotesCast(seat, votes):
            cast = [Detail(_vote_text(vote), vote.reason, vote.finding) for vote in votes]
            return Description(f"{seat} voted", cast)
        case VerdictReached(verdict, _, head, _, reasons):
            headline = f"Verdict on {head[:12]}: {verdict.replace('_', ' ')}"
            return Description(headline, list(map(Detail, reasons)), general=True)
    return None


def _of_proofs(line: Line) -> Description | None:
    match line.event:
        case ProofRequested(name, by, head):
            allowed = Detail(f"The code of {head[:12]} may run", finding=name)
            return Description(f"{by} asked for a proof of {name}", [allowed])
        case ProofAttempted(name, attempt):
            files = filter(None, (attempt.test, attempt.control))
            details = [Detail(summary_of(attempt), finding=name)]
            details += [Detail(file.path, file.text, name) for file in files]
            details += [Detail(run.headline, run.output, name) for run in runs_of(attempt)]
            result = "proved" if attempt.proves else "did not prove"
            return Description(f"The prover {result} {name}", details)
        case ProofRerun(name, head, run):
            result = f"The test {RESULTS[run.outcome]} on {head[:12]}"
            return Description(f"The proof of {name} was rerun", [Detail(result, run.output, name)])
    return None


def _of_people(line: Line) -> Description | None:
    match line.event:
        case FindingDismissed(finding, by, reason, by_author):
            who = f"{by}, the author," if by_author else by
            return Description(f"{who} dismissed {finding}", [Detail("Reason", reason, finding)])
        case FindingReopened(finding, by):
            undone = Detail("Its dismissal is undone", finding=finding)
            return Description(f"{by} reopened {finding}", [undone])
        case FindingAnswered(finding, by, text):
            return Description(f"{by} replied to {finding}", [Detail("Reply", text, finding)])
        case FindingAppealed(finding, by, refusal):
            outcome = {
                None: "It goes to a vote",
                "check": "A check's finding gets no vote",
                "spent": "They had no appeal left",
                "not_allowed": "They may not spend the budget",
            }[refusal]
            return Description(f"{by} appealed {finding}", [Detail(outcome, finding=finding)])
        case AppealWithdrawn(finding):
            undone = Detail("That vote is undone, and the appeal is not spent", finding=finding)
            return Description("Most seats found that the reply disputes nothing", [undone])
        case ApprovalsSeen(head, _, _, _, approvals):
            given = [
                Detail(f"{each.by}, listed as {', '.join(each.listed_as)}") for each in approvals
            ]
            headline = f"{head[:12]} has {counted(len(given), 'approval')} by named people"
            return Description(headline, given, routine=not given)
        case PrecedentSet(it):
            source = Detail(f"{it.finding} in {it.topic}", f"{it.report.title}\n{it.report.body}")
            return Description(
                f"{it.by} set the precedent {it.id}", [source, Detail("Reason", it.reason)]
            )
        case PrecedentRetired(name, by):
            return Description(f"{by} retired {name}")
        case ReviewAllowed(scope, by):
            allowed = f"{by or 'The config'} allowed a review of {scope.head[:12]}"
            return Description(allowed, routine=by is None)
        case PlanChosen(name, by, set_aside):
            lines = [Detail(f"The line 'Plan: {other}' is set aside") for other in set_aside]
            chosen = f"The plan is {name}" if name else "There is no plan"
            return Description(f"{chosen}, as chosen by {by or 'the author'}", lines, general=True)
        case RecordJoined():
            return _joined(line.event)
        case PlanFinished(head):
            return Description(f"The plan ended, since {head[:12]} is on the default branch")
        case RereadRequested(by):
            return Description(f"{by} asked for everything to be read again", general=True)
        case ChangeMerged(by, commit, bypass):
            past = [Detail(f"It went past the gate: {bypass}")] if bypass else []
            return Description(f"{by} merged it as {commit[:12]}", past, general=True)
    return None


def _submitted(event: ChangeSubmitted, review: Review) -> Description:
    new, old = event.submission, review.submission
    details = []
    if old and old.binding == new.binding:
        details.append(Detail("The diff and its terms are the same, so the votes stand"))
    if not old or old.terms != new.terms:
        for panel in new.panels:
            seats = ", ".join(f"{r.name} ({r.model})" for r in panel.reviewers) or "nobody"
            terms = f"quorum {panel.quorum}; {new.block_on} and above block"
            details.append(Detail(f"The {panel.phase} panel: {seats}; {terms}"))
        details += [Detail(f"Held to the plan {new.plan.name}")] if new.plan else []
    if not old or old.policies != new.policies:
        details += [Detail(_policy_text(policy)) for policy in new.policies]
    details += [Detail(new.waiting)] if new.waiting else []
    for move in event.moves:
        how = "had its lines changed, and is at" if move.lines_changed else "moved to"
        where = _where(move.place)
        if move.lines_changed or where != _where(review.findings[move.finding].place):
            details.append(Detail(f"{move.finding} {how} {where}", finding=move.finding))
    change = f"{new.base[:12]}..{new.head[:12]} ({counted(len(new.files), 'file')})"
    return Description(f"The change {change} was submitted", details, general=True)


def _joined(event: RecordJoined) -> Description:
    if event.copied:
        return Description(f"The record so far is that of {event.source}", general=True)
    details = [Detail(f"{name} is its {was}", finding=name) for name, was in event.same]
    for each in event.findings:
        details.append(Detail(f"{each.id} was its {each.was}", finding=each.id))
        details += _raised(each.id, list(each.wordings))
        if remark := each.dismissal:
            details.append(Detail(f"{remark.by} dismissed {each.id}", remark.text, each.id))
    return Description(f"The record of {event.source} was joined to this one", details)


def _vote_text(vote: Vote) -> str:
    return f"{vote.vote}s {vote.finding}" + (f" as {vote.severity}" if vote.severity else "")


def _policy_text(policy: PathPolicy) -> str:
    asked = [f"quorum {policy.quorum}"] if policy.quorum else []
    asked += [f"{policy.block_on} and above block"] if policy.block_on else []
    more = f" and {len(policy.paths) - 1} more" if len(policy.paths) > 1 else ""
    return f"A rule for {''.join(policy.paths[:1])}{more}: {'; '.join(asked)}"


def _cited(event: PrecedentsCited) -> Description:
    name = event.finding
    details = [
        Detail(
            f"{each.id}: {each.finding} in {each.topic}, “{each.title}”, dismissed by {each.by}",
            each.reason,
            name,
        )
        for each in event.precedents
    ]
    none = [Detail("Those cited before no longer apply", finding=name)]
    return Description(f"Precedents were looked up for the vote on {name}", details or none)


def _raised(finding: str | None, reports: list[Report]) -> Iterator[Detail]:
    quoted = set()
    for report in reports:
        text = f"{report.source} raised {finding} as {report.severity}, at {_where(report.place)}"
        if (quote := f"{report.title}\n{report.body}") in quoted:
            text, quote = f"{text}, in the same words", ""
        quoted.add(quote)
        yield Detail(text, quote, finding)


def _where(place: Place) -> str:
    return (place.path or "the whole change") + (f":{place.line}" if place.line else "")


def _generic(line: Line) -> Description:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(line.event).__name__).capitalize()
    return Description(words, list(_fields("", json.loads(line.stored)["data"])))


def _fields(name: str, value: object) -> Iterator[Detail]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name} {key}".strip(), item)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _fields(f"{name} {number}", item)
    elif isinstance(value, str) and ("\n" in value or len(value) > 80):
        yield Detail(name, value)
    elif value not in (None, ""):
        yield Detail(f"{name}: {value}")
