"""GitHub's adapter, called directly: the triggers of each event, and a server's odd answers.

Whole runs of the same cases are in the other files here, most of them marked `stress`.
"""

import math
import time

import pytest

from roundtable_bot.errors import UsageError
from roundtable_bot.github.events import triggers_of
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Item, Label, LineRange
from roundtable_bot.pulls.triggers import Search, Trigger
from tests.support.github.faults import WRITE
from tests.support.hosts.scenes import BUG, FIXED, PLAN

MERGES, RELEASED = Search.UNRECORDED_MERGES, Search.RELEASED_PULLS


@pytest.fixture(autouse=True)
def no_runs(github):
    github.deliveries = lambda event: 0


def triggers(event):
    context = event.context()
    return list(triggers_of(context, GitHubHost(context), Console(Masker({}))))


def items(event):
    return [each.item if isinstance(each, Trigger) else each for each in triggers(event)]


@pytest.mark.parametrize(("method", "fork"), [("merge", False), ("squash", True), ("rebase", True)])
def test_each_event_of_a_merge_leads_to_its_pull_request(github, method, fork):
    github.open_pr(FIXED, fork=fork)
    github.open_pr(PLAN, fork=fork).merge(method)
    closed, pushed = github.events[-2:]
    assert closed.name == ("workflow_run" if fork else "pull_request")
    assert (items(closed), items(pushed)) == ([Item(2)], [Item(2), MERGES, RELEASED])


def test_only_an_insiders_event_retries_failed_turns(github):
    pr = github.open_pr(BUG, fork=True)
    for login in ("their-app[bot]", "maintainer"):
        pr.push({login: "1\n"}, by=login)
    github.open_pr(BUG, by="dependabot[bot]")
    github.run_manually(pr)
    retries = [trigger.may_retry() for event in github.events for trigger in triggers(event)]
    assert retries == [False, False, True, True, True]


def test_the_schedule_finds_open_pull_requests_and_commands(github):
    github.open_pr(BUG)
    github.open_issue().comment("/roundtable help")
    github.open_issue().comment("Hello")
    closed = github.open_pr(FIXED)
    closed.close()
    closed.comment("/roundtable status")
    assert items(github.schedule_event()) == [MERGES, Item(1), Item(2, is_pull=False), Item(4)]


def test_a_failed_search_leaves_the_other_triggers(github):
    github.faults.fail("GET .*/(commits/.*/pulls|issues/comments)$", 404, "No", times=math.inf)
    github.open_pr(BUG)
    github.push(PLAN)
    assert items(github.events[-1]) == [MERGES, RELEASED]
    assert items(github.schedule_event()) == [MERGES, Item(1)]


def test_an_unreadable_status_and_labels_that_are_not_echoed_are_no_errors(github):
    github.faults.fail("GET .*/status$", 404, "Not Found")
    github.faults.fail("POST .*/labels", 200, "Done", after=True)
    pr = github.open_pr(BUG, draft=True)
    run = github.events[-1].deliver()
    github.adapter().change_labels(pr.number, [Label("new", "2da44e", "Text")], [])
    assert (run.exit_code, run.warnings, pr.labels()) == (0, [], ["new"])
    assert pr.status().description.startswith("Drafts are not reviewed")


def test_even_a_creation_is_sent_again_after_a_rate_limit(github):
    issue, start = github.open_issue(), time.monotonic()
    github.faults.rate_limit(WRITE, retry_after=1)
    github.adapter().create_comment(Item(issue.number, is_pull=False), "Once")
    assert len(issue.comments) == 1 and time.monotonic() - start >= 1


def test_enterprise_server_has_its_own_prefixes_and_links(github):
    github.enterprise = True
    pr, adapter = github.open_pr(BUG), github.adapter()
    adapter.create_threads(adapter.pull(1), "Review", [(LineRange("auth.py", 1, 1), "Text")])
    adapter.resolve_threads(1, {pr.threads[0].comments[0].id: True})
    assert pr.threads[0].resolved
    link = adapter.file_url("main", "año (1).py", 2)
    assert link == f"{github.html_url}/blob/main/a%C3%B1o%20%281%29.py#L2"


def test_a_token_that_may_not_open_pull_requests_is_told_the_setting(github):
    github.may_open_pulls = False
    with pytest.raises(UsageError, match="create and approve pull requests") as refusal:
        github.adapter().create_pull("plan", "main", "Title", "Body")
    assert refusal.value.link == f"{github.html_url}/compare/main...plan?expand=1"


def test_a_classic_branch_rule_is_named(github, tmp_path):
    github.protected["roundtable/*"] = "classic"
    origin = github.adapter().git_remote(tmp_path / "copy.git")
    origin.fetch(["+refs/heads/main:refs/fetched/main"])
    with pytest.raises(UsageError, match="exclude that branch"):
        origin.push(github.default_tip(), "roundtable/log")


def test_another_run_is_known_to_be_over_only_with_the_permission_to_ask(github):
    github.command = ["sh", "-c", "exit"]
    name = f"github-{github.schedule_event().deliver().id}-1-0a"
    assert github.adapter().has_ended(name)
    github.hide_ended_runs()
    assert not github.adapter().has_ended(name)


RIGHTS = ("comment", "set_status", "open_pull")


def test_the_check_of_rights_leaves_nothing_behind(github):
    pr = github.open_pr(BUG)
    github.adapter().check_rights(Item(pr.number), RIGHTS)
    assert [request.status for request in github.requests if request.method != "GET"] == [422] * 3
    assert (pr.comments, github.statuses, github.pulls()) == ([], [], [pr])


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (422, "Validation Failed"),
        (403, "Unable to create comment because issue is locked."),
        (403, "GitHub Actions is not permitted to create or approve pull requests."),
        (404, "Not Found"),
        (502, "Server Error"),
    ],
)
def test_the_check_of_rights_refuses_only_when_a_permission_is_named(github, status, message):
    pr = github.open_pr(BUG)
    github.forbid_comments()
    answered_first = github.faults.fail("POST", status, message, times=len(RIGHTS))
    github.adapter().check_rights(Item(pr.number), RIGHTS)
    assert answered_first.struck == len(RIGHTS)
    with pytest.raises(UsageError, match="`pull-requests: write`"):
        github.adapter().check_rights(Item(pr.number), RIGHTS)
