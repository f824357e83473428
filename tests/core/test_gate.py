"""The gate says who stands where, and why the verdict is what it is."""

import pytest

from roundtable_bot.core.review.answers import CheckRan, PatchesRead
from roundtable_bot.core.review.gate import (
    Gate,
    QuorumCount,
    RecordVerdict,
    SeatResult,
    VerdictReached,
)
from roundtable_bot.core.review.people import Dismiss
from tests.support.rules import Bench, panel_of

X = {"x": 1, "y": 1}
PHASES = (panel_of("abc"), panel_of("pqr", phase="testing"))
UNREAD = "has not read every patch yet"


def test_each_seat_has_approved_rejected_or_failed():
    bench = Bench("abcd").push(X).read("a", "overflow").read("bc").fail("d")
    bench.vote("a", "uphold").vote("b", "refute").fail("c", "d")
    assert bench.gate.seats == (
        SeatResult("a", "rejected"),
        SeatResult("b", "approved"),
        SeatResult("c", "failed", "down"),
        SeatResult("d", "failed", "down"),
    )
    assert bench.gate.quorum == QuorumCount("majority", needed=3, approvals=1, seats=4)
    assert bench.gate.reasons == ("F1 is disputed: overflow", "c failed: down", "d failed: down")
    assert {(f.seat, f.task) for f in bench.gate.failures} == {
        ("c", "vote"),
        ("d", "review"),
        ("d", "vote"),
    }


def test_a_seat_has_not_approved_while_its_reports_are_not_counted():
    bench = Bench("abc").push(X).read("a", "overflow").read("b")
    assert [seat.status for seat in bench.gate.seats] == ["waiting", "approved", "waiting"]
    assert [reason for reason in bench.gate.reasons if UNREAD in reason] == [f"c {UNREAD}"]


def test_a_dismissal_overrules_the_seats_that_upheld_the_finding():
    bench = Bench("abc").push(X).read("ab", "overflow").read("c")
    bench.do(Dismiss("F1", "lead", "It is meant."))
    assert [seat.word for seat in bench.gate.seats] == ["overruled", "overruled", "approved"]
    assert (bench.gate.verdict, *bench.gate.reasons) == (
        "approved",
        "1 of 3 reviewers approved, and 2 objected only to what was dismissed (2 needed)",
    )


@pytest.mark.parametrize("vote", ["refute", "low"])
def test_dismissing_what_a_vote_has_cleared_or_lowered_overrules_nobody(vote):
    bench = Bench("abc").push(X).read("a", "overflow").read("bc")
    before = bench.vote("a", "uphold").vote("bc", vote).gate
    bench.do(Dismiss("F1", "lead", "It is meant."))
    assert (before.verdict, bench.gate) == ("approved", before)


def test_a_seat_whose_vote_failed_does_not_approve():
    bench = Bench("abcd", 2).push(X).read("ab", "overflow").read("c").fail("d")
    bench.vote("ad", "refute").vote("b", "uphold").fail("c")
    assert (bench.statuses, bench.gate.quorum.approvals) == (["cleared"], 2)
    assert [seat.status for seat in bench.gate.seats[2:]] == ["failed", "failed"]


@pytest.mark.parametrize(
    ("story", "verdict", "reasons"),
    [
        (
            lambda bench: bench.check().read("ab").fail("c"),
            "approved",
            ("2 of 3 reviewers approved (2 needed)", "c failed: down"),
        ),
        (
            lambda bench: bench.read().fail("lint"),
            "incomplete",
            ("3 of 3 reviewers approved (2 needed)", "check lint failed: down"),
        ),
        (
            lambda bench: bench.check().read("ab").fail("c", stopped=True),
            "incomplete",
            (
                "2 of 3 reviewers approved (2 needed)",
                "c failed: down",
                "the budget stopped 1 turn",
            ),
        ),
        (
            lambda bench: bench.read("a", "overflow"),
            "incomplete",
            (
                "0 of 3 reviewers approved (2 needed)",
                f"b {UNREAD}",
                f"c {UNREAD}",
                "2 files not read by enough reviewers",
                "3 turns still to take",
                "some reports are not counted yet",
            ),
        ),
        (
            lambda bench: bench.read().check("unused"),
            "changes_requested",
            ("F1 is confirmed: unused",),
        ),
        (
            lambda bench: bench.push(X, panels=(panel_of(""),)).check(),
            "incomplete",
            ("no reviewer is set up", "2 files not read by enough reviewers"),
        ),
    ],
)
def test_the_reasons_name_all_that_is_missing(story, verdict, reasons):
    gate = story(Bench(checks=["lint"]).push(X)).gate
    assert (gate.verdict, gate.reasons) == (verdict, reasons)


def test_a_quorum_of_one_is_one():
    assert Bench(quorum=1).push(X).read("a").fail("b", "c").verdict == "approved"


def test_an_empty_change_is_approved_and_says_that_nobody_read_it():
    nobody = QuorumCount("majority", 2, 0, 3)
    reasons = ("there is nothing to review",)
    assert Bench().push({}).gate == Gate("approved", reasons, "implementation", nobody)


def test_waiting_comes_before_a_finding_that_holds():
    bench = Bench().push(X).read("abc", "overflow").push(X, waiting="no plan")
    nobody = QuorumCount("majority", 2, 0, 3)
    assert bench.gate == Gate("waiting", ("no plan",), "implementation", nobody, (), ("x", "y"))


def test_a_report_that_is_not_merged_yet_keeps_the_gate_shut():
    bench = Bench().push(X).read("ab")
    (turn,) = bench.due()
    answer = PatchesRead(turn.phase, "c", turn.about, (bench.report("c"),))
    bench.finish(turn, answer, settle=False)
    assert (bench.due(), bench.verdict) == ([], "incomplete")


def test_a_checks_report_that_is_not_counted_yet_keeps_the_first_phase_shut():
    bench = Bench(checks=["lint"], panels=PHASES).push(X).read()
    (turn,) = bench.due()
    bench.finish(turn, CheckRan("lint", turn.id, (bench.report("lint", key="k"),)), settle=False)
    assert (bench.due(), bench.verdict, bench.gate.phase) == ([], "incomplete", "implementation")


@pytest.mark.parametrize(
    ("raisers", "refuters", "status", "verdict"),
    [
        ("pq", "", "confirmed", "changes_requested"),
        ("p", "q", "disputed", "changes_requested"),
        ("p", "qr", "cleared", "approved"),
    ],
)
def test_a_phases_finding_is_judged_by_that_phases_panel(raisers, refuters, status, verdict):
    bench = Bench(panels=(panel_of("a"), PHASES[1])).push(X).read("a")
    bench.read(raisers, "overflow").read("pqr")
    voters = [] if status == "confirmed" else ["p", "q", "r"]
    assert [(t.seat, t.phase) for t in bench.due("vote")] == [(v, "testing") for v in voters]
    bench.vote(refuters, "refute").fail(*"pqr")
    assert (bench.statuses, bench.verdict, bench.gate.phase) == ([status], verdict, "testing")


def test_a_phase_with_a_finding_that_holds_does_not_hand_on():
    bench = Bench(checks=["lint"], panels=PHASES).push(X).read().check("unused")
    assert (bench.gate.phase, bench.due()) == ("implementation", [])


def test_a_verdict_is_put_on_record_once():
    bench = Bench().push(X, head="tip").read("abc", "overflow")
    diff = bench.review.current.diff
    reached = VerdictReached("changes_requested", "implementation", "tip", diff, bench.gate.reasons)
    assert [bench.do(RecordVerdict()), bench.do(RecordVerdict())] == [[reached], []]
