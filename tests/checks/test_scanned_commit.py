"""A SARIF file counts only for the commit that it is a scan of."""

import os

import pytest

from roundtable_bot.checks.catalog import configured_checks
from roundtable_bot.config.checks import SarifCheck
from roundtable_bot.errors import TurnError
from tests.checks.test_sarif import CONFIG, result, sarif

ERROR = result("Overflow", "a.c", 1, level="error")


def scan(repo, results=(), revision=None):
    more = {"versionControlProvenance": [{"revisionId": revision}]} if revision else {}
    repo.write({"out.sarif": sarif(list(results), **more)})


def make_older(path):
    """Two writes in a row can get the same time."""
    time = path.stat().st_mtime - 1
    os.utime(path, (time, time))


@pytest.fixture
def work(repo):
    repo.commit({**CONFIG, ".gitignore": "*.sarif\n", "a.c": "a\n", "rules.cfg": "on\n"})
    repo.branch("work", {"a.c": "b\n"})
    return repo


def test_the_revision_and_the_checkout_say_which_commit_was_scanned(work, change):
    def refusal(expected=""):
        current = change()
        [check] = configured_checks([SarifCheck(sarif="out.sarif")], work.path, current, {})
        if check.scanned == current.after.commit:
            return None
        assert check.scanned == expected
        with pytest.raises(TurnError) as error:
            check.run(current, [])
        return str(error.value)

    base, earlier = work.git("rev-parse", "main", "HEAD").split()
    work.git("commit", "--amend", "-m", "The same tree")
    head = work.git("rev-parse", "HEAD")
    for revision in (None, head, head[:10].upper(), earlier):
        scan(work, revision=revision)
        assert refusal() is None
    for revision, expected in ((base, base), ("1" * 40, "1" * 40), ("work", "")):
        scan(work, revision=revision)
        assert "`revisionId`" in refusal(expected)

    for revision in (None, head):
        work.write({"rules.cfg": "off\n"})
        scan(work, revision=revision)
        assert "rules.cfg differs" in refusal()
        make_older(work.path / "out.sarif")
        work.git("checkout", "rules.cfg")
        assert "is older than" in refusal()


def test_staged_work_needs_a_scan_of_what_is_staged(work):
    work.write({"a.c": "staged\n"})
    work.git("add", "a.c")
    work.write({"a.c": "repaired, but not staged\n"})
    scan(work)
    assert "a.c differs" in " ".join(work.review("--staged")["reasons"])

    work.git("checkout", "a.c")
    scan(work, [ERROR], revision=work.git("rev-parse", "HEAD"))
    assert work.review("--staged")["verdict"] == "changes_requested"


def test_a_plan_needs_no_scan(start):
    plan = "# Retry\n\n## Acceptance criteria\n\n- It retries.\n"
    repo = start({".roundtable/plans/retry.md": plan}, checks=[{"sarif": "out.sarif"}])
    assert repo.review()["verdict"] == "approved"
