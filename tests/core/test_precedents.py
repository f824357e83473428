"""A precedent calls a vote and informs it. It never closes a finding or rolls a verdict again."""

from dataclasses import replace

import pytest

from roundtable_bot.core.engine import Settle
from roundtable_bot.core.precedents import Precedent, Precedents, RetirePrecedent, SetPrecedent
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review.citing import CiteForOpenVotes, WithCitations
from roundtable_bot.core.review.findings import Citation
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.errors import Refused
from tests.support.rules import Bench, Topic

X, Y_CHANGED = {"x": 1, "y": 1}, {"x": 1, "y": 2}


def precedent(name="P1", title="overflow", key=None):
    report = Report("a", Place("old.py", 7), "high", title, f"{title} happens", key=key)
    return Precedent(name, "pr-1", "F4", report, "maintainer", "Intended.")


class WithPrecedents(Bench):
    def __init__(self, *live, **terms):
        super().__init__(**terms)
        self.live = list(live)

    def do(self, *commands, now=0):
        citing = (WithCitations(c, lambda: self.live) if c == Settle() else c for c in commands)
        return super().do(*citing, now=now)

    @property
    def cited(self):
        return [[each.id for each in f.precedents] for f in self.review.findings.values()]


def test_a_like_finding_goes_to_a_vote_even_if_all_raised_it_and_holds_until_then():
    bench = WithPrecedents(precedent()).push(X).read("abc", "overflow")
    assert (bench.statuses, len(bench.due("vote"))) == (["confirmed"], 3)
    said = ("old.py", "overflow", "overflow happens", "maintainer", "Intended.")
    assert bench.first.precedents == (Citation("P1", "pr-1", "F4", *said),)


@pytest.mark.parametrize(
    ("live", "raised", "cited"),
    [
        ([precedent(title="deadlock")], {}, []),
        ([precedent()], {"severity": "medium"}, []),
        ([precedent(f"P{number}") for number in range(1, 6)], {}, ["P5", "P4", "P3"]),
        ([precedent(), precedent("P2", "overflow counter")], {}, ["P1", "P2"]),
        ([precedent(key="one"), precedent("P2", key="two")], {"key": "one"}, ["P1"]),
        ([precedent(key="one")], {}, ["P1"]),
    ],
)
def test_the_three_closest_are_cited_for_a_blocking_finding(live, raised, cited):
    assert WithPrecedents(*live, seats="a").push(X).read("a", "overflow", **raised).cited == [cited]


@pytest.mark.parametrize(
    ("story", "cited"),
    [
        (lambda bench: bench.read("abc", "overflow", severity="low"), ["P1"]),
        (lambda bench: bench.read("abc", "overflow"), ["P1"]),
        (lambda bench: bench.read("a", "overflow").read().vote("abc", "refute"), ["P1"]),
        (
            lambda bench: (
                bench.read("abc", "overflow").push({"x": 1, "y": 3}).read().vote("abc", "refute")
            ),
            ["P1"],
        ),
        (lambda bench: bench.read("abc", "overflow").do(Dismiss("F1", "person", "No.")), []),
    ],
    ids=["advisory", "carried", "cleared", "fixed", "dismissed"],
)
def test_a_known_finding_is_cited_for_when_it_blocks_anew(story, cited):
    bench = WithPrecedents().push(X)
    story(bench)
    bench.live.append(precedent())
    bench.push(Y_CHANGED).read("abc", "overflow", "zero divisor")
    assert bench.cited == [cited, []]


def test_a_finding_that_is_left_alone_does_not_hide_the_next():
    bench = WithPrecedents(precedent(title="zero divisor"), seats="a").push(X).read("a", "overflow")
    bench.do(Dismiss("F1", "person", "No."))
    assert bench.push(Y_CHANGED).read("a", "overflow", "zero divisor").cited == [[], ["P1"]]


@pytest.mark.parametrize(("vote", "cited"), [("uphold", ["P1"]), ("refute", [])])
def test_old_wordings_count_unless_the_finding_reopens(vote, cited):
    bench = WithPrecedents().push(X).read("a", "overflow").read().vote("abc", vote)
    bench.live.append(precedent())
    assert bench.push({"x": 2, "y": 2}).read("abc", "overflow", severity="low").cited == [cited]


@pytest.mark.parametrize(
    ("story", "cited"),
    [
        (lambda bench: bench.read("a", "overflow").read(), ["P1"]),
        (lambda bench: bench.read("a", "overflow").read().vote("a", "uphold"), []),
        (lambda bench: bench.read("a", "overflow").read().push({}), []),
        (lambda bench: bench.read("abc", "overflow"), []),
    ],
)
def test_a_new_precedent_reaches_only_a_vote_that_is_due_and_has_not_begun(story, cited):
    bench = story(Bench().push(X))
    update = CiteForOpenVotes(lambda: [precedent()])
    assert [len(bench.do(update)), len(bench.do(update))] == [len(cited), 0]
    assert [each.id for each in bench.first.precedents] == cited


def test_a_retired_precedent_is_withdrawn_when_the_finding_is_raised_again():
    bench = WithPrecedents(precedent()).push(X).read("abc", "overflow")
    bench.live.clear()
    assert bench.push(Y_CHANGED).read("abc", "overflow").cited == [[]]


@pytest.mark.parametrize("field", ["topic", "finding", "by", "reason"])
def test_each_dismissal_sets_one_precedent_and_a_retired_one_stays_retired(field):
    book, one = Topic("precedents"), precedent("")
    another = replace(one, **{field: "other"})
    book.do(SetPrecedent(one), SetPrecedent(another), RetirePrecedent(" p1 ", "person"), now=5)
    assert book.do(SetPrecedent(one), RetirePrecedent("P1", "another")) == []
    known = book.state[Precedents]
    assert known.live == [replace(another, id="P2")]
    assert (known.retired_by, known.set_at) == ({"P1": "person"}, {"P1": 5, "P2": 5})


@pytest.mark.parametrize(("known", "says"), [(0, r"\. It has none\."), (1, r"It has P1 to P1\.")])
def test_an_unknown_precedent_cannot_be_retired(known, says):
    book = Topic("precedents")
    book.do(*[SetPrecedent(precedent())] * known)
    with pytest.raises(Refused, match=says):
        book.do(RetirePrecedent("P9", "person"))
