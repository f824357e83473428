"""Whatever fails, races or dies: nothing is doubled or paid twice, and the next run heals it."""

import math

import pytest

from tests.pulls.conftest import needs_process
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, FIXED, answers, logged, open_unseen, shown, summary


@pytest.mark.parametrize("landed", [False, True])
def test_a_write_whose_answer_is_lost_is_made_exactly_once(host, panel, landed):
    panel.flags("TTL = 0")
    writes = (
        Operation.CREATE_THREADS,
        Operation.CREATE_COMMENT,
        Operation.CREATE_REPLY,
        Operation.PUSH,
    )
    faults = [host.faults.fail(match, after=landed) for match in writes]
    faults.append(host.faults.hang_up(Operation.READ_PULL))
    pr = host.open_pr(BUG)
    assert (shown(pr), len(panel.calls())) == (("failure", 1, 1, 1), 3)
    pr.push(FIXED)
    assert (pr.status().state, len(pr.threads[0].replies)) == ("success", 1)
    assert all(fault.struck for fault in faults)


@pytest.mark.not_on_gitea("It has no route to resolve a thread.")
def test_a_server_without_the_optional_parts_still_gates(host, panel):
    panel.flags("TTL = 0")
    optional = Operation.RESOLVE_THREADS | Operation.REACT | Operation.CHANGE_LABELS
    host.faults.fail(optional, 404, "Not Found", times=math.inf)
    pr = open_unseen(host, BUG)
    pr.comment("/roundtable review")
    assert (pr.push(FIXED).exit_code, pr.status().state) == (0, "success")
    assert (len(pr.threads[0].replies), pr.threads[0].resolved) == (1, False)

    host.faults.clear()
    host.run_manually(pr)
    assert (len(pr.threads[0].replies), pr.threads[0].resolved) == (1, True)


@needs_process
def test_racing_runs_pay_once_and_post_once(host, panel):
    panel.flags("TTL = 0")
    with host.held() as events:
        first, second = host.open_pr(BUG), host.open_pr({"b.py": "TTL = 0\n"})
        first.comment("/roundtable review\n/roundtable help")
    runs = [event.start() for event in (*events, events[0], events[2])]
    assert [run.wait().exit_code for run in runs] == [0] * 5, runs
    assert (shown(first), shown(second)) == (("failure", 2, 1, 1), ("failure", 1, 1, 1))
    assert len(panel.calls()) == 6
    assert all(logged(host, topic, "VerdictReached") for topic in ("pr-1", "pr-2"))


@pytest.mark.parametrize(
    ("match", "nth", "landed"),
    [
        (Operation.PUSH, 1, True),
        (Operation.PUSH, 2, True),
        (Operation.CREATE_THREADS, 1, True),
        (Operation.CREATE_COMMENT, 1, True),
        (Operation.CREATE_COMMENT, 2, True),
    ],
)
@needs_process
def test_the_run_after_a_killed_one_finishes_its_work(host, panel, match, nth, landed):
    panel.flags("TTL = 0")
    with host.held() as events:
        pr = host.open_pr(BUG, fork=True)
        pr.comment("/roundtable review\n/roundtable status")
    host.faults.hook(match, lambda: host.runs[0].process.kill(), nth=nth, after=landed)
    assert events[1].deliver().exit_code == -9

    assert events[1].deliver().exit_code == 0
    assert (shown(pr), len(answers(pr)), len(panel.calls())) == (("failure", 2, 1, 1), 1, 3)


def test_a_pull_request_that_cannot_be_read_does_not_stay_green(host, panel):
    pr = host.open_pr(FIXED)
    host.faults.fail(Operation.READ_PULL, 404, "Not Found")
    assert (pr.edit(body="Plan: other").exit_code, pr.status().state) == (3, "error")


def test_a_deleted_summary_comes_back(host, panel):
    pr = host.open_pr(FIXED)
    pr.comments.clear()
    pr.push({"more.py": "x\n"})
    assert "Approved" in summary(pr)


def test_a_locked_conversation_does_not_change_the_verdict(host, panel):
    panel.flags("TTL = 0")
    writes = Operation.CREATE_COMMENT | Operation.EDIT_COMMENT | Operation.CREATE_THREADS
    locked = (writes, 403, "Unable to comment: the issue is locked.")
    host.faults.fail(*locked, times=math.inf)
    pr = host.open_pr(BUG)
    assert (pr.run.exit_code, pr.status().state) == (0, "failure")
    assert any("locked" in warning for warning in pr.run.warnings)

    host.faults.clear()
    pr.comment("/roundtable review")
    host.faults.fail(*locked, times=math.inf)
    run = pr.comment("/roundtable dismiss F9 No such.\n/roundtable dismiss F1 Zero means for ever.")
    assert (run.exit_code, run.verdict, pr.status().state) == (0, "approved", "success")
    assert "F9" in run.output
    assert "Changes requested" in summary(pr) and pr.status().target_url == run.url


@pytest.mark.parametrize("after", [False, True])
def test_a_head_that_is_force_pushed_away_before_it_is_fetched_fails_nothing(host, after):
    host.may_skip_transport = False

    def replace_head():
        with host.held():
            pr.force_push(FIXED)

    with host.held() as events:
        pr = host.open_pr(BUG)
    host.faults.hook(Operation.SET_STATUS, replace_head, after=after)
    assert events[-1].deliver().exit_code == 0
    assert pr.status().state == "success"


def test_a_thread_that_takes_no_reply_does_not_hold_the_gate(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    host.faults.fail(Operation.CREATE_REPLY, 422, "One pending review per pull request")
    run = pr.push(FIXED)
    assert pr.status().state == "success"
    run.event.deliver()
    assert len(pr.threads[0].replies) == 1
