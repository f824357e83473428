"""Where dismissals, appeals, proofs, stand-ins and joined records meet."""

from dataclasses import replace
from itertools import permutations

import pytest

from roundtable_bot.config.model import Config
from roundtable_bot.core.engine import Retry
from roundtable_bot.core.pulls import AllowReview, Scope
from roundtable_bot.core.review.appeals import AppealFinding
from roundtable_bot.core.review.joining import JoinRecord, TakeDismissal, carry
from roundtable_bot.core.review.people import Dismiss, Reopen
from roundtable_bot.core.review.submitting import Reread
from tests.core.test_approvals import LEAD, change, see
from tests.core.test_proofs import lone
from tests.support.rules import Bench

DISMISS, REOPEN = Dismiss("F1", "lead", "It is bounded."), Reopen("F1", "lead")


def voted(vote):
    return Bench().push({"x": 1}).read("a", "overflow").read("bc").vote("abc", vote)


def dismissed_here(vote):
    bench = voted(vote).push({"x": 1, "y": 1}).read()
    bench.do(DISMISS)
    return bench


def dismissed_under_another_name(vote):
    bench = Bench().push({"x": 1}).read()
    bench.do(JoinRecord(dismissed_here(vote).state, "rename", lambda place: (place, False)))
    return bench


@pytest.mark.parametrize("story", [dismissed_here, dismissed_under_another_name])
@pytest.mark.parametrize("vote", ["refute", "low"])
@pytest.mark.parametrize("reopen_first", [False, True])
def test_what_all_seats_raise_blocks_once_its_dismissal_is_undone(story, vote, reopen_first):
    bench = story(vote)
    bench.do(*[REOPEN] * reopen_first, Reread("lead"))
    bench.read("abc", "overflow").do(*[REOPEN] * (not reopen_first))
    assert bench.vote("abc", "uphold").verdict == "changes_requested"


@pytest.mark.parametrize("order", list(map("".join, permutations("abc"))))
def test_rejections_of_a_proof_in_different_votes_make_no_quorum(order):
    bench = lone().prove().reject("a").vote("bc", "uphold")
    bench.do(AppealFinding("F1", "author"))
    for seat in order:
        bench.reject(seat) if seat == "b" else bench.vote(seat, "refute")
    assert bench.first.proof.accepted and bench.verdict == "changes_requested"


@pytest.mark.parametrize("severity", ["high", "low"])
def test_a_full_review_with_no_appeal_left_calls_no_vote_on_a_proved_finding(severity):
    bench = lone().prove().vote("abc", "refute")
    bench.do(AppealFinding("F1", "author"))
    bench.vote("abc", "refute").do(Reread("author", by_author=True))
    bench.read("a", "overflow", severity=severity).read("bc")
    assert (bench.due(), bench.statuses) == ([], ["disputed"])


def test_changing_the_base_and_back_reads_again_but_calls_no_vote():
    bench = voted("uphold")
    for base in ("main", "sandbox", "main"):
        bench.do(AllowReview(Scope("head", base, None)))
        assert not bench.read().due() and bench.statuses == ["confirmed"]
    assert bench.review.epoch == 3


def test_a_log_that_cannot_tell_who_asks_has_one_appeal_for_everybody():
    bench, votes = voted("uphold").amend(no_dismissals=True), []
    for name in ("one", "another"):
        bench.do(Reread(name))
        votes.append(len(bench.read().due("vote")))
        bench.vote("abc", "uphold")
    assert votes == [3, 0]


def test_an_approval_after_a_budget_stop_does_not_cover_a_later_outage():
    bench = change().fail(*"abc", stopped=True)
    see(bench)
    see(bench, LEAD)
    bench.do(Retry())
    see(bench.fail(*"abc"), LEAD)
    assert bench.verdict == "incomplete"
    see(bench, replace(LEAD, id=8))
    assert bench.verdict == "approved"


def test_turning_proofs_off_or_on_calls_a_vote_on_a_proved_finding():
    bench = lone().prove().vote("abc", "refute")
    prover = bench.review.current.prover
    assert bench.amend(prover=None).verdict == "changes_requested"
    bench.vote("abc", "refute").do(Reread("lead"))
    assert bench.read().verdict == "approved"
    assert bench.amend(prover=prover).reject("ab").statuses == ["cleared"]


def test_naming_other_approvers_voids_no_reading_or_vote():
    rule = {"paths": "x", "block_on": "low"}
    same = ([rule], [{**rule, "approvers": "lead"}], [rule, {"paths": "y", "approvers": "pay"}])
    others = ([], [{"paths": "x", "block_on": "medium"}])
    assert len({Config(rules=rules).fingerprint for rules in same}) == 1
    assert len({Config(rules=rules).fingerprint for rules in (*same, *others)}) == 3
    assert Config(rules=[{"paths": "y", "approvers": "pay"}]).fingerprint == Config().fingerprint


def test_a_hooks_dismissal_that_was_undone_stays_undone_when_records_collide():
    hook = dismissed_here("uphold")
    carried = carry(hook.first, hook.review.current, hook.first.place, lines_changed=False)
    take = TakeDismissal("staged", "dismissal", carried)
    old, new = voted("uphold"), Bench().push({"x": 1}).read()
    old.do(take, REOPEN)
    new.do(JoinRecord(old.state, "rename", lambda place: (place, False)), take)
    assert new.vote("abc", "uphold").statuses == ["confirmed"]
