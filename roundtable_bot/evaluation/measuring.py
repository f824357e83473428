"""Reviewing the cases that are left, on one budget."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.bench import Bench
from roundtable_bot.evaluation.record import Record, record_of
from roundtable_bot.evaluation.scores import Evaluation, evaluation_of
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.review import review
from roundtable_bot.runner.run import Progress
from roundtable_bot.seats.catalog import why_unavailable


def require_seats(bench: Bench) -> None:
    """With one seat missing, the others would be paid for and the panel not measured."""
    for seat in bench.seats:
        if not seat.fallback_model and (reason := why_unavailable(seat, bench.environ)):
            raise UsageError(f"The seat {seat.name} cannot run. {reason}")


def measure(
    store: Store, records: Sequence[Record], progress: Progress, say: Callable[[str], None]
) -> Evaluation:
    run = records[0].trial.job.trusted.run(progress)
    results, stopped = [], False
    for number, record in enumerate(records, 1):
        trial = record.trial
        if record.gaps and stopped:
            record = replace(record, gaps=["the budget ran out before this case"])
        elif record.gaps:
            say(f"[{number}/{len(records)}] {trial.file.name}")
            review(store, trial.topic, trial.job, run)
            record = record_of(store, trial)
            stopped = record.stopped_by_budget
        results.append(record)
    return evaluation_of(results, run.budget.spent)
