"""Servers and runners that have less than github.com, or are set up in another way."""

import math

import pytest

from tests.support.github.faults import PUSH
from tests.support.hosts.scenes import BUG, FIXED, open_unseen

PLAN = {".roundtable/plans/ttl.md": "# TTL\n"}


@pytest.mark.parametrize("protocol", ["0", pytest.param("2", marks=pytest.mark.stress)])
def test_a_git_server_without_filters_reached_through_the_runners_git_settings(
    github, panel, protocol
):
    github.remote.git("config", "--remove-section", "uploadpack")
    github.env |= {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": f"url.{github.remote.path.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": github.html_url,
        "GIT_CONFIG_KEY_1": "protocol.version",
        "GIT_CONFIG_VALUE_1": protocol,
    }
    panel.flags("TTL = 0")
    pr = github.open_pr(BUG)
    assert pr.status().state == "failure", pr.run
    pr.push(FIXED)
    assert (pr.status().state, github.git_requests) == ("success", [])


@pytest.mark.stress
def test_a_status_that_cannot_be_read_is_set_all_the_same(github, panel):
    github.faults.fail("GET .*/status$", 404, "Not Found", times=math.inf)
    pr = github.open_pr(FIXED)
    assert (pr.run.exit_code, pr.status().state) == (0, "success")


def test_a_later_page_is_retried_and_an_answer_that_is_no_list_is_an_error(github, panel):
    github.page_limit, github.link_root = 1, github.api_url.replace("127.0.0.1", "localhost")
    pr = open_unseen(github, FIXED)
    for number in range(2):
        open_unseen(github, {f"other{number}.py": "x = 1\n"})
    github.faults.fail(lambda request: request.query.get("page") == "2", 502, "Bad Gateway")
    run = pr.comment("/roundtable review")
    pages = [(r.query.get("page"), r.status) for r in run.requests if r.path.endswith("/pulls")]
    assert pages[:4] == [(None, 200), ("2", 502), ("2", 200), ("3", 200)]
    assert pr.status().state == "success"

    github.faults.fail("GET .*/pulls$", 200, "Done", times=math.inf)
    run = pr.comment("/roundtable review")
    assert (run.exit_code, pr.status().state) == (3, "error")


@pytest.mark.stress
def test_labels_that_are_not_echoed_cost_no_verdict(github, panel):
    github.faults.fail("POST .*/labels", 200, "Done", after=True)
    pr = github.open_pr(FIXED)
    assert (pr.run.exit_code, pr.status().state) == (0, "success")


@pytest.mark.stress
def test_a_failed_search_does_not_keep_a_run_from_the_open_pull_requests(github, panel):
    github.faults.fail("GET .*/(commits/.*/pulls|issues/comments)$", 404, "No", times=math.inf)
    unseen, waiting = open_unseen(github, FIXED), open_unseen(github, BUG, body="Plan: ttl")
    github.push(PLAN)
    assert (unseen.status(), waiting.status().state) == (None, "success")
    github.schedule()
    assert unseen.status().state == "success"


@pytest.mark.parametrize("match", [PUSH, "POST .*/reviews"])
@pytest.mark.stress
def test_on_one_machine_a_killed_run_is_noticed_without_asking(github, panel, tmp_path, match):
    panel.flags("TTL = 0")
    runner = {"GITHUB_RUN_ID": "0", "TMPDIR": tmp_path}
    with github.held() as events:
        pr = github.open_pr(BUG)
    github.faults.hook(match, lambda: github.runs[0].process.kill(), after=True)
    events[0].deliver(runner)
    events[0].start(runner).wait(40)
    assert (pr.status().state, len(pr.threads), len(panel.calls())) == ("failure", 1, 3)
