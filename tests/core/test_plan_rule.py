from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.review.plan_choice import NO_PLAN, ChoosePlan, TopicPlan, choose_plan
from roundtable_bot.core.review.submission import PlanRef
from roundtable_bot.errors import Refused
from tests.support.rules import Bench

NAMES = st.sampled_from(["retry", "other", NO_PLAN])
ATTEMPTS = st.tuples(st.lists(NAMES, unique=True), st.none() | NAMES, st.booleans())


@given(st.lists(ATTEMPTS, max_size=6))
def test_without_a_maintainer_nothing_sheds_a_merged_plan(attempts):
    bench = Bench(plan=PlanRef("retry", "retry")).push({"x": 1})
    for written, flag, empty in attempts:
        with suppress(Refused):
            bench.do(ChoosePlan(choose_plan(bench.state[TopicPlan], written, flag, None)))
        with suppress(Refused):
            plan = PlanRef(flag, flag) if flag not in (None, NO_PLAN) else None
            bench.push({} if empty else {"x": 2}, plan=plan)
        current = bench.review.current
        assert not current.files or current.plan.name == "retry"

    bench.do(ChoosePlan(choose_plan(bench.state[TopicPlan], [], NO_PLAN, "maintainer")))
    assert bench.push({"x": 3}, plan=None).review.current.plan is None


def test_a_plan_from_a_log_of_format_1_is_kept_unless_that_log_dropped_it():
    bench = Bench(plan=PlanRef("retry", "retry"), format=1).push({"x": 1})
    assert bench.state[TopicPlan].name == "retry"
    assert bench.push({"x": 2}, plan=None).state[TopicPlan].name is None
