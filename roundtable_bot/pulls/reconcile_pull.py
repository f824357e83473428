"""Reconcile one pull request: decide whether to review it, review it, and publish the result."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from roundtable_bot.core.engine import Once, next_turns
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.pulls import AllowReview, PullState, Scope
from roundtable_bot.core.review.approvals import Approvals
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.plan_choice import ChoosePlan, PlanChosen, TopicPlan
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import Command, State
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.pulls.approvals import names_people, note_base, record_approvals
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.dispatch import accept_commands, run_command
from roundtable_bot.pulls.host import HostError, Pull, Status
from roundtable_bot.pulls.jobs import job_for
from roundtable_bot.pulls.merges import RequireUnmerged, base_before_merge, record_merge
from roundtable_bot.pulls.permissions import why_may_not_dismiss
from roundtable_bot.pulls.proving import request_proof
from roundtable_bot.pulls.publishing import Publisher
from roundtable_bot.pulls.replies import new_replies
from roundtable_bot.pulls.result import (
    CRASHED,
    REVIEWING,
    PullResult,
    ResultKind,
    pulls_with_same_head,
)
from roundtable_bot.pulls.setup import NoModel, PanelSetup
from roundtable_bot.pulls.triggers import Trigger
from roundtable_bot.render import render
from roundtable_bot.reviews.dismissal import dismiss, reopen
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.report import ReviewReport, report_of
from roundtable_bot.reviews.review import Superseded, review
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Run
from roundtable_bot.runner.trusted import TrustedBase

# How often a run starts over because the pull request or its log changed meanwhile.
MOST_PASSES = 6

_FREE_VERBS = ("help", "status", "retire")


@dataclass(frozen=True, slots=True)
class TurnStrategy:
    """How a review's turns are taken. By default, this run takes them all."""

    take: Callable[[Journal, ReviewJob, Run, Sequence[Command]], object] = review
    # Called once the log is read. If it returns False, commands that cost money are left for later.
    prepare: Callable[[Pull, State, Budget], bool] = lambda pull, state, budget: True
    # An earlier job of this run submitted the change, so the log cannot tell if its plan is new.
    submitted_earlier: bool = False


class PullReconciler:
    def __init__(
        self, discussion: Discussion, setup: PanelSetup, trigger: Trigger, strategy: TurnStrategy
    ) -> None:
        self.discussion, self._host, self._setup = discussion, discussion.host, setup
        self._trigger, self._strategy = trigger, strategy
        self.pull = self._host.pull(trigger.item.number)
        self.publisher = Publisher(discussion, setup)
        # The commands that are answered once the pull request is up to date.
        self.to_answer: list[SlashCommand] = []
        # Whether this run is the first to review the change against a merged plan.
        self.found_plan = False
        self._asked_for: Scope | None = None
        self._known_merges: frozenset[str] = frozenset()
        self._passed_at_start: Scope | None = None

    def reconcile(self) -> PullResult:
        """However this ends, the status does not stay pending, and no failure leaves it green."""
        result = None
        try:
            result = self._review_and_publish()
        except RoundtableError as error:
            self.discussion.console.failures.append(error)
            if self.pull.is_open and self.discussion.state[Approvals].base != self.pull.base:
                # Whatever the config says, since that may be what is broken.
                with suppress(RoundtableError):
                    note_base(self.discussion, self.pull)
            problem = self.discussion.masker.mask(str(error))
            result = PullResult(self.pull, "failed", self._report(), problem=problem)
            self.publisher.publish_failure(result)
        finally:
            if result is None and self.pull.is_open:
                self._show_crash()
        return result

    def review_unpublished(self, *, unless: Callable[[], bool]) -> None:
        """As `reconcile`, for a job that leaves the result and the answers to a later one."""
        try:
            if unless():
                return
            self._start()
            while (result := self._assess()) is None and self._has_moved():
                self.discussion.console.say("The pull request has changed. Reading it again.")
            if result:
                # The later job may never start.
                self.publisher.withdraw_green(result)
        except KeyboardInterrupt:
            # No job follows in a run that is cancelled here.
            self._show_crash()
            raise

    def _show_crash(self) -> None:
        with suppress(RoundtableError):
            self.publisher.set_status(self.pull.head, CRASHED)

    def _start(self) -> None:
        self.discussion.refresh()
        self._known_merges = frozenset(self.discussion.state[Review].merge_commits)
        if self._known_merges and self.pull.is_open:
            # The pull request was read before the log, and may have been merged in between.
            self.pull = self._host.pull(self.pull.number)
        if self._logged_verdict() == "approved":
            self._passed_at_start = self.discussion.state[PullState].allowed
        if self.pull.merged:
            # Before any command, since a dismissal must not make a bypass look like a pass.
            record_merge(self.discussion, self._setup.clone, self.pull)
        self.publisher.threads.fetch(always=self.pull.may_have_threads)
        self._read_commands()
        if not self._strategy.prepare(self.pull, self.discussion.state, self._setup.budget):
            self.to_answer = [command for command in self.to_answer if command.verb in _FREE_VERBS]

    def _review_and_publish(self) -> PullResult:
        self._start()
        for attempt in range(MOST_PASSES):
            time.sleep(attempt / 4)
            result = self._assess()
            if self._has_moved() or result is None:
                continue
            result = self.publisher.publish(replace(result, pull=self.pull))
            # Another run may have shown something newer, which this one has just written over.
            self.discussion.journal.refresh()
            outdated = self._report() != result.report
            if not outdated and not self._green_is_stale(result):
                return result
        raise RoundtableError("The pull request kept changing while it was reviewed. Run again.")

    def _green_is_stale(self, result: PullResult) -> bool:
        if result.status(self._host).state != "success":
            return False
        if self._has_moved() or pulls_with_same_head(self._host, self.pull):
            return True
        rests_on_people = bool(result.report and result.report.approved_by)
        return rests_on_people and record_approvals(self.discussion, self.pull)

    def _has_moved(self) -> bool:
        before, self.pull = self.pull, self._host.pull(self.pull.number)
        if self.pull.merged and not before.merged:
            record_merge(self.discussion, self._setup.clone, self.pull, self._status_at_merge())
        return not self.pull.is_same_change(before)

    def _status_at_merge(self) -> Status | None:
        """What this run has added to the log may have come too late for the merge."""
        head = self.pull.head
        is_reviewing = self.publisher.has_shown_reviewing(head)
        # A pass may have been merged before this run set `pending`, or by a queue in spite of it.
        had_passed = is_reviewing and self._passed_at_start == self.pull.scope
        if had_passed or self._setup.config_or_defaults().github.advisory:
            return None
        with suppress(HostError):
            return self._host.status(head)
        return REVIEWING if is_reviewing else None

    def _read_commands(self) -> None:
        if served := self._trigger.for_command:
            self._allow(served, f"{served.id}-{self.pull.head}")
            return
        # A dismissal is about the lines that its author saw, so it comes before a new head.
        early: dict[str, Callable[[SlashCommand], str | None]] = {
            "review": self._on_review,
            "dismiss": self._on_dismiss,
            "reopen": self._on_reopen,
            "drop-plan": self._on_drop_plan,
        }
        accepted = accept_commands(self.discussion, self._setup, self.pull, self._trigger.comment)
        for command in accepted:
            if command.verb in early:
                run_command(self.discussion, command, early[command.verb])
                continue
            self.to_answer.append(command)
            if command.verb == "prove" and not command.over_limit:
                self._on_prove(command)
            if (
                command.verb == "fix"
                and not command.over_limit
                and self.pull.is_open
                and not self._predates_head(command)
            ):
                self._allow(command, f"{command.id}-review")

    def _on_review(self, command: SlashCommand) -> None:
        if self.pull.merged:
            if not ((merge := self.discussion.state[Review].merge) and merge.bypass):
                raise Refused("This pull request passed its review before it was merged.")
        elif not self.pull.is_open:
            raise Refused("This pull request is closed, so there is nothing to review.")
        if self._predates_head(command):
            raise Refused("The author has pushed since then. Ask again to review the new commits.")
        if command.is_full:
            reread = Reread(command.by, by_author=self.pull.is_by(command.by))
            self.discussion.deferred.append(Once(f"{command.id}-full", reread))
        self._allow(command, command.id)

    def _on_prove(self, command: SlashCommand) -> None:
        # The answer to the command gives the reason.
        with suppress(RoundtableError):
            request = request_proof(self.discussion, self._setup, self.pull, command)
            self._allow(command, f"{command.id}-review")
            self.discussion.deferred.append(request)

    def _on_dismiss(self, command: SlashCommand) -> None:
        self._require_may_dismiss(command)
        finding, reason = command.one_finding("dismiss F3 <reason>")
        journal, by_author = self.discussion.journal, self.pull.is_by(command.by)
        dismiss(journal, finding, command.by, reason, command.id, by_author=by_author)

    def _on_reopen(self, command: SlashCommand) -> str:
        """Any writer may, since it can only make the gate stricter."""
        finding, _ = command.one_finding("reopen F3")
        reopen(self.discussion.journal, finding, command.by, command.id)
        return render("pulls/reopened.md", command=command, finding=finding)

    def _require_may_dismiss(self, command: SlashCommand) -> None:
        rule = self._setup.config().dismiss
        if refusal := why_may_not_dismiss(self._host, rule, self.pull, command.by):
            raise Refused(refusal)

    def _on_drop_plan(self, command: SlashCommand) -> None:
        self._require_may_dismiss(command)
        name = self.discussion.state[TopicPlan].name
        if not self.pull.is_open or name is None:
            raise Refused(
                "No review has held this pull request to a plan, so there is none to drop. "
                "If the description names one, remove that line."
            )
        # The line that names it may stay.
        self.discussion.record(Once(command.id, ChoosePlan(PlanChosen(None, command.by, (name,)))))
        if not self._predates_head(command):
            self._allow(command, f"{command.id}-review")

    def _predates_head(self, command: SlashCommand) -> bool:
        """A command whose run was late or lost must not pay for what a stranger pushed after it."""
        if not self.pull.from_fork or self._host.may_write(self.pull.author.login):
            return False
        pushed_at = self._host.first_seen(self.pull.head)
        return pushed_at is not None and pushed_at > command.comment.created_at

    def _allow(self, command: SlashCommand, key: str) -> None:
        """A command pays for the change as it is now, and for no later one."""
        self._asked_for = self.pull.scope
        self.discussion.deferred.append(Once(key, AllowReview(self.pull.scope, command.by)))

    def _assess(self) -> PullResult | None:
        """None if the change moved on meanwhile."""
        pull, discussion = self.pull, self.discussion
        if not pull.is_open:
            submission = discussion.state[Review].submission
            if pull.merged and (self._asked_for or (submission and submission.after_merge)):
                return self._review_merged()
            return PullResult(pull, "merged" if pull.merged else "closed", self._report())
        try:
            return self._review_open()
        except Superseded:
            discussion.journal.refresh()
            return None

    @contextmanager
    def _using_head(self) -> Iterator[None]:
        """A force push may have taken the commit away, which is no failure."""
        try:
            yield
        except RoundtableError:
            if self._host.pull(self.pull.number).is_same_change(self.pull):
                raise
            raise Superseded(self.discussion.state.topic) from None

    def _review_open(self) -> PullResult:
        pull, discussion = self.pull, self.discussion
        with self._using_head():
            # By its id, since a host updates a pull request's own ref some time after a push.
            trusted, _ = self._setup.load(pull.base, pull.head)
        skipped = self._reason_to_skip(trusted)
        if skipped and not self._may_be_unchanged():
            if names_people(trusted.config):
                note_base(discussion, pull)
            return PullResult(pull, skipped, self._report())
        if not skipped and discussion.state[PullState].allowed is None:
            # Stored even if this run fails, or the next would say that nobody asked for a review.
            discussion.deferred.append(AllowReview(pull.scope))
        job = job_for(self._host, self._setup.clone, discussion.journal, pull, trusted)
        # A merge since the pull request was read leaves no diff either.
        if not job.change.files:
            if not self._host.pull(pull.number).is_same_change(pull):
                raise Superseded(discussion.state.topic)
            if self._has_landed_unapproved():
                return PullResult(pull, "landed", self._report())
        if skipped and job.submission.binding != discussion.state[Review].current.binding:
            return PullResult(pull, skipped, self._report())
        self._review(job)
        # A stand-in's approval of one phase starts the next.
        while record_approvals(discussion, pull) and next_turns(discussion.state):
            self._review(job)
        report = report_of(discussion.state)
        automatic = False
        # This only affects the summary's wording, so it must not cost the verdict.
        with suppress(HostError):
            automatic = self._is_auto_reviewed(trusted)
        return PullResult(pull, report.verdict, report, job, reviews_pushes=automatic)

    def _has_landed_unapproved(self) -> bool:
        """For an empty diff. A host notices late, or never, that a commit reached the base."""
        state = self.discussion.state
        allowed = state[PullState].allowed
        return (
            self._logged_verdict() not in (None, "approved")
            and bool(state[Review].current.files)
            and (allowed is not None and allowed.base == self.pull.base)
        )

    def _review_merged(self) -> PullResult:
        """The merge stays on record as a bypass, whatever the verdict, and no status is set."""
        pull, discussion, clone = self.pull, self.discussion, self._setup.clone
        try:
            trusted, _ = self._setup.load(self._host.default_branch())
            trusted = replace(trusted, base=base_before_merge(clone, pull))
            job = job_for(self._host, clone, discussion.journal, pull, trusted)
            # Its findings can still be appealed, but only a command pays for a new reading.
            if not (self._asked_for or job.submission.is_same(discussion.state[Review].current)):
                return PullResult(pull, "merged", self._report())
            self._review(job)
            record_approvals(discussion, pull)
        except RoundtableError as error:
            problem = discussion.masker.mask(str(error)) if self._asked_for else ""
            self._asked_for = None
            discussion.console.failures.append(error)
            return PullResult(pull, "merged", self._report(), problem=problem)
        return PullResult(pull, "merged", self._report(), job)

    def _reason_to_skip(self, trusted: TrustedBase) -> ResultKind | None:
        pull, rules = self.pull, trusted.config.github
        allowed = self.discussion.state[PullState].allowed
        if pull.scope in (allowed, self._asked_for):
            return None
        if pull.draft and not rules.review_drafts:
            return "draft"
        may_start = allowed or self._trigger.may_start
        return None if may_start and self._is_auto_reviewed(trusted) else "not_requested"

    def _is_auto_reviewed(self, trusted: TrustedBase) -> bool:
        """Whether the author's pushes are reviewed without a command."""
        pull, whose = self.pull, trusted.config.github.auto_review
        if whose == "nobody":
            return False
        # Only an app that an admin installed can push a branch here.
        installed = pull.author.is_bot and not pull.from_fork
        return installed or whose == "everyone" or self._host.may_write(pull.author.login)

    def _may_be_unchanged(self) -> bool:
        """An unchanged diff, as after a clean rebase, costs nothing and needs no command."""
        state = self.discussion.state
        allowed = state[PullState].allowed
        same_terms = (
            allowed is not None and replace(allowed, head=self.pull.head) == self.pull.scope
        )
        return same_terms and state[Review].submission is not None

    def _review(self, job: ReviewJob) -> None:
        if not all(panel.reviewers for panel in job.submission.panels):
            raise NoModel(self._host)
        discussion, pull, state = self.discussion, self.pull, self.discussion.state
        before = state[Review].submission
        had_plan = before and before.plan and not self._strategy.submitted_earlier
        self.found_plan |= job.plan is not None and not had_plan
        asked = self._asked_for == pull.scope
        retry = asked or (bool(state[Ledger].failures) and self._trigger.may_retry())
        is_new = before != job.submission or state[PullState].allowed != pull.scope
        is_due = is_new or retry or bool(next_turns(state))
        if pull.is_open and is_due:
            with self._using_head():
                self.publisher.show_reviewing(pull.head)
        replies = list(new_replies(discussion, pull, job.trusted.config))
        if is_due or replies or discussion.deferred:
            self._setup.require_rights(discussion.item, "comment", "set_status")
        commands = [*discussion.deferred, AllowReview(pull.scope), *replies]
        if pull.is_open:
            commands.append(RequireUnmerged(self._known_merges))
        run = self._setup.run(job.trusted, retry=retry)
        run = replace(run, closing=[self.publisher.early_claim(pull, job)])
        self._strategy.take(Journal(discussion.store, state.topic), job, run, commands)
        discussion.deferred.clear()
        self._asked_for, self._trigger = None, replace(self._trigger, may_retry=lambda: False)
        discussion.record()

    def _logged_verdict(self) -> Verdict | None:
        """None unless the last change that was submitted has this head."""
        state = self.discussion.state
        submission = state[Review].submission
        return gate(state).verdict if submission and submission.head == self.pull.head else None

    def _report(self) -> ReviewReport | None:
        """What the log says about the last change that was submitted."""
        state = self.discussion.state
        return report_of(state) if state[Review].submission else None
