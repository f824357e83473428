"""How reports become findings."""

import pytest

from roundtable_bot.core.engine import Retry
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.submitting import Reread
from tests.support.rules import Bench, panel_of

X, Y_CHANGED = {"x": 1, "y": 1}, {"x": 1, "y": 2}
DISMISS = Dismiss("F1", "maintainer", "Intended.")


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_findings_are_numbered_gravest_first_and_then_by_place(order):
    expected = [
        ("critical", "y", 9),
        ("high", None, None),
        ("high", "A", None),
        ("high", "A", 1),
        ("high", "A", 2),
        ("high", "x", 1),
    ]
    titles = ["zero", "traversal", "race", "overflow", "injection", "deadlock"]
    bench = Bench("a").push({**X, "A": 1})
    reports = [
        bench.report("a", title, path, severity, line, key=title if path == "A" else None)
        for title, (severity, path, line) in zip(titles, expected, strict=True)
    ]
    findings = bench.say("a", *reports[order]).review.findings.values()
    assert [(f.severity, f.place.path, f.place.line) for f in findings] == expected


@pytest.mark.parametrize("order", ["abc", "cba"])
def test_the_wording_that_is_shown_does_not_depend_on_who_was_quickest(order):
    bench = Bench().push(X).read(order, "overflow")
    assert [wording.source for wording in bench.first.wordings] == ["a", "b", "c"]


def test_the_wording_that_is_shown_has_a_line_if_any_has():
    bench = Bench("ab").push(X).read("a", "overflow", line=None).read("b", "overflow", line=4)
    assert (bench.first.lead_report.source, bench.first.place.line) == ("b", 4)


def test_a_new_wording_voids_the_refutations_but_no_vote_to_uphold():
    bench = Bench("abcde").push(X).read("a", "overflow").read("bcd").fail("e")
    bench.vote("b", "uphold").vote("c", "refute").do(Retry())
    bench.read("e", "overflow")
    assert [turn.seat for turn in bench.due("vote")] == ["a", "c", "d", "e"]


def test_a_reopened_finding_starts_afresh():
    def reopened(raisers):
        bench = Bench().push(X).read("abc", "overflow").push(Y_CHANGED).read()
        bench.vote("abc", "refute").do(Reread("person"))
        return bench.read(raisers, "overflow", line=2).read()

    by_most = reopened("bc")
    assert (by_most.statuses, by_most.due(), by_most.first.place.line) == (["confirmed"], [], 2)
    assert reopened("b").vote("abc", "refute").statuses == ["cleared"]


def test_a_missed_criterion_that_is_missed_again_is_the_same_finding():
    bench = Bench("a").push(X).read("a", "missed", key="one")
    assert bench.push(Y_CHANGED).read("a", "not done", key="one").statuses == ["confirmed"]


def test_each_of_a_checks_reports_keeps_its_id_and_its_dismissal():
    bench = Bench(checks=["lint"]).push(X).read().check("one", "two")
    bench.do(DISMISS)
    bench.push(Y_CHANGED).read().check("three", "two", "one")
    findings = [(f.id, f.lead_report.key, f.phase) for f in bench.review.findings.values()]
    keys = {"F1": "one", "F2": "two", "F3": "three"}
    assert findings == [(name, key, "implementation") for name, key in keys.items()]
    assert bench.statuses == ["dismissed", "confirmed", "confirmed"]


@pytest.mark.parametrize(
    ("dismissed", "raised", "covered"),
    [
        ({"line": None}, {"line": None}, True),
        ({"line": 3, "end": 5}, {"line": 5, "end": 6}, True),
        ({"line": 3, "end": 5}, {"line": 2, "end": 3}, True),
        ({"line": 3, "end": 5}, {"line": 6}, False),
        ({"line": 3, "end": 5}, {"line": 1, "end": 2}, False),
    ],
)
def test_a_dismissal_covers_what_touches_its_lines(dismissed, raised, covered):
    bench = Bench("a").push(X).read("a", "overflow", **dismissed)
    bench.do(DISMISS)
    bench.push(Y_CHANGED).read("a", "overflow", **raised)
    assert bench.verdict == ("approved" if covered else "changes_requested")


def test_each_dismissal_covers_its_own_repeat():
    bench = Bench("a").push(X).read("a", "deadlock", "overflow")
    bench.do(DISMISS, Dismiss("F2", "maintainer", "Intended."))
    bench.push(Y_CHANGED).read("a", "deadlock", "overflow")
    assert [group.finding for group in bench.events[-1].groups] == ["F1", "F2"]
    assert bench.verdict == "approved"


def test_another_defect_at_a_known_findings_place_is_a_new_finding():
    bench = Bench("a").push(X).read("a", "overflow").push(Y_CHANGED).read("a", "deadlock")
    assert [f.lead_report.title for f in bench.review.findings.values()] == ["overflow", "deadlock"]


@pytest.mark.parametrize("repeated", [(), ("overflow",)])
def test_the_moderator_can_join_a_report_to_a_standing_finding(repeated):
    bench = Bench(panels=(panel_of("a"), panel_of("p", phase="testing")), moderator="m").push(X)
    bench.read("a").moderate().read("p", "overflow").moderate().push(Y_CHANGED)
    bench.read("a").moderate().read("p", "wraps negative", *repeated).moderate(("R2", "F1"))
    (finding,) = bench.review.findings.values()
    assert [wording.title for wording in finding.wordings] == ["overflow", "wraps negative"]


def test_the_moderator_cannot_join_a_report_to_a_missed_criterion():
    bench = Bench("a", moderator="m").push(X).read("a", "missed", key="one").moderate()
    bench.push(Y_CHANGED).read("a", "overflow").moderate(("F1", "R2"))
    assert len(bench.review.findings) == 2
