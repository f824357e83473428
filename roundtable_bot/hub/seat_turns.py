"""A configured reviewer's turn at a table. Its findings on the submission are its vote."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from roundtable_bot.change import snapshot
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.change.pieces import split_patch, with_line_numbers
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.reports import Report, rank
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.state import Task, Turn
from roundtable_bot.core.table.events import MessagePosted
from roundtable_bot.core.table.inputs import LONGEST_MESSAGE
from roundtable_bot.core.table.state import REVIEWER, MessageKind, Table
from roundtable_bot.core.text import digest
from roundtable_bot.errors import RoundtableError, TurnError
from roundtable_bot.hub.context import Hub
from roundtable_bot.log.journal import Journal
from roundtable_bot.render import render
from roundtable_bot.reviews import replies
from roundtable_bot.reviews.guidelines import guidelines_for
from roundtable_bot.reviews.job import status_of
from roundtable_bot.reviews.local import trusted_base_for
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.redaction import learn_change, learn_trusted_base
from roundtable_bot.runner.run import Outcome, Run, Taker
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Meter, Request
from roundtable_bot.seats.catalog import open_seat
from roundtable_bot.seats.reply_model import strict_schema
from roundtable_bot.seats.seating import model_name

SUBMISSION_PATH = "SUBMISSION.md"

Batch = list[tuple[FileChange, str]]


def setting_of(hub: Hub) -> TrustedBase:
    """Read afresh for each run, from the default branch: never from the work under review."""
    return trusted_base_for(hub.checkout(), None, hub.environ, hub.config)[1]


def taker_and_run(hub: Hub, journal: Journal) -> tuple[Taker, Run]:
    try:
        trusted = setting_of(hub)
    except RoundtableError as error:
        return _Unseated(str(error)), Run(Budget(), 1, progress=hub.workers)
    learn_trusted_base(hub.masker, trusted)
    return _SeatTurns(hub, journal, trusted), trusted.run(hub.workers)


@dataclass(frozen=True)
class _Unseated:
    """Fails every turn, so that the table is told why its seats are silent."""

    why: str

    def wants(self, turn: Turn) -> bool:
        return True

    def model_of(self, turn: Turn) -> str:
        return "none"

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        raise TurnError(self.why)

    async def aclose(self) -> None:
        pass


class _SeatTurns:
    def __init__(self, hub: Hub, journal: Journal, trusted: TrustedBase) -> None:
        self.hub, self.journal, self.trusted = hub, journal, trusted
        self.seats = {seat.name: seat for seat in trusted.config.seats or ()}
        self.seat_context = trusted.seat_context()
        self._changes: dict[str | None, asyncio.Future[Change]] = {}

    def wants(self, turn: Turn) -> bool:
        return True

    def model_of(self, turn: Turn) -> str:
        return model_name(self.seats[turn.seat]) if turn.seat in self.seats else "none"

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        seat = self.seats.get(turn.seat)
        if seat is None:
            raise TurnError(
                f"The config has no seat {turn.seat} now, or this server finds no model for it. "
                "Restore it, or create a new topic."
            )
        # A copy, since the table may move on while the seat is at work.
        table = replace(self.journal.state[Table])
        change = await self._change(table)
        reports: dict[Report, None] = {}

        def note(found: list[Report]) -> None:
            reports.update(dict.fromkeys(found))
            # A blocker rejects the work even if the seat goes on to fail.
            if (vote := self._vote(turn, list(reports))).kind == "REJECTION":
                meter.store_on_failure(vote)

        def salvage(reply: str) -> None:
            read = partial(replies.read_findings, seat=turn.seat, change=change)
            note(list(replies.valid_entries(reply, "findings", read)))

        for batch in self._batches(change) if turn.phase.lower() != PLANNING else [[]]:
            request = self._request(turn, table, seat, change, batch)
            answer = await ask(
                open_seat(seat, self.seat_context), replace(request, salvage=salvage), meter
            )
            note(answer.reply)
        vote = self._vote(turn, list(reports))
        return Outcome([vote], answer.model if answer.notes else None, answer.notes)

    def _vote(self, turn: Turn, reports: list[Report]) -> MessagePosted:
        reports.sort(key=lambda report: -rank(report.severity))
        block_on = self.trusted.config.block_on
        rejects = any(rank(report.severity) >= rank(block_on) for report in reports)
        kind: MessageKind = "REJECTION" if rejects else "APPROVAL"
        text = render("hub/seat-verdict.md", reports=reports, block_on=block_on, rejects=rejects)
        text = self.hub.masker.mask(text).strip()[:LONGEST_MESSAGE]
        return MessagePosted(turn.seat, REVIEWER, kind, turn.phase, turn.round, text)

    async def aclose(self) -> None:
        await self.seat_context.aclose()

    async def _change(self, table: Table) -> Change:
        def read() -> Change:
            repository = self.hub.checkout()
            assert table.base
            change = read_change(repository, table.base, head or snapshot.uncommitted(repository))
            # A seat may quote a secret that it read.
            learn_change(self.hub.masker, change)
            return change

        head = table.current.head
        if head not in self._changes:
            self._changes[head] = asyncio.ensure_future(asyncio.to_thread(read))
        return await asyncio.shield(self._changes[head])

    def _readable(self, change: Change) -> list[FileChange]:
        ignored = Patterns(self.trusted.config.ignore)
        return [file for file in change.files.values() if status_of(file, ignored) == "readable"]

    def _batches(self, change: Change) -> Iterator[Batch]:
        limit = self.trusted.config.batch_chars
        batch: Batch = []
        size = 0
        for file in self._readable(change):
            for piece in split_patch(file, limit):
                if batch and size + len(piece.patch) > limit:
                    yield batch
                    batch, size = [], 0
                batch.append((file, piece.patch))
                size += len(piece.patch)
        yield batch

    def _request(
        self, turn: Turn, table: Table, seat: SeatConfig, change: Change, batch: Batch
    ) -> Request[list[Report]]:
        config, planning = self.trusted.config, turn.phase.lower() == PLANNING
        submission = table.current.submission
        paths = dict.fromkeys(file.path for file, _ in batch)
        rules = render(
            "review/rules.md", planning=planning, language=config.language, block_on=config.block_on
        )
        material = render(
            "hub/seat-material.md",
            # Depends on the newest untrusted text, so none of it can hold the mark that ends it.
            mark=digest(submission.content, submission.at, change.digest)[:16],
            guidelines=guidelines_for(self.trusted, paths),
            rules=[rule for rule in config.rules if any(map(Patterns(rule.paths).matches, paths))],
            table=table,
            planning=planning,
            patches=[(file, with_line_numbers(patch)) for file, patch in batch],
            others=[path for path in change.files if path not in paths],
        )
        files = [{"path": path, "patch": change.files[path].patch} for path in paths]
        return Request(
            Task.REVIEW,
            turn.round,
            rules,
            material,
            render("hub/seat-review.md", seat=seat, phase=turn.phase, planning=planning),
            strict_schema(replies.FindingsReply),
            partial(replies.read_findings, seat=turn.seat, change=change),
            {"phase": turn.phase, "files": [_as_file(submission.content), *files]},
            change.after,
        )


def _as_file(text: str) -> dict[str, str]:
    """A command seat reviews patches, so the submission reaches it as a new file."""
    lines = text.removesuffix("\n").split("\n")
    header = f"--- /dev/null\n+++ b/{SUBMISSION_PATH}\n@@ -0,0 +1,{len(lines)} @@\n"
    return {"path": SUBMISSION_PATH, "patch": header + "".join(f"+{line}\n" for line in lines)}
