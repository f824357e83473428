import pytest

from roundtable_bot.core.engine import Claim, Once, Release, Renew, Retry
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.answers import PatchesRead
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.errors import Refused
from tests.support.rules import Bench, panel_of

X = {"x": 1, "y": 1}


def raised_by_all(**terms):
    return Bench(**terms).push(X).read("abc", "overflow")


@pytest.mark.parametrize(
    ("seats", "quorum", "uphold", "refute", "status"),
    [
        ("abc", "majority", "ab", "c", "confirmed"),
        ("abc", "majority", "a", "bc", "cleared"),
        ("abc", "majority", "", "b", "disputed"),
        ("abc", "majority", "", "ab", "cleared"),
        ("abc", "majority", "b", "", "confirmed"),
        ("abc", "all", "a", "bc", "disputed"),
        ("abc", "all", "", "abc", "cleared"),
        ("abc", "any_one", "a", "b", "disputed"),
        ("ab", "any_one", "a", "b", "cleared"),
        ("ab", "majority", "a", "b", "disputed"),
        ("abcd", "majority", "ab", "cd", "disputed"),
        ("abcd", 2, "ab", "cd", "cleared"),
        ("abcde", 2, "a", "bc", "disputed"),
    ],
)
def test_votes_are_counted_out_of_all_seats(seats, quorum, uphold, refute, status):
    bench = Bench(seats, quorum).push(X).read("a", "overflow").read(seats)
    bench.vote(uphold, "uphold").vote(refute, "refute").fail(*seats)
    assert bench.statuses == [status]
    assert bench.verdict == ("approved" if status == "cleared" else "changes_requested")


@pytest.mark.parametrize(
    ("quorum", "readers", "verdict"),
    [
        ("majority", "ab", "approved"),
        ("majority", "a", "incomplete"),
        ("all", "ab", "incomplete"),
        ("all", "abc", "approved"),
        ("any_one", "a", "approved"),
        ("any_one", "", "incomplete"),
        (3, "ab", "incomplete"),
        (0, "", "incomplete"),
    ],
)
def test_a_failed_seat_stays_in_the_count(quorum, readers, verdict):
    assert Bench(quorum=quorum).push(X).read(readers).fail(*"abc").verdict == verdict


def test_a_quorum_does_not_approve_while_a_turn_is_due_or_stopped():
    bench = Bench().push(X).read("ab")
    assert bench.verdict == "incomplete"
    assert bench.fail("c", stopped=True).verdict == "incomplete"
    bench.do(Retry())
    assert bench.read("c").verdict == "approved"


def test_checks_alone_never_approve_and_a_failed_one_is_incomplete():
    assert Bench("", checks=["lint"]).push(X).check().verdict == "incomplete"
    assert Bench(checks=["lint"]).push(X).read().fail("lint").verdict == "incomplete"


def test_only_a_lone_blocking_finding_goes_to_a_vote():
    assert raised_by_all().due() == []
    assert Bench().push(X).read("ab", "overflow").read().due() == []
    advice = Bench().push(X).read("a", "overflow", severity="medium").read()
    assert (advice.due(), advice.statuses, advice.verdict) == ([], ["advisory"], "approved")
    lone = Bench().push(X).read("a", "overflow")
    assert lone.due("vote") == []
    assert [turn.seat for turn in lone.read().due("vote")] == ["a", "b", "c"]


def test_a_merged_finding_keeps_its_highest_severity():
    bench = Bench().push(X).read("ab", "overflow", severity="low")
    bench.read("c", "overflow", severity="critical")
    assert (bench.review.findings["F1"].severity, bench.statuses) == ("critical", ["disputed"])


def test_a_rebase_costs_nothing_but_the_checks():
    bench = Bench(checks=["lint"]).push(X).read().check().push(X, head="rebased")
    assert [turn.task for turn in bench.due()] == ["check"]
    assert bench.check().verdict == "approved"


@pytest.mark.parametrize(
    ("files", "terms", "unread"),
    [
        ({"x": 2, "y": 1}, {}, ("0:x",)),
        ({**X, "z": 1}, {}, ("0:z",)),
        ({"x": 1}, {}, ("0:x",)),
        (X, {"config": "other"}, ("0:x", "0:y")),
        (X, {"block_on": "low"}, ("0:x", "0:y")),
    ],
)
def test_what_is_read_again(files, terms, unread):
    bench = Bench().push(X).read().push(files, **terms)
    assert [turn.about for turn in bench.due()] == [unread] * 3


def test_a_standing_finding_falls_only_by_a_vote():
    bench = raised_by_all().push({"x": 2, "y": 1}).read()
    assert bench.verdict == "changes_requested"
    assert bench.vote("a", "refute").fail("b", "c").statuses == ["confirmed"]
    bench.do(Retry())
    assert (bench.vote("bc", "refute").statuses, bench.verdict) == (["fixed"], "approved")


def test_clearing_on_the_same_diff_is_not_a_fix():
    bench = raised_by_all()
    bench.do(Reread("maintainer"))
    assert bench.read().verdict == "changes_requested"
    assert bench.vote("abc", "refute").statuses == ["cleared"]


def test_a_finding_raised_again_reopens_without_its_votes():
    bench = Bench().push(X).read("a", "overflow").read().vote("abc", "refute")
    bench.push({"x": 2, "y": 1}).read("b", "overflow").read()
    assert (bench.statuses, len(bench.due("vote"))) == (["disputed"], 3)
    assert bench.review.findings["F1"].upheld_by(bench.review.current) == ["b"]


def test_a_late_reader_who_raises_a_cleared_finding_reopens_it():
    bench = Bench().push(X).read("a", "overflow").read("b").fail("c").vote("abc", "refute")
    bench.do(Retry())
    assert bench.read("c", "overflow").statuses == ["disputed"]


@pytest.mark.parametrize("detour", [{"x": 2, "y": 1}, {}])
def test_going_back_to_a_rejected_diff_cannot_re_roll_it(detour):
    bench = raised_by_all().push(detour).read().vote("abc", "refute")
    assert (bench.statuses, bench.verdict) == (["fixed"], "approved")
    bench.push(X)
    assert (bench.statuses, bench.due()) == (["confirmed"], [])


def test_an_empty_diff_in_between_does_not_spare_a_finding_its_vote():
    bench = raised_by_all().push({}).push({"x": 1, "y": 2}).read()
    assert (bench.verdict, len(bench.due("vote"))) == ("changes_requested", 3)


def test_what_an_interrupted_round_found_is_not_lost_to_a_push():
    bench = Bench().push(X).read("a", "overflow").push({"x": 1, "y": 2}).read()
    assert bench.statuses == ["disputed"]


def test_an_answer_about_an_older_diff_counts_only_for_its_cost():
    bench = Bench().push(X)
    stale = bench.due()
    bench.push({"x": 2, "y": 1})
    for turn in stale:
        bench.finish(turn, PatchesRead(turn.phase, turn.seat, turn.about, ()))
    assert (bench.verdict, len(bench.due())) == ("incomplete", 3)
    assert bench.state[Ledger].spend.calls == 3


def test_a_dismissal_lasts_until_its_lines_change():
    bench = raised_by_all()
    bench.do(Dismiss("f1", "maintainer", "Intended."))
    assert bench.verdict == "approved"
    assert bench.push({"x": 1, "y": 2}).read("abc", "overflow").statuses == ["dismissed"]
    bench.push({"x": 2, "y": 2}).read()
    assert (bench.verdict, len(bench.due("vote"))) == ("changes_requested", 3)


@pytest.mark.parametrize(("finding", "reason"), [("F2", "Why"), ("F1", " "), ("F1", "x" * 10_001)])
def test_a_dismissal_needs_a_finding_and_a_reason(finding, reason):
    with pytest.raises(Refused):
        raised_by_all().do(Dismiss(finding, "maintainer", reason))


def test_a_checks_finding_stands_alone_until_the_check_is_silent():
    bench = Bench(checks=["lint"]).push(X).read("a", "overflow").read().check("overflow")
    assert bench.vote("abc", "refute").statuses == ["cleared", "confirmed"]
    assert bench.push({"x": 2}).read().fail("lint").statuses == ["cleared", "confirmed"]
    assert bench.push({"x": 3}).read().check().statuses == ["cleared", "fixed"]
    assert bench.push({"x": 4}).read().check("overflow").statuses == ["cleared", "confirmed"]
    assert bench.push({"x": 4}, checks=()).statuses == ["cleared", "cleared"]


def test_the_moderator_can_join_but_not_drop_or_hide():
    bench = Bench(moderator="m").push(X).read("a", "overflow", severity="low")
    bench.read("b", "wraps negative").read().moderate(("R1", "R2", "R9"), ("F7",))
    (finding,) = bench.review.findings.values()
    assert (finding.severity, len(finding.wordings), bench.statuses) == ("high", 2, ["disputed"])

    bench.do(Dismiss("F1", "maintainer", "Intended."))
    bench.push({"x": 1, "y": 2}).read("abc", "injection", path="y").moderate(("F1", "R3"))
    assert bench.statuses == ["dismissed", "confirmed"]


@pytest.mark.parametrize("stopped", [False, True])
def test_a_moderator_that_failed_or_was_stopped_is_not_missed(stopped):
    bench = Bench(moderator="m").push(X).read("abc", "overflow", severity="low")
    assert bench.fail("m", stopped=stopped).verdict == "approved"
    bench.do(Retry())
    assert len(bench.due("merge")) == stopped


def test_waiting_owes_no_turn():
    bench = Bench(checks=["lint"]).push(X, waiting="no plan")
    assert (bench.verdict, bench.due()) == ("waiting", [])


def test_a_later_phases_finding_holds_while_an_earlier_phase_reads_again():
    bench = Bench(panels=(panel_of("abc"), panel_of("q", phase="testing"))).push(X)
    assert bench.due(seat="q") == []
    bench.read().read("q", "untested").push({"x": 2, "y": 1})
    assert (bench.gate.phase, bench.verdict) == ("implementation", "changes_requested")
    bench.push({"x": 2, "y": 1}, panels=(panel_of("abc"),)).read()
    assert (bench.verdict, len(bench.due("vote"))) == ("changes_requested", 3)


def test_a_large_change_is_read_in_batches_and_all_of_them_count():
    bench = Bench().push(X, pieces=(60, 60)).read("a")
    turn, *rest = bench.due("review", "b")
    bench.finish(turn, PatchesRead(turn.phase, "b", turn.about, ()))
    assert bench.due("review", "b") == rest
    assert (bench.fail("b", "c").verdict, bench.gate.unreviewed) == ("incomplete", ("x", "y"))


def test_a_claim_excludes_others_until_it_expires_or_is_released():
    bench = Bench().push(X)

    def claim(holder, now, most=9):
        return [t for e in bench.do(Claim(holder, 60, most, bool), now=now) for t in e.turns]

    assert [len(claim("one", 0, most=2)), len(claim("two", 1)), len(claim("two", 59))] == [2, 1, 0]
    assert bench.do(Renew("two", 60, 5), now=2) == []
    bench.do(Renew("two", 60, 5), now=59)
    assert len(claim("three", 100)) == 2
    bench.do(Release({"two"}.__contains__))
    assert len(claim("four", 100)) == 1


def test_a_command_with_an_id_runs_once():
    bench = raised_by_all()
    assert bench.do(Once("comment-1", Reread("maintainer")))
    assert bench.do(Once("comment-1", Reread("maintainer"))) == []


@pytest.mark.parametrize(
    ("dismissed", "raised", "statuses"),
    [
        ({}, {"severity": "critical"}, ["dismissed"]),
        ({}, {"line": 2}, ["dismissed", "confirmed"]),
        ({}, {"line": None}, ["dismissed", "confirmed"]),
        ({}, {"path": None, "line": None}, ["dismissed", "confirmed"]),
        ({"severity": "low"}, {"severity": "high"}, ["dismissed", "confirmed"]),
    ],
)
def test_a_dismissal_covers_only_what_was_dismissed(dismissed, raised, statuses):
    bench = Bench().push(X).read("abc", "overflow", **dismissed)
    bench.do(Dismiss("F1", "maintainer", "Intended."))
    assert bench.push({"x": 1, "y": 2}).read("abc", "overflow", **raised).statuses == statuses


@pytest.mark.parametrize(
    ("meanwhile", "upholders"),
    [
        (lambda bench: bench.do(Dismiss("F1", "maintainer", "Intended.")), ["a", "b"]),
        (lambda bench: bench.do(Retry()), ["a", "b"]),
        (lambda bench: bench.push({"x": 2, "y": 1}), ["a"]),
    ],
)
def test_a_vote_in_flight_counts_unless_the_change_moved_on(meanwhile, upholders):
    bench = Bench().push(X).read("a", "deadlock", "overflow").read("b").fail("c")
    (turn,) = bench.due("vote", "b")
    answer = bench.votes(turn, lambda: "uphold")
    meanwhile(bench)
    bench.finish(turn, answer)
    assert bench.review.findings["F2"].upheld_by(bench.review.current) == upholders


def test_a_reopened_finding_is_as_grave_as_it_is_now_said_to_be():
    bench = raised_by_all().push({"x": 2, "y": 1}).read().vote("abc", "refute")
    bench.do(Reread("person"))
    bench.read("abc", "overflow", severity="low")
    assert bench.statuses == ["advisory"]
    assert bench.push(X).statuses == ["confirmed"]


def test_the_moderator_cannot_join_missed_criteria():
    bench = Bench("a", moderator="m").push(X)
    (turn,) = bench.due("review")
    reports = tuple(bench.report("a", "missed", key=key) for key in ("one", "two"))
    bench.finish(turn, PatchesRead(turn.phase, "a", turn.about, reports))
    assert bench.moderate(("R1", "R2")).statuses == ["confirmed", "confirmed"]
