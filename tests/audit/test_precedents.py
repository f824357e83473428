import json

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.errors import Refused
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import LOCAL_REF, Store
from roundtable_bot.reviews.dismissal import dismiss
from roundtable_bot.reviews.precedents import live_precedents, retire

REASON = "Tokens are checked by the gateway."


@pytest.fixture
def blocked(start, panel):
    """The branch `work`, on which the whole panel has raised F1."""
    panel.flags("TTL = 0", title="Session token never expires", body="A TTL of zero keeps it.")
    repo = start({"auth.py": "TTL = 0\n"})
    repo.git("config", "user.name", "Maintainer")
    assert repo.review()["exit"] == 1
    panel.new_calls()
    return repo


@pytest.fixture
def dismissed(blocked):
    assert blocked.run("dismiss", "F1", "--reason", REASON).returncode == 0
    return blocked


def review_another(repo, name="next", text="TTL = 0\n", **options):
    repo.git("checkout", "-q", "main")
    repo.branch(name, {f"{name}.py": text})
    return repo.review(**options)


def listed(repo, *args):
    return json.loads(repo.run("precedents", "--format", "json", *args).stdout)


def test_voters_in_another_topic_see_the_dismissal_and_may_still_uphold(dismissed, panel):
    report = review_another(dismissed)

    assert (report["exit"], report["rounds"]) == (1, 2)
    assert [cited["id"] for cited in report["findings"][0]["precedents"]] == ["P1"]
    assert not any(REASON in json.dumps(call) for call in panel.calls("review"))
    votes = panel.new_calls("vote")
    assert len(votes) == 3
    for call in votes:
        [cited] = call["findings"][0]["precedents"]
        assert (cited["topic"], cited["by"], cited["reason"]) == (
            "branch-work",
            "Maintainer",
            REASON,
        )
        assert f"Dismissed by Maintainer: {REASON}" in call["prompt"]
    assert '"PrecedentsCited"' in dismissed.run("log", "branch-next", "--format", "jsonl").stdout


def test_only_votes_clear_a_finding_with_a_precedent(dismissed, panel):
    panel.set(fails="vote")
    assert review_another(dismissed)["findings"][0]["status"] == "confirmed"

    panel.set(fails=False, votes="refute")
    report = dismissed.review()
    assert (report["exit"], report["findings"][0]["status"]) == (0, "cleared")
    assert dismissed.run("verify").returncode == 0


def test_an_unlike_finding_gets_no_precedent_and_no_vote(dismissed, panel):
    panel.flags("execute(", title="SQL injection in search", body="The query joins user input.")
    report = review_another(dismissed, text="execute(query)\n")
    assert (report["rounds"], report["findings"][0]["precedents"]) == (1, [])


def test_a_new_precedent_costs_an_unchanged_diff_nothing_but_informs_the_next(blocked, panel):
    first = review_another(blocked)
    blocked.run("dismiss", "F1", "--topic", "branch-work", "--reason", REASON)
    panel.new_calls()

    assert blocked.review()["findings"] == first["findings"]
    assert panel.new_calls() == []

    blocked.commit({"more.py": "x = 1\n"})
    blocked.review()
    assert [REASON in call["prompt"] for call in panel.new_calls("vote")] == [True] * 3


def test_a_seat_that_answers_late_does_not_reopen_the_vote(blocked, panel):
    panel.set("r3", fails=True)
    assert review_another(blocked)["findings"][0]["status"] == "confirmed"
    blocked.run("dismiss", "F1", "--topic", "branch-work", "--reason", REASON)
    panel.set("r3", fails=False)
    panel.new_calls()

    assert blocked.review()["exit"] == 1
    assert [(call["task"], call["seat"]) for call in panel.new_calls()] == [("review", "r3")]


def test_a_retired_precedent_is_not_shown_and_does_not_come_back(dismissed, panel):
    assert [(each["id"], each["reason"]) for each in listed(dismissed)] == [("P1", REASON)]
    assert REASON in dismissed.run("precedents").stdout
    assert "P1 is retired" in dismissed.run("precedents", "retire", "p1").stdout
    assert "already" in dismissed.run("precedents", "retire", "P1").stdout
    unknown = dismissed.run("precedents", "retire", "P7")
    assert (unknown.returncode, "no precedent P7" in unknown.stderr) == (2, True)

    assert dismissed.review()["exit"] == 0
    assert listed(dismissed) == []
    assert [each["retired_by"] for each in listed(dismissed, "--all")] == ["Maintainer"]
    assert review_another(dismissed)["rounds"] == 1


def test_a_dismissal_that_was_cut_short_or_repeated_leaves_one_precedent(blocked):
    store = Store(Repository.discover(blocked.path))
    journal = Journal(store, "branch-work")
    with pytest.raises(Refused):
        dismiss(journal, "F1", "Maintainer", " ", "comment-1")
    journal.submit(Dismiss("F1", "Maintainer", REASON))
    assert live_precedents(store, {}) == []

    blocked.review()
    assert [each.id for each in live_precedents(store, {})] == ["P1"]
    for _ in range(2):
        assert not dismiss(journal, "F1", "Someone else", "Other words.", "comment-2")
    assert [each.reason for each in live_precedents(store, {})] == [REASON]


def test_a_clone_sees_the_projects_precedents_and_the_project_sees_no_local_one(dismissed, panel):
    repo, fetched = dismissed, "refs/remotes/origin/audit/log"
    repo.git("remote", "add", "origin", str(repo.path))
    repo.git("remote", "add", "fork", str(repo.path))
    repo.git("update-ref", fetched, LOCAL_REF)
    repo.git("update-ref", "refs/remotes/fork/roundtable/log", LOCAL_REF)
    repo.git("update-ref", "-d", LOCAL_REF)
    assert listed(repo) == []

    named = {"ROUNDTABLE_LOG_BRANCH": "audit/log"}
    report = review_another(repo, env=named)
    assert [cited["id"] for cited in report["findings"][0]["precedents"]] == ["github/P1"]
    refused = repo.run("precedents", "retire", "github/P1", env=named)
    assert (refused.returncode, "/roundtable retire P1" in refused.stderr) == (2, True)

    repo.run("dismiss", "F1", "--reason", "Only on my machine.")
    project = Store(Repository.discover(repo.path), fetched)
    assert [each.reason for each in live_precedents(project, named)] == [REASON]
    assert retire(project, "P1", "Maintainer", "comment-1")
    assert not retire(project, "P1", "Maintainer", "comment-1")
    assert live_precedents(project, named) == []
