"""Which issues and checks the adapter passes on."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.support.hosts.records import CheckRun, Status, now
from tests.support.hosts.scenes import BUG


@pytest.fixture
def pr(github):
    github.deliveries = lambda event: 0
    return github.open_pr(BUG, body=f"Closes #{github.open_issue('Own', 'Text').number}")


def background(github, pr):
    adapter = github.adapter()
    return adapter.background(adapter.pull(pr.number))


@pytest.mark.parametrize("private", [False, True])
def test_an_issue_of_another_private_repository_is_never_passed_on(github, pr, private):
    github.private = private
    pr.closes_elsewhere = [
        ("acme/vault", True, SimpleNamespace(number=7, title="Embargoed", body="Embargoed")),
        ("acme/docs", False, SimpleNamespace(number=8, title="Open", body="")),
    ]
    found = background(github, pr)
    assert [issue.title for issue in found.issues] == ["acme/shop#1: Own", "acme/docs#8: Open"]
    assert "private repository" in found.notes[0]
    assert "Embargoed" not in repr(found) and "vault" not in repr(found)


def test_only_the_latest_failures_of_others_count_and_a_missing_permission_is_named(github, pr):
    def run(name, conclusion="failure", workflow="CI", **more):
        return CheckRun(sha=pr.head, name=name, conclusion=conclusion, workflow=workflow, **more)

    notes = [("failure", "auth.py", 1, "TTL is 0"), ("warning", "auth.py", 1, "Old syntax")]
    github.check_runs += [
        run("flaky", "success"),
        run("flaky", created_at=now() - timedelta(minutes=5)),
        run("running", None),
        run("unit", annotations=notes),
        run("panel", workflow="roundtable"),
    ]
    failed = {"sha": pr.head, "state": "failure", "target_url": None, "user": "admin"}
    github.statuses += [
        Status(context="roundtable/quorum", description="1 finding", **failed),
        Status(context="deploy", description="No disk", **failed),
    ]
    found = background(github, pr)
    assert [(check.title, check.text) for check in found.failed_checks] == [
        ("CI / unit", "auth.py:1: TTL is 0"),
        ("deploy", "No disk"),
    ]
    assert found.notes == ()

    del github.permissions["checks"]
    found = background(github, pr)
    assert ([check.title for check in found.failed_checks], len(found.issues)) == (["deploy"], 1)
    assert ["`checks: read`" in note for note in found.notes] == [True]
