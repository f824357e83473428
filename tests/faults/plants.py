"""Faults planted in the product, in a forked run only, to show that the harness can fail."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

from roundtable_bot.errors import LogError
from tests.faults.schedule import BUDGETS


@dataclass(frozen=True)
class Plant:
    # The invariant that it must be seen to break, and where to look for that.
    breaks: str
    story: str
    faults: tuple[str, ...]
    target: str
    # From the real function to the faulty one.
    make_faulty: Callable
    features: tuple[str, ...] = ()
    # Whether the fault can show in this schedule.
    can_show_in: Callable = lambda schedule: True

    def place(self):
        """The module or class that has the target, and the target's name in it."""
        owner, _, name = f"roundtable_bot.{self.target}".rpartition(".")
        return resolve_name(owner), name

    def apply(self):
        owner, name = self.place()
        setattr(owner, name, self.make_faulty(getattr(owner, name)))


def _or_else(fallback):
    def make_faulty(real):
        def forgiving(*args):
            try:
                return real(*args)
            except (ValueError, LogError):
                return fallback(*args)

        return forgiving

    return make_faulty


def _always(value):
    return lambda real: lambda *args: value


PLANTS = {
    "one approval is a quorum": Plant(
        "green without a quorum", "review", ("model down",), "core.review.gate.needed", _always(1)
    ),
    "babble is an approval": Plant(
        "green without a quorum",
        "hub",
        ("model babbles",),
        "seats.ask.read_reply",
        _or_else(lambda draft, request: request.parse({"findings": []})),
    ),
    "a verdict is shown on a head that was pushed meanwhile": Plant(
        "green without a quorum",
        "github-review",
        ("push during a run",),
        "pulls.reconcile_pull.PullReconciler._has_moved",
        lambda real: lambda visit: real(visit) and False,
        can_show_in=lambda s: s.opinions == ("clean", "plain bug") and not (s.flaws or s.budget),
    ),
    "a check's reports are dropped": Plant(
        "green against the checks",
        "review",
        ("event doubled",),
        "checks.catalog._run_built_in",
        _always([]),
        can_show_in=lambda s: s.opinions == ("clean",) and s.flaws == ("undefined name",),
        features=("checks",),
    ),
    "a scan that cannot be used passes for clean": Plant(
        "green against the checks",
        "review",
        ("scan cut short", "scan fails"),
        "checks.sarif.schema.read_runs",
        _always([]),
        can_show_in=lambda s: s.opinions == ("clean",) and s.flaws == ("scanner's result",),
        features=("checks",),
    ),
    "calls in flight cost nothing": Plant(
        "budget exceeded",
        "review",
        ("model babbles",),
        "runner.budget.Budget.reserved",
        lambda real: lambda budget: type(real(budget))(),
        can_show_in=lambda schedule: schedule.budget == min(BUDGETS),
        features=("budget",),
    ),
    "a late command pays for a later push": Plant(
        "stranger's change paid for unasked",
        "github-fork",
        ("event dropped",),
        "pulls.reconcile_pull.PullReconciler._predates_head",
        _always(False),
        can_show_in=lambda s: len(s.runs) == 2 and not (s.asks_for_last or s.flaws or s.budget),
    ),
    "a fix is put on the author's branch": Plant(
        "a person's branch moved",
        "fix",
        ("event doubled",),
        "plans.local_branches._move",
        lambda real: lambda repository, name, old, new: real(repository, "work", "work", new),
    ),
    "a stored fix is not recognised": Plant(
        "finished call paid for again",
        "fix",
        ("event doubled",),
        "plans.fixes.digest",
        lambda real: lambda *parts: real(*parts, os.getpid()),
    ),
    "a failed write passes for done": Plant(
        "acknowledged event lost",
        "review",
        ("file size limit",),
        "log.journal.Journal._append",
        _or_else(lambda *args: True),
    ),
    "a comment is sent again without looking": Plant(
        "comment doubled",
        "github-review",
        ("GitHub loses its answer",),
        "github.client.GitHubClient.create",
        lambda real: lambda client, path, body: client.write("POST", path, body),
    ),
    "claims are ignored": Plant(
        "finished call paid for again",
        "review",
        ("race of eight",),
        "runner.loop.Release",
        lambda real: lambda gone: real(lambda holder: True),
    ),
    "a failed turn is never tried again": Plant(
        "not healed", "plan", ("model down",), "core.engine.Retry.decide", _always(())
    ),
    "a hang-up is not caught": Plant(
        "crash or hang",
        "review",
        ("model hangs up",),
        "seats.api.http.transport_failure",
        lambda real: lambda error: error,
    ),
}
