"""What a closure, a dismissal and a scan are bound to."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.review.answers import CheckRan, VotesCast
from roundtable_bot.core.review.batches import Evidence
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.plan_choice import ChoosePlan, PlanChosen
from roundtable_bot.core.review.submission import ChangedFile, CheckInput, Guideline, PlanRef
from tests.support.rules import Bench

DISMISS = Dismiss("F1", "maintainer", "Intended.")
FILES = {"x": 1, "y": 1, "z": 1}
RULE = Guideline("AGENTS.md", "", "digest", 1)


def fixed_in_y(**terms):
    bench = Bench(**terms).push(FILES).read("abc", "overflow")
    for turn in bench.push({**FILES, "y": 2}).read().due("vote"):
        vote = Vote("F1", "refute", "y guards it.", bench.first.ballot, fixed=True)
        bench.finish(turn, VotesCast(turn.seat, (vote,)))
    return bench


@pytest.mark.parametrize(
    ("files", "terms", "voted"),
    [
        ({"x": 1, "y": 2, "z": 2}, {}, False),
        ({"x": 1, "y": 2, "z": 1, "new": 1}, {}, False),
        ({"x": 1, "y": 3, "z": 1}, {}, True),
        ({"x": 1, "z": 1}, {}, True),
        ({"x": 2, "y": 2, "z": 1}, {}, True),
        ({"x": 1, "y": 2, "z": 1}, {"config": "other"}, True),
        ({"x": 1, "y": 2, "z": 1}, {"guidelines": (RULE,)}, True),
        ({"x": 1, "y": 2, "z": 1}, {"guidelines": (replace(RULE, folder="docs"),)}, False),
    ],
)
@pytest.mark.parametrize("detour", [False, True])
def test_a_closure_gets_a_new_vote_when_what_it_rests_on_changes(files, terms, voted, detour):
    bench = fixed_in_y()
    if detour:
        bench.push({})
    assert bool(bench.push(files, **terms).read().due("vote")) == voted


def test_a_fix_counts_from_the_raising_even_if_its_first_vote_failed():
    bench = Bench().push(FILES).read("abc", "overflow").push({**FILES, "y": 2}).read().fail(*"abc")
    bench.push({"x": 1, "y": 2, "z": 2}).read().vote("abc", "refute")
    assert bench.push({"x": 1, "y": 3, "z": 2}).read().due("vote")


def test_a_finding_that_was_refuted_at_once_rests_on_the_whole_change():
    bench = Bench().push(FILES).read("a", "overflow").read().vote("abc", "refute")
    assert bench.push({**FILES, "new": 1}).read().verdict == "approved"
    assert bench.push({**FILES, "new": 1, "z": 2}).read().vote("abc", "uphold").gate.reasons[0] == (
        "F1 is confirmed: overflow"
    )


def test_an_old_log_keeps_its_verdict_until_it_is_continued():
    bench = fixed_in_y(format=1).push({**FILES, "y": 3}).read()
    assert bench.verdict == "approved"
    assert bench.amend(format=2).vote("abc", "uphold").statuses == ["confirmed"]


@pytest.mark.parametrize(
    ("line", "end", "statuses"),
    [(3, 4, ["dismissed"]), (4, None, ["dismissed"]), (4, 9, ["dismissed", "confirmed"])],
)
def test_a_dismissal_covers_no_report_that_reaches_past_its_lines(line, end, statuses):
    bench = Bench("a").push(FILES).read("a", "overflow", line=3, end=4)
    bench.do(DISMISS)
    report = bench.push({**FILES, "y": 2}).report("a", line=line, end=end)
    bench.say("a", replace(report, place=replace(report.place, anchor="other lines")))
    assert bench.statuses == statuses


@given(st.lists(st.integers(1, 9), unique=True, min_size=1), st.sets(st.integers(1, 9)))
def test_a_checks_dismissal_stays_on_its_line_however_reports_are_keyed(first, then):
    def scan(lines):
        (turn,) = bench.due("check")
        found = (bench.report("lint", line=line, key=f"rule:{n}") for n, line in enumerate(lines))
        bench.finish(turn, CheckRan("lint", turn.id, tuple(found)))

    bench = Bench(checks=["lint"]).push(FILES).read()
    scan(first)
    bench.do(DISMISS)
    bench.push({**FILES, "y": 2}).read()
    scan(sorted(then))
    findings = zip(bench.review.findings.values(), bench.statuses, strict=True)
    blocking = sorted(found.place.line for found, status in findings if status == "confirmed")
    assert blocking == sorted(then - {first[0]})


def test_a_scan_of_another_commit_neither_counts_nor_voids_one_of_this():
    ours, other = (CheckInput("scan", name, name) for name in ("head", "other"))
    bench = Bench().push(FILES, head="head", checks=(other,)).read().fail("scan")
    assert bench.verdict == "incomplete"
    assert bench.amend(checks=(ours,)).check("leak").statuses == ["confirmed"]
    assert (bench.amend(checks=(other,)).due(), bench.statuses) == ([], ["confirmed"])
    assert bench.amend(head="next").due("check")


@given(st.lists(st.integers(1, 100), min_size=1, max_size=8), st.sets(st.integers(0, 7)))
def test_a_ballot_holds_each_findings_piece_and_fits_two_batches(sizes, at):
    spans = tuple((100 * index + 1, 100 * index + 9) for index in range(len(sizes)))
    bench = Bench("a").push({"x": 1})
    bench.amend(files=(ChangedFile("x", "1", "readable", tuple(sizes), spans=spans),))
    lines = [100 * index + 5 for index in at if index < len(sizes)]
    bench.say("a", *(bench.report("a", line=line, key=str(line)) for line in lines)).read("a")
    turns = bench.amend(config="other").read("a").due("vote")
    assert sum(len(turn.about) for turn in turns) == len(lines)
    for turn in turns:
        findings = [bench.review.findings[name] for name in turn.about]
        shown = [int(piece[0]) for piece in Evidence(bench.review).for_ballot(findings)]
        assert {found.place.line // 100 for found in findings} <= {*shown}
        assert sum(sizes[index] for index in shown) <= 200


def shown_to_voters(bench):
    return {piece[2:] for piece in Evidence(bench.review).for_ballot([bench.first])}


def test_a_ballot_keeps_what_was_read_with_a_finding_and_adds_what_changed_since():
    bench = Bench().push({"x": 1, "y": 1}, pieces=(45,)).read("abc", "overflow")
    assert shown_to_voters(bench.push(FILES, pieces=(45,)).read()) == {"x", "y", "z"}


def test_a_cleared_finding_rests_on_files_that_were_there_before_it_was_raised():
    bench = Bench().push(FILES).read("abc", "overflow").push({**FILES, "notes": 1})
    assert bench.read().vote("abc", "refute").statuses == ["cleared"]
    assert bench.push({**FILES, "notes": 1, "y": 2}).read().due("vote")
    bench.vote("abc", "refute").push({**FILES, "notes": 1, "x": 2}).read()
    assert bench.vote("abc", "refute").statuses == ["cleared"]


def test_a_closure_follows_its_reason_into_a_renamed_file():
    bench = Bench().push({"x": 1, "y": 1}).read("a", "overflow").read().vote("abc", "refute")
    assert bench.push({"x": 1, "z": 1}).read().verdict == "approved"
    assert bench.push({"x": 1, "z": 2}).read().due("vote")


def test_a_failed_scan_is_not_escaped_by_removing_its_file():
    first, second = (CheckInput("scan", name, "head") for name in ("first", "second"))
    bench = Bench().push(FILES, head="head", checks=(first,)).read().check()
    bench.amend(checks=(second,)).fail("scan").amend(checks=(CheckInput("scan", "", ""),))
    assert bench.verdict == "incomplete"


def test_a_missed_criterion_goes_and_comes_with_its_plan():
    plan = PlanRef("retry", "digest", ("It retries.",))
    bench = Bench(plan=plan).push(FILES).read("abc", "missed", key=plan.key(1))
    bench.do(ChoosePlan(PlanChosen(None, "maintainer")))
    assert (bench.amend(plan=None).read().statuses, bench.verdict) == (["cleared"], "approved")
    bench.do(ChoosePlan(PlanChosen("retry", "maintainer")))
    assert bench.push({**FILES, "y": 2}).read().verdict == "changes_requested"
