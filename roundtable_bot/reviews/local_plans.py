"""Plans in a local repository: which are proposed or approved, and which a branch must follow."""

from functools import partial

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.history import is_ancestor
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.plan_choice import ChoosePlan, FinishPlan, PlanChosen, TopicPlan
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, State
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.plan_files import (
    PLAN_BRANCH,
    PLAN_FOLDER,
    is_plan,
    plan_name,
    plan_topic,
    plans_in,
)
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.reviews.plan_selection import PlanRequest


def local_request(
    base: Tree,
    head: str,
    flag: str | None,
    *,
    branch: State,
    work: State | None,
    is_default_base: bool,
    may_drop: bool,
    description: str = "",
) -> PlanRequest:
    """`work` is the topic of uncommitted work, if it has one apart from the `branch`."""
    repository, kept = base.repository, branch[TopicPlan]
    commands: list[Command] = []
    notes = []
    last = branch[Review].submission
    landed = (
        is_default_base and last and last.files and is_ancestor(repository, last.head, base.commit)
    )
    if last and landed and kept != TopicPlan():
        if work is None:
            commands.append(FinishPlan(last.head))
        if kept.name:
            notes.append(f"The work on the plan {kept.name} is merged, so new work is free of it.")
        kept = TopicPlan()
    if work is not None:
        if kept != TopicPlan() and branch.updated_at > work.updated_at:
            inherited = PlanChosen(kept.name, "the branch's review", kept.set_aside)
            commands.append(ChoosePlan(inherited))
        else:
            kept = work[TopicPlan]
    messages = [description, *repository.all_commit_messages(base.commit, head)]
    by = (repository.user_name() or "local") if flag else "a commit message"
    if not flag and names_in(description):
        by = "the description"
    return PlanRequest(
        written=[name for message in messages for name in names_in(message)],
        flag=flag,
        proposed=partial(proposed_plans, repository),
        kept=kept,
        by=by if may_drop else None,
        remedy=(
            "`roundtable-bot local --plan NAME` overrides the commit messages, and `--plan none` "
            "reviews the change without a plan. The branch keeps that choice."
        ),
        how_to_drop=(
            "To drop it, give --plan none."
            if may_drop
            else "Only a person can drop it, with `roundtable-bot local --plan none`, and not in a "
            "shared log whose config restricts `dismiss`."
        ),
        commands=tuple(commands),
        notes=tuple(notes),
    )


def proposed_plans(repository: Repository) -> set[str]:
    """Plans on a planner's branch, or on any other."""
    branches = repository.branches()
    names = {ref.partition(f"/{PLAN_BRANCH}")[2] for ref in branches} - {""}
    # Most branches have the same folder of plans, which is listed once.
    by_folder = {
        folder.id: branch.commit
        for branch in branches.values()
        if (folder := repository.read_object(f"{branch.commit}:{PLAN_FOLDER}"))
    }
    return names.union(*(plans_in(Tree(repository, commit)) for commit in by_folder.values()))


def adds_only_approved_plans(repository: Repository, pushed: str, local: str) -> bool:
    """Whether all that a local branch has on top of its remote copy is plans that were approved."""
    before, after = (repository.read_object(f"{tip}:{PLAN_FOLDER}") for tip in (pushed, local))
    if before == after or not is_ancestor(repository, pushed, local):
        return False
    change = read_change(repository, pushed, local)
    return is_plan(change) and all(_is_approved(change.after, path) for path in change.files)


def _is_approved(tree: Tree, path: str) -> bool:
    state = Journal(Store(tree.repository), plan_topic(plan_name(path) or "")).refresh()
    submitted = state[Review].submission
    if submitted is None or gate(state).verdict != "approved":
        return False
    approved = tree.repository.read_object(f"{submitted.head}:{path}")
    return bool(approved and approved.id == tree.entries[path].id)
