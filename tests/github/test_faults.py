"""Whatever fails, races or dies: nothing is doubled or paid twice, and the next run heals it."""

import math
import time

import pytest

from roundtable_bot.log.topics import file_of
from tests.support.github.faults import PUSH, WRITE
from tests.support.hosts.scenes import BUG, FIXED, answers, logged, open_unseen, summary


def shown(pr):
    return pr.status().state, len(pr.bot_comments()), len(pr.reviews), len(pr.threads)


def test_a_rate_limit_is_waited_out(github, panel):
    panel.flags("TTL = 0")
    moments = []
    github.faults.hook(WRITE, lambda: moments.append(time.monotonic()), nth=2, times=2)
    github.faults.rate_limit(WRITE, retry_after=1, nth=2)
    assert shown(github.open_pr(BUG)) == ("failure", 1, 1, 1)
    assert moments[1] - moments[0] >= 1


@pytest.mark.parametrize("landed", [False, True])
@pytest.mark.stress
def test_a_write_whose_answer_is_lost_is_made_exactly_once(github, panel, landed):
    panel.flags("TTL = 0")
    writes = ("POST .*/reviews", r"POST .*/issues/1/comments", "POST .*/replies", PUSH)
    faults = [github.faults.fail(match, after=landed) for match in writes]
    faults.append(github.faults.hang_up("GET .*/pulls/1$"))
    pr = github.open_pr(BUG)
    assert (shown(pr), len(panel.calls())) == (("failure", 1, 1, 1), 3)
    pr.push(FIXED)
    assert (pr.status().state, len(pr.threads[0].replies)) == ("success", 1)
    assert all(fault.struck for fault in faults)


def test_a_server_without_the_optional_parts_still_gates(github, panel):
    panel.flags("TTL = 0")
    github.faults.fail("/graphql|/reactions|/labels", 404, "Not Found", times=math.inf)
    pr = open_unseen(github, BUG)
    pr.comment("/roundtable review")
    assert (pr.push(FIXED).exit_code, pr.status().state) == (0, "success")
    assert (len(pr.threads[0].replies), pr.threads[0].resolved) == (1, False)

    github.faults.clear()
    github.dispatch({"pull-request": "#1"})
    assert (len(pr.threads[0].replies), pr.threads[0].resolved) == (1, True)


def test_a_pull_request_that_cannot_be_read_does_not_stay_green(github, panel):
    pr = github.open_pr(FIXED)
    github.faults.fail("GET .*/pulls/1$", 404, "Not Found")
    assert (pr.edit(body="Plan: other").exit_code, pr.status().state) == (3, "error")


def test_a_crash_sets_the_status_to_error_and_its_traceback_is_defused(github, panel):
    pr = github.open_pr(FIXED)
    # An answer that no server should give: an object where a list belongs.
    github.faults.fail("GET .*/issues/1/comments", 200, "##[error]")
    run = pr.run.event.start()
    assert (run.process.wait(60), pr.status().state) == (1, "error")
    assert "##[" not in (run.folder / "log").read_text()


@pytest.mark.stress
def test_racing_runs_pay_once_and_post_once(github, panel):
    panel.flags("TTL = 0")
    with github.held() as events:
        first, second = github.open_pr(BUG), github.open_pr({"b.py": "TTL = 0\n"})
        first.comment("/roundtable review\n/roundtable help")
    runs = [event.start() for event in (*events, events[0], events[2])]
    assert [run.wait().exit_code for run in runs] == [0] * 5, runs
    assert (shown(first), shown(second)) == (("failure", 2, 1, 1), ("failure", 1, 1, 1))
    assert len(panel.calls()) == 6
    assert all(logged(github, topic, "VerdictReached") for topic in ("pr-1", "pr-2"))


@pytest.mark.parametrize(
    ("match", "nth", "landed"),
    [
        (PUSH, 1, True),
        (PUSH, 2, True),
        ("POST .*/reviews", 1, True),
        ("POST .*/issues/1/comments", 1, True),
        ("POST .*/issues/1/comments", 2, True),
    ],
)
@pytest.mark.stress
def test_the_run_after_a_killed_one_finishes_its_work(github, panel, match, nth, landed):
    panel.flags("TTL = 0")
    with github.held() as events:
        pr = github.open_pr(BUG, fork=True)
        pr.comment("/roundtable review\n/roundtable status")
    github.faults.hook(match, lambda: github.runs[0].process.kill(), nth=nth, after=landed)
    assert events[1].deliver().exit_code == -9

    assert events[1].deliver().exit_code == 0
    assert (shown(pr), len(answers(pr)), len(panel.calls())) == (("failure", 2, 1, 1), 1, 3)


def test_a_cancelled_run_says_so_and_frees_its_turns(github, panel):
    del github.permissions["actions"]
    panel.set(sleeps=60)
    with github.held() as events:
        pr = github.open_pr(FIXED)
    run = events[0].start()
    while len(panel.calls()) < 3:
        assert run.process.poll() is None, run
        time.sleep(0.05)
    run.process.terminate()
    assert (run.wait().exit_code > 0, pr.status().state) == (True, "error")

    panel.set(sleeps=0)
    events[0].deliver()
    assert pr.status().state == "success"


def test_a_run_that_is_cancelled_after_its_turns_does_not_stay_pending(github, panel):
    github.faults.hook("POST .*/issues/1/comments", lambda: github.runs[0].process.terminate())
    assert github.open_pr(FIXED).status().state == "error"


def test_a_deleted_summary_comes_back(github, panel):
    pr = github.open_pr(FIXED)
    pr.comments.clear()
    pr.push({"more.py": "x\n"})
    assert "Approved" in summary(pr)


def test_other_topics_are_not_downloaded(github, panel):
    github.open_pr(FIXED)
    others = github.remote.git("rev-parse", f"roundtable/log:{file_of('pr-1')}")
    held = []

    def look_into_the_runs_copy():
        (copy,) = (github.runs[-1].folder / "runner_temp").glob("*/log.git")
        listing = ("cat-file", "--batch-all-objects", "--batch-check")
        held.append(github.remote.git(f"--git-dir={copy}", *listing))

    github.faults.hook(PUSH, look_into_the_runs_copy)
    github.open_pr(BUG)
    assert others not in held[0] and held[0].count("commit") == 2


def test_a_locked_conversation_does_not_change_the_verdict(github, panel):
    panel.flags("TTL = 0")
    locked = ("(POST|PATCH) .*/(comments|reviews)", 403, "Unable to comment: the issue is locked.")
    github.faults.fail(*locked, times=math.inf)
    pr = github.open_pr(BUG)
    assert (pr.run.exit_code, pr.status().state) == (0, "failure")
    assert "::warning" in pr.run.output and "locked" in pr.run.output

    github.faults.clear()
    pr.comment("/roundtable review")
    github.faults.fail(*locked, times=math.inf)
    run = pr.comment("/roundtable dismiss F9 No such.\n/roundtable dismiss F1 Zero means for ever.")
    assert (run.exit_code, run.outputs["verdict"], pr.status().state) == (0, "approved", "success")
    assert "F9" in run.output
    assert "Changes requested" in summary(pr) and "/actions/runs/" in pr.status().target_url


@pytest.mark.parametrize("stale", [False, True])
def test_a_pull_ref_that_comes_late_is_not_needed(github, panel, stale):
    panel.flags("TTL = 0")
    with github.held() as events:
        pr = github.open_pr(FIXED, fork=True)
        old = pr.head
        pr.push(BUG)
        pr.comment("/roundtable review")
    ref = "refs/pull/1/head"
    github.remote.git("update-ref", *([ref, old] if stale else ["-d", ref]))
    assert (events[-1].deliver().exit_code, pr.status().state) == (0, "failure")


@pytest.mark.parametrize("after", [False, True])
def test_a_head_that_is_force_pushed_away_before_it_is_fetched_fails_nothing(github, after):
    def replace_head():
        with github.held():
            pr.force_push(FIXED)

    with github.held() as events:
        pr = github.open_pr(BUG)
    github.faults.hook("POST .*/statuses/", replace_head, after=after)
    assert events[-1].deliver().exit_code == 0
    assert pr.status().state == "success"
