"""A run with a wrong token says why it failed, and does not hold up the next one."""

from types import SimpleNamespace

import pytest

from roundtable_bot.errors import UsageError
from roundtable_bot.pulls import discussion
from tests.pulls.conftest import IN_MEMORY
from tests.support.hosts.scenes import FIXED, summary
from tests.support.memory.adapter import MemoryAdapter

pytestmark = pytest.mark.parametrize("host", [IN_MEMORY], indirect=True)


def refuse(*_):
    raise UsageError("The token lacks a scope.")


def test_a_run_that_cannot_read_comments_gives_up_its_claim_to_post(host, monkeypatch):
    host.lacks = {"ended runs"}
    with monkeypatch.context() as patch:
        patch.setattr(MemoryAdapter, "comments", refuse)
        pr = host.open_pr(FIXED)
    assert pr.status().state == "error"

    no_waiting = SimpleNamespace(sleep=lambda _: pytest.fail("It waits for a run that has ended."))
    monkeypatch.setattr(discussion, "time", no_waiting)
    assert host.run_manually(pr).verdict == "approved"


def test_a_token_that_cannot_look_people_up_is_named_on_the_pull_request(host, monkeypatch):
    monkeypatch.setattr(MemoryAdapter, "may_write", refuse)
    pr = host.open_pr(FIXED)
    assert pr.status().description == "Could not review: The token lacks a scope."
    assert "The token lacks a scope." in summary(pr)
