"""What a first review takes from GitHub, in a repository that has none of our labels yet."""

import pytest

from tests.github.test_own_app import protected
from tests.support.github.matrix import MatrixRun
from tests.support.hosts.scenes import BUG, FIXED, configure, open_unseen

__all__ = ["protected"]

REQUESTS = {
    "app": 18,
    "fork": 19,
    "app fork": 20,
    "matrix": 18,
    "matrix fork": 20,
    # Over the limit of 20, since each of the two jobs signs in and finds the pull request.
    "matrix app": 23,
    "matrix app fork": 23,
}


def first_review(github, panel, change, *, fork=False):
    """How many requests and pushes it took."""
    configure(github, panel, moderator=panel.seat("chair"))
    panel.flags("TTL = 0")
    before = len(github.requests)
    if fork:
        pr = open_unseen(github, change, fork=True)
        pr.comment("/roundtable review")
    else:
        pr = github.open_pr(change)
    verdict = "failure" if change is BUG else "success"
    assert [status.state for status in github.status_history(pr.head)] == ["pending", verdict]
    pushes = int(github.remote.git("rev-list", "--count", "roundtable/log"))
    return len(github.requests) - before, pushes


def test_a_first_review_takes_16_requests_and_3_pushes(github, panel):
    assert first_review(github, panel, BUG) == (16, 3)


@pytest.mark.stress
@pytest.mark.parametrize(("change", "pushes"), [(BUG, 3), (FIXED, 2)], ids=["red", "green"])
@pytest.mark.parametrize("setup", REQUESTS)
def test_other_setups(github, panel, request, setup, change, pushes):
    if "app" in setup:
        request.getfixturevalue("protected")
        github.use_app()
    if "matrix" in setup:
        github.runner = lambda event: MatrixRun(event).all_jobs()
    assert first_review(github, panel, change, fork="fork" in setup) == (REQUESTS[setup], pushes)


@pytest.mark.stress
def test_an_app_that_may_not_comment_is_still_named_before_any_model_call(github, panel, protected):
    github.use_app()
    protected.apps[-1].permissions |= {"pull_requests": "read"}
    pr = github.open_pr(FIXED)
    assert (pr.status().state, panel.calls()) == ("error", [])
    assert "`pull-requests: write`" in pr.status().description
