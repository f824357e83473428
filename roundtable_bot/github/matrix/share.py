"""A job of the matrix: takes its share of the readings, and posts nothing."""

from collections.abc import Sequence
from dataclasses import replace

from roundtable_bot.core.pulls import PullState
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.conversation import topic_of
from roundtable_bot.github.jobs import job_for
from roundtable_bot.github.matrix.handover import Handover, Resume, whole_number
from roundtable_bot.github.outputs import set_outputs
from roundtable_bot.github.site import Site
from roundtable_bot.log.journal import Journal
from roundtable_bot.reviews.turns import ReviewTurns
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.run import Pace

# What GitHub advises for a repository.
PUSHES_PER_MINUTE = 6
MOST_PUSHES_PER_MINUTE = 600


def run_share(site: Site) -> int:
    context = site.context
    if (handover := Handover.read(context)) is None:
        raise UsageError("The stage `share` needs the input `handover`, from the stage `submit`.")
    shard = whole_number(context, "shard", handover.shards)
    rate = whole_number(
        context, "pushes-per-minute", MOST_PUSHES_PER_MINUTE, str(PUSHES_PER_MINUTE)
    )
    journal = Journal(site.store, topic_of(handover.pull))
    state = journal.refresh()
    # After a push the old head is still read: what it leaves unchanged counts for the new one.
    pull = replace(site.api.pull(handover.pull), head=handover.head)
    turns = handover.turns(state, shard)
    if not turns or not pull.is_open or state[PullState].allowed != pull.scope:
        site.console.say(f"#{pull.number} is no longer the change that was handed over.")
        return 0

    trusted, _ = site.settings_for(pull.base, pull.head)
    job = job_for(site, pull, trusted, state)
    if not state[Review].current.is_same(job.submission):
        raise RoundtableError(
            "This job sees another config, plan or base than the one that submitted the change. "
            "Give all the jobs the same inputs and keys, then re-run all of them."
        )
    budget = _portion(site.budget, handover.shards)
    run = replace(
        site.run(job.trusted, retry=False),
        budget=budget,
        share=lambda turn: turn.id in turns,
        # Results gather until the shard's slot comes.
        gather_seconds=0,
        pace=Pace(60 / rate, shard - 1, handover.shards),
    )
    take_turns(journal, ReviewTurns(journal, job), run, [Resume(turns)], _Unsettled())
    set_outputs(context, {"cost-usd": f"{budget.spent.usd:.4f}"})
    return 0


def _portion(budget: Budget, shards: int) -> Budget:
    """Shards cannot see each other's calls. What one leaves over, the last job may spend."""
    return Budget(budget.usd and budget.usd / shards, budget.tokens and budget.tokens // shards)


class _Unsettled(Command):
    """Merging is left to the last job, which alone knows whether a shard was lost."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return ()
