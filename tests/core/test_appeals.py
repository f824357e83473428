"""Appeals: however people reply, a finding gets one counted vote from each of them."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.engine import Validator
from roundtable_bot.core.review.appeals import (
    MOST_VOTES_CALLED,
    AppealFinding,
    AppealWithdrawn,
    FindingAppealed,
)
from roundtable_bot.core.review.people import AnswerFinding
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import InvalidEvent
from tests.support.rules import Bench


def rejected():
    return Bench().push({"x": 1, "y": 1}).read("abc", "overflow")


def appeal(bench, by="author"):
    bench.do(AnswerFinding("F1", by, "It is bounded."), AppealFinding("F1", by))
    return bool(bench.due("vote"))


def vote(bench, choice, undisputed=""):
    for turn in bench.due("vote"):
        cast = bench.votes(turn, lambda: choice)
        votes = tuple(replace(each, undisputed=turn.seat in undisputed) for each in cast.votes)
        bench.finish(turn, replace(cast, votes=votes))


@given(st.lists(st.sampled_from(["argue", "Argue", "thank", "full", "rebase"]), max_size=12))
def test_no_order_of_replies_and_full_reviews_gives_the_author_a_second_roll(moves):
    """The seats uphold it in the first vote that counts, and refute it in any other."""
    bench, rolls, called = rejected(), 0, 0
    for number, move in enumerate(moves):
        if move == "rebase":
            bench.amend(head=f"head-{number}")
        elif move == "full":
            bench.do(Reread("author", by_author=True))
            bench.read("abc", "overflow")
        else:
            called += appeal(bench, "Author" if move == "Argue" else "author")
        if move == "thank":
            vote(bench, "refute", undisputed="abc")
        elif bench.due("vote"):
            vote(bench, "refute" if rolls else "uphold")
            rolls += 1
        assert bench.statuses == ["confirmed"]
    assert rolls <= 1 and called <= MOST_VOTES_CALLED


def test_an_appeal_comes_back_with_an_edit_to_the_file_but_not_with_its_undoing():
    bench = rejected()
    assert appeal(bench)
    vote(bench, "uphold")
    for files, is_back in [({"x": 1, "y": 2}, False), ({"x": 2}, True), ({"x": 1}, False)]:
        vote(bench.push(files).read(), "uphold")
        assert appeal(bench) == is_back
        vote(bench, "uphold")


def test_a_reply_to_a_vote_that_is_due_anyway_spends_nothing():
    bench = rejected().push({"x": 2}).read()
    appeal(bench)
    vote(bench, "uphold")
    assert appeal(bench)


def test_one_seat_cannot_give_an_appeal_back():
    bench = rejected()
    appeal(bench)
    vote(bench, "uphold", undisputed="a")
    assert not appeal(bench)
    for forged in (AppealWithdrawn("F1"), FindingAppealed("F1", "author")):
        with pytest.raises(InvalidEvent):
            Validator().check(bench.state, forged)


def test_a_checks_finding_gets_no_vote():
    bench = Bench(checks=["lint"]).push({"x": 1}).check("E1").read()
    assert not appeal(bench) and bench.events[-1].refusal == "check"
