"""`/roundtable plan` and `/roundtable revise`: run the planner on a branch of the host."""

from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.change.diff import read_change
from roundtable_bot.core.drafts import Drafts
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.origin import NoSuchRef, PushUnconfirmed
from roundtable_bot.plans.planner import PlanTask, name_for, run_planner
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.discussion import Discussion, find_or_create_pull
from roundtable_bot.pulls.host import Item, Pull
from roundtable_bot.pulls.result import REVIEWING, ReconcilePull
from roundtable_bot.pulls.setup import Clone, NoModel, PanelSetup
from roundtable_bot.pulls.triggers import Trigger
from roundtable_bot.render import render
from roundtable_bot.reviews.plan_files import PLAN_BRANCH, plan_name, plan_path, plan_topic
from roundtable_bot.runner.trusted import TrustedBase

LONGEST_CONTEXT = 30_000


class _DraftAlreadyPushed(RoundtableError):
    """Another run runs the same command, and pushed the same draft first."""


@dataclass
class _PlanBranch:
    """Where the planner pushes its drafts, and the pull request in which they are reviewed."""

    discussion: Discussion
    clone: Clone
    name: str
    base: str
    plan: str
    # The issue or pull request that asked for the plan, and the plan's own pull request.
    asked_in: str
    pull: Pull | None = None

    def tip(self) -> str | None:
        refs = (f"refs/heads/{self.base}", f"refs/heads/{self.name}")
        try:
            return self.clone.fetch_related(*refs)[1].commit
        except NoSuchRef:
            return None

    def advance(self, old: str | None, new: str) -> None:
        try:
            pushed = self.clone.origin.push(new, self.name)
        except PushUnconfirmed:
            # Pushing the same commit again does nothing if the first push landed.
            pushed = self.clone.origin.push(new, self.name)
        resolve = self.clone.repository.read_object
        if not pushed and resolve(f"{self.tip()}^{{tree}}") == resolve(f"{new}^{{tree}}"):
            raise _DraftAlreadyPushed
        if not pushed:
            raise RoundtableError(
                f"Someone pushed to {self.name} while the planner was at work, and their commits "
                "were left as they are. Ask again to go on from there."
            )
        host = self.discussion.host
        host.set_status(new, REVIEWING, host.run_url)

    def topic(self) -> str:
        if self.pull is None:
            host, masker = self.discussion.host, self.discussion.masker
            title = f"Plan {self.plan}"
            body = render("pulls/plan-pull.md", name=self.plan, asked_in=self.asked_in)
            self.pull = find_or_create_pull(host, masker, self.name, self.base, title, body)
        return Item(self.pull.number).topic


def plan(
    discussion: Discussion,
    setup: PanelSetup,
    pull: Pull | None,
    command: SlashCommand,
    reconcile: ReconcilePull,
) -> str:
    host, number, mask = discussion.host, discussion.item.number, discussion.masker.mask
    subject = pull or host.issue(number)
    base = pull.base if pull else host.default_branch()
    trusted, _ = setup.load(base)
    # Before the words are cut, or made into the name of a branch.
    title, body = mask(subject.title), mask(subject.body)
    goal = render(
        "pulls/plan-goal.md",
        goal=command.text[:LONGEST_CONTEXT],
        title=title,
        body=body[:LONGEST_CONTEXT],
        asked_in=subject.reference,
    ).strip()
    name = name_for(command.text or title)
    # Two issues whose goals begin alike must not overwrite each other's plan.
    if earlier := Journal(discussion.store, plan_topic(name)).refresh()[Drafts].goal:
        # A goal's last line says where it was asked for.
        is_taken = earlier.rpartition("\n")[2] != goal.rpartition("\n")[2]
    else:
        on_base = trusted.base.read(plan_path(name)) is not None
        is_taken = on_base or setup.clone.branch(PLAN_BRANCH + name) is not None
    name = f"{name}-{number}" if is_taken else name
    branch = _PlanBranch(discussion, setup.clone, PLAN_BRANCH + name, base, name, subject.reference)
    task = PlanTask(name, goal, id=command.id)
    return _write_plan(branch, setup, trusted, task, command, reconcile)


def revise(
    discussion: Discussion,
    setup: PanelSetup,
    pull: Pull,
    command: SlashCommand,
    reconcile: ReconcilePull,
) -> str:
    if not command.text:
        raise Refused("Say what should change: `/roundtable revise <guidance>`.")
    if not pull.is_open or pull.from_fork:
        raise Refused("The planner can revise only an open plan on a branch of this repository.")
    trusted, head = setup.load(pull.base, f"refs/heads/{pull.branch}")
    paths = list(read_change(head.repository, trusted.base.commit, head.commit).files)
    if len(paths) != 1 or not (name := plan_name(paths[0])):
        raise Refused(
            "`revise` works on a pull request that holds one plan and nothing else. "
            "For code, use `/roundtable fix`."
        )
    branch = _PlanBranch(
        discussion, setup.clone, pull.branch, pull.base, name, pull.reference, pull
    )
    task = PlanTask(name, "", command.text, command.id)
    return _write_plan(branch, setup, trusted, task, command, reconcile)


def _write_plan(
    branch: _PlanBranch,
    setup: PanelSetup,
    trusted: TrustedBase,
    task: PlanTask,
    command: SlashCommand,
    reconcile: ReconcilePull,
) -> str:
    discussion = branch.discussion
    if not trusted.config.planner:
        raise NoModel(discussion.host)
    try:
        report = None
        while report is None:
            with suppress(_DraftAlreadyPushed):
                report = run_planner(discussion.store, trusted, setup.run(trusted), task, branch)
    finally:
        # What the token does starts no run, so this one shows the outcome.
        if branch.pull:
            reconcile(Trigger(Item(branch.pull.number), for_command=command))
    if report.verdict == "incomplete":
        discussion.console.failures.append(RoundtableError("; ".join(report.reasons)))
    return render("pulls/plan-answer.md", command=command, report=report, branch=branch)
