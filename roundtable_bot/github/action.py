"""One run of the action: visit what the event concerns, and what follows from that."""

import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.answers import Answers
from roundtable_bot.github.console import Console
from roundtable_bot.github.context import Context
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.merges import released_pulls, unrecorded_merges
from roundtable_bot.github.orders import accept_orders, carry_out
from roundtable_bot.github.outputs import write_outputs
from roundtable_bot.github.pulls import PullVisit
from roundtable_bot.github.queue import answer_queue
from roundtable_bot.github.records import Account, Pull
from roundtable_bot.github.site import Site
from roundtable_bot.github.standing import CRASHED, Standing
from roundtable_bot.github.triggers import Concern, concerns_of
from roundtable_bot.masking import Masker
from roundtable_bot.reviews.report import EXIT_CODES


def run_action(environ: Mapping[str, str], work: Callable[[Site], int]) -> int:
    masker = Masker(environ)
    console = Console(masker.mask)
    sys.excepthook = console.show_crash
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    context = Context.read(environ)
    scratch = TemporaryDirectory(prefix="roundtable-", dir=context.get("RUNNER_TEMP") or None)
    with scratch as folder, closing(Site(context, masker, console, Path(folder))) as site:
        return work(site)


class Action:
    def __init__(self, site: Site, visit: Callable[[Site, Concern], PullVisit] = PullVisit) -> None:
        self.site, self._begin_visit = site, visit
        # How each pull request was left, and its summary, in the order of their first visits.
        self._left: dict[int, tuple[Standing, str]] = {}
        self._visited: set[int] = set()

    def run(self) -> int:
        site = self.site
        with self._going_on():
            self.refuse_if_restricted()
        if site.failures:
            return self._finish()
        with self._going_on():
            if site.context.event == "merge_group":
                answer_queue(site, self._visit_pull)
            for concern in concerns_of(site):
                self._visit(concern)
        if site.failures and not self._left:
            self._fail_head_of_event()
        return self._finish()

    def _visit(self, concern: Concern) -> None:
        if concern.number not in self._visited:
            self._visited.add(concern.number)
            with self._going_on():
                (self._visit_pull if concern.is_pull else self._visit_issue)(concern)

    def _visit_pull(self, concern: Concern) -> Standing:
        visit = self._begin_visit(self.site, concern)
        standing = visit.reconcile()
        self._left[concern.number] = standing, visit.publisher.text(standing)
        if visit.orders:
            answers = Answers(visit.conversation, standing, self._visit_pull)
            for order in visit.orders:
                carry_out(visit.conversation, order, answers.to)
            visit.conversation.record()
        for number in self._affected_by(visit):
            self._visit(Concern(number))
        return standing

    def _visit_issue(self, concern: Concern) -> None:
        conversation = Conversation(self.site, concern.number, is_pull=False)
        conversation.journal.refresh()
        conversation.look()
        for order in accept_orders(conversation):
            carry_out(conversation, order, Answers(conversation, None, self._visit_pull).to)
        conversation.record()

    def _affected_by(self, visit: PullVisit) -> Iterator[int]:
        """No event of their own tells these that something changed for them."""
        site, pull = self.site, visit.pull
        if not pull.is_open:
            others = list(site.api.pulls())
            yield from (twin.number for twin in others if twin.head == pull.head)
            yield from released_pulls(site, others) if pull.merged else ()
        elif visit.found_plan:
            yield from unrecorded_merges(site)

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        """What fails for one conversation fails the run, but does not keep it from the others."""
        try:
            yield
        except RoundtableError as error:
            self.site.failures.append(error)

    def _pull_of_event(self) -> Pull | None:
        context = self.site.context
        data = context.payload.get("pull_request")
        return Pull.of(data, context.repository) if data else None

    def _fail_head_of_event(self) -> None:
        """The pull request could not even be read, but the event names its head."""
        if (pull := self._pull_of_event()) and pull.is_open:
            with self.site.console.optional("set the status"):
                self.site.api.set_status(pull.head, CRASHED, self.site.context.run_url)

    def refuse_if_restricted(self) -> None:
        context, pull = self.site.context, self._pull_of_event()
        if not pull or context.event == "pull_request_target":
            return
        if pull.from_fork or Account.of(context.payload.get("sender")).login == "dependabot[bot]":
            raise UsageError(
                "Nothing was reviewed: a run for a fork or for Dependabot gets no secrets and "
                "a read-only token. A maintainer can comment `/roundtable review`."
            )

    def _finish(self) -> int:
        site = self.site
        standings = [standing for standing, _ in self._left.values()]
        for standing in standings:
            said = standing.status.description if standing.pull.is_open else f"{standing.kind}."
            site.console.say(f"#{standing.pull.number}: {said}")
        if not self._visited and not standings and not site.failures:
            site.console.say(f"There is nothing to do for this {site.context.event} event.")
        for message in dict.fromkeys(map(str, site.failures)):
            site.console.annotate("error", message)
        write_outputs(site, next(iter(standings), None), [text for _, text in self._left.values()])
        # A rejection is the status's to show: a red job would stay red after a dismissal.
        incomplete = [EXIT_CODES["incomplete"] for s in standings if s.kind == "incomplete"]
        return max([0, *incomplete, *(error.exit_code for error in site.failures)])
