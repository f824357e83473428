"""Runs a review's turns: builds each request (review, merge, vote), runs checks and proofs."""

import asyncio
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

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
from roundtable_bot.core.review.appeals import Appeal, Appeals
from roundtable_bot.core.review.batches import Evidence
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.merging import candidates
from roundtable_bot.core.review.proof_turns import PROOF_TASKS
from roundtable_bot.core.review.state import Assessment, Review
from roundtable_bot.core.review.turns import SUMMARY
from roundtable_bot.core.state import Event, Task, Turn
from roundtable_bot.core.text import digest, shortened
from roundtable_bot.errors import TurnError
from roundtable_bot.log.journal import Journal
from roundtable_bot.render import render
from roundtable_bot.reviews import replies
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.prompts import Prompts
from roundtable_bot.reviews.proof_report import proof_for_voters
from roundtable_bot.reviews.relay import RelayTurns
from roundtable_bot.runner.run import Outcome
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Meter, Request
from roundtable_bot.seats.catalog import open_seat
from roundtable_bot.seats.reply_model import strict_schema
from roundtable_bot.seats.seating import model_name

if TYPE_CHECKING:
    from roundtable_bot.reviews.prover import ProofTurns

MOST_TO_MODERATE = 100
LONGEST_KEPT_MATERIAL = 2_000_000


class ReviewTurns:
    def __init__(self, journal: Journal, job: ReviewJob) -> None:
        self.journal, self.job = journal, job
        self.seat_context = job.trusted.seat_context()
        self.relay = RelayTurns(journal, job.change, self.seat_context)
        self._evidence: Evidence | None = None

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.job)

    @cached_property
    def proofs(self) -> "ProofTurns":
        # A review that proves nothing never loads the sandbox.
        from roundtable_bot.reviews.prover import ProofTurns

        proofs = ProofTurns(self.journal, self.job, self.prompts, self._ask)
        self.seat_context.cleanup.callback(proofs.runner.close)
        return proofs

    @property
    def review(self) -> Review:
        return self.journal.state[Review]

    def wants(self, turn: Turn) -> bool:
        # Another run may have submitted a newer change, whose turns this one cannot take.
        ours = turn.task in (Task.REVIEW, Task.CHECK, Task.MERGE, Task.VOTE)
        if turn.task in PROOF_TASKS:
            ours = self.review.current.prover == self.job.submission.prover
        if not (ours and self.review.current.is_same(self.job.submission)):
            return False
        # A prover's turn keeps its id when another seat takes the relay's place.
        return not (self.relay.is_unanswered(turn) and self._seat(turn).is_relay)

    def model_of(self, turn: Turn) -> str:
        has_no_model = turn.task in (Task.CHECK, Task.RERUN)
        return "check" if has_no_model else model_name(self._seat(turn))

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        if turn.task == Task.CHECK:
            return Outcome([await asyncio.to_thread(self._check, turn)])
        if turn.task in PROOF_TASKS:
            return await self.proofs.take(turn, meter)
        if turn.task == Task.REVIEW:
            request = self._review_request(turn, meter)
        elif turn.task == Task.VOTE:
            request = self._vote_request(turn)
        elif turn.about == SUMMARY:
            request = self._merge_request(turn, [])
        elif len(findings := self._to_compare(turn)) > 1:
            request = self._merge_request(turn, findings)
        else:
            # The matcher has left nothing to compare, so there is nothing to pay for.
            return Outcome([Moderated(turn.phase, "")])
        return await self._ask(turn, request, meter)

    async def _ask(self, turn: Turn, request: Request[Event], meter: Meter) -> Outcome:
        if (seat := self._seat(turn)).is_relay:
            return await self.relay.take(turn, seat, request, meter)
        answer = await ask(open_seat(seat, self.seat_context), request, meter)
        return Outcome([answer.reply], answer.model if answer.notes else None, answer.notes)

    async def aclose(self) -> None:
        await self.seat_context.aclose()

    def _seat(self, turn: Turn) -> SeatConfig:
        if turn.task == Task.MERGE and self.job.trusted.config.moderator:
            return self.job.trusted.config.moderator
        if turn.task == Task.PROVE and self.job.trusted.config.prover:
            return self.job.trusted.config.prover
        return self.job.reviewer(turn.phase, turn.seat)

    def _check(self, turn: Turn) -> CheckRan:
        change, submission = self.job.change, self.job.submission
        paths = (file.path for file in submission.files if file.status != "ignored")
        files = [change.files[path] for path in paths if path != self.job.cover_path]
        reports = tuple(
            replace(r, place=place_of(change, r.place.path, r.place.line, r.place.end_line))
            for r in self.job.checks[turn.seat].run(change, files)
        )
        check = next(check for check in submission.checks if check.name == turn.seat)
        if not submission.scan_counts(check):
            raise TurnError(
                f"The scan is of {(check.scanned or 'an unknown commit')[:40]}, but the change's "
                f"head is {submission.head[:12]}. Check out that commit, scan it, and run again."
            )
        return CheckRan(turn.seat, turn.id, reports)

    def _request(
        self,
        turn: Turn,
        pieces: tuple[str, ...],
        parse: Callable[[dict[str, Any]], Event],
        fields: Mapping[str, Any],
        **values: object,
    ) -> Request[Event]:
        prompts, schema = self.prompts, self._schema(turn)
        pieces = prompts.with_cover_letter(pieces)
        instruction = render(
            f"review/{turn.task}.md",
            seat=self._seat(turn),
            phase=self.job.phases[turn.phase],
            planning=prompts.planning,
            keys=list(schema["properties"]),
            **fields,
            **{"delimiter": prompts.delimiter, **values},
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
            change=self.job.change,
        )

    def _review_request(self, turn: Turn, meter: Meter) -> Request[Event]:
        plan = self.job.submission.plan
        criteria = plan.criteria if plan else ()
        read_findings = partial(replies.read_findings, seat=turn.seat, change=self.job.change)
        read_criteria = partial(replies.read_criteria, count=len(criteria))
        salvaged: dict[Report, None] = {}

        def salvage(text: str) -> None:
            reports = list(replies.valid_entries(text, "findings", read_findings))
            reports += self._missed(turn, replies.valid_entries(text, "criteria", read_criteria))
            if reports:
                salvaged.update(dict.fromkeys(reports))
                event = ReportsSalvaged(turn.phase, turn.seat, turn.about, tuple(salvaged))
                meter.store_on_failure(event)

        def parse(reply: dict[str, Any]) -> Event:
            assessed = read_criteria(reply)
            reports = [*read_findings(reply), *self._missed(turn, assessed)]
            # A second try does not take back what the first one found.
            again = {(r.place, r.severity, r.title) for r in reports}
            reports += [r for r in salvaged if (r.place, r.severity, r.title) not in again]
            assessments = tuple(Assessment(entry.id, entry.state) for entry in assessed)
            return PatchesRead(turn.phase, turn.seat, turn.about, tuple(reports), assessments)

        listed = [{"id": number, "text": text} for number, text in enumerate(criteria, 1)]
        fields = {"criteria": listed} if criteria else {}
        whole = len(turn.about) == len(self.job.submission.piece_ids)
        request = self._request(turn, turn.about, parse, fields, whole=whole, plan=plan)
        return replace(request, salvage=salvage)

    def _schema(self, turn: Turn) -> dict[str, Any]:
        if turn.task == Task.MERGE:
            return strict_schema(replies.MergeReply)
        plan = self.job.submission.plan
        criteria = [replies.CriteriaReply] if plan and plan.criteria else []
        if not self._seat(turn).command:
            # Providers put the schema in the cached prefix, so reviews and votes share one.
            return strict_schema(replies.FindingsReply, *criteria, replies.VotesReply)
        if turn.task == Task.VOTE:
            return strict_schema(replies.VotesReply)
        return strict_schema(replies.FindingsReply, *criteria)

    def _missed(self, turn: Turn, assessed: Iterable[replies.CriterionEntry]) -> Iterator[Report]:
        """A report for each acceptance criterion that the seat found to be missed."""
        plan, block_on = self.job.submission.plan, self.job.submission.block_on
        for entry in assessed:
            if plan and entry.state == "missed":
                title = f"Acceptance criterion {entry.id} is not met: {plan.criteria[entry.id - 1]}"
                yield Report(
                    turn.seat,
                    place_of(self.job.change, None, None, None),
                    "critical" if block_on == "critical" else "high",
                    shortened(title, replies.LONGEST_TITLE),
                    entry.reason,
                    key=plan.key(entry.id),
                )

    def _merge_request(self, turn: Turn, findings: list[dict[str, Any]]) -> Request[Event]:
        """With no findings to compare, the moderator is asked for the summary."""
        pieces = self.prompts.pieces_near(())
        shown = {file["path"] for file in self.prompts.files(pieces)}

        def parse(reply: dict[str, Any]) -> Event:
            read = replies.MergeReply.read(reply)
            if findings:
                return Moderated(turn.phase, "", read.groups)
            return Summarized(read.summary, read.file_summaries(shown))

        request = self._request(
            turn, pieces, parse, {"findings": findings}, most_files=replies.MOST_FILE_SUMMARIES
        )
        return replace(request, tree=None)

    def _to_compare(self, turn: Turn) -> list[dict[str, Any]]:
        review = self.review
        pending = review.readings[turn.phase].pending
        new = [group.reports[0] for group in candidates(review, turn.phase) if not group.finding]
        findings = [_finding_json(label, pending[label], pending[label].place) for label in new]
        findings += [
            _finding_json(finding.id, finding.lead_report, finding.place)
            for finding in review.findings_in(turn.phase)
            if not finding.check
            and finding.status(review.current) in (*BLOCKING_STATUSES, "advisory")
        ]
        return findings[:MOST_TO_MODERATE] if new else []

    def _vote_request(self, turn: Turn) -> Request[Event]:
        findings = [self.review.findings[name] for name in turn.about]
        submission = self.review.current
        ballots = {finding.id: finding.ballot for finding in findings}
        proofs = {f.id: shown for f in findings if (shown := proof_for_voters(self.review, f))}
        # Unsigned, and in a different order for each voter, so that neither sways the vote.
        random.Random(turn.id).shuffle(findings)

        def parse(reply: dict[str, Any]) -> Event:
            votes = replies.read_votes(reply, ballots)
            # Nobody can reject a proof that they were not shown.
            seen = (
                replace(v, rejects_proof=False)
                if v.rejects_proof and v.finding not in proofs
                else v
                for v in votes
            )
            return VotesCast(turn.seat, tuple(seen))

        appeals = self.journal.state[Appeals]
        if self._evidence is None or self._evidence.submission is not submission:
            self._evidence = Evidence(self.review)
        return self._request(
            turn,
            self._evidence.for_ballot(findings),
            parse,
            {
                "findings": [
                    {**_ballot_json(f, appeals.current(self.review, f)), "proof": proofs.get(f.id)}
                    for f in findings
                ]
            },
            # A test could work out the change's own delimiter, and print it.
            delimiter=digest(proofs)[:16] if proofs else self.prompts.delimiter,
            excerpts={finding.id: self.prompts.excerpt(finding.place) for finding in findings},
            stricter={
                finding.id: block_on
                for finding in findings
                if (block_on := submission.block_on_for(finding.place.path)) != submission.block_on
            },
            carried={finding.id for finding in findings if finding.blocked_earlier},
        )


def _finding_json(name: str, report: Report, place: Place) -> dict[str, Any]:
    return {
        "id": name,
        "path": place.path,
        "line": place.line,
        "severity": report.severity,
        "title": report.title,
        "body": report.body,
    }


def _ballot_json(finding: Finding, appeal: Appeal | None) -> dict[str, Any]:
    shown = (finding.lead_report.title, finding.lead_report.body)
    appealed = appeal.replies if appeal else range(0)
    others = sorted({(w.title, w.body) for w in finding.wordings} - {shown})
    return {
        **_finding_json(finding.id, finding.lead_report, finding.place),
        "severity": finding.severity,
        "other_wordings": [f"{title}\n{body}" for title, body in others],
        "replies": [
            {"by": reply.by, "text": reply.text, **({"appeal": True} if at in appealed else {})}
            for at, reply in enumerate(finding.replies)
        ][-20:],
        "earlier_votes": [
            {"vote": v.vote, "reason": v.reason, **({"severity": v.severity} if v.severity else {})}
            for v in finding.earlier_votes
        ],
        "precedents": [asdict(cited) for cited in finding.precedents],
    }
