import json

import pytest

from tests.audit.logs import Log


def verdict(cli, repo, commit="HEAD", *args):
    return cli(repo, "verify", "--commit", commit, *args).code


@pytest.fixture
def moved(reviewed):
    """The default branch has moved on since the approval, and is checked out."""
    reviewed.git("checkout", "-q", "main")
    reviewed.commit({"later.py": "y = 2\n"})
    return reviewed


def test_the_approved_commit_passes_and_unread_files_are_named(reviewed, cli):
    done = cli(reviewed, "verify", "branch-work", "--commit", "HEAD")
    assert (done.code, "not read (ignored): a.lock" in done.out) == (0, True)


def test_a_rejected_later_or_empty_diff_does_not(reviewed, cli):
    done = cli(reviewed, "verify", "--commit", "HEAD~", "--format", "json")
    [review] = json.loads(done.out)["commit"]["reviews"]
    assert (done.code, review["verdict"]) == (1, "changes_requested")
    assert verdict(cli, reviewed, "main") == 1
    reviewed.commit({"db.py": "run(q) \n"})
    assert verdict(cli, reviewed) == 1


@pytest.mark.parametrize(
    "steps",
    [
        [("merge", "--squash", "work"), ("commit", "-m", "Squashed")],
        [("merge", "--no-ff", "-m", "Merged", "work")],
        [("cherry-pick", "main..work")],
        [("rebase", "main", "work")],
    ],
    ids=["squash", "merge", "rebase and merge", "rebase"],
)
def test_the_same_diff_passes_however_it_landed(moved, cli, steps):
    for step in steps:
        moved.git(*step)
    assert verdict(cli, moved) == verdict(cli, moved, "HEAD", "--base", "main") == 0

    moved.write({"smuggled.py": "z = 3\n"})
    moved.git("add", "-A")
    moved.git("commit", "--amend", "--no-edit")
    assert verdict(cli, moved) == 1


def test_an_approved_diff_does_not_vouch_for_the_commits_under_it(moved, cli):
    moved.branch("stacked", {"smuggled.py": "z = 3\n"})
    moved.git("merge", "--squash", "work")
    moved.git("commit", "-m", "Squashed")
    assert verdict(cli, moved) == 1
    assert verdict(cli, moved, "HEAD", "--base", "HEAD~") == 0


@pytest.mark.parametrize("way", [("--staged",), ("--uncommitted",)])
def test_an_approved_last_commit_does_not_outweigh_its_rejected_branch(start, panel, cli, way):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n"})
    repo.write({"notes.txt": "Harmless.\n"})
    repo.git("add", "-A")
    assert repo.review(*way)["exit"] == 0
    repo.commit({})
    assert repo.review()["exit"] == 1
    assert verdict(cli, repo) == 1
    assert verdict(cli, repo, "HEAD", "--base", "HEAD~") == 0


def test_the_last_verdict_on_a_diff_counts(start, panel, cli):
    repo = start({"auth.py": "TTL = 0\n"})
    repo.review()
    assert verdict(cli, repo) == 0
    panel.flags("TTL = 0")
    repo.review("--full")
    assert verdict(cli, repo) == 1


def test_a_forged_review_of_no_files_approves_no_diff(reviewed, cli):
    log = Log(reviewed, "branch-work")
    submitted = log.events[0]
    submission = submitted["data"]["submission"]
    submission["files"] = [file for file in submission["files"] if file["status"] == "ignored"]
    submission["checks"] = []
    log.forge([submitted])
    assert "branch-work: approved" in cli(reviewed, "verify").out
    assert verdict(cli, reviewed, "HEAD~") == 1


def test_a_damaged_record_approves_nothing(reviewed, log, cli):
    log.commit({log.path: log.content + b"{"})
    assert verdict(cli, reviewed) == 1


def test_wrong_calls(reviewed, cli):
    assert verdict(cli, reviewed, "nonesuch") == 2
    assert verdict(cli, reviewed, "HEAD", "--base", "nonesuch") == 2
    assert cli(reviewed, "verify", "--base", "main").code == 2
