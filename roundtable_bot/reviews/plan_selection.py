"""Selects a change's plan from `--plan`, its `Plan:` lines and the topic's earlier choice."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from roundtable_bot.change.model import Change
from roundtable_bot.change.tree import SYMLINK
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.core.review.plan_choice import (
    NO_PLAN,
    ChoosePlan,
    PlanChosen,
    TopicPlan,
    choose_plan,
)
from roundtable_bot.core.state import Command
from roundtable_bot.errors import Refused, UsageError
from roundtable_bot.reviews.plan_files import (
    LONGEST_PLAN,
    Plan,
    checked_name,
    find_plan,
    is_plan,
    name_meant,
    plan_path,
    plans_in,
)
from roundtable_bot.runner.trusted import TrustedBase


@dataclass(frozen=True)
class PlanRequest:
    """Everything that names or drops a plan for one review."""

    # What the `Plan:` lines say, from all of the text and not only what a model is shown.
    written: Sequence[str] = ()
    flag: str | None = None
    # The topic's earlier choice.
    kept: TopicPlan = field(default_factory=TopicPlan)
    # Who is choosing. None if they may not drop a merged plan.
    by: str | None = None
    # Remedies for error messages, worded for the caller: the command line or a pull request.
    remedy: str = "Correct or remove the `Plan:` line."
    how_to_drop: str = ""
    # Commands to store before the choice, and notes on it for the user.
    commands: tuple[Command, ...] = ()
    notes: tuple[str, ...] = ()
    # Lists the plans that are proposed but not merged. It may have to ask the host.
    proposed: Callable[[], Iterable[str]] = tuple


@dataclass(frozen=True)
class PlanOutcome:
    plan: Plan | None = None
    # Why the review cannot start yet.
    waiting: str | None = None
    # The topic's plan, if the base branch does not have it.
    missing: str | None = None
    # To be stored together with the submission.
    commands: tuple[Command, ...] = ()
    notes: tuple[str, ...] = ()


class MayNotDrop(Refused):
    def __init__(self, name: str | None, request: PlanRequest) -> None:
        super().__init__(f"The change is held to the merged plan {name}. {request.how_to_drop}")


def resolve_plan(trusted: TrustedBase, change: Change, request: PlanRequest) -> PlanOutcome:
    if is_plan(change):
        return PlanOutcome()
    try:
        return _resolve(trusted, change, request)
    except MayNotDrop:
        raise
    except UsageError as error:
        raise UsageError(f"{error} {request.remedy}") from None


def _resolve(trusted: TrustedBase, change: Change, request: PlanRequest) -> PlanOutcome:
    merged, proposed = plans_in(trusted.base), request.proposed
    written = list(dict.fromkeys(name_meant(word, merged) for word in request.written))
    flag = name_meant(request.flag, merged) if request.flag else None
    if request.flag and request.flag.lower() == "none" and flag == NO_PLAN:
        flag = name_meant(request.flag, list(proposed()))
    if not change.files and flag not in (NO_PLAN, *merged):
        return PlanOutcome(commands=request.commands)

    kept, notes = request.kept, list(request.notes)
    if kept.name and find_plan(kept.name, merged):
        kept = replace(kept, merged=True)
    choice = choose_plan(kept, written, flag, request.by)
    if not kept.allows(choice):
        if flag:
            raise MayNotDrop(kept.name, request)
        notes.append("Only a maintainer can drop or replace a merged plan.")
        choice = PlanChosen(kept.name, None, kept.set_aside)
    skipped = [name for name in choice.set_aside if name in merged and name not in kept.set_aside]
    if skipped and request.by is None and flag == NO_PLAN:
        raise MayNotDrop(skipped[0], request)

    name, missing = choice.name, None
    remembered = name is not None and name != flag and name not in written
    if name and remembered:
        notes.append(f"The plan {name} is kept from an earlier review. {request.how_to_drop}")
        # A change that adds the plan itself would wait for ever. The built-in check blocks it.
        if not kept.merged and plan_path(name) not in change.files:
            proposed = partial(list, [name])
        elif not find_plan(name, merged):
            # The topic keeps it, so one review against another base does not drop it.
            name, missing = None, name
    plan, waiting = _merged_plan_or_wait(trusted, change, name and checked_name(name), proposed)
    if plan and not plan.ref.criteria:
        notes.append(
            f"No acceptance criteria were found in the plan {plan.name}, so none is checked. "
            'They must be a list under the heading "Acceptance criteria".'
        )
    # A run that chooses nothing must not undo what another run has just chosen.
    chooses = not kept.is_named(choice.name) or kept.set_aside != choice.set_aside
    commands = (*request.commands, *([ChoosePlan(choice)] if chooses else []))
    return PlanOutcome(plan, waiting, missing, commands, tuple(notes))


def _merged_plan_or_wait(
    trusted: TrustedBase, change: Change, name: str | None, proposed: Callable[[], Iterable[str]]
) -> tuple[Plan | None, str | None]:
    """The merged plan that the change must follow, or why the change has to wait."""
    if not change.files:
        return None, None
    if name is None:
        return None, _needs_a_plan(trusted, change)
    merged = plans_in(trusted.base)
    if found := find_plan(name, merged):
        if trusted.base.entries[plan_path(found)].mode == SYMLINK:
            raise UsageError(
                f"{plan_path(found)} is a symlink. Merge the plan's text in its place first."
            )
        text = (trusted.base.text(plan_path(found)) or "").replace("\r\n", "\n")
        if not text.strip() or len(text) > LONGEST_PLAN:
            raise UsageError(
                f"{plan_path(found)} is empty or over {LONGEST_PLAN:,} characters. "
                "Merge a revision of it first."
            )
        return Plan(found, text), None
    if find_plan(name, plans_in(change.after)) and plan_path(name) in change.files:
        return None, f"the plan {name} must be merged first, in a change of its own"
    open_plans = sorted(set(proposed()) - set(merged))
    if find_plan(name, open_plans):
        return None, f"the plan {name} is not on the base branch yet; merging it starts the review"
    raise UsageError(
        f"There is no plan named {name}. Merged: {_listed(merged)}. "
        f"Proposed: {_listed(open_plans)}. Name one of these, or propose the plan first."
    )


def _needs_a_plan(trusted: TrustedBase, change: Change) -> str | None:
    guarded = Patterns(trusted.config.require_plan)
    for file in change.files.values():
        for path in file.touched_paths:
            if guarded.matches(path):
                return f"{path} may not change without a merged plan; name it as `Plan: NAME`"
    return None


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)[:50]) or "none"
