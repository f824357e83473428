"""One review, spread over the jobs of a matrix: `submit`, then each `share`, then `gate`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from itertools import islice
from math import ceil
from typing import Annotated, Self

from pydantic import Field, TypeAdapter, ValidationError

from roundtable_bot.core.engine import Retry, next_turns
from roundtable_bot.core.ledger import Cause, Ledger, Spend
from roundtable_bot.core.pulls import PullState
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import Command, Event, State, Task, Turn
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.events import triggers_of
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.log.journal import Journal
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Item, Pull
from roundtable_bot.pulls.jobs import job_for, job_without_background
from roundtable_bot.pulls.reconcile import Reconciler, open_reconciler
from roundtable_bot.pulls.reconcile_pull import TurnStrategy
from roundtable_bot.pulls.setup import PanelSetup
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


@dataclass(frozen=True)
class Handover:
    """How the first job divided the readings. It authorises nothing: only the log does."""

    pull: int
    head: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
    # These two name a list of batches, which was fixed when the change was submitted.
    epoch: int
    phase: str
    # Shard n reads the batches from `cuts[n - 1]` up to `cuts[n]`.
    cuts: Annotated[tuple[int, ...], Field(min_length=2)]
    attempt: str
    # What the pull request had cost before this run.
    spend: Spend

    @classmethod
    def read(cls, context: ActionContext) -> Self | None:
        text = context.get("ROUNDTABLE_HANDOVER")
        try:
            return TypeAdapter(cls).validate_json(text) if text else None
        except ValidationError:
            raise UsageError(
                "The input `handover` must be the output `handover` of the stage `submit`, "
                "from the same release of the action."
            ) from None

    def text(self) -> str:
        return TypeAdapter(Handover).dump_json(self).decode()

    @property
    def shards(self) -> int:
        return len(self.cuts) - 1

    def turns(self, state: State, shard: int | None = None) -> set[str]:
        """The ids in one share or in all, done or not. Empty once another change is submitted."""
        review = state[Review]
        if review.epoch != self.epoch or self.phase not in review.readings:
            return set()
        start, stop = self.cuts[shard - 1 : shard + 1] if shard else (0, None)
        return {turn.id for batch in _batches(review, self.phase)[start:stop] for turn in batch}


def _divide(state: State, pull: int, attempt: str, shards: int, parallel: int) -> Handover | None:
    """None if one runner can take all the readings at once, so that more would only be slower."""
    review = state[Review]
    due = {turn.id: turn for turn in next_turns(state) if turn.task == Task.REVIEW}
    if len(due) <= parallel:
        return None
    phase = next(iter(due.values())).phase
    batches = _batches(review, phase)
    unread = [n for n, batch in enumerate(batches) if any(turn.id in due for turn in batch)]
    count = min(shards, ceil(len(due) / parallel), len(unread))
    if count < 2:
        return None
    cuts = (*(unread[n * len(unread) // count] for n in range(count)), len(batches))
    spend = state[Ledger].spend
    return Handover(pull, review.current.head, review.epoch, phase, cuts, attempt, spend)


def _batches(review: Review, phase: str) -> list[list[Turn]]:
    """Seats that read the same patches stay on one runner, which shares the prompt's cache."""
    together: dict[tuple[str, ...], list[Turn]] = {}
    for turn in review.readings[phase].batches.values():
        together.setdefault(turn.about, []).append(turn)
    return list(together.values())


def _resume(turns: set[str], *, budget_stops: bool = False) -> Retry:
    """Make those of the turns due again that were cut short through no fault of their seat."""
    return Retry(
        lambda ended: (
            ended.turn in turns
            and (ended.cause == Cause.INTERRUPTED or (budget_stops and ended.stopped_by_budget))
        )
    )


def run_submit(context: ActionContext, console: Console) -> dict[str, object]:
    """The first job: submit a large change, if it may be reviewed, and divide the readings.

    It calls no model and approves nothing. All that it leaves undone, the last job does.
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
    console.say(f"The readings go to {count} shards." if count else "Nothing to spread.")
    matrix = json.dumps(list(range(1, count + 1)))
    return {"matrix": matrix, "handover": handover.text() if handover else ""}


def _submit(reconciler: Reconciler, trigger: Trigger, attempt: str, shards: int) -> Handover | None:
    """Who may have what reviewed is decided by the same code as in any other run."""
    submitted: list[ReviewJob] = []

    def take_none(journal: Journal, job: ReviewJob, run: Run, commands: Sequence[Command]) -> None:
        run = replace(run, share=lambda turn: False, closing=())
        take_review_turns(journal, job, run, commands)
        submitted.append(job)

    one = reconciler.pull_reconciler(trigger, TurnStrategy(take_none))

    def can_wait() -> bool:
        # A status belongs to a commit, so a head can arrive green from another pull request or a
        # merge queue. A comment brings no head.
        return _is_new_and_small(reconciler.setup, one.discussion.journal, one.pull) and (
            trigger.comment is not None or not one.publisher.may_be_green(one.pull.head)
        )

    if one.pull.is_open:
        one.review_unpublished(unless=can_wait)
    state = one.discussion.state
    if not submitted or not state[Review].current.is_same(submitted[-1].submission):
        return None
    return _divide(state, one.pull.number, attempt, shards, submitted[-1].trusted.config.parallel)


def _is_new_and_small(setup: PanelSetup, journal: Journal, pull: Pull) -> bool:
    """Then the last job does it all, which saves a push to the log and a third of the requests."""
    journal.store.sync()
    events = (line.event for line in journal.history())
    # A head that was ever reviewed may have a green status, which should turn pending at once.
    if pull.head in {e.submission.head for e in events if isinstance(e, ChangeSubmitted)}:
        return False
    # Submitting it meets the same error, and deals with it.
    with suppress(RoundtableError):
        trusted, _ = setup.load(pull.base, pull.head)
        job = job_without_background(setup.host, setup.clone, journal, pull, trusted)
        # As if nothing had been read, since a command may ask for all of it again.
        ChangeSubmitted(job.submission).apply(unread := State(journal.state.topic))
        review = unread[Review]
        return all(
            len(reading.batches) <= trusted.config.parallel or len(_batches(review, phase)) < 2
            for phase, reading in review.readings.items()
        )
    return False


def run_share(context: ActionContext, console: Console) -> dict[str, object]:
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
            return {}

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
        take_turns(journal, ReviewTurns(journal, job), run, [_resume(turns)], _DoNotSettle())
    return {"cost-usd": f"{run.budget.spent.usd:.4f}"}


class _DoNotSettle(Command):
    """Merging findings is left to the last job, which alone knows whether a shard was lost."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return ()


def gate_strategies(context: ActionContext, console: Console) -> dict[int, TurnStrategy]:
    """The last job is an ordinary run, which starts from what the shards stored and spent."""
    if (handover := Handover.read(context)) is None:
        return {}
    after = _AfterShards(handover, context.attempt, console)
    return {handover.pull: TurnStrategy(after.take, after.prepare, submitted_earlier=True)}


class _AfterShards:
    def __init__(self, handover: Handover, attempt: str, console: Console) -> None:
        self._handover, self._console = handover, console
        self._is_rerun = attempt != handover.attempt
        self._shared_turns: set[str] = set()
        self._shard_lost = False

    def prepare(self, pull: Pull, state: State, budget: Budget) -> bool:
        since = zip(astuple(state[Ledger].spend), astuple(self._handover.spend), strict=True)
        budget.add_earlier_spend(Spend(*(max(now - then, 0) for now, then in since)))
        self._shared_turns = self._handover.turns(state)
        untaken = [turn for turn in next_turns(state) if turn.id in self._shared_turns]
        self._shard_lost = bool(untaken or _resume(self._shared_turns).decide(state, 0))
        if self._shard_lost and pull.is_open:
            # Nobody knows what a lost shard spent, so nothing more is spent before the re-run.
            self._console.error(
                "A shard did not finish its share. Re-run the failed jobs, or all of them."
            )
            return False
        return True

    def take(self, journal: Journal, job: ReviewJob, run: Run, commands: Sequence[Command]) -> None:
        # The first job reopened the failed turns. Those that have failed since wait for a re-run.
        retry = run.retry_failed and self._is_rerun and not self._shard_lost
        run = replace(run, retry_failed=retry)
        if self._shard_lost:
            run = replace(run, share=lambda turn: False)
        resume = _resume(self._shared_turns, budget_stops=not self._shard_lost)
        self._shared_turns = set()
        review(journal, job, run, [*commands, resume])
