"""What seats are shown beside the diff, and that none of it decides a verdict."""

import math
import re

import pytest

from tests.support.hosts.faults import Operation
from tests.support.hosts.records import CheckRun
from tests.support.hosts.scenes import BUG, HOSTILE, open_unseen, summary

SECRET = "k9Xv2Qm7Lp" + "4Rt8Wz1Yb6Nc3"


@pytest.mark.not_on_gitea("It has no check runs. test_gitea.py reads its statuses.")
def test_seats_see_the_issue_the_commits_and_failed_checks_as_data(host, panel):
    issue = host.open_issue("Tokens never expire", f'{HOSTILE}\napi_key = "{SECRET}"')
    pr = open_unseen(host, BUG, body=f"Fixes #{issue.number}")
    with host.held():
        pr.push({"b.py": "x = 1\n"}, message="Drop the cache first")
    host.check_runs += [
        CheckRun(sha=pr.head, name="unit", conclusion="failure", summary="test_ttl broke"),
        CheckRun(sha=pr.head, name="lint", conclusion="success", summary="All is tidy"),
    ]
    pr.comment("/roundtable review")
    prompt = panel.new_calls("review")[0]["prompt"]
    data = "".join(re.findall(r"(?s)<<<DATA (?:\w+)>>>\n(.*?)<<<END \w+>>>", prompt))
    for text in ("Tokens never expire", "::error::forged", "Drop the cache", "test_ttl broke"):
        assert prompt.count(text) == data.count(text) == 1
    assert SECRET not in prompt and "All is tidy" not in prompt
    assert pr.status().state == "success"

    issue.body = "Something else"
    host.check_runs += [
        CheckRun(sha=pr.head, name=f"job {n}", conclusion="failure") for n in range(9)
    ]
    pr.comment("/roundtable review")
    assert (panel.new_calls(), pr.status().state) == ([], "success")
    assert "not shown 2 more failed CI checks" in summary(pr)


@pytest.mark.not_on_gitea("It has no request of its own for them.")
def test_a_review_goes_on_without_them_and_says_so(host, panel):
    host.faults.fail(Operation.READ_BACKGROUND, 403, times=math.inf)
    pr = host.open_pr(BUG)
    assert (pr.run.exit_code, pr.status().state) == (0, "success")
    assert "not shown linked issues or CI checks" in summary(pr)
