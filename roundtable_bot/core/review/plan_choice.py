"""Which plan a topic is reviewed against. It keeps that plan until someone chooses another.

Only someone who may dismiss findings can drop or replace a merged plan.
"""

from collections.abc import Sequence

from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import PLANNING, Submission
from roundtable_bot.core.state import Command, Event, InvalidEvent, Part, State, TopicKind
from roundtable_bot.core.text import Name
from roundtable_bot.errors import Refused

# What a flag or a line that says "no plan" is read as. It cannot be a plan's name.
NO_PLAN = "-"


class TopicPlan(Part):
    kind = TopicKind.PLAN_CHOICE

    name: str | None = None
    # Whether a change was reviewed against it. Until then the topic waits for its merge.
    merged: bool = False
    # Names on `Plan:` lines that someone overrode. Such a line is ignored while it is there.
    set_aside: tuple[str, ...] = ()
    set_aside_by: str | None = None
    # The plan that the topic had before.
    dropped: str | None = None
    dropped_by: str | None = None

    def is_named(self, name: str | None) -> bool:
        return (self.name or "").lower() == (name or "").lower()

    def allows(self, choice: "PlanChosen") -> bool:
        return not self.merged or choice.by is not None or self.is_named(choice.name)


class PlanChosen(Event):
    """The plan that the topic keeps, or none. `set_aside` has the `Plan:` lines it overrode."""

    name: Name | None
    # None if the choice came from someone who may not dismiss findings.
    by: str | None
    set_aside: tuple[str, ...] = ()

    def validate(self, state: State) -> None:
        plan = state[TopicPlan]
        if not plan.allows(self):
            raise InvalidEvent(f"drops the merged plan {plan.name}, which only a maintainer may do")

    def apply(self, state: State) -> None:
        plan = state.edit(TopicPlan)
        if not set(self.set_aside) <= set(plan.set_aside):
            plan.set_aside_by = self.by
        if not plan.is_named(self.name):
            plan.dropped, plan.dropped_by, plan.merged = plan.name, self.by, False
        plan.name, plan.set_aside = self.name, self.set_aside


class PlanFinished(Event):
    """The reviewed work reached the default branch, so new work on its branch has no plan."""

    head: Name

    def is_last_reviewed(self, state: State) -> bool:
        last = state[Review].submission
        return bool(last and last.files and last.head == self.head)

    def validate(self, state: State) -> None:
        if not self.is_last_reviewed(state):
            raise InvalidEvent("ends a plan for work that was not the last to be reviewed")

    def apply(self, state: State) -> None:
        state.parts[TopicPlan] = TopicPlan()


class SeveralPlans(Refused):
    def __init__(self, names: Sequence[str]) -> None:
        listed = ", ".join(sorted(names)[:50])
        super().__init__(f"`Plan:` lines name several plans: {listed}.")


def choose_plan(
    kept: TopicPlan, written: Sequence[str], flag: str | None, by: str | None
) -> PlanChosen:
    """A flag wins over `Plan:` lines, and they over the topic's current plan."""
    if flag is not None:
        name, set_aside = flag, tuple(other for other in written if other != flag)
    else:
        set_aside = tuple(other for other in written if other in kept.set_aside)
        live = [other for other in written if other not in set_aside]
        names = [other for other in live if other != NO_PLAN]
        if len(names) > 1:
            raise SeveralPlans(names)
        name = (names or live or [kept.name or NO_PLAN])[0]
    return PlanChosen(None if name == NO_PLAN else name, by, set_aside)


def require_plan(kept: TopicPlan, submission: Submission) -> None:
    """Part of validating a submission: it must come with the topic's plan."""
    if submission.format < 2 or kept.name is None or not _is_code_to_review(submission):
        return
    if not kept.is_named(submission.plan.name if submission.plan else submission.missing_plan):
        problem = f"submits a change without the plan {kept.name}, which nobody dropped"
        raise InvalidEvent(
            problem, f"This run {problem}. Another run has just chosen it: run again."
        )


def note_submission(state: State, submission: Submission) -> None:
    """Part of applying a submission."""
    if not _is_code_to_review(submission):
        return
    if submission.plan:
        plan = state.edit(TopicPlan)
        plan.name, plan.merged = submission.plan.name, True
    elif submission.format < 2:
        # Each submission of format 1 chose its plan anew.
        state.parts.pop(TopicPlan, None)


def _is_code_to_review(submission: Submission) -> bool:
    planning = submission.panels[0].phase == PLANNING
    return bool(submission.files) and not planning and not submission.waiting


def plan_warnings(kept: TopicPlan, submission: Submission) -> list[str]:
    """What was dropped or set aside, for every report."""
    dropper, by = (who or "the author" for who in (kept.dropped_by, kept.set_aside_by))
    warnings = [f"the plan {kept.dropped} was dropped by {dropper}"] if kept.dropped else []
    warnings += [
        f"the line 'Plan: {name}' was set aside by {by}"
        for name in kept.set_aside
        if name not in (NO_PLAN, kept.dropped)
    ]
    if missing := submission.missing_plan:
        warnings.append(f"the plan {missing} is set aside, since the base branch does not have it")
    return warnings


class ChoosePlan(Command):
    choice: PlanChosen

    def decide(self, state: State, now: float) -> Sequence[Event]:
        kept, choice = state[TopicPlan], self.choice
        same = kept.is_named(choice.name) and kept.set_aside == choice.set_aside
        return [] if same else [choice]


class FinishPlan(Command):
    head: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        event = PlanFinished(self.head)
        return [event] if event.is_last_reviewed(state) and state[TopicPlan] != TopicPlan() else []
