"""A merge past the gate: how it is recorded, and the review that follows it."""

import pytest

from tests.pulls.conftest import IN_MEMORY, except_on_gitlab
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, FIXED, answers, configure, logged, open_unseen, summary

in_memory = pytest.mark.parametrize("host", [IN_MEMORY], indirect=True)


def bypasses(host, pr):
    return [merge["bypass"] for merge in logged(host, f"pr-{pr.number}", "ChangeMerged")]


def test_a_command_after_the_merge_does_not_change_how_it_is_recorded(host, panel):
    panel.flags("TTL = 0")
    red, green = host.open_pr(BUG), host.open_pr({"other.py": "TTL = 0\n"})
    green.comment("/roundtable dismiss F1 It is meant.")
    with host.held():
        red.merge()
        green.merge()
    red.comment("/roundtable dismiss F1 It was urgent.")
    green.comment("/roundtable reopen F1")
    assert bypasses(host, red) == ["the gate was changes_requested"]
    assert bypasses(host, green) == [None]


@except_on_gitlab
@pytest.mark.parametrize("advisory", [False, True])
def test_a_merge_during_the_review_went_past_the_gate_whatever_the_verdict(host, panel, advisory):
    configure(host, panel, github={"advisory": advisory})
    with host.held() as events:
        pr = host.open_pr(FIXED)
        host.faults.hook(Operation.PUSH, pr.merge)
        events[0].deliver()
    assert bypasses(host, pr) == [None if advisory else "its status was pending"]
    assert ("Merged without approval" in summary(pr)) != advisory


def test_what_a_first_review_finds_is_shown_although_the_merge_came_first(host, panel):
    panel.flags("TTL = 0")
    with host.held() as events:
        pr = host.open_pr(BUG)
        host.faults.hook(Operation.PUSH, pr.merge)
        events[0].deliver()
    assert "TTL = 0 is wrong." in summary(pr)


@in_memory
def test_a_merge_just_before_the_fetch_is_not_taken_for_an_empty_change(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    with host.held():
        host.faults.hook(Operation.LIST_COMMENTS, pr.merge)
        host.manual_event(pr, "maintainer").deliver()
    assert bypasses(host, pr) == ["the gate was changes_requested"]
    assert "TTL = 0" in summary(pr)


@in_memory
def test_a_run_that_is_overtaken_by_the_merge_does_not_erase_the_bypass(host, panel):
    panel.flags("TTL = 0")
    pr = open_unseen(host, BUG)
    host.faults.hook(Operation.SET_STATUS, lambda: pr.merge("squash"))
    assert host.run_manually(pr).exit_code == 0
    pr.comment("/roundtable review")
    assert (answers(pr), bypasses(host, pr)) == ([], ["it was never reviewed"])
    assert "afterwards: **changes requested**" in summary(pr)
