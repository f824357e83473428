"""One review, spread over the jobs of a matrix: `submit`, then each `share`, then `gate`."""

import json
from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import islice

from roundtable_bot.core.engine import next_turns
from roundtable_bot.core.ledger import Ledger, Spend
from roundtable_bot.core.pulls import PullState
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.events import triggers_of
from roundtable_bot.github.handover import Handover, ResumeTurns, divide
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.github.outputs import set_outputs, write_outputs
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Item, Pull
from roundtable_bot.pulls.jobs import job_for
from roundtable_bot.pulls.pull import TurnStrategy
from roundtable_bot.pulls.reconcile import Reconciler, open_reconciler
from roundtable_bot.pulls.triggers import Trigger
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.review import review, take_review_turns
from roundtable_bot.reviews.turns import ReviewTurns
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.run import Pace, Run

MOST_SHARDS = 32
# What GitHub advises for a repository.
PUSHES_PER_MINUTE = 6
MOST_PUSHES_PER_MINUTE = 600


def run_submit(context: ActionContext, console: Console) -> int:
    """The first job: submit the change, if it may be reviewed, and divide the readings.

    It calls no model and posts no verdict. All that it leaves undone, the last job does.
    """
    shards = context.whole_number("shards", MOST_SHARDS, "4")
    host, handover = GitHubHost(context), None
    # A push finds pull requests by their waiting, so after a submission it would not find them.
    # A merge queue's entry was reviewed before it was queued.
    if context.event not in ("push", "merge_group"):
        with open_reconciler(host, context.environ, console) as reconciler:
            match list(islice(reconciler.expand(triggers_of(context, host, console)), 2)):
                case [Trigger(item=Item(is_pull=True)) as only]:
                    handover = _submit(reconciler, only, context.attempt, shards)
    count = handover.shards if handover else 0
    matrix = json.dumps(list(range(1, count + 1)))
    set_outputs(context, {"matrix": matrix, "handover": handover.text() if handover else ""})
    console.say(f"The readings go to {count} shards." if count else "Nothing to spread.")
    return 0


def _submit(reconciler: Reconciler, trigger: Trigger, attempt: str, shards: int) -> Handover | None:
    """Who may have what reviewed is decided by the same code as in any other run."""
    submitted: list[ReviewJob] = []

    def take_none(
        store: Store, topic: str, job: ReviewJob, run: Run, commands: Sequence[Command]
    ) -> None:
        take_review_turns(store, topic, job, replace(run, share=lambda turn: False), commands)
        submitted.append(job)

    one = reconciler.pull_reconciler(trigger, TurnStrategy(take_none))
    if one.pull.is_open:
        one.review_unpublished()
    state = one.discussion.state
    if not submitted or not state[Review].current.is_same(submitted[-1].submission):
        return None
    return divide(state, one.pull.number, attempt, shards, submitted[-1].trusted.config.parallel)


def run_share(context: ActionContext, console: Console) -> int:
    """A job of the matrix: take its share of the readings, and post nothing."""
    if (handover := Handover.read(context)) is None:
        raise UsageError("The stage `share` needs the input `handover`, from the stage `submit`.")
    shards, host = handover.shards, GitHubHost(context)
    shard = context.whole_number("shard", shards)
    rate = context.whole_number("pushes-per-minute", MOST_PUSHES_PER_MINUTE, str(PUSHES_PER_MINUTE))
    with open_reconciler(host, context.environ, console) as reconciler:
        setup, journal = reconciler.setup, Journal(reconciler.store, Item(handover.pull).topic)
        state = journal.refresh()
        # After a push the old head is still read: what it leaves unchanged counts for the new one.
        pull = replace(host.pull(handover.pull), head=handover.head)
        turns = handover.turns(state, shard)
        if not turns or not pull.is_open or state[PullState].allowed != pull.scope:
            console.say(f"#{pull.number} is no longer the change that was handed over.")
            return 0

        job = job_for(host, setup.clone, journal, pull, setup.load(pull.base, pull.head)[0])
        if not state[Review].current.is_same(job.submission):
            raise RoundtableError(
                "This job sees another config, plan or base than the one that submitted the "
                "change. Give all the jobs the same inputs and keys, then re-run all of them."
            )
        # Shards cannot see each other's calls. What one leaves over, the last job may spend.
        usd, tokens = setup.budget.usd, setup.budget.tokens
        run = replace(
            setup.run(job.trusted, retry=False),
            budget=Budget(usd and usd / shards, tokens and tokens // shards),
            share=lambda turn: turn.id in turns,
            # Results gather until the shard's slot comes.
            gather_seconds=0,
            pace=Pace(60 / rate, shard - 1, shards),
        )
        take_turns(journal, ReviewTurns(journal, job), run, [ResumeTurns(turns)], _DoNotSettle())
    set_outputs(context, {"cost-usd": f"{run.budget.spent.usd:.4f}"})
    return 0


class _DoNotSettle(Command):
    """Merging findings is left to the last job, which alone knows whether a shard was lost."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return ()


def run_gate(context: ActionContext, console: Console) -> int:
    """The last job: an ordinary run, which starts from what the shards stored and spent."""
    host, strategies = GitHubHost(context, is_last_job=True), {}
    if handover := Handover.read(context):
        gate = _AfterShards(handover, context.attempt, console)
        strategies[handover.pull] = TurnStrategy(gate.take, gate.may_spend, submitted_earlier=True)
    with open_reconciler(host, context.environ, console) as reconciler:
        report = reconciler.run(triggers_of(context, host, console), strategies)
    write_outputs(context, report)
    return report.exit_code


class _AfterShards:
    def __init__(self, handover: Handover, attempt: str, console: Console) -> None:
        self._handover, self._console = handover, console
        self._is_rerun = attempt != handover.attempt
        self._shared_turns: set[str] = set()
        self._shard_lost = False

    def may_spend(self, pull: Pull, state: State, budget: Budget) -> bool:
        since = zip(astuple(state[Ledger].spend), astuple(self._handover.spend), strict=True)
        budget.take_over(Spend(*(max(now - then, 0) for now, then in since)))
        self._shared_turns = self._handover.turns(state)
        untaken = [turn for turn in next_turns(state) if turn.id in self._shared_turns]
        self._shard_lost = bool(untaken or ResumeTurns(self._shared_turns).decide(state, 0))
        if self._shard_lost and pull.is_open:
            # Nobody knows what a lost shard spent, so nothing more is spent before the re-run.
            self._console.error(
                "A shard did not finish its share. Re-run the failed jobs, or all of them."
            )
            return False
        return True

    def take(
        self, store: Store, topic: str, job: ReviewJob, run: Run, commands: Sequence[Command]
    ) -> None:
        # The first job reopened the failed turns. Those that have failed since wait for a re-run.
        retry = run.retry_failed and self._is_rerun and not self._shard_lost
        run = replace(run, retry_failed=retry)
        if self._shard_lost:
            run = replace(run, share=lambda turn: False)
        resume = ResumeTurns(self._shared_turns, budget_stops=not self._shard_lost)
        self._shared_turns = set()
        review(store, topic, job, run, [*commands, resume])
