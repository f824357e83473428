import json

import pytest

from tests.pulls.conftest import IN_MEMORY
from tests.support.hosts.scenes import answers, configure, open_unseen
from tests.support.repos import Repo

HEADER = "--- a/auth.py\n+++ b/auth.py\n@@ -1,2 +1,2 @@\n"
PATCH = HEADER + "-TTL = 0\n+TTL = 60\n NAME = 'x'\n"
FILES = {"auth.py": "TTL = 0\nNAME = 'x'\n"}


@pytest.fixture
def patches(host, panel):
    configure(host, panel, planner=panel.seat("planner"))
    panel.flags("TTL = 0")

    def patches(*texts):
        replies = [{"summary": "Mended.\n\nPlan: other", "patch": text} for text in texts]
        panel.set("planner", replies={"fix": replies})

    return patches


def test_a_fix_is_a_reviewed_pull_request_into_the_authors_branch(host, panel, patches):
    patches(PATCH)
    configure(host, panel, planner=panel.seat("planner"), require_plan=["*.py"])
    host.commit({".roundtable/plans/ttl.md": "# TTL\n"})
    pr = host.open_pr(FILES, body="Plan: ttl")
    head = pr.head
    pr.comment("/roundtable fix F1 Use a minute.").event.deliver()
    assert "Use a minute." in panel.calls("fix")[0]["prompt"]

    _, fix = host.pulls()
    assert (fix.base, fix.status().state) == (pr.branch, "success")
    assert (pr.head, pr.status().state, len(panel.calls("fix"))) == (head, "failure", 1)
    assert [f"is in {host.pull_sign}2" in answer for answer in answers(pr)] == [True]

    with host.held():
        fix.merge()
    pr.follow_branch()
    pr.announce("synchronize")
    assert pr.status().state == "success"


def test_a_branch_that_only_looks_like_a_fix_still_needs_its_plan(host, panel):
    configure(host, panel, require_plan=["*.py"])
    host.commit({"release.txt": "1\n"}, branch="release")
    open_unseen(host, {"notes.txt": "x\n"})
    pr = host.open_pr(FILES, branch="roundtable/fix/pr-1-1", base="release")
    assert (pr.status().state, panel.calls()) == ("pending", [])


@pytest.mark.parametrize(
    ("edit", "wanted"),
    [
        ("-TTL = 0\n+TTL = 60\n NAME = 'x'\n", "TTL = 60\nNAME = 'x'\n"),
        ("+import os\n TTL = 0\n NAME = 'x'\n", "import os\nTTL = 0\nNAME = 'x'\n"),
        ("-TTL = 0\n NAME = 'x'\n", "NAME = 'x'\n"),
    ],
    ids=["replaced", "inserted", "deleted"],
)
@pytest.mark.not_on_gitea("It has no suggestions, so a fork gets the patch.")
def test_a_fork_gets_suggestions_that_make_the_fix(host, patches, edit, wanted):
    patches(HEADER + edit)
    pr = open_unseen(host, FILES, fork=True)
    pr.comment("/roundtable fix")

    (_, offer) = pr.threads
    lines = FILES["auth.py"].splitlines(keepends=True)
    suggested = offer.body.partition("```suggestion\n")[2].removesuffix("```")
    lines[(offer.start_line or offer.line) - 1 : offer.line] = [suggested]
    assert "".join(lines) == wanted
    assert host.remote.branches() == ["main", "roundtable/log"]


def test_a_fork_gets_the_patch_where_suggestions_cannot_reach(host, patches):
    added = "diff --git a/new.py b/new.py\nnew file mode 100644\n"
    patches(PATCH + added + "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x = 1\n")
    pr = open_unseen(host, FILES, fork=True)
    pr.comment("/roundtable fix")
    assert len(pr.threads) == 1 and "+x = 1" in answers(pr)[0]


def test_a_fix_that_touches_a_workflow_or_names_no_finding_is_refused(host, patches):
    patches("--- /dev/null\n+++ b/.github/workflows/x.yml\n@@ -0,0 +1 @@\n+x\n")
    pr = open_unseen(host, FILES)
    pr.comment("/roundtable fix F7\n/roundtable fix")
    unknown, forbidden = answers(pr)
    assert "F7 is not a standing finding" in unknown and "may not touch" in forbidden
    assert (host.pulls(), pr.status().state) == ([pr], "failure")


@pytest.mark.parametrize("host", [IN_MEMORY], indirect=True)
def test_a_clone_fixes_a_pull_requests_findings_without_a_review(host, panel, patches, tmp_path):
    patches(PATCH)
    pr = host.open_pr(FILES)
    clone, branch = host.clone(tmp_path / "clone"), "roundtable/fix/pr-1"
    panel.new_calls()
    done = clone.run("fix", "pr-1")
    assert (done.returncode, [call["task"] for call in panel.new_calls()]) == (0, ["fix"])
    assert "is not checked out" in done.stdout and "git merge" not in done.stdout
    assert clone.git("rev-parse", "HEAD", f"{branch}^").split() == [host.default_tip(), pr.head]
    assert clone.git("show", f"{branch}:auth.py") == "TTL = 60\nNAME = 'x'"
    assert clone.git("status", "--porcelain") == ""

    clone.git("switch", "-q", pr.branch)
    assert f"git merge {branch}" in clone.run("fix", "--topic", "pr-1", "f1").stdout
    shown = clone.run("findings", "pr-1")
    assert (shown.returncode, panel.new_calls()) == (1, [])
    assert "roundtable-bot fix pr-1" in shown.stdout and "dismiss" not in shown.stdout

    fork = host.open_pr({**FILES, "b.py": "b = 1\n"}, fork=True)
    fork.comment("/roundtable review")
    other = Repo(tmp_path / "other", clone.env)
    clone.git("clone", "-q", "--no-local", str(host.remote.path), str(other.path))
    refused = other.run("fix", "pr-2")
    assert refused.returncode == 2 and f"git fetch origin {fork.head}" in refused.stderr
    other.git("fetch", "-q", "origin", fork.head)
    assert (
        json.loads(other.run("fix", "pr-2", "--format", "json").stdout)["fix"]["parent"]
        == fork.head
    )
