import pytest

from tests.support.repos import Repo

HOOK = {"PRE_COMMIT_LOCAL_BRANCH": "HEAD", "PRE_COMMIT_REMOTE_NAME": "origin"}


@pytest.fixture
def clone(repo, panel, tmp_path):
    panel.flags("TTL = 0")
    repo.commit({".roundtable/config.yml": panel.config()})
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    return Repo(tmp_path / "clone", repo.env)


def test_commits_that_no_remote_has_are_reviewed(clone):
    clone.commit({"a.py": "TTL = 0\n"})
    clone.branch("work", {"b.py": "b = 1\n"})
    done = clone.run("local", env=HOOK)
    assert (done.returncode, "push main or give --base main" in done.stderr) == (1, True)

    clone.git("update-ref", "refs/remotes/origin/other", "origin/main")
    clone.git("remote", "set-head", "origin", "--delete")
    clone.git("update-ref", "-d", "refs/remotes/origin/main")
    assert clone.review()["exit"] == 1

    clone.git("update-ref", "-d", "refs/remotes/origin/other")
    assert clone.review(env=HOOK)["exit"] == 1


def test_an_approved_plan_counts_before_it_is_pushed(clone):
    clone.branch("proposal", {".roundtable/plans/retry.md": "# Retry\n"})
    clone.git("branch", "-f", "main", "proposal")
    clone.branch("work", {"b.py": "b = 1\n"})
    assert clone.review("--plan", "retry")["verdict"] == "waiting"
    clone.git("checkout", "-q", "proposal")
    assert clone.review()["phase"] == "planning"
    clone.git("checkout", "-q", "work")
    done = clone.review()
    assert (done["exit"], done["plan"]["name"]) == (0, "retry")


def test_dismiss_says_where_a_topic_is(clone):
    clone.branch("fix/ttl", {"a.py": "TTL = 0\n"})
    clone.review()
    done = [
        clone.run("dismiss", "F1", "--reason", "Meant.", "--topic", topic)
        for topic in ("pr-1", "typo", "fix/ttl")
    ]
    assert [each.returncode for each in done] == [2, 2, 0]
    assert "`/roundtable dismiss F1 <reason>` on pull request #1" in done[0].stderr
    assert "no review of typo" in done[1].stderr
