"""Which turns are due, and which answers still count when they arrive."""

import pytest

from roundtable_bot.core.engine import Retry
from roundtable_bot.core.review.answers import CheckRan, Moderated, PatchesRead, VotesCast
from roundtable_bot.core.review.batches import FINDINGS_PER_VOTE
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.submission import CheckInput, Panel, Reviewer, split_piece_id
from roundtable_bot.core.review.submitting import Reread
from tests.support.rules import Bench, panel_of

X = {"x": 1, "y": 1}
SAME_SEATS = (panel_of("a"), panel_of("a", phase="testing"))


@pytest.mark.parametrize(
    ("sizes", "batches"),
    [
        ([4, 6, 4, 6], [[4, 6], [4, 6]]),
        ([4, 4, 4], [[4, 4], [4]]),
        ([11, 1, 11], [[11], [1], [11]]),
    ],
)
def test_batches_are_filled_to_the_limit_and_drop_nothing(sizes, batches):
    turns = Bench("a", batch_size=10).push({"x": 1}, pieces=tuple(sizes)).due()
    assert [[sizes[int(piece[0])] for piece in turn.about] for turn in turns] == batches


def test_a_command_seat_gets_whole_patches_and_only_those_that_it_has_not_read():
    panel = Panel("implementation", (Reviewer("a", "command", whole_files=True),), "all")
    bench = Bench(panels=(panel,)).push(X, pieces=(60, 60))
    assert [turn.about for turn in bench.due()] == [("0:x", "1:x"), ("0:y", "1:y")]
    bench.read().push({"x": 1, "y": 2}, pieces=(60, 60))
    assert [turn.about for turn in bench.due()] == [("0:y", "1:y")]


def test_a_path_may_hold_a_colon():
    (turn,) = Bench("a").push({"c:d": 1}, pieces=(1, 1)).due()
    assert [split_piece_id(piece) for piece in turn.about] == [("c:d", 0), ("c:d", 1)]


def test_every_batch_is_a_turn_of_its_own():
    turns = Bench().push(X, pieces=(60, 60)).due()
    assert len({turn.id for turn in turns}) == 12


def test_round_one_is_checks_readings_and_the_merge_and_round_two_is_the_vote():
    bench = Bench("ab", checks=["lint"], moderator="m").push(X)
    turns = bench.due()
    turns += bench.check().read("a", "overflow").read("b").due()
    assert not bench.review.voted
    turns += bench.moderate().due()
    rounds = {(turn.task, turn.round, turn.phase) for turn in turns}
    first = {(task, 1, "implementation") for task in ("review", "check", "merge")}
    assert rounds == {*first, ("vote", 2, "implementation")}
    assert bench.vote("a", "uphold").review.voted
    assert not bench.push({"x": 2}).review.voted


def test_nobody_votes_while_a_seat_is_still_reading():
    bench = Bench().push(X).read("abc", "overflow").push({"x": 2, "y": 1}).read("ab")
    assert bench.due("vote") == []


@pytest.mark.parametrize(
    ("paths", "size", "lots"),
    [
        (["x", "y"], 50, [("F1", "F2")]),
        (["x", "y"], 51, [("F1",), ("F2",)]),
        ([None, "x"], 100, [("F1", "F2")]),
    ],
)
def test_a_vote_is_on_as_many_files_as_fit_a_prompt(paths, size, lots):
    bench = Bench("ab").push(X, pieces=(size,))
    titles = zip(["overflow", "deadlock"], paths, strict=True)
    bench.say("a", *(bench.report("a", title, path) for title, path in titles)).read("ab")
    assert [turn.about for turn in bench.due("vote", "a")] == lots
    assert len({turn.id for turn in bench.due()}) == 2 * len(lots)


def test_a_long_ballot_is_cut_and_every_lot_needs_its_votes():
    bench = Bench("ab", "any_one").push(X)
    many = [bench.report("a", key=str(number)) for number in range(FINDINGS_PER_VOTE + 1)]
    turns = bench.say("a", *many).read("b").due("vote")
    assert [len(turn.about) for turn in turns] == [FINDINGS_PER_VOTE] * 2 + [1] * 2
    assert len({turn.id for turn in turns}) == 4
    bench.finish(turns[0], bench.votes(turns[0], lambda: "refute"))
    assert (bench.due(), bench.verdict) == (turns[1:], "changes_requested")


def test_there_is_no_vote_on_what_is_dismissed_closed_or_found_by_a_check():
    assert Bench(checks=["lint"]).push(X).read().check("unused").due() == []
    dismissed = Bench().push(X).read("a", "overflow").read()
    dismissed.do(Dismiss("F1", "maintainer", "Intended."))
    assert dismissed.due() == []


@pytest.mark.parametrize("again", [lambda b: b.push({"x": 2}), lambda b: b.do(Reread("person"))])
def test_an_older_summary_does_not_stand_in_for_a_new_one(again):
    bench = Bench("a", moderator="m").push(X).read("a").fail("m")
    again(bench)
    assert len(bench.read("a").due("merge")) == 1


def test_the_moderator_speaks_again_after_a_late_reading():
    bench = Bench(moderator="m").push(X).read("a", "overflow").fail("b", "c").moderate()
    bench.do(Retry())
    (stale,) = bench.read("b", "deadlock").fail("c").due("merge")
    bench.do(Retry())
    bench.read("c").finish(stale, Moderated(stale.phase, "", (("F1", "R2"),)))
    assert len(bench.moderate().review.findings) == 2


def test_nothing_waits_for_the_summary():
    bench = Bench(moderator="m").push(X)
    assert [turn.task for turn in bench.due()] == ["review", "review", "review", "merge"]
    assert bench.read().verdict == "approved"
    assert (bench.moderate().review.summary, bench.due()) == ("A summary.", [])
    assert len(bench.push({"x": 2}).read("a", "overflow").read().due("vote")) == 3


def test_the_same_seats_in_two_phases_have_turns_of_their_own():
    bench = Bench(panels=SAME_SEATS, moderator="m").push(X)
    (first,) = bench.due("review")
    bench.read("a").fail("m")
    bench.finish(first, PatchesRead("testing", "a", first.about, ()))
    assert [(turn.task, turn.phase) for turn in bench.due()] == [("review", "testing")]
    assert bench.read("a").verdict == "approved"


@pytest.mark.parametrize(
    "change",
    [{"base": "other"}, {"config": "other"}, {"checks": (CheckInput("lint", "a new report"),)}],
)
def test_a_check_that_ran_on_other_input_does_not_count(change):
    bench = Bench(checks=["lint"]).push(X).read()
    (stale,) = bench.due()
    bench.amend(**change).read().finish(stale, CheckRan("lint", stale.id, ()))
    assert bench.verdict == "incomplete"


def test_one_checks_failure_is_not_anothers():
    bench = Bench(checks=["lint", "secrets"]).push(X).read().fail("lint")
    assert [turn.seat for turn in bench.due()] == ["secrets"]


def raised_again(bench, seat):
    bench.do(Retry())
    bench.read(seat, "overflow").fail(*(turn.seat for turn in bench.due("review")))


def there_and_back(bench):
    bench.push({"x": 1, "y": 2}).push(X)


@pytest.mark.parametrize("before", [lambda bench: None, there_and_back])
@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda bench: raised_again(bench, "e"),
        lambda bench: (raised_again(bench, "d"), raised_again(bench, "e")),
        lambda bench: (raised_again(bench, "e"), bench.push({"x": 1, "y": 3})),
        lambda bench: (there_and_back(bench), bench.push({"x": 1, "y": 3})),
        there_and_back,
    ],
)
def test_a_refutation_in_flight_is_void_once_there_is_more_to_refute(before, meanwhile):
    bench = Bench("abcdefg").push(X).read("a", "overflow").read("bcfg").fail("d", "e")
    before(bench)
    (turn,) = bench.fail(*(turn.seat for turn in bench.due("review"))).due("vote", "b")
    answer = bench.votes(turn, lambda: "refute")
    meanwhile(bench)
    assert not any(isinstance(event, VotesCast) for event in bench.finish(turn, answer))


def test_a_late_vote_counts_in_a_later_phase_too():
    bench = Bench(panels=(panel_of("a"), panel_of("pq", phase="testing"))).push(X).read("a")
    (turn,) = bench.read("p", "deadlock", "overflow").read("q").due("vote", "q")
    answer = bench.votes(turn, lambda: "uphold")
    bench.do(Dismiss("F1", "maintainer", "Intended."))
    bench.finish(turn, answer)
    assert bench.statuses == ["dismissed", "confirmed"]
