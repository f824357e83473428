"""Events that the rules refuse. tests/audit/test_verify.py forges others in a real log."""

from dataclasses import replace

import pytest

from roundtable_bot.core.engine import Validator
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.precedents import Precedent, PrecedentRetired, PrecedentSet
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review.answers import (
    CheckRan,
    PatchesRead,
    ReportsSalvaged,
    Summarized,
    VotesCast,
)
from roundtable_bot.core.review.citing import PrecedentsCited
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.merging import AdviceDropped, Group, ReportsMerged
from roundtable_bot.core.review.people import FindingDismissed
from roundtable_bot.core.review.plan_choice import PlanFinished
from roundtable_bot.core.review.submission import ChangedFile, CheckInput
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import Command, InvalidEvent, Task
from tests.support.rules import Bench, Topic, panel_of

X, PHASE = {"x": 1}, "implementation"
REPORT = Report("a", Place("x", 1), "high", "overflow", "")
SET = PrecedentSet(Precedent("P1", "pr-1", "F1", REPORT, "person", "It is meant."))


def write(topic, *events):
    class Write(Command):
        def decide(self, state, now):
            return events

    return topic.do(Write())


def ended(turn, error=None):
    return TurnEnded(turn.id, turn.task, turn.seat, "scripted", Spend(), error)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"format": 1}, "older log format"),
        ({"panels": ()}, "no panel"),
        ({"panels": (panel_of("aab"),)}, "counts a seat twice"),
        ({"files": (ChangedFile("x", "1", "readable"),)}, "no patch to read"),
    ],
)
def test_a_submission_that_would_weaken_the_review_is_refused(fields, problem):
    with pytest.raises(InvalidEvent, match=problem):
        Bench().push(X).amend(**fields)


def test_reports_are_counted_before_the_next_submission_and_under_the_next_id():
    bench = Bench().push(X).read("a", "overflow")
    with pytest.raises(InvalidEvent, match="before the reports on the last one were counted"):
        write(bench, ChangeSubmitted(replace(bench.review.current, diff="other")))
    with pytest.raises(InvalidEvent, match="F2, which cannot take them"):
        write(bench, ReportsMerged(PHASE, (Group("F2", ("R1",)),)))


def test_a_dismissal_hides_no_report_on_other_lines():
    bench = Bench().push(X).read("abc", "overflow")
    write(bench, FindingDismissed("F1", "person", "It is meant."))
    bench.push({**X, "y": 1}).read("a", "deadlock", path="y")
    with pytest.raises(InvalidEvent, match="behind the dismissal of F1"):
        write(bench, ReportsMerged(PHASE, (Group("F1", ("R4",)),)))


@pytest.mark.parametrize(
    ("events", "problem"),
    [
        ([AdviceDropped(("F1",))], "drops a finding"),
        ([PrecedentsCited("F1", ())], "there can be no vote"),
        ([FindingDismissed("F1", "person", "No.")] * 2, "already dismissed"),
        ([PlanFinished("another head")], "not the last to be reviewed"),
        ([SET], "out of turn"),
        (
            [
                TurnEnded("old", Task.VOTE, "a", "scripted", Spend()),
                VotesCast("a", (Vote("F1", "refute", "No."),)),
            ],
            "late vote",
        ),
    ],
)
def test_an_event_that_the_state_does_not_call_for_is_refused(events, problem):
    with pytest.raises(InvalidEvent, match=problem):
        write(Bench().push(X).read("abc", "vague", severity="low"), *events)


@pytest.mark.parametrize(
    ("events", "problem"),
    [([SET, SET], "out of turn"), ([SET, *[PrecedentRetired("P1", "person")] * 2], "again")],
)
def test_a_precedent_is_set_and_retired_once(events, problem):
    with pytest.raises(InvalidEvent, match=problem):
        write(Topic("precedents"), *events)


@pytest.mark.parametrize(
    ("error", "answer", "problem"),
    [
        ("down", PatchesRead(PHASE, "a", ("0:x",), ()), "no turn was due"),
        ("down", ReportsSalvaged(PHASE, "b", ("0:x",), ()), "did not ask for"),
        (None, ReportsSalvaged(PHASE, "a", ("0:x",), ()), "where the answer of a belongs"),
        (None, PatchesRead(PHASE, "a", ("0:x",), (replace(REPORT, source="b"),)), "did not ask"),
        (None, Summarized("A summary."), "did not ask for"),
    ],
)
def test_an_answer_must_be_that_of_the_turn_before_it(error, answer, problem):
    bench = Bench().push(X)
    with pytest.raises(InvalidEvent, match=problem):
        write(bench, ended(bench.due("review", "a")[0], error), answer)


def test_only_a_failed_turn_may_end_without_an_answer():
    bench, validator = Bench().push(X), Validator()
    validator.check(bench.state, ended(bench.due()[0], "down"))
    validator.check_end()
    validator.check(bench.state, ended(bench.due()[0]))
    with pytest.raises(InvalidEvent, match="without an answer"):
        validator.check_end()


def test_a_scan_of_another_commit_is_refused():
    bench = Bench().push(X, checks=(CheckInput("scan", scanned="another head"),))
    [turn] = bench.due("check")
    with pytest.raises(InvalidEvent, match="scan of another commit"):
        write(bench, ended(turn), CheckRan("scan", turn.id, ()))
