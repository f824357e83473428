"""Claims, failures and costs, and what the engine keeps for every topic."""

import hashlib

import pytest

from roundtable_bot.core.engine import Claim, Once, Release, Renew, apply
from roundtable_bot.core.ledger import (
    ClaimsReleased,
    Ledger,
    Spend,
    TurnEnded,
    TurnRelayed,
    TurnsClaimed,
    TurnsReopened,
)
from roundtable_bot.core.pulls import ClaimPosts, NoteLogin, PullState
from roundtable_bot.core.state import State, Task
from roundtable_bot.core.text import digest
from tests.support.rules import Bench, Topic


def claimed():
    bench = Bench("a").push({"x": 1})
    bench.do(Claim("one", 60, 1, bool))
    return bench


@pytest.mark.parametrize(
    ("now", "most", "taken"), [(59, 1, 0), (60, 1, 1), (60, 0, 0), (60, -1, 0)]
)
def test_a_claim_ends_on_time_and_nobody_takes_more_than_they_ask(now, most, taken):
    assert len(claimed().do(Claim("two", 60, most, bool), now=now)) == taken


@pytest.mark.parametrize(("now", "renewed"), [(55, 0), (56, 1)])
def test_a_claim_is_renewed_inside_the_margin(now, renewed):
    assert len(claimed().do(Renew("one", 60, 5), now=now)) == renewed


def test_a_live_holder_is_not_released():
    assert claimed().do(Release({"two"}.__contains__)) == []


def test_a_turn_that_ends_is_no_longer_claimed_and_one_that_succeeds_has_not_failed():
    bench = claimed()
    (turn,) = bench.due()
    bench.finish(turn, error="down")
    ledger = bench.state[Ledger]
    assert (ledger.claims, list(ledger.failures)) == ({}, [turn.id])
    bench.finish(turn)
    assert ledger.failures == {}


def test_a_relayed_turn_has_no_claim_and_waits_until_it_ends():
    bench = claimed()
    (turn,) = bench.due()
    relayed = TurnRelayed(turn.id, turn.seat, "ticket")
    ledger = apply(bench.state, relayed, 0)[Ledger]
    assert (ledger.claims, ledger.relayed) == ({}, {turn.id: relayed})
    apply(bench.state, relayed, 0)
    bench.finish(turn)
    assert bench.state[Ledger].relayed == {}


@pytest.mark.parametrize("event", [ClaimsReleased(("gone",)), TurnsReopened(("gone",))])
def test_freeing_what_is_free_does_nothing(event):
    assert apply(Topic().state, event, 0)[Ledger] == Ledger()


def test_a_digest_stays_the_same_since_logs_hold_it():
    text = b'["x", {"a": 1, "b": 2}]'
    assert digest("x", {"b": 2, "a": 1}) == hashlib.sha256(text).hexdigest()[:32]


def test_costs_add_up():
    total = Spend(1, 2, 3, 4, 5) + Spend(10, 20, 30, 40, 50)
    assert (total, total.tokens) == (Spend(11, 22, 33, 44, 55), 55)


def test_a_topic_knows_its_length_and_its_first_and_last_times():
    topic = Topic()
    for now in (10, 20, 30):
        topic.do(Once(str(now)), now=now)
    assert (topic.state.events, topic.state.created_at, topic.state.updated_at) == (3, 10, 30)


def test_a_command_with_an_id_does_what_it_would_do_without():
    bench = Bench("a").push({"x": 1})
    (turn,) = bench.due()
    claim, _ = bench.do(Once("id", Claim("one", 60, 1, bool)), now=5)
    assert claim == TurnsClaimed((turn.id,), "one", 65)


@pytest.mark.parametrize(
    ("keys", "holder", "now", "gone", "taken"),
    [
        (("summary", "F1"), "two", 59, "", False),
        (("summary", "F1"), "two", 60, "", True),
        (("summary", "F1"), "two", 59, "one", True),
        (("summary", "F1"), "one", 59, "", True),
        (("F1",), "two", 59, "", True),
    ],
)
def test_only_one_live_run_may_post_a_comment(keys, holder, now, gone, taken):
    topic = Topic()
    topic.do(ClaimPosts(("summary",), "one", 60, bool))
    assert bool(topic.do(ClaimPosts(keys, holder, 60, {gone}.__contains__), now=now)) is taken


@pytest.mark.parametrize(
    ("keys", "holder", "until", "holds"),
    [
        (["summary"], "one", 59, True),
        (["summary"], "one", 60, False),
        (["summary"], "two", 59, False),
        (["summary", "thread"], "one", 59, False),
    ],
)
def test_a_run_holds_its_posts_only_if_it_claimed_all_for_long_enough(keys, holder, until, holds):
    topic = Topic()
    topic.do(ClaimPosts(("summary",), "one", 60, bool), now=0)
    assert topic.state[PullState].is_claimed_by(holder, keys, until) is holds


def test_a_login_is_noted_once():
    topic = Topic()
    assert len(topic.do(NoteLogin("bot"), NoteLogin("bot"))) == 1
    assert topic.state[PullState].logins == {"bot"}


@pytest.mark.parametrize(
    ("task", "notes", "kept"),
    [
        (Task.VOTE, ("new",), {"a": ("old", "new")}),
        (Task.REVIEW, ("new",), {"a": ("new",)}),
        (Task.REVIEW, (), {}),
    ],
)
def test_a_vote_adds_to_a_seats_notes_and_a_review_replaces_them(task, notes, kept):
    state = State("topic")
    TurnEnded("1", Task.REVIEW, "a", "model", Spend(), notes=("old",)).apply(state)
    TurnEnded("2", task, "a", "model", Spend(), notes=notes).apply(state)
    assert state[Ledger].notes == kept
