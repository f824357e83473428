"""The entry point: reconcile what a run's triggers name, and whatever follows from that."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from roundtable_bot.core.review.state import Verdict
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.local import LOG_BRANCH, log_branch
from roundtable_bot.log.remote import Origin, RemoteStore
from roundtable_bot.log.store import Store
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.dispatch import accept_commands, answer_command, run_command
from roundtable_bot.pulls.host import Host, Item, Status
from roundtable_bot.pulls.merges import released_pulls, unrecorded_merges
from roundtable_bot.pulls.reconcile_pull import PullReconciler, TurnStrategy
from roundtable_bot.pulls.result import CRASHED, CommandContext, PullResult, pulls_with_same_head
from roundtable_bot.pulls.setup import Clone, PanelSetup
from roundtable_bot.pulls.triggers import AnyTrigger, QueueEntry, Search, Trigger
from roundtable_bot.reviews.report import EXIT_CODES
from roundtable_bot.runner.run import process_holder

_BRANCH = re.compile(r"\w[\w-]*(?:[./]\w[\w-]*)*", re.ASCII)


@dataclass(frozen=True, slots=True)
class RunReport:
    # One of each for every pull request, starting with the one that the event was about.
    results: list[PullResult]
    summaries: list[str]
    failures: list[RoundtableError]
    cost_usd: float

    @property
    def verdict(self) -> Verdict | None:
        """That of the first pull request. A run that failed never reports an approval."""
        verdict = self.results[0].verdict if self.results else None
        return "incomplete" if self.failures and verdict in (None, "approved") else verdict

    @property
    def exit_code(self) -> int:
        # A rejection is for the status to show: a red job would stay red after a dismissal.
        incomplete = [
            EXIT_CODES["incomplete"] for r in self.results if r.job and r.verdict == "incomplete"
        ]
        return max([0, *incomplete, *(error.exit_code for error in self.failures)])


def reconcile(
    host: Host,
    triggers: Iterable[AnyTrigger | None],
    environ: Mapping[str, str],
    *,
    console: Console | None = None,
    strategies: Mapping[int, TurnStrategy] | None = None,
) -> RunReport:
    """One whole run. `environ` has the models' keys and the ROUNDTABLE_* inputs.

    `strategies` says, by number, which pull requests' turns are not simply all taken here.
    """
    console = console or Console(Masker(environ))
    with open_reconciler(host, environ, console) as reconciler:
        return reconciler.run(triggers, strategies or {})


@contextmanager
def open_reconciler(
    host: Host, environ: Mapping[str, str], console: Console
) -> Iterator["Reconciler"]:
    """Set up the scratch repositories for the code and for the log, and remove them after."""
    if not _BRANCH.fullmatch(branch := log_branch(environ)):
        raise UsageError(f"The input `log-branch` must be a branch name, such as {LOG_BRANCH}.")
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(prefix="roundtable-", dir=host.temp_dir))

        def origin(name: str) -> Origin:
            opened = host.git_remote(Path(scratch, name))
            stack.callback(opened.repository.close)
            return opened

        store = RemoteStore(origin("log.git"), branch, console.masker)
        # The machine's folder, not the job's: there the next run can see that this one was killed.
        locks = Path(gettempdir())
        holder = stack.enter_context(process_holder(locks, host.run_name, host.has_ended))
        setup = PanelSetup(host, Clone(origin("code.git")), environ, console, holder)
        yield Reconciler(setup, store)


class Reconciler:
    def __init__(self, setup: PanelSetup, store: Store) -> None:
        self.setup, self.store = setup, store
        self._host, self._console = setup.host, setup.console
        self._strategies: Mapping[int, TurnStrategy] = {}
        self._seen: set[Item] = set()
        self._results: dict[int, PullResult] = {}
        self._summaries: dict[int, str] = {}

    def run(
        self, triggers: Iterable[AnyTrigger | None], strategies: Mapping[int, TurnStrategy]
    ) -> RunReport:
        self._strategies = strategies
        try:
            self._handle(triggers)
        except RoundtableError as error:
            self._console.failures.append(error)
        return self._report()

    def expand(self, triggers: Iterable[AnyTrigger | None]) -> Iterator[Trigger | QueueEntry]:
        """Replace each search with what it finds, only when it is reached."""
        for trigger in triggers:
            if trigger is Search.UNRECORDED_MERGES:
                yield from map(Trigger, unrecorded_merges(self._host, self.store))
            elif trigger is Search.RELEASED_PULLS:
                yield from map(Trigger, released_pulls(self._host, self.setup.clone, self.store))
            elif trigger:
                yield trigger

    def pull_reconciler(self, trigger: Trigger, strategy: TurnStrategy) -> PullReconciler:
        return PullReconciler(self._discussion(trigger.item), self.setup, trigger, strategy)

    def _handle(self, triggers: Iterable[AnyTrigger | None]) -> None:
        for trigger in self.expand(triggers):
            if isinstance(trigger, QueueEntry):
                self._answer_queue(trigger)
            elif trigger.item not in self._seen:
                self._seen.add(trigger.item)
                self._try_to_reconcile(trigger)

    def _try_to_reconcile(self, trigger: Trigger) -> None:
        """An error fails the run, but does not keep it from the other triggers."""
        try:
            (self._reconcile_pull if trigger.item.is_pull else self._reconcile_issue)(trigger)
        except RoundtableError as error:
            self._console.failures.append(error)
            if trigger.head and trigger.item.number not in self._results:
                with self._console.optional("set the status"):
                    self.setup.set_status(trigger.head, CRASHED, self._host.run_url)

    def _reconcile_pull(self, trigger: Trigger) -> PullResult:
        number = trigger.item.number
        strategy = None if trigger.for_command else self._strategies.get(number)
        reconciler = self.pull_reconciler(trigger, strategy or TurnStrategy())
        result = reconciler.reconcile()
        self._summaries[number] = reconciler.publisher.summary_text(result)
        self._results[number] = result
        if reconciler.to_answer:
            self._answer(reconciler.discussion, result, reconciler.to_answer)
        self._handle(self._affected_by(reconciler))
        return result

    def _reconcile_issue(self, trigger: Trigger) -> None:
        discussion = self._discussion(trigger.item)
        discussion.refresh()
        commands = accept_commands(discussion, self.setup, None, trigger.comment)
        self._answer(discussion, None, commands)

    def _answer(
        self, discussion: Discussion, result: PullResult | None, commands: list[SlashCommand]
    ) -> None:
        handler = partial(
            answer_command, CommandContext(discussion, self.setup, result, self._reconcile_pull)
        )
        for command in commands:
            run_command(discussion, command, handler)
        discussion.record()

    def _affected_by(self, reconciler: PullReconciler) -> Iterator[AnyTrigger]:
        """No event of their own tells these that something changed for them."""
        pull = reconciler.pull
        if not pull.is_open:
            yield from (Trigger(Item(p.number)) for p in pulls_with_same_head(self._host, pull))
            if pull.merged:
                yield Search.RELEASED_PULLS
        elif reconciler.found_plan:
            yield Search.UNRECORDED_MERGES

    def _answer_queue(self, entry: QueueEntry) -> None:
        status, url, merged = CRASHED, self._host.run_url, False
        try:
            if entry.number is None:
                raise RoundtableError(
                    f"Cannot tell which pull request {entry.base} is for. "
                    "Upgrade roundtable-bot, or have an admin merge without the queue."
                )
            result = self._reconcile_pull(Trigger(Item(entry.number), may_start=False))
            status, url, merged = result.status(self._host), result.pull.url, result.pull.merged
            if status.state == "pending" or entry.base not in (result.pull.base, result.pull.trunk):
                # Pending would hold up the whole queue until it times out.
                status = Status("failure", f"{result.pull.reference} has not passed its review.")
        finally:
            # After the merge, the commit may be the base branch's own, and nothing waits for it.
            if not merged:
                self.setup.set_status(entry.commit, status, url)

    def _discussion(self, item: Item) -> Discussion:
        return Discussion(self._host, item, self.store, self.setup.holder, self._console)

    def _report(self) -> RunReport:
        console, results = self._console, list(self._results.values())
        for result in results:
            pull = result.pull
            text = result.status(self._host).description if pull.is_open else f"{result.kind}."
            console.say(f"{pull.reference}: {text}")
        if not self._seen and not results and not console.failures:
            console.say("There is nothing to do for this event.")
        for message in dict.fromkeys(map(str, console.failures)):
            console.error(message)
        summaries = list(self._summaries.values())
        return RunReport(results, summaries, console.failures, self.setup.budget.spent.usd)
