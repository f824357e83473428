"""Severity is counted: the table of statuses, and how long a lower rating holds."""

from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.engine import Retry
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.submission import PathPolicy
from roundtable_bot.core.review.submitting import Reread
from tests.support.rules import Bench

LEVELS = ["low", "medium", "high", "critical"]


def by_the_table(raised, votes, block_on, quorum):
    """The status, and whether there is a vote. None is a seat that raised nothing or failed."""
    seats, grave = len(raised), LEVELS[LEVELS.index(block_on) :]
    quorum = {"all": seats, "majority": seats // 2 + 1, "any_one": 1}[quorum]
    before = sum(rating in grave for rating in raised)
    if not before:
        return "advisory", False
    if before > seats / 2:
        return "confirmed", False
    upheld = sum((vote or rating) in [*grave, "uphold"] for rating, vote in zip(raised, votes))  # noqa: B905
    refuted = votes.count("refute")
    against = sum(vote not in [*grave, "uphold", None] for vote in votes)
    if upheld > seats / 2:
        return "confirmed", True
    if refuted >= quorum and refuted >= seats / 2:
        return "cleared", True
    return "advisory" if against >= quorum and against > seats / 2 else "disputed", True


def raised(*ratings, files=None, **terms):
    bench = Bench("abcde"[: len(ratings)], **terms).push(files or {"x": 1, "y": 1})
    for seat, rating in zip("abcde", ratings, strict=False):
        bench.read(seat, *["overflow"] * bool(rating), severity=rating)
    return bench


def lowered(**terms):
    return raised("high", "medium", None, **terms).vote("a", "high").vote("bc", "medium")


SEAT = st.tuples(
    st.sampled_from([*LEVELS, None]), st.sampled_from([*LEVELS, "uphold", "refute", "refute", None])
)
PANELS = st.lists(SEAT, min_size=1, max_size=5).filter(lambda seats: any(r for r, _ in seats))


@given(
    st.lists(PANELS, min_size=10, max_size=10),
    st.sampled_from(LEVELS),
    st.sampled_from(["all", "majority", "any_one"]),
    st.booleans(),
)
def test_every_status_is_the_one_in_the_table(panels, block_on, quorum, by_rule):
    terms = {"block_on": block_on, "quorum": quorum}
    if by_rule:
        policies = (PathPolicy(("x",), **terms), PathPolicy(("y",), "low", "all"))
        terms = {"block_on": "critical", "quorum": "any_one", "policies": policies}
    for panel in panels:
        ratings, votes = map(list, zip(*panel, strict=True))
        bench = raised(*ratings, **terms)
        was_put_to_a_vote = bool(bench.due("vote"))
        for seat, vote in zip("abcde", votes, strict=False):
            bench.vote(seat, vote) if vote else bench.fail(seat)
        status, has_vote = by_the_table(ratings, votes, block_on, quorum)
        assert (bench.statuses, was_put_to_a_vote) == ([status], has_vote)
        assert (bench.verdict == "changes_requested") == (status in ("confirmed", "disputed"))


def test_format_1_still_counts_every_seat_at_the_highest_severity():
    bench = raised("high", "low", None, format=1)
    assert (bench.statuses, bench.due()) == (["confirmed"], [])


def test_a_lowered_finding_shows_the_lower_severity_and_every_seat_approves():
    bench = lowered()
    assert (bench.verdict, bench.gate.quorum.approvals) == ("approved", 3)
    assert bench.first.counted_severity(bench.review.current) == "medium"


def test_a_seat_that_rates_a_blocker_lower_does_not_reject_the_change():
    statuses = [seat.status for seat in raised("high", "high", "low").gate.seats]
    assert statuses == ["rejected", "rejected", "approved"]


def test_a_missed_criterion_cannot_be_lowered():
    bench = Bench().push({"x": 1}).read("a", "missed", key="goal").read("bc").vote("abc", "low")
    assert bench.statuses == ["confirmed"]


def test_a_lower_rating_survives_silence_and_a_new_file():
    bench = lowered()
    bench.do(Reread("maintainer"))
    bench.read().push({"x": 1, "y": 1, "z": 1}).read()
    assert (bench.statuses, bench.verdict, bench.due()) == (["advisory"], "approved", [])


def test_a_lowered_finding_is_voted_on_again_when_its_reasons_may_have_changed():
    same = {"x": 1, "y": 1}
    for files, terms in [
        ({"x": 2, "y": 1}, {}),
        ({"x": 1, "y": 2}, {}),
        ({"x": 1}, {}),
        (same, {"config": "new"}),
    ]:
        bench = lowered().push(files, **terms).read()
        assert bench.verdict == "changes_requested"
        assert [vote.severity for vote in bench.first.earlier_votes] == ["high", "medium", "medium"]
        assert bench.vote("abc", "high").statuses == ["confirmed"]


def test_a_blocker_lowered_by_another_file_comes_back_when_that_file_leaves():
    bench = raised("high", "high", "high").push({"x": 1, "y": 1, "guard": 1}).read()
    assert bench.vote("abc", "low").verdict == "approved"
    bench.push({"x": 1, "y": 1, "z": 1}).read()
    assert bench.fail("a", "b", "c").verdict == "changes_requested"
    bench.do(Retry())
    assert bench.vote("abc", "uphold").statuses == ["confirmed"]


def test_a_lowered_finding_that_is_then_mended_is_fixed():
    assert lowered().push({"x": 2, "y": 1}).read().vote("abc", "refute").statuses == ["fixed"]


def test_only_a_report_that_could_block_overturns_a_lower_rating():
    for severity, voters in (("medium", []), ("high", ["b", "c"])):
        bench = lowered().push({"x": 1, "y": 1, "z": 1})
        bench.read("a", "overflow", severity=severity).read("bc")
        assert [turn.seat for turn in bench.due("vote")] == voters


def test_dismissing_a_lowered_finding_covers_no_blocker():
    bench = lowered()
    bench.do(Dismiss("F1", "maintainer", "Slight."), Reread("maintainer"))
    assert bench.read("abc", "overflow").statuses == ["dismissed", "confirmed"]


def test_a_finding_with_no_path_follows_the_strictest_rule_as_the_change_grows():
    bench = Bench().push({"x": 1}).read("a", "overflow", path=None, line=None).read("bc")
    assert bench.vote("abc", "medium").verdict == "approved"
    bench.push({"x": 1, "pay": 1}, policies=(PathPolicy(("pay",), "medium"),)).read()
    assert bench.vote("abc", "medium").statuses == ["confirmed"]


def test_going_back_to_a_diff_does_not_bring_back_its_lower_rating():
    bench = lowered().push({"x": 1, "y": 2}).read().vote("abc", "high")
    assert bench.push({"x": 1, "y": 1}).verdict == "changes_requested"
