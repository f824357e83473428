"""How often a review pushes to the log, and that saving pushes pays for nothing twice."""

import time

import pytest

from tests.pulls.conftest import IN_MEMORY, needs_process
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, configure, logged, open_unseen
from tests.support.memory.adapter import MemoryAdapter


def pushes(host):
    """The kinds of event in each push."""
    subjects = host.remote.git("log", "--reverse", "--format=%s", "roundtable/log").splitlines()
    return [set(line.removesuffix(" [skip ci]").split(": ")[1].split(", ")) for line in subjects]


@pytest.fixture
def contested(host, panel):
    """A review that needs the moderator and then a vote, with more turns than run at once."""
    configure(host, panel, moderator=panel.seat("chair"), parallel=2, checks=["conflicts"])
    panel.flags("TTL = 0", by=["r1"])
    panel.flags("TTL", by=["r2"], title="Sessions never start", body="Nobody can sign in.")


def test_a_first_review_with_a_merge_and_a_vote_takes_three_pushes(
    host, panel, contested, tmp_path
):
    paid_by_then = []
    host.faults.hook(Operation.PUSH, lambda: paid_by_then.append(len(panel.calls())), times=9)
    pr = open_unseen(host, BUG)
    pr.comment("/roundtable review")
    assert (len(panel.calls("merge")), len(panel.calls("vote"))) == (2, 3)
    assert pr.status().state == "failure" and pr.threads
    # Nothing before the first claim, and no merge or vote before the second.
    assert paid_by_then == [0, 4, 8]
    assert {"VotesCast", "VerdictReached", "PostsClaimed"} <= pushes(host)[2]
    assert host.clone(tmp_path / "clone").run("verify").returncode == 0


def test_the_answer_to_an_appeal_is_claimed_with_its_votes(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    before = len(pushes(host))
    pr.reply(pr.threads[0], "Zero means no expiry.")
    assert "still blocks" in pr.threads[0].replies[-1].body
    _, last = pushes(host)[before:]
    assert {"VotesCast", "PostsClaimed"} <= last


@pytest.mark.stress
@pytest.mark.parametrize("host", [IN_MEMORY], indirect=True)
def test_a_result_waits_only_so_long_for_a_slow_seat(host, panel, monkeypatch):
    monkeypatch.setattr(MemoryAdapter, "gather_seconds", 0.1)
    panel.set("r3", sleeps=4)
    host.open_pr(BUG)
    assert ["PatchesRead" in kinds for kinds in pushes(host)].count(True) >= 2


@needs_process
@pytest.mark.parametrize("ending", ["finishes", "is cancelled"])
def test_votes_that_the_moderators_claim_covers_are_not_taken_twice(host, panel, contested, ending):
    panel.set(sleeps=2)
    with host.held() as events:
        pr = host.open_pr(BUG)
    first = events[0].start()
    while not panel.calls("vote"):
        assert first.process.poll() is None, first
        time.sleep(0.05)
    assert not logged(host, "pr-1", "ReportsMerged")
    if ending == "is cancelled":
        first.process.terminate()
        first.wait()
    events[0].deliver()
    first.wait()
    assert (pr.status().state, len(pr.bot_comments())) == ("failure", 1)
    assert (len(panel.calls("merge")), len(logged(host, "pr-1", "VotesCast"))) == (2, 3)
    assert len(panel.calls("vote")) == 3 or ending == "is cancelled"
