"""`review()`: submits a change, runs its turns and returns the report. All front ends call it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from roundtable_bot.change.anchors import relocate
from roundtable_bot.core.engine import Settle
from roundtable_bot.core.review.citing import CiteForOpenVotes, WithCitations
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import submit
from roundtable_bot.core.state import Command
from roundtable_bot.errors import RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.remote import RemoteStore
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.precedents import live_precedents, set_precedents
from roundtable_bot.reviews.relay import refuse_relay_seats
from roundtable_bot.reviews.report import ReviewReport, report_of
from roundtable_bot.reviews.turns import ReviewTurns
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.redaction import learn_text, learn_trusted_base
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.seating import all_seats


class Superseded(RoundtableError):
    def __init__(self, topic: str) -> None:
        super().__init__(
            f"Another run put a different change before the panel of {topic} while this one was "
            "at work, so there is no verdict on this one. Run again."
        )


def review(
    journal: Journal, job: ReviewJob, run: Run, commands: Sequence[Command] = ()
) -> ReviewReport:
    """Submit the change, then the `commands`, and take every turn that is due."""
    closing = (RecordVerdict(), *run.closing)
    take_review_turns(journal, job, replace(run, closing=closing), commands)
    # The loop also ends with turns due that this run may not take.
    journal.submit(RecordVerdict())
    if not journal.state[Review].current.is_same(job.submission):
        raise Superseded(journal.topic)
    return report_of(journal.state, run.budget.spent)


def take_review_turns(
    journal: Journal, job: ReviewJob, run: Run, commands: Sequence[Command]
) -> None:
    """As `review`, but records no verdict: a later run, such as a matrix's gate job, does."""
    store = journal.store
    if isinstance(store, RemoteStore):
        refuse_relay_seats(all_seats(job.trusted.config))
    learn_trusted_base(store.masker, job.trusted, job.change)
    learn_text(store.masker, job.description, (job.submission.base, job.submission.head))
    # First, because submitting a changed file can cancel a dismissal.
    set_precedents(journal)
    precedents = cache(partial(live_precedents, store, job.trusted.environ))
    submitting = submit(job.submission, partial(relocate, job.change))
    opening = [
        *job.plan_commands,
        *(WithCitations(c, precedents) for c in submitting),
        *commands,
        CiteForOpenVotes(precedents),
    ]
    taker = ReviewTurns(journal, job)
    take_turns(journal, taker, run, opening, WithCitations(Settle(), precedents))
    taker.relay.remove_finished()
