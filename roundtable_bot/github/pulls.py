"""Bringing one pull request up to date: decide from the log and the world, then show it."""

import time
from contextlib import suppress
from dataclasses import replace

from roundtable_bot.core.engine import Once, next_turns
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.plan_choice import ChoosePlan, PlanChosen, TopicPlan
from roundtable_bot.core.pulls import AllowReview, PullState, Scope
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import Command
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.github.client import GitHubError
from roundtable_bot.github.commands import Order
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.jobs import job_for
from roundtable_bot.github.merges import record_merge
from roundtable_bot.github.orders import accept_orders, carry_out
from roundtable_bot.github.publishing import Publisher
from roundtable_bot.github.site import NoModel, Site
from roundtable_bot.github.standing import CRASHED, REVIEWING, Kind, Standing
from roundtable_bot.github.triggers import Concern
from roundtable_bot.reviews.dismissal import dismiss
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.report import ReviewReport, report_of
from roundtable_bot.reviews.review import Superseded, review
from roundtable_bot.runner.run import Run
from roundtable_bot.runner.trusted import TrustedBase

MOST_PASSES = 6


class PullVisit:
    def __init__(self, site: Site, concern: Concern) -> None:
        self.site, self.concern = site, concern
        self.pull = site.api.pull(concern.number)
        self.conversation = Conversation(site, concern.number, is_pull=True)
        self.publisher = Publisher(self.conversation)
        # The commands that are answered once the pull request is up to date.
        self.orders: list[Order] = []
        # Whether this visit is the first to hold the change to a merged plan.
        self.found_plan = False
        self._asked_for: Scope | None = None

    def reconcile(self) -> Standing:
        """However this ends, the status does not stay pending, and no failure leaves it green."""
        standing = None
        try:
            standing = self._settle()
        except RoundtableError as error:
            self.site.failures.append(error)
            problem = self.site.masker.mask(str(error))
            standing = Standing(self.pull, "failed", self._report(), problem=problem)
            self.publisher.publish_failure(standing)
        finally:
            if standing is None and self.pull.is_open:
                with suppress(RoundtableError):
                    self.publisher.set_status(self.pull.head, CRASHED)
        return standing

    def _begin(self) -> None:
        self.conversation.journal.refresh()
        self.conversation.look()
        self._take_orders()

    def _settle(self) -> Standing:
        self._begin()
        for attempt in range(MOST_PASSES):
            time.sleep(attempt / 4)
            standing = self._assess()
            if self._has_moved() or standing is None:
                continue
            standing = self.publisher.publish(replace(standing, pull=self.pull))
            # Another run may have shown something newer, which this one has just written over.
            self.conversation.journal.refresh()
            outdated = self._report() != standing.report
            if not outdated and not self._green_is_stale(standing):
                return standing
        raise RoundtableError("The pull request kept changing while it was reviewed. Run again.")

    def _green_is_stale(self, standing: Standing) -> bool:
        if standing.status.state != "success":
            return False
        return self._has_moved() or bool(self.site.api.twins_of(self.pull))

    def _has_moved(self) -> bool:
        before, self.pull = self.pull, self.site.api.pull(self.pull.number)
        return not self.pull.stands_as(before)

    def _take_orders(self) -> None:
        if self.concern.for_order:
            self._allow(self.concern.for_order, f"{self.concern.for_order.id}-{self.pull.head}")
            return
        # A dismissal is about the lines that its author saw, so it comes before a new head.
        early = {
            "review": self._order_review,
            "dismiss": self._order_dismiss,
            "drop-plan": self._order_drop_plan,
        }
        for order in accept_orders(self.conversation, self.pull):
            if order.verb in early:
                carry_out(self.conversation, order, early[order.verb])
                continue
            self.orders.append(order)
            if (
                order.verb == "fix"
                and not order.over_limit
                and self.pull.is_open
                and not self._predates_head(order)
            ):
                self._allow(order, f"{order.id}-review")

    def _order_review(self, order: Order) -> None:
        if not self.pull.is_open:
            raise Refused("This pull request is closed, so there is nothing to review.")
        if self._predates_head(order):
            raise Refused("The author has pushed since then. Ask again to review the new commits.")
        if order.is_full:
            self.conversation.deferred.append(Once(f"{order.id}-full", Reread(order.by)))
        self._allow(order, order.id)

    def _order_dismiss(self, order: Order) -> None:
        findings, reason = order.findings_and_rest()
        if len(findings) != 1:
            raise Refused(
                "Name one finding and the reason: `/roundtable dismiss F3 <reason>`. "
                "For several, write one such line each."
            )
        dismiss(self.conversation.journal, findings[0], order.by, reason, order.id)

    def _order_drop_plan(self, order: Order) -> None:
        name = self.conversation.state[TopicPlan].name
        if not self.pull.is_open or name is None:
            raise Refused(
                "No review has held this pull request to a plan, so there is none to drop. "
                "If the description names one, remove that line."
            )
        # The line that names it may stay.
        self.conversation.record(Once(order.id, ChoosePlan(PlanChosen(None, order.by, (name,)))))
        if not self._predates_head(order):
            self._allow(order, f"{order.id}-review")

    def _predates_head(self, order: Order) -> bool:
        """A command whose run was late or lost must not pay for what a stranger pushed after it."""
        api, pull = self.site.api, self.pull
        if not pull.from_fork or api.may_write(pull.author.login):
            return False
        return (api.first_seen(pull.head) or "") > order.comment.created_at

    def _allow(self, order: Order, key: str) -> None:
        """A command pays for the change as it is now, and for no later one."""
        self._asked_for = self.pull.scope
        self.conversation.deferred.append(Once(key, AllowReview(self.pull.scope, order.by)))

    def _assess(self) -> Standing | None:
        """None if the change moved on meanwhile."""
        pull, conversation = self.pull, self.conversation
        if not pull.is_open:
            if pull.merged:
                record_merge(conversation, pull)
            return Standing(pull, "merged" if pull.merged else "closed", self._report())
        try:
            self.publisher.show_start(pull.head)
            # By its id, since GitHub updates `refs/pull/N/head` some time after a push.
            trusted, _ = self.site.settings_for(pull.base, pull.head)
        except RoundtableError:
            # A force push may have taken the commit away.
            if self.site.api.pull(pull.number).stands_as(pull):
                raise
            return None
        held = self._reason_to_hold(trusted)
        if held and not self._may_be_unchanged():
            return Standing(pull, held, self._report())
        job = job_for(self.site, pull, trusted, conversation.state)
        if held and job.submission.binding != conversation.state[Review].current.binding:
            return Standing(pull, held, self._report())
        if not all(panel.reviewers for panel in job.submission.panels):
            raise NoModel
        try:
            self._review(job)
        except Superseded:
            conversation.journal.refresh()
            return None
        report = report_of(conversation.state)
        automatic = False
        # This only words the summary, so it must not cost the verdict.
        with suppress(GitHubError):
            automatic = self._is_trusted(trusted)
        return Standing(pull, report.verdict, report, job, reviews_pushes=automatic)

    def _reason_to_hold(self, trusted: TrustedBase) -> Kind | None:
        pull, rules = self.pull, trusted.config.github
        allowed = self.conversation.state[PullState].allowed
        if pull.scope in (allowed, self._asked_for):
            return None
        if pull.draft and not rules.review_drafts:
            return "draft"
        may_begin = allowed or self.concern.may_begin
        return None if may_begin and self._is_trusted(trusted) else "unasked"

    def _is_trusted(self, trusted: TrustedBase) -> bool:
        """Whether the author's pushes are reviewed without a command."""
        pull, whose = self.pull, trusted.config.github.auto_review
        if whose == "nobody":
            return False
        # Only an app that an admin installed can push a branch here.
        installed = pull.author.is_bot and not pull.from_fork
        return installed or whose == "everyone" or self.site.api.may_write(pull.author.login)

    def _may_be_unchanged(self) -> bool:
        """A clean rebase costs nothing, so it needs nobody's leave."""
        state = self.conversation.state
        allowed = state[PullState].allowed
        same_terms = (
            allowed is not None and replace(allowed, head=self.pull.head) == self.pull.scope
        )
        return same_terms and state[Review].submission is not None

    def _review(self, job: ReviewJob) -> None:
        conversation, pull, state = self.conversation, self.pull, self.conversation.state
        before = state[Review].submission
        self.found_plan |= job.plan is not None and (before is None or before.plan is None)
        asked = self._asked_for == pull.scope
        retry = asked or (bool(state[Ledger].failures) and self.concern.may_retry())
        is_new = before != job.submission or state[PullState].allowed != pull.scope
        if is_new or retry or next_turns(state):
            self.publisher.set_status(pull.head, REVIEWING)
        threads = self.publisher.threads
        threads.look()
        commands = [*conversation.deferred, AllowReview(pull.scope), *threads.replies(pull)]
        self._take_turns(job, self.site.run(job.trusted, retry=retry), commands)
        conversation.deferred.clear()
        self._asked_for, self.concern = None, replace(self.concern, may_retry=lambda: False)
        conversation.record()

    def _take_turns(self, job: ReviewJob, run: Run, commands: list[Command]) -> None:
        """The jobs of a matrix each do a part of this."""
        review(self.site.store, self.conversation.state.topic, job, run, commands)

    def _report(self) -> ReviewReport | None:
        state = self.conversation.state
        return report_of(state) if state[Review].submission else None
