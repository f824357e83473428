"""The workflow's token: permissions, branch rules and rate limits."""

import time

import pytest

from tests.support.github.faults import WRITE
from tests.support.hosts.scenes import BUG, FIXED, answers, configure, open_unseen, shown, summary


@pytest.mark.parametrize("permission", ["statuses", "contents", "pull-requests"])
def test_a_missing_permission_is_named_and_not_retried(github, panel, permission):
    github.permissions[permission] = "read"
    pr = github.open_pr(FIXED)
    outcomes = {"statuses": (2, None), "contents": (2, "error"), "pull-requests": (2, "error")}
    assert (pr.run.exit_code, pr.status() and pr.status().state) == outcomes[permission]
    assert f"`{permission}: write`" in pr.run.output
    assert len([request for request in pr.run.requests if request.status == 403]) <= 4
    assert panel.calls() == []


@pytest.mark.stress
@pytest.mark.parametrize("permission", ["issues", "statuses", "pull-requests"])
def test_no_planner_is_paid_whose_plan_could_not_be_shown(github, panel, permission):
    configure(github, panel, planner=panel.seat("planner"))
    github.permissions[permission] = "read"
    run = github.open_issue().comment("/roundtable plan Expire tokens")
    assert (run.exit_code, panel.calls(), f"`{permission}: write`" in run.output) == (2, [], True)


@pytest.mark.parametrize("kind", ["ruleset", pytest.param("classic", marks=pytest.mark.stress)])
def test_a_protected_log_branch_is_named_and_another_can_be_chosen(github, panel, kind):
    github.protected["roundtable/*"] = kind
    pr = open_unseen(github, FIXED)
    run = pr.comment("/roundtable review")
    assert (run.exit_code, pr.status().state, panel.calls()) == (2, "error", [])
    assert "exclude that branch" in summary(pr)

    run.event.deliver({"ROUNDTABLE_LOG_BRANCH": "reviews/log"})
    assert (pr.status().state, "reviews/log" in summary(pr)) == ("success", True)


@pytest.mark.stress
def test_a_token_that_may_not_open_pull_requests_gives_the_setting_and_a_link(github, panel):
    configure(github, panel, planner=panel.seat("planner"))
    panel.set("planner", replies={"speak": [{"text": "# A plan\n"}]})
    github.may_open_pulls = False
    issue = github.open_issue()
    assert issue.comment("/roundtable plan Expire tokens").exit_code == 2
    (answer,) = answers(issue)
    assert "create and approve pull requests" in answer
    assert f"({github.html_url}/compare/main...roundtable/plan/expire-tokens?expand=1)" in answer
    assert "roundtable/plan/expire-tokens" in github.remote.branches()


@pytest.mark.stress
def test_a_rate_limit_is_waited_out(github, panel):
    panel.flags("TTL = 0")
    moments = []
    github.faults.hook(WRITE, lambda: moments.append(time.monotonic()), nth=2, times=2)
    github.faults.rate_limit(WRITE, retry_after=1, nth=2)
    assert shown(github.open_pr(BUG)) == ("failure", 1, 1, 1)
    assert moments[1] - moments[0] >= 1


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "GITHUB_TOKEN must be set"), ("expired", "does not accept the token")],
)
def test_a_missing_or_expired_token_is_named(github, token, message):
    open_unseen(github, FIXED)
    run = github.events[-1].deliver({"GITHUB_TOKEN": token})
    assert (run.exit_code, message in run.output) == (2, True), run
