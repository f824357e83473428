"""Taking a review's turns: read, check, merge and vote."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

from roundtable_bot.change.anchors import place_of
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review.answers import (
    CheckRan,
    Moderated,
    PatchesRead,
    ReportsSalvaged,
    Summarized,
    VotesCast,
)
from roundtable_bot.core.review.ballots import Evidence
from roundtable_bot.core.review.bindings import scan_counts
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.merging import candidates
from roundtable_bot.core.review.state import Assessment, Review
from roundtable_bot.core.review.turns import SUMMARY
from roundtable_bot.core.state import Event, Task, Turn
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import TurnError
from roundtable_bot.log.journal import Journal
from roundtable_bot.render import render
from roundtable_bot.reviews import replies
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.prompts import Prompts
from roundtable_bot.runner.run import Outcome
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Meter, Request
from roundtable_bot.seats.catalog import open_seat
from roundtable_bot.seats.seating import model_name

MOST_TO_MODERATE = 100
LONGEST_KEPT_MATERIAL = 2_000_000


class ReviewTurns:
    def __init__(self, journal: Journal, job: ReviewJob) -> None:
        self.journal, self.job = journal, job
        self.seat_context = job.trusted.seat_context()

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.job)

    @property
    def review(self) -> Review:
        return self.journal.state[Review]

    def wants(self, turn: Turn) -> bool:
        # Another run may have submitted a newer change, whose turns this one cannot take.
        ours = turn.task in (Task.REVIEW, Task.CHECK, Task.MERGE, Task.VOTE)
        return ours and self.review.current.is_same(self.job.submission)

    def model_of(self, turn: Turn) -> str:
        return "check" if turn.task == Task.CHECK else model_name(self._seat(turn))

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        if turn.task == Task.CHECK:
            return Outcome([await asyncio.to_thread(self._check, turn)])
        if turn.task == Task.MERGE and turn.about != SUMMARY and len(self._to_compare(turn)) < 2:
            # The matcher has left nothing to compare, so there is nothing to pay for.
            return Outcome([Moderated(turn.phase, "")])
        build = {Task.REVIEW: self._reading, Task.MERGE: self._merging, Task.VOTE: self._voting}[
            turn.task
        ]
        salvaged: dict[Report, None] = {}

        def salvage(reply: str) -> None:
            if turn.task == Task.REVIEW and (reports := self._usable_reports(turn, reply)):
                salvaged.update(dict.fromkeys(reports))
                meter.store_on_failure(
                    ReportsSalvaged(turn.phase, turn.seat, turn.about, tuple(salvaged))
                )

        seat = open_seat(self._seat(turn), self.seat_context)
        answer = await ask(seat, build(turn), meter, salvage)
        event = answer.reply
        if isinstance(event, PatchesRead):
            # A second try does not take back what the first one found.
            again = {(r.place, r.severity, r.title) for r in event.reports}
            lost = (r for r in salvaged if (r.place, r.severity, r.title) not in again)
            event = replace(event, reports=(*event.reports, *lost))
        return Outcome([event], answer.model if answer.notes else None, answer.notes)

    async def aclose(self) -> None:
        await self.seat_context.aclose()

    def _seat(self, turn: Turn) -> SeatConfig:
        if turn.task == Task.MERGE and self.job.trusted.config.moderator:
            return self.job.trusted.config.moderator
        return self.job.reviewer(turn.phase, turn.seat)

    def _check(self, turn: Turn) -> CheckRan:
        change, submission = self.job.change, self.job.submission
        files = [change.files[file.path] for file in submission.files if file.status != "ignored"]
        reports = tuple(
            replace(r, place=place_of(change, r.place.path, r.place.line, r.place.end_line))
            for r in self.job.checks[turn.seat].run(change, files)
        )
        check = next(check for check in submission.checks if check.name == turn.seat)
        if not scan_counts(check, submission):
            raise TurnError(
                f"The scan is of {(check.scanned or 'an unknown commit')[:40]}, but the change's "
                f"head is {submission.head[:12]}. Check out that commit, scan it, and run again."
            )
        return CheckRan(turn.seat, turn.id, reports)

    def _request(
        self,
        turn: Turn,
        pieces: tuple[str, ...],
        schema: Mapping[str, Any],
        parse: Callable[[dict[str, Any]], Event],
        fields: Mapping[str, Any],
        **values: object,
    ) -> Request[Event]:
        prompts = self.prompts
        instruction = render(
            f"review/{turn.task}.md",
            seat=self._seat(turn),
            phase=self.job.phases[turn.phase],
            planning=prompts.planning,
            mark=prompts.mark,
            keys=list(schema["properties"]),
            **fields,
            **values,
        )
        files = prompts.files_to_read(pieces) if turn.task == Task.REVIEW else prompts.files(pieces)
        # Only a command seat's call can be this large, since it holds a whole file.
        streamed = self._seat(turn).command and prompts.size(pieces) > LONGEST_KEPT_MATERIAL
        return Request(
            turn.task,
            turn.round,
            prompts.rules,
            "" if streamed else prompts.material(pieces),
            instruction,
            schema,
            parse,
            {"phase": turn.phase, "files": files, **fields},
            self.job.change.after,
            material_parts=partial(prompts.material_parts, pieces) if streamed else None,
        )

    def _reading(self, turn: Turn) -> Request[Event]:
        change, plan = self.job.change, self.job.submission.plan
        criteria = plan.criteria if plan else ()

        def parse(reply: dict[str, Any]) -> Event:
            assessed = replies.read_criteria(reply, len(criteria))
            reports = replies.read_findings(reply, turn.seat, change)
            reports += [self._missed(turn, a, why) for a, why in assessed if a.state == "missed"]
            assessments = tuple(assessment for assessment, _ in assessed)
            return PatchesRead(turn.phase, turn.seat, turn.about, tuple(reports), assessments)

        listed = [{"id": number, "text": text} for number, text in enumerate(criteria, 1)]
        fields = {"criteria": listed} if criteria else {}
        whole = len(turn.about) == len(self.job.submission.piece_ids)
        return self._request(
            turn, turn.about, self._schema(turn), parse, fields, whole=whole, plan=plan
        )

    def _usable_reports(self, turn: Turn, reply: str) -> list[Report]:
        plan = self.job.submission.plan
        assessed = replies.usable_criteria(reply, len(plan.criteria) if plan else 0)
        missed = [self._missed(turn, a, why) for a, why in assessed if a.state == "missed"]
        return replies.usable_findings(reply, turn.seat, self.job.change) + missed

    def _schema(self, turn: Turn) -> dict[str, Any]:
        plan, shared = self.job.submission.plan, not self._seat(turn).command
        return replies.panel_schema(turn.task, criteria=bool(plan and plan.criteria), shared=shared)

    def _missed(self, turn: Turn, assessment: Assessment, reason: str) -> Report:
        submission, number = self.job.submission, assessment.criterion
        assert submission.plan
        text = submission.plan.criteria[number - 1]
        return Report(
            turn.seat,
            place_of(self.job.change, None, None, None),
            "critical" if submission.block_on == "critical" else "high",
            shortened(f"Acceptance criterion {number} is not met: {text}", replies.LONGEST_TITLE),
            reason,
            key=submission.plan.key(number),
        )

    def _merging(self, turn: Turn) -> Request[Event]:
        summary = turn.about == SUMMARY

        def parse(reply: dict[str, Any]) -> Event:
            text, joined = replies.read_merge(reply)
            return Summarized(text) if summary else Moderated(turn.phase, "", joined)

        fields = {"findings": [] if summary else self._to_compare(turn)}
        pieces = self.prompts.pieces_near(())
        request = self._request(turn, pieces, replies.MERGE_SCHEMA, parse, fields)
        return replace(request, tree=None)

    def _to_compare(self, turn: Turn) -> list[dict[str, Any]]:
        review = self.review
        pending = review.readings[turn.phase].pending
        new = [group.reports[0] for group in candidates(review, turn.phase) if not group.finding]
        findings = [_described(label, pending[label], pending[label].place) for label in new]
        findings += [
            _described(finding.id, finding.lead_report, finding.place)
            for finding in review.findings_in(turn.phase)
            if not finding.check
            and finding.status(review.current) in (*BLOCKING_STATUSES, "advisory")
        ]
        return findings[:MOST_TO_MODERATE] if new else []

    def _voting(self, turn: Turn) -> Request[Event]:
        findings = [self.review.findings[name] for name in turn.about]
        ballots = {finding.id: finding.ballot for finding in findings}
        # Unsigned, and in a different order for each voter, so that neither sways the vote.
        random.Random(turn.id).shuffle(findings)

        def parse(reply: dict[str, Any]) -> Event:
            return VotesCast(turn.seat, replies.read_votes(reply, ballots))

        return self._request(
            turn,
            Evidence(self.review).for_ballot(findings),
            self._schema(turn),
            parse,
            {"findings": [_on_ballot(finding) for finding in findings]},
            excerpts={finding.id: self.prompts.excerpt(finding.place) for finding in findings},
            carried={finding.id for finding in findings if finding.blocked_earlier},
        )


def _described(name: str, report: Report, place: Place) -> dict[str, Any]:
    return {
        "id": name,
        "path": place.path,
        "line": place.line,
        "severity": report.severity,
        "title": report.title,
        "body": report.body,
    }


def _on_ballot(finding: Finding) -> dict[str, Any]:
    shown = (finding.lead_report.title, finding.lead_report.body)
    others = sorted({(w.title, w.body) for w in finding.wordings} - {shown})
    return {
        **_described(finding.id, finding.lead_report, finding.place),
        "severity": finding.severity,
        "other_wordings": [f"{title}\n{body}" for title, body in others],
        "replies": [{"by": reply.by, "text": reply.text} for reply in finding.replies[-20:]],
        "earlier_votes": [{"vote": v.vote, "reason": v.reason} for v in finding.earlier_votes],
        "precedents": [asdict(cited) for cited in finding.precedents],
    }
