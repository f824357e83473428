"""What a verdict is bound to, and what is kept when the change moves on or comes back."""

from dataclasses import replace

import pytest

from roundtable_bot.core.review.answers import PatchesRead
from roundtable_bot.core.review.findings import Remark
from roundtable_bot.core.review.people import AnswerFinding, Dismiss
from roundtable_bot.core.review.state import Assessment
from roundtable_bot.core.review.submission import ChangedFile, PlanRef
from roundtable_bot.core.review.submitting import Move, Reread, RereadRequested
from tests.support.rules import Bench, panel_of

X, X_CHANGED, Y_CHANGED = {"x": 1, "y": 1}, {"x": 2, "y": 1}, {"x": 1, "y": 2}
DISMISS = Dismiss("F1", "maintainer", "Intended.")


def confirmed():
    return Bench().push(X).read("abc", "overflow")


def cleared():
    return Bench().push(X).read("a", "overflow").read().vote("abc", "refute")


def fixed():
    return confirmed().push(X_CHANGED).read().vote("abc", "refute")


@pytest.mark.parametrize(
    "change",
    [
        {"panels": (panel_of("abc", "all"),)},
        {"panels": (panel_of("abc", phase="planning"),)},
        {"plan": PlanRef("plan", "revised")},
        {"files": (ChangedFile("x", "other", "readable", (10,)),)},
        {"files": (ChangedFile("x", "1", "readable", (5, 5)),)},
    ],
)
def test_an_approval_does_not_outlive_what_it_was_reached_on(change):
    bench = Bench(plan=PlanRef("plan", "first")).push({"x": 1}).read().amend(**change)
    assert (bench.verdict, len(bench.due("review"))) == ("incomplete", 3)


@pytest.mark.parametrize("change", [{"diff": "other"}, {"waiting": "no plan"}])
def test_a_standing_finding_goes_to_a_new_vote_on_any_other_submission(change):
    bench = confirmed().amend(**change)
    assert bench.first.on_ballot(bench.review.current)


@pytest.mark.parametrize(
    ("change", "same"),
    [({"batch_size": 7}, True), ({"head": "h"}, False), ({"base": "b"}, False)],
)
def test_the_same_submission_is_the_same_change_at_the_same_commits(change, same):
    submission = Bench().push(X).review.current
    assert submission.is_same(replace(submission, **change)) is same


def test_the_same_again_does_not_cut_a_round_short():
    bench = Bench().push(X).read("a", "overflow")
    events = len(bench.events)
    assert len(bench.push(X).events) == events


def test_a_finding_keeps_its_id_when_its_lines_move():
    bench = confirmed().push(Y_CHANGED, shift=200).read("abc", "overflow", line=201)
    assert (bench.statuses, bench.first.place.line) == (["confirmed"], 201)


def test_only_a_finding_that_moved_or_changed_is_recorded_as_such():
    assert confirmed().push(Y_CHANGED).events[-1].moves == ()
    assert not any(move.lines_changed for move in confirmed().push({}).events[-1].moves)
    bench = confirmed().push(X_CHANGED)
    assert bench.events[-1].moves == (Move("F1", bench.first.place, lines_changed=True),)


@pytest.mark.parametrize(("story", "status"), [(cleared, "cleared"), (fixed, "fixed")])
@pytest.mark.parametrize(
    "again",
    [
        lambda bench: bench.amend(panels=(panel_of("pqr"),)),
        lambda bench: (bench.do(Reread("person")), bench.amend(panels=(panel_of("pqr"),))),
    ],
)
def test_what_was_closed_under_another_panel_gets_a_new_vote(story, status, again):
    bench = story()
    again(bench)
    assert bench.read("pqr").verdict == "changes_requested"
    assert (bench.vote("pqr", "refute").statuses, bench.verdict) == ([status], "approved")


@pytest.mark.parametrize(("story", "status"), [(cleared, "cleared"), (fixed, "fixed")])
def test_reading_again_closes_what_was_voted_down(story, status):
    bench = story()
    assert bench.do(Reread("person")) == [RereadRequested("person")]
    assert bench.first.closed == status


def test_a_cleared_finding_spares_no_later_one_its_vote():
    bench = Bench().push(X)
    bench.say("a", bench.report("a", "deadlock"), bench.report("a", "overflow"))
    bench.read("bc", "overflow").vote("abc", "refute").push({**X, "z": 1}).read()
    assert [turn.about for turn in bench.due()] == [("F2",)] * 3


def test_advice_blocks_once_the_threshold_is_lowered_even_after_reading_again():
    bench = Bench().push(X).read("abc", "overflow", severity="low")
    bench.do(Reread("person"))
    assert bench.read().push(X, block_on="low").read().statuses == ["disputed"]


def test_there_is_nothing_to_read_again_in_an_empty_change():
    assert Bench().do(Reread("person")) == Bench().push({}).do(Reread("person")) == []


def test_reading_again_loses_no_report():
    bench = Bench().push(X).read("a", "overflow")
    bench.do(Reread("person"))
    assert bench.read().statuses == ["disputed"]


@pytest.mark.parametrize(
    ("path", "files", "status"),
    [("x", X_CHANGED, "fixed"), ("x", Y_CHANGED, "advisory"), (None, X_CHANGED, "advisory")],
)
def test_advice_goes_when_its_lines_change(path, files, status):
    bench = Bench().push(X).read("a", "overflow", path=path, severity="low").read()
    assert bench.push(files).read().statuses == [status]


def test_a_lapsed_dismissal_that_is_voted_down_was_fixed():
    bench = confirmed()
    bench.do(DISMISS)
    bench.push(X_CHANGED).read().vote("abc", "refute")
    assert (bench.statuses, bench.first.dismissal) == (["fixed"], None)


def test_a_wording_is_outdated_from_when_its_lines_change_until_it_is_said_again():
    bench = confirmed().push(X_CHANGED)
    assert bench.first.outdated
    bench.read("b", "overflow", line=2).read()
    first = bench.first
    assert (first.outdated, first.lead_report.source, first.place.line) == (False, "b", 2)


def test_going_back_brings_back_the_votes_and_the_wordings_of_then():
    bench = Bench().push(X).read("a", "overflow").read()
    bench.vote("ab", "uphold").vote("c", "refute").push(X_CHANGED)
    bench.read("c", "overflow").read().vote("abc", "refute").push(X)
    submission = bench.review.current
    assert (bench.first.upheld_by(submission), bench.due()) == (["a", "b"], [])
    assert bench.first.refuted_by(submission) == ["c"]


@pytest.mark.parametrize(("detour", "line"), [(X_CHANGED, 1), (Y_CHANGED, 11)])
def test_going_back_finds_a_finding_where_it_is_now_unless_its_lines_changed(detour, line):
    assert confirmed().push(detour, shift=5).push(X, shift=5).first.place.line == line


def test_votes_cast_on_a_detour_do_not_come_back_with_the_diff():
    bench = Bench().push(X).read("a", "overflow", severity="low").read()
    bench.push(X, block_on="low").read().vote("abc", "refute")
    assert bench.push(X, block_on="high").first.votes == {}


def test_advice_that_was_called_grave_on_a_detour_goes_to_a_vote_on_the_way_back():
    bench = Bench().push(X).read("a", "overflow", severity="low").read()
    bench.push(Y_CHANGED).read("abc", "overflow").push(X)
    assert (bench.statuses, len(bench.due("vote"))) == (["disputed"], 3)


def test_a_wording_that_was_voted_down_and_replaced_on_a_detour_does_not_come_back():
    bench = confirmed().push(Y_CHANGED).read("abc", "overflow", severity="critical")
    bench.vote("abc", "refute").do(Reread("person"))
    bench.read("abc", "overflow", severity="low")
    assert bench.push(X).first.severity == "high"


def test_going_back_keeps_what_people_said_on_the_way():
    bench = confirmed().push(Y_CHANGED)
    bench.do(AnswerFinding("F1", "author", "It is bounded."), DISMISS)
    assert bench.push(X).statuses == ["dismissed"]
    assert bench.first.replies == [Remark("author", "It is bounded.")]


def test_going_back_to_the_lines_that_were_dismissed_brings_the_dismissal_back():
    bench = confirmed()
    bench.do(DISMISS)
    assert bench.push(X_CHANGED).push(X).statuses == ["dismissed"]


def test_a_criterion_stays_judged_while_the_patches_that_it_was_judged_from_stand():
    bench = Bench("a").push(X, pieces=(60,))
    bench.say("a", criteria=(Assessment(1, "met"), Assessment(2, "unclear")))
    bench.say("a", criteria=(Assessment(1, "unclear"), Assessment(2, "missed")))
    met, missed = {("a", 1): ("met", ("0:x",))}, {("a", 2): ("missed", ("0:y",))}
    assert bench.review.readings["implementation"].criteria == met | missed
    assert bench.push(Y_CHANGED, pieces=(60,)).review.readings["implementation"].criteria == met


def test_a_criterion_keeps_its_name_when_the_plan_renumbers_it():
    plan, revised = PlanRef("p", "1", ("A", "B", "C")), PlanRef("p", "2", ("B", "A", "D"))
    assert (plan.key(1), plan.key(2)) == (revised.key(2), revised.key(1))
    assert plan.key(3) != revised.key(3)


def test_a_reading_from_before_a_request_to_read_again_does_not_answer_it():
    bench = Bench("a").push(X)
    (stale,) = bench.due()
    bench.do(Reread("person"))
    bench.finish(stale, PatchesRead(stale.phase, "a", stale.about, ()))
    assert bench.verdict == "incomplete"


def test_going_back_after_a_request_to_read_again_restores_findings_but_no_reading():
    bench = confirmed().push({"x": 2}).read().vote("abc", "refute")
    bench.do(Reread("person"))
    assert (bench.push(X).statuses, len(bench.due("review"))) == (["confirmed"], 3)
