"""Reviewing the cases that are left, on one budget, and forecasting what that will cost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.panel import EvalPanel
from roundtable_bot.evaluation.record import CaseRecord, record_of, seat_label
from roundtable_bot.evaluation.scores import Evaluation, evaluation_of
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.prompts import Prompts
from roundtable_bot.reviews.review import review
from roundtable_bot.runner.run import Progress
from roundtable_bot.seats.catalog import why_unavailable
from roundtable_bot.seats.prices import Usage, price
from roundtable_bot.seats.target import resolve

# Assumptions, not measurements.
CHARACTERS_PER_TOKEN = 3.5
INSTRUCTION_TOKENS = 1_000
REPLY_TOKENS = 1_500
CALLS_WITH_TOOLS = 2
SHARE_WITH_A_VOTE = 0.5


@dataclass(frozen=True, slots=True)
class Forecast:
    cases: int
    cases_left: int
    expected_turns: int
    expected_tokens: int
    # Without the seats whose price is not known.
    expected_cost_usd: float
    unpriced_seats: list[str]
    budget_usd: float | None


def forecast(eval_panel: EvalPanel, records: Sequence[CaseRecord]) -> Forecast:
    left = [record for record in records if record.gaps]
    # What a seat was seen to charge is the only price that a program or a CLI has.
    charged = {
        label: answer.spend.usd
        for record in records
        for label, answer in record.seats.items()
        if answer.spend.usd and not answer.spend.unpriced_calls
    }
    turns = tokens = usd = 0.0
    unpriced = []
    for record in left:
        prompts = Prompts(record.case_review.job)
        size = len(prompts.rules) + len(prompts.material(prompts.job.submission.piece_ids))
        for label, seat, share, calls in _turns_left(record):
            sent = calls * (round(size / CHARACTERS_PER_TOKEN) + INSTRUCTION_TOKENS)
            usage = Usage(sent, REPLY_TOKENS)
            listed = None if seat.command else price(resolve(seat, eval_panel.environ), usage)
            if (cost := charged.get(label) if listed is None else listed) is None:
                unpriced.append(label)
            turns += share
            tokens += share * (usage.input + usage.output)
            usd += share * (cost or 0)
    return Forecast(
        len(records),
        len(left),
        round(turns),
        round(tokens),
        round(usd, 4),
        list(dict.fromkeys(unpriced)),
        eval_panel.config.budget_usd,
    )


def _turns_left(record: CaseRecord) -> Iterator[tuple[str, SeatConfig, float, int]]:
    """Each seat, how many turns it is expected to take, and how many calls make a turn."""
    job = record.case_review.job
    for panel in job.submission.panels:
        for name in panel.names:
            label = seat_label(job.submission, panel.phase, name)
            seat = job.reviewer(panel.phase, name)
            calls = CALLS_WITH_TOOLS if seat.tools and not seat.command else 1
            yield label, seat, (label not in record.seats) + SHARE_WITH_A_VOTE, calls
        if moderator := job.trusted.config.moderator:
            yield moderator.name, moderator, 1, 1


def require_seats(eval_panel: EvalPanel) -> None:
    """With one seat missing, the others would be paid for and the panel not measured."""
    for seat in eval_panel.seats:
        if not seat.fallback_model and (reason := why_unavailable(seat, eval_panel.environ)):
            raise UsageError(f"The seat {seat.name} cannot run. {reason}")


def measure(
    store: Store, records: Sequence[CaseRecord], progress: Progress, say: Callable[[str], None]
) -> Evaluation:
    run = records[0].case_review.job.trusted.run(progress)
    results, stopped = [], False
    for number, record in enumerate(records, 1):
        case_review = record.case_review
        if record.gaps and stopped:
            record = replace(record, gaps=["the budget ran out before this case"])
        elif record.gaps:
            say(f"[{number}/{len(records)}] {case_review.file.name}")
            review(Journal(store, case_review.topic), case_review.job, run)
            case_review.job.change.after.repository.close()
            record = record_of(store, case_review)
            stopped = record.stopped_by_budget
        results.append(record)
    return evaluation_of(results, run.budget.spent)
