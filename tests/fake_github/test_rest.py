"""The fake must be as strict as GitHub, or the tests that rest on it prove nothing."""

import pytest
import requests
from github import GithubException

from tests.support.github.faults import WRITE


def refusal(call, *args, **kwargs):
    with pytest.raises(GithubException) as caught:
        call(*args, **kwargs)
    return caught.value


@pytest.mark.parametrize("enterprise", [False, True])
def test_a_pull_request_shows_its_files_and_commits(github, connect, enterprise):
    github.enterprise = enterprise
    github.commit({"old.py": "a\nb\nc\n", "gone.py": "x\n"})
    changes = {"old.py": None, "año 计.py": "a\nb\nc\n", "gone.py": None, "logo.png": b"\0\1"}
    pr = github.open_pr(changes, fork=True, draft=True, branch="fix")
    pr.push({"new.py": "1\n2\n"})

    pull = connect().get_pull(1)

    assert pull.url.startswith(github.server_url + ("/api/v3/repos" if enterprise else "/repos"))
    assert (pull.head.sha, pull.head.repo.full_name, pull.draft) == (pr.head, "stranger/shop", True)
    assert {file.filename: (file.status, file.patch) for file in pull.get_files()} == {
        "año 计.py": ("renamed", None),
        "gone.py": ("removed", "@@ -1 +0,0 @@\n-x"),
        "logo.png": ("added", None),
        "new.py": ("added", "@@ -0,0 +1,2 @@\n+1\n+2"),
    }
    assert [commit.sha for commit in pull.get_commits()][1:] == [pr.head]


def test_pull_requests_are_filtered_opened_and_updated(github, api):
    github.open_pr({"a": "1"}, fork=True, branch="fix")
    github.open_pr({"a": "2"}, branch="fix").close()
    github.commit({"b": "1"}, branch="plan")

    def numbers(**filters):
        return [pull.number for pull in api.get_pulls(**filters)]

    github.may_open_pulls = False
    assert refusal(api.create_pull, "main", "plan", title="Plan").status == 403
    github.may_open_pulls = True
    api.create_pull("main", "plan", title="Plan").edit(body="New")
    assert refusal(api.create_pull, "main", "plan", title="Plan").status == 422
    assert refusal(api.create_pull, "main", "absent", title="Plan").status == 422

    assert (github.issues[3].author, github.issues[3].body) == (github.bot_login, "New")
    assert numbers() == numbers(head="fix") == [3, 1]
    assert numbers(head="acme:fix", state="all") == [2]
    assert numbers(base="plan") == []
    assert [issue.number for issue in api.get_issues(state="closed")] == [2]


@pytest.mark.parametrize(("method", "commits"), [("merge", 3), ("squash", 1), ("rebase", 2)])
def test_each_kind_of_merge_lands_and_leads_back_to_its_pull_request(github, api, method, commits):
    pr = github.open_pr({"a": "1"})
    pr.push({"b": "2"})
    before = github.commit({"c": "3"})

    pr.merge(method, by="admin")

    assert [github.remote.read("main", name) for name in "abc"] == ["1", "2", "3"]
    assert len(github.remote.commits(before, "main")) == commits
    assert [pull.merged_by.login for pull in api.get_commit("main").get_pulls()] == ["admin"]
    assert api.get_pull(1).changed_files == 2


def test_comments_come_in_pages_and_have_a_size_limit(github, api):
    issue = github.open_issue()
    for number in range(65):
        issue.add_comment(str(number), by="stranger")
    theirs = api.get_issue(1)
    github.requests.clear()

    assert [comment.body for comment in theirs.get_comments()] == list(map(str, range(65)))
    assert len(github.requests) == 3
    assert refusal(theirs.create_comment, "x" * 65_537).status == 422
    comment = theirs.create_comment("x" * 65_536)
    comment.edit("Short")
    comment.create_reaction("eyes")
    comment.create_reaction("eyes")
    assert [(c.body, c.reactions()) for c in issue.bot_comments()] == [("Short", ["eyes"])]
    assert api.get_issues_comments(sort="created", direction="desc")[0].body == "Short"


def test_statuses_follow_githubs_rules(github, api):
    pr = github.open_pr({"a": "1"})
    commit = api.get_commit(pr.head)

    for description in ("x" * 141, "🎉"):
        assert refusal(commit.create_status, "success", description=description).status == 422
    commit.create_status("success", context="Roundtable/Quorum")
    commit.create_status("error", description="x" * 140, context="roundtable/quorum")

    assert pr.status().state == "error"
    combined = commit.get_combined_status()
    assert (combined.state, combined.total_count) == ("failure", 1)
    listed = api.requester.requestJsonAndCheck("GET", f"{commit.url}/statuses")[1]
    assert [status["state"] for status in listed] == ["error", "success"]
    pr.push({"a": "2"})
    assert pr.status() is None


def test_labels_follow_githubs_rules(github, api):
    pr = github.open_pr({"a": "1"})
    pull = api.get_pull(1)
    api.create_label("a:b", "00ff00", "Fine")

    for wrong in [("A:B", "00ff00"), ("x" * 51, "00ff00"), ("🎉", "00ff00"), ("c", "#00ff00")]:
        assert refusal(api.create_label, *wrong).status == 422
    assert refusal(api.create_label, "c", "00ff00", "x" * 101).status == 422
    pull.add_to_labels("A:B", "new")
    pull.remove_from_labels("new")
    assert refusal(pull.remove_from_labels, "new").status == 404
    assert pr.labels() == ["a:b"]
    assert [label.name for label in api.get_labels()] == ["a:b", "new"]


def test_roles_show_as_permissions(github, api):
    github.roles["ghost"] = None
    people = ["admin", "maintainer", "triager", "stranger", "other[bot]"]
    permissions = [api.get_collaborator_permission(login) for login in people]
    assert permissions == ["admin", "write", "read", "read", "none"]
    assert refusal(api.get_collaborator_permission, "ghost").status == 404


def test_a_token_does_only_what_it_may(github, connect):
    github.open_pr({"a": "1"})
    assert refusal(connect, "wrong").status == 401
    pull = connect(github.read_only_token).get_pull(1)
    assert refusal(pull.create_issue_comment, "Hello").status == 403

    github.permissions["statuses"] = "read"
    refused = refusal(connect().get_commit("main").create_status, "success")
    assert refused.headers["x-accepted-github-permissions"] == "statuses=write"


def test_only_rulesets_are_listed_as_rules(github, api):
    github.protected = {"roundtable/*": "ruleset", "main": "classic"}

    def rules(branch):
        return api.requester.requestJsonAndCheck("GET", f"{api.url}/rules/branches/{branch}")[1]

    assert [rule["type"] for rule in rules("roundtable/log")] == ["creation", "update"]
    assert rules("main") == []


def test_faults_strike_the_chosen_request(github, connect):
    issue = github.open_issue()
    post = connect(timeout=1).get_issue(1).create_comment

    github.faults.rate_limit(WRITE, retry_after=2, nth=2)
    post("first")
    assert refusal(post, "limited").headers["retry-after"] == "2"
    github.faults.fail(WRITE)
    assert refusal(post, "lost").status == 502
    github.faults.fail(WRITE, after=True)
    assert refusal(post, "landed").status == 502
    github.faults.hang_up(WRITE)
    with pytest.raises(requests.ConnectionError):
        post("cut off")
    github.faults.stall(WRITE, 30, after=True)
    with pytest.raises(requests.Timeout):
        post("slow")
    github.faults.hook(WRITE, lambda: issue.add_comment("between", by="author"))
    post("last")

    assert [c.body for c in issue.comments] == ["first", "landed", "slow", "between", "last"]


def test_a_route_that_the_fake_lacks_fails_the_test(github, api):
    assert refusal(api.get_release, 1).status == 404
    assert "no route for GET /repos/acme/shop/releases/1" in github.violations.pop()
