"""How a round at the hub's table opens and ends, and where it pauses."""

import pytest

from roundtable_bot.core.table.members import Join, Leave, SeatPanel
from roundtable_bot.core.table.messages import PostSeatVotes, SeatVote
from roundtable_bot.core.table.state import Pause, TableMessage
from roundtable_bot.core.table.topics import ReleasePause, RemoveBreakpoint, SetBreakpoint
from roundtable_bot.errors import Refused
from tests.support.tables import TIMEOUT, Sitting

RELEASE = ReleasePause("person")


@pytest.mark.parametrize(
    ("policy", "reviewers", "approvers", "rejecters", "ending"),
    [
        ("all", "abc", "ab", "", None),
        ("all", "abc", "abc", "", "approved"),
        ("all", "abc", "ab", "c", "rejected"),
        ("majority", "ab", "a", "", None),
        ("majority", "ab", "a", "b", "rejected"),
        ("majority", "abc", "a", "b", None),
        ("majority", "abc", "ab", "", "approved"),
        ("majority", "abcd", "ab", "", None),
        ("majority", "abcd", "ab", "cd", "rejected"),
        ("majority", "abc", "aa", "", None),
        ("any_one", "ab", "", "a", None),
        ("any_one", "ab", "b", "a", "approved"),
        ("any_one", "ab", "", "ab", "rejected"),
    ],
)
def test_only_a_quorum_passes_in_whatever_order(policy, reviewers, approvers, rejecters, ending):
    status = {None: "IN_REVIEW", "approved": "WAITING_FOR_INPUT", "rejected": "REVISION_REQUESTED"}
    one = Sitting(reviewers, policy).plan().approve(approvers).reject(rejecters)
    other = Sitting(reviewers, policy).plan().send(rejecters, "REVIEW").approve(approvers)
    for sitting in (one, other):
        assert (sitting.table.round.ending, sitting.status) == (ending, status[ending])


def test_a_second_vote_replaces_the_first():
    sitting = Sitting("abc", "majority").plan().approve("a").reject("a").approve("b")
    assert sitting.status == "IN_REVIEW"


def test_every_phase_is_approved_in_turn_and_then_the_topic_is_completed():
    sitting = Sitting("a", phases=("ONE", "TWO", "THREE")).plan().approve("a")
    text = "Phase ONE is approved. Phase TWO begins with the planner's PLAN."
    assert sitting.table.messages == [
        TableMessage(1, "p", "planner", "PLAN", "ONE", 0, "Words.", 100),
        TableMessage(2, "a", "reviewer", "APPROVAL", "ONE", 1, "Words.", 100),
        TableMessage(3, "system", "system", "SYSTEM", "TWO", 1, text, 100),
    ]
    table = sitting.plan().approve("a").table
    assert (table.status, table.progress, table.round_number) == ("WAITING_FOR_INPUT", "3 of 3", 2)
    assert [message.id for message in table.approved] == [1, 4]
    assert sitting.plan().approve("a").status == "COMPLETED"


def test_a_revision_answers_the_objections_and_starts_with_no_votes():
    sitting = Sitting().plan()
    assert (sitting.table.round.earlier_objections, sitting.table.round.head) == ([], "tree")
    round = sitting.approve("a").reject("b").send("p", "REVISION").table.round
    assert ([m.sender for m in round.earlier_objections], round.pending) == (["b"], ["a", "b"])


def test_silence_ends_a_round_at_its_deadline_and_never_approves():
    sitting = Sitting("abc").plan().approve("a")
    assert sitting.wait(TIMEOUT - 1).status == "IN_REVIEW"
    assert sitting.wait(1).status == "REVISION_REQUESTED"
    assert (sitting.table.round.ending, sitting.table.round.deadline) == ("timed_out", None)
    assert sitting.notices == [
        "Round 1 timed out after 60 seconds. Silent: b, c. It had 1 approval and needed 3."
    ]
    assert sitting.approve("bc").status == "REVISION_REQUESTED"


def test_a_plan_with_no_reviewer_waits_for_the_first_to_join():
    sitting = Sitting("").plan().wait(TIMEOUT * 2)
    assert sitting.status == "STALLED"
    assert sitting.act(Join("a", "security")).approve("a").table.phase == "TWO"


def test_nobody_votes_on_their_own_submission():
    sitting = Sitting("").plan().act(Leave("p"), Join("p", "reviewer"), Join("q", "planner"))
    assert sitting.status == "STALLED"


def test_a_leaver_drops_out_of_the_count_unless_it_has_voted():
    passed = Sitting().plan().approve("a").act(Leave("b"))
    assert passed.table.phase == "TWO"
    assert passed.notices[0] == "b left without voting, and drops out of round 1."
    held = Sitting("abc", "majority").plan().reject("a").act(Leave("a")).approve("b")
    assert (held.status, held.table.round.voters) == ("IN_REVIEW", ["a", "b", "c"])
    assert Sitting("a").plan().act(Leave("a")).status == "STALLED"
    assert Sitting().act(Leave("a")).plan().table.round.voters == ["b"]


def test_a_configured_seat_that_fails_stays_in_the_count():
    sitting = Sitting("a", "majority").act(SeatPanel(("s", "t"), "tip")).plan()
    assert sitting.table.pending_seats == ["s", "t"]
    assert sitting.approve("a").fail("s").status == "IN_REVIEW"
    assert (sitting.fail("t").status, sitting.table.pending_seats) == ("REVISION_REQUESTED", [])
    assert sitting.table.round.ending == "seats_failed"
    assert sitting.notices[1:] == [
        "t failed, so it stays in the count and does not approve: down",
        "Round 1 cannot pass without s, t. It had 1 approval and needed 2.",
    ]
    assert len(sitting.send("p", "REVISION").table.pending_seats) == 2


def test_the_votes_of_seats_count_once_and_only_for_the_submission_that_they_read():
    sitting = Sitting("a").act(SeatPanel(("s",), "tip")).plan()
    votes = PostSeatVotes(1, [SeatVote("s", "APPROVAL", "Fine.")])
    assert len(sitting.act(votes, votes).table.round.verdicts) == 1
    assert sitting.reject("a").send("p", "REVISION").act(votes).table.pending_seats == ["s"]


def test_seats_that_fail_at_once_are_all_noted():
    sitting = Sitting("").act(SeatPanel(tuple("stuv"), "tip")).plan().fail(*"stuv")
    assert sitting.table.round.failed == set("stuv")


def test_a_seat_may_answer_late_until_the_topic_is_completed():
    sitting = Sitting("a", "any_one").act(SeatPanel(("s",), "tip"))
    assert sitting.table.pending_seats == []
    assert len(sitting.plan().approve("a").table.pending_seats) == 1
    assert sitting.plan().approve("a").table.pending_seats == []


def test_a_breakpoint_before_review_pauses_every_round():
    sitting = Sitting("a").act(SetBreakpoint("IN_REVIEW")).plan()
    assert (sitting.status, sitting.table.pause) == ("BREAKPOINT", Pause("IN_REVIEW", 2))
    assert sitting.notices == [
        "BREAKPOINT before IN_REVIEW, in phase ONE. A person must release it."
    ]
    assert (sitting.act(RELEASE).status, sitting.table.pause) == ("IN_REVIEW", None)
    assert sitting.reject("a").send("p", "REVISION").status == "BREAKPOINT"


def test_a_breakpoint_at_approval_holds_every_phase_and_one_at_completion_the_last():
    sitting = Sitting("a").act(SetBreakpoint("APPROVED"), SetBreakpoint("COMPLETED"))
    table = sitting.plan().approve("a").table
    assert (table.status, table.phase) == ("BREAKPOINT", "ONE")
    assert sitting.act(RELEASE).plan().approve("a").table.pause.before == "APPROVED"
    assert sitting.act(RELEASE).table.pause.before == "COMPLETED"
    assert sitting.act(RELEASE).status == "COMPLETED"


def test_a_release_does_not_open_a_round_that_has_passed_again():
    sitting = Sitting("a").act(SetBreakpoint("APPROVED")).plan().approve("a")
    assert sitting.act(Join("b", "reviewer"), RELEASE).table.phase == "TWO"


def test_removing_a_breakpoint_neither_releases_its_pause_nor_traps_it():
    sitting = Sitting("a").act(SetBreakpoint("APPROVED")).plan().approve("a")
    assert sitting.act(RemoveBreakpoint("APPROVED", "person")).status == "BREAKPOINT"
    assert sitting.act(RELEASE).plan().approve("a").status == "COMPLETED"
    assert [event.by for event in sitting.events if hasattr(event, "by")] == ["person"] * 2


def test_a_release_is_for_the_pause_that_the_person_saw():
    sitting = Sitting("a").act(SetBreakpoint("IN_REVIEW"), SetBreakpoint("APPROVED")).plan()
    seen = ReleasePause("person", sitting.table.pause.notice)
    with pytest.raises(Refused, match="moved on"):
        sitting.act(seen).approve("a").act(seen)


@pytest.mark.parametrize(
    ("command", "says"),
    [
        (SetBreakpoint("APPROVED"), "already set"),
        (RemoveBreakpoint("COMPLETED", "person"), "No breakpoint"),
        (RELEASE, "not at a breakpoint"),
    ],
)
def test_a_breakpoint_is_set_once_and_only_what_is_there_is_removed(command, says):
    with pytest.raises(Refused, match=says):
        Sitting().act(SetBreakpoint("APPROVED"), command)
