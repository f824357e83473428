"""A merge past the gate: how it is recorded, and the review that follows it."""

import math
import re

import pytest

from tests.pulls.conftest import IN_MEMORY, SERVED_HOSTS, except_on_gitlab
from tests.support.hosts.faults import Operation, push_to
from tests.support.hosts.scenes import (
    BUG,
    FIXED,
    PLAN,
    answers,
    configure,
    logged,
    open_unseen,
    summary,
)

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


def merged_during_its_review(host):
    with host.held() as events:
        pr = host.open_pr(FIXED)
        host.faults.hook(push_to("roundtable/log"), pr.merge)
        events[0].deliver()
    return pr


def test_a_merge_during_the_review_went_past_the_gate_whatever_the_verdict(host):
    pr = merged_during_its_review(host)
    assert bypasses(host, pr) == ["its status was pending"]
    assert "Merged without approval" in summary(pr)


@except_on_gitlab
def test_in_advisory_mode_a_merge_during_a_review_that_passes_is_no_bypass(host, panel):
    configure(host, panel, github={"advisory": True})
    assert bypasses(host, merged_during_its_review(host)) == [None]


@pytest.mark.parametrize("host", SERVED_HOSTS[:1], indirect=True)
def test_a_status_that_cannot_be_read_does_not_hide_a_bypass(host):
    host.faults.fail("GET .*/status", 404, times=math.inf)
    assert bypasses(host, merged_during_its_review(host)) == ["its status was pending"]


def test_a_pass_that_is_merged_as_another_run_starts_is_no_bypass(host):
    pr = host.open_pr(FIXED)
    with host.held() as events:
        pr.comment("/roundtable review")
        host.faults.hook(Operation.SET_STATUS, lambda: pr.merge("squash"))
        events[0].deliver()
    assert bypasses(host, pr) == [None]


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
@pytest.mark.parametrize("step", [Operation.READ_PULL, Operation.SET_STATUS])
def test_a_run_that_is_overtaken_by_the_merge_does_not_erase_the_bypass(host, panel, step):
    panel.flags("TTL = 0")
    pr = open_unseen(host, BUG)
    host.faults.hook(step, lambda: pr.merge("squash"), after=step is Operation.READ_PULL)
    assert host.run_manually(pr).exit_code == 0
    pr.comment("/roundtable review")
    assert (answers(pr), bypasses(host, pr)) == ([], ["it was never reviewed"])
    assert "afterwards: **changes requested**" in summary(pr)


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("", "auth.py may not change without a merged plan"),
        ("Plan: .roundtable/plans/ttl.md", "the plan ttl is set aside"),
    ],
    ids=["required", "named"],
)
def test_the_review_afterwards_waits_for_no_plan_and_says_that_it_had_none(host, panel, body, note):
    configure(host, panel, require_plan=[] if body else ["*.py"])
    panel.flags("TTL = 0")
    plan = open_unseen(host, PLAN)
    pr = host.open_pr(BUG, body=body)
    assert pr.run.verdict == "waiting"
    with host.held():
        pr.merge()
        # Too late: it was not in the base of this merge.
        plan.merge()
    run = pr.comment("/roundtable review")
    assert (run.exit_code, run.verdict) == (0, "changes_requested")
    assert "afterwards: **changes requested**" in summary(pr) and note in summary(pr)


def test_a_finding_of_the_review_afterwards_can_be_answered_like_any_other(host, panel):
    panel.flags("TTL = 0")
    pr = open_unseen(host, BUG)
    pr.merge()
    pr.comment("/roundtable review")
    (thread,) = pr.threads

    pr.reply(thread, "It is meant.")
    assert "F1 still needs a fix" in thread.replies[-1].body
    pr.reply(thread, "/roundtable dismiss It is meant.", by="maintainer")
    assert "dismissed F1" in thread.replies[-1].body
    pr.reply(thread, "/roundtable reopen")
    posted = "".join(each.body for each in (*pr.comments, *pr.reviews, *thread.comments))
    assert not re.search("blocks the merge|Blocking|and push", posted)

    # Only a command pays for a new reading.
    configure(host, panel, block_on="medium")
    panel.new_calls()
    run = pr.comment("/roundtable status", by="stranger")
    assert (run.exit_code, panel.new_calls(), pr.status()) == (0, [], None)
    assert bypasses(host, pr) == ["it was never reviewed"]


def test_a_merge_that_rests_on_a_dismissal_is_not_said_to_have_the_reviewers_approval(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.comment("/roundtable dismiss F1 It is meant.")
    pr.merge()
    assert "merged it after a dismissal" in summary(pr) and "approval" not in summary(pr)


def test_a_red_commit_that_reaches_the_base_by_another_way_is_not_cleared(host, panel):
    panel.flags("TTL = 0")
    lower = host.open_pr(BUG)
    upper = open_unseen(host, {"more.py": "x = 1\n"}, start=f"refs/heads/{lower.branch}")
    with host.held():
        upper.merge()
    assert host.run_manually(lower).exit_code == 0
    assert (lower.status().state, len(lower.open_threads())) == ("pending", 1)
    assert "without passing its review" in summary(lower) and "cleared" not in summary(lower)
