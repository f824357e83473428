"""Runs one turn of the planner, and stores the draft so that it is never paid for twice."""

from dataclasses import dataclass

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.drafts import Drafted, DraftRequested, Drafts, RequestDraft
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.state import Turn
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.reviews.report import ReviewFinding
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.run import Outcome, Run
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Meter, Request, SeatContext
from roundtable_bot.seats.catalog import open_seat
from roundtable_bot.seats.seating import HOW_TO_SEAT, model_name


class PlannerFailed(RoundtableError):
    """The planner's turn failed, so there is no new draft."""


def planner_of(trusted: TrustedBase) -> SeatConfig:
    if trusted.config.planner is None:
        raise UsageError(f"There is no model for the planner. {HOW_TO_SEAT}")
    return trusted.config.planner


def draft(
    journal: Journal,
    trusted: TrustedBase,
    run: Run,
    requested: DraftRequested,
    request: Request[Drafted],
) -> Drafted:
    taker = _PlannerTurn(requested.id, planner_of(trusted), request, trusted.seat_context())
    take_turns(journal, taker, run, [RequestDraft(requested)])
    if written := journal.state[Drafts].written.get(requested.id):
        return written
    failure = journal.state[Ledger].failures.get(requested.id)
    cause = failure.error if failure else "Another run asked it for something else. Run again."
    raise PlannerFailed(f"{requested.seat} failed: {cause}")


def findings_json(findings: list[ReviewFinding]) -> list[dict[str, object]]:
    """Findings as the planner gets them."""
    keys = ("id", "path", "line", "severity", "title", "body", "suggestion", "other_wordings")
    return [
        {**{key: getattr(finding, key) for key in keys}, "proof": _proof_json(finding)}
        for finding in findings
    ]


def _proof_json(finding: ReviewFinding) -> dict[str, object] | None:
    proof = finding.proof
    return {"path": proof.path, "text": proof.text} if proof and proof.state == "proved" else None


@dataclass(frozen=True, slots=True)
class _PlannerTurn:
    turn_id: str
    seat: SeatConfig
    request: Request[Drafted]
    seat_context: SeatContext

    def wants(self, turn: Turn) -> bool:
        return turn.id == self.turn_id

    def model_of(self, turn: Turn) -> str:
        return model_name(self.seat)

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        answer = await ask(open_seat(self.seat, self.seat_context), self.request, meter)
        return Outcome([answer.reply], notes=answer.notes)

    async def aclose(self) -> None:
        await self.seat_context.aclose()
