"""`/roundtable plan` and `/roundtable revise`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.change.diff import read_change
from roundtable_bot.core.drafts import Drafts
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.github.commands import Order
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.own_pulls import MayNotOpen, pull_for
from roundtable_bot.github.site import NoModel, Site
from roundtable_bot.github.standing import REVIEWING, Standing
from roundtable_bot.github.triggers import Concern
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.origin import NoSuchRef, Unconfirmed
from roundtable_bot.plans.planner import PlanTask, name_for, run_planner
from roundtable_bot.render import render
from roundtable_bot.reviews.plan_files import PLAN_BRANCH, plan_name, plan_path, plan_topic
from roundtable_bot.runner.trusted import TrustedBase

LONGEST_CONTEXT = 30_000

Visit = Callable[[Concern], Standing]


class _DraftIsThere(RoundtableError):
    """Another run carries out the same command, and pushed the same draft first."""


@dataclass
class _Branch:
    site: Site
    name: str
    base: str
    plan: str
    # The issue or pull request that asked for the plan, and the plan's own pull request.
    asked_in: int
    number: int | None = None

    def tip(self) -> str | None:
        refs = (f"refs/heads/{self.base}", f"refs/heads/{self.name}")
        try:
            return self.site.clone.fetch_related(*refs)[1].commit
        except NoSuchRef:
            return None

    def advance(self, old: str | None, new: str) -> None:
        try:
            pushed = self.site.clone.origin.push(new, self.name)
        except Unconfirmed:
            # Pushing the same commit again does nothing if the first push landed.
            pushed = self.site.clone.origin.push(new, self.name)
        resolve = self.site.clone.repository.read_object
        if not pushed and resolve(f"{self.tip()}^{{tree}}") == resolve(f"{new}^{{tree}}"):
            raise _DraftIsThere
        if not pushed:
            raise RoundtableError(
                f"Someone pushed to {self.name} while the planner was at work, and their commits "
                "were left as they are. Ask again to go on from there."
            )
        self.site.api.set_status(new, REVIEWING, self.site.context.run_url)

    def topic(self) -> str:
        if self.number is None:
            body = render("github/plan-pull.md", name=self.plan, asked_in=self.asked_in)
            title = f"Plan {self.plan}"
            self.number = pull_for(self.site, self.name, self.base, title, body).number
        return f"pr-{self.number}"


def plan(conversation: Conversation, standing: Standing | None, order: Order, visit: Visit) -> str:
    site, number = conversation.site, conversation.number
    subject = standing.pull if standing else site.api.issue(number)
    base = standing.pull.base if standing else site.default_branch
    trusted, _ = site.settings_for(base)
    # Before the words are cut, or made into the name of a branch.
    title, body = site.masker.mask(subject.title), site.masker.mask(subject.body)
    goal = render(
        "github/plan-goal.md",
        goal=order.text[:LONGEST_CONTEXT],
        title=title,
        body=body[:LONGEST_CONTEXT],
        number=number,
    ).strip()
    name = _free_name(site, trusted, name_for(order.text or title), goal, number)
    branch = _Branch(site, PLAN_BRANCH + name, base, name, number)
    return _draw_up(branch, trusted, PlanTask(name, goal, id=order.id), order, visit)


def revise(site: Site, standing: Standing, order: Order, visit: Visit) -> str:
    pull = standing.pull
    if not order.text:
        raise Refused("Say what should change: `/roundtable revise <guidance>`.")
    if not pull.is_open or pull.from_fork:
        raise Refused("The planner can revise only an open plan on a branch of this repository.")
    trusted, head = site.settings_for(pull.base, f"refs/heads/{pull.branch}")
    paths = list(read_change(head.repository, trusted.base.commit, head.commit).files)
    if len(paths) != 1 or not (name := plan_name(paths[0])):
        raise Refused(
            "`revise` works on a pull request that holds one plan and nothing else. "
            "For code, use `/roundtable fix`."
        )
    branch = _Branch(site, pull.branch, pull.base, name, pull.number, pull.number)
    return _draw_up(branch, trusted, PlanTask(name, "", order.text, order.id), order, visit)


def _free_name(site: Site, trusted: TrustedBase, name: str, goal: str, number: int) -> str:
    """Two conversations whose goals begin alike must not write over each other's plan."""
    earlier = Journal(site.store, plan_topic(name)).refresh()[Drafts].goal
    if earlier:
        # A goal's last line says where it was asked for.
        is_free = earlier.rpartition("\n")[2] == goal.rpartition("\n")[2]
    else:
        on_base = trusted.base.read(plan_path(name)) is not None
        is_free = not on_base and not site.clone.branch(PLAN_BRANCH + name)
    return name if is_free else f"{name}-{number}"


def _draw_up(
    branch: _Branch, trusted: TrustedBase, asked: PlanTask, order: Order, visit: Visit
) -> str:
    site = branch.site
    if not trusted.config.planner:
        raise NoModel
    try:
        report = None
        while report is None:
            with suppress(_DraftIsThere):
                report = run_planner(site.store, trusted, site.run(trusted), asked, branch)
    except MayNotOpen as refusal:
        site.failures.append(refusal)
        return render("github/may-not-open.md", order=order, refusal=refusal)
    finally:
        # What the token does starts no run, so this one shows the outcome.
        if branch.number is not None:
            visit(Concern(branch.number, for_order=order))
    if report.verdict == "incomplete":
        site.failures.append(RoundtableError("; ".join(report.reasons)))
    return render("github/plan-answer.md", order=order, report=report, branch=branch)
