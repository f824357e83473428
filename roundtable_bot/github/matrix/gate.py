"""The last job: an ordinary run, which starts from what the shards stored and spent."""

from dataclasses import astuple, replace
from functools import partial

from roundtable_bot.core.engine import next_turns
from roundtable_bot.core.ledger import Ledger, Spend
from roundtable_bot.core.state import Command
from roundtable_bot.github.action import Action
from roundtable_bot.github.holder import outliving
from roundtable_bot.github.matrix.handover import Handover, Resume
from roundtable_bot.github.pulls import PullVisit
from roundtable_bot.github.site import Site
from roundtable_bot.github.triggers import Concern
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.runner.run import Run

_FREE_VERBS = ("help", "status", "retire")


def run_gate(site: Site) -> int:
    site.holder = outliving(site.holder)
    handover = Handover.read(site.context)
    return Action(site, partial(_visit, handover)).run()


def _visit(handover: Handover | None, site: Site, concern: Concern) -> PullVisit:
    if handover and handover.pull == concern.number and not concern.for_order:
        return _Gathering(site, concern, handover)
    return PullVisit(site, concern)


class _Gathering(PullVisit):
    def __init__(self, site: Site, concern: Concern, handover: Handover) -> None:
        super().__init__(site, concern)
        self._handover = handover
        self._spread: set[str] = set()
        self._lost = False

    def _begin(self) -> None:
        super()._begin()
        state = self.conversation.state
        since = zip(astuple(state[Ledger].spend), astuple(self._handover.spend), strict=True)
        self.site.budget.take_over(Spend(*(max(now - then, 0) for now, then in since)))
        self._spread = self._handover.turns(state)
        untaken = [turn for turn in next_turns(state) if turn.id in self._spread]
        self._lost = bool(untaken or Resume(self._spread).decide(state, 0))
        if self._lost and self.pull.is_open:
            # Nobody knows what a lost shard spent, so nothing more is spent before the re-run.
            self.orders = [order for order in self.orders if order.verb in _FREE_VERBS]
            self.site.console.annotate(
                "error", "A shard did not finish its share. Re-run the failed jobs, or all of them."
            )

    def _take_turns(self, job: ReviewJob, run: Run, commands: list[Command]) -> None:
        # The first job submitted the change, and so hid from this one whether its plan is new.
        self.found_plan |= job.plan is not None
        # It also reopened the failed turns. Those that have failed since wait for a re-run.
        again = self.site.context.get("GITHUB_RUN_ATTEMPT", "1") != self._handover.attempt
        run = replace(run, retry_failed=run.retry_failed and again and not self._lost)
        if self._lost:
            run = replace(run, share=lambda turn: False)
        resume = Resume(self._spread, budget_stops=not self._lost)
        self._spread = set()
        super()._take_turns(job, run, [*commands, resume])
