"""Which approvals count, and what a stand-in can and cannot replace."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.review.approvals import Approval, PersonReview, standing_approvals
from roundtable_bot.core.review.approving import ApprovalsSeen, RecordApprovals
from roundtable_bot.core.review.submission import ApproverRule, Panel, Reviewer
from roundtable_bot.core.state import InvalidEvent
from tests.support.rules import Bench

LEAD = Approval(7, "Lead", ("lead",))


def see(bench, *approvals):
    newest = max((each.id for each in approvals), default=0)
    event = ApprovalsSeen(bench.review.current.head, "main", "author", newest, approvals)
    return bench.do(RecordApprovals(event))


def change(**terms):
    return Bench(stand_ins=("lead",), **terms).push({"x": 1})


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["lead", "LEAD", "Author", "other"]),
            st.sampled_from(["approved", "changes_requested", "dismissed"]),
            st.sampled_from(["head", "old"]),
        )
    ),
    st.randoms(),
)
def test_an_approval_stands_until_its_giver_says_anything_else(given_in_order, random):
    reviews = [PersonReview(number, *each) for number, each in enumerate(given_in_order)]
    expected = {
        review
        for review in reviews
        if (review.state, review.commit) == ("approved", "head")
        and review.by != "Author"
        and not any(later.by.lower() == review.by.lower() for later in reviews[review.id + 1 :])
    }
    random.shuffle(reviews)
    assert set(standing_approvals(reviews, "head", "author")) == expected


def with_required_seat():
    seats = (Reviewer("a", "scripted", required=True), Reviewer("b", "scripted"))
    return change(panels=(Panel("implementation", seats, "all"),))


@pytest.mark.parametrize(
    ("story", "verdict"),
    [
        (lambda: change().fail(*"abc"), "approved"),
        (lambda: with_required_seat().read("a").fail("b"), "approved"),
        (lambda: with_required_seat().read("b").fail("a"), "incomplete"),
        (lambda: change().fail(*"ab"), "incomplete"),
        (lambda: change().fail(*"abc", stopped=True), "incomplete"),
        (lambda: change(checks=["lint"]).fail(*"abc", "lint"), "incomplete"),
        (lambda: change().read("a", "overflow").fail(*"bc").fail(*"abc"), "changes_requested"),
        (lambda: change(approvers=(ApproverRule(("x",), ("pay",)),)).fail(*"abc"), "waiting"),
    ],
)
def test_a_stand_in_replaces_failed_seats_and_nothing_else(story, verdict):
    bench = story()
    see(bench)
    see(bench, LEAD)
    assert (bench.verdict, see(bench, LEAD)) == (verdict, [])


def test_an_approval_must_follow_the_last_seats_failure():
    bench = change().fail(*"ab")
    see(bench)
    see(bench, LEAD)
    see(bench.fail("c"), LEAD)
    assert bench.verdict == "incomplete"
    see(bench, replace(LEAD, id=8))
    assert (bench.verdict, bench.gate.stand_in) == ("approved", "Lead")
    assert bench.amend(head="rebased").verdict == "incomplete"


@pytest.mark.parametrize("forged", [Approval(1, "Author", ("author",)), replace(LEAD, by="other")])
def test_the_log_takes_no_approval_by_the_author_or_in_anothers_name(forged):
    with pytest.raises(InvalidEvent):
        see(change(), forged)
