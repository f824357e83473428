"""`/roundtable plan` and `/roundtable revise`: run the planner on a branch of the host."""

from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.change.diff import read_change
from roundtable_bot.core.drafts import Drafts
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.remote import NoSuchRef, PushUnconfirmed
from roundtable_bot.plans.planner import PlanTask, name_for, run_planner
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.discussion import find_or_create_pull
from roundtable_bot.pulls.host import Item, Pull
from roundtable_bot.pulls.result import REVIEWING, CommandContext
from roundtable_bot.pulls.setup import NoModel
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

    context: CommandContext
    name: str
    base: str
    plan: str
    # The issue or pull request that asked for the plan, and the plan's own pull request.
    asked_in: str
    pull: Pull | None = None

    def tip(self) -> str | None:
        refs = (f"refs/heads/{self.base}", f"refs/heads/{self.name}")
        try:
            return self.context.setup.clone.fetch_related(*refs)[1].commit
        except NoSuchRef:
            return None

    def advance(self, old: str | None, new: str) -> None:
        clone, host = self.context.setup.clone, self.context.discussion.host
        try:
            pushed = clone.origin.push(new, self.name)
        except PushUnconfirmed:
            # Pushing the same commit again does nothing if the first push landed.
            pushed = clone.origin.push(new, self.name)
        resolve = clone.repository.read_object
        if not pushed and resolve(f"{self.tip()}^{{tree}}") == resolve(f"{new}^{{tree}}"):
            raise _DraftAlreadyPushed
        if not pushed:
            raise RoundtableError(
                f"Someone pushed to {self.name} while the planner was at work, and their commits "
                "were left as they are. Ask again to go on from there."
            )
        self.context.setup.set_status(new, REVIEWING, host.run_url)

    def topic(self) -> str:
        if self.pull is None:
            host, masker = self.context.discussion.host, self.context.discussion.masker
            title = f"Plan {self.plan}"
            body = render("pulls/plan-pull.md", name=self.plan, asked_in=self.asked_in)
            self.pull = find_or_create_pull(host, masker, self.name, self.base, title, body)
        return Item(self.pull.number).topic


def plan(context: CommandContext, command: SlashCommand) -> str:
    discussion, setup = context.discussion, context.setup
    pull = context.result.pull if context.result else None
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
    branch = _PlanBranch(context, PLAN_BRANCH + name, base, name, subject.reference)
    task = PlanTask(name, goal, id=command.id)
    return _write_plan(branch, trusted, task, command)


def revise(context: CommandContext, pull: Pull, command: SlashCommand) -> str:
    if not command.text:
        raise Refused("Say what should change: `/roundtable revise <guidance>`.")
    if not pull.is_open or pull.from_fork:
        raise Refused("The planner can revise only an open plan on a branch of this repository.")
    trusted, head = context.setup.load(pull.base, f"refs/heads/{pull.branch}")
    paths = list(read_change(head.repository, trusted.base.commit, head.commit).files)
    if len(paths) != 1 or not (name := plan_name(paths[0])):
        raise Refused(
            "`revise` works on a pull request that has one plan and nothing else. "
            "For code, use `/roundtable fix`."
        )
    branch = _PlanBranch(context, pull.branch, pull.base, name, pull.reference, pull)
    task = PlanTask(name, "", command.text, command.id)
    return _write_plan(branch, trusted, task, command)


def _write_plan(
    branch: _PlanBranch, trusted: TrustedBase, task: PlanTask, command: SlashCommand
) -> str:
    discussion, setup = branch.context.discussion, branch.context.setup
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
            branch.context.reconcile(Trigger(Item(branch.pull.number), for_command=command))
    if report.verdict == "incomplete":
        discussion.console.failures.append(RoundtableError("; ".join(report.reasons)))
    return render("pulls/plan-answer.md", command=command, report=report, branch=branch)
