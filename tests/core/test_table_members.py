"""Who may sit at the hub's table, and who may say what there."""

from dataclasses import replace

import pytest

from roundtable_bot.core.engine import apply
from roundtable_bot.core.hiding import HideTopic, is_hidden
from roundtable_bot.core.table import inputs
from roundtable_bot.core.table.events import MessagePosted
from roundtable_bot.core.table.members import Join, Leave, SeatPanel, SwitchAutoPilot
from roundtable_bot.core.table.messages import (
    SendMessage,
    WithMessageIds,
    action_for,
    allowed_kinds,
)
from roundtable_bot.core.table.state import POLICIES, Agent, Table
from roundtable_bot.core.table.topics import (
    DeleteTable,
    OpenTable,
    SetBreakpoint,
)
from roundtable_bot.errors import Refused
from tests.support.rules import Topic
from tests.support.tables import TIMEOUT, Sitting

VOTES = {"APPROVAL", "REJECTION", "REVIEW"}
OPEN = OpenTable(8, "other", None, "all", 1, ("ONE",))
SEAT = SeatPanel(("s",), "tip")


def completed(sitting):
    return sitting.plan().approve("ab").plan().approve("ab")


@pytest.mark.parametrize(
    ("story", "planner", "reviewer", "actions"),
    [
        (lambda s: s, {"PLAN"}, set(), ["submit", "wait"]),
        (lambda s: s.plan(), set(), VOTES, ["wait", "review"]),
        (lambda s: s.plan().approve("a"), set(), VOTES, ["wait", "wait"]),
        (lambda s: s.plan().reject("a"), {"REVISION"}, set(), ["revise", "wait"]),
        (lambda s: s.plan().reject("b"), {"REVISION"}, VOTES, ["revise", "wait"]),
        (lambda s: s.act(SEAT).plan().reject("a"), {"REVISION"}, set(), ["wait", "wait"]),
        (lambda s: s.act(SetBreakpoint("IN_REVIEW")).plan(), set(), set(), ["wait", "wait"]),
        (completed, set(), set(), ["done", "done"]),
    ],
)
def test_what_each_may_send_and_is_told_to_do(story, planner, reviewer, actions):
    table = story(Sitting().act(SwitchAutoPilot("p", True), SwitchAutoPilot("a", True))).table
    kinds = [set(allowed_kinds(table, table.agents[name])) for name in "pa"]
    assert kinds == [{*planner, "CHAT"}, {*reviewer, "CHAT"}]
    assert [action_for(table, name) for name in ("p", "a", "b", "nobody")] == [
        *actions,
        "stop",
        "stop",
    ]


@pytest.mark.parametrize(
    ("story", "says"),
    [
        (lambda s: completed(s).send("a", "CHAT"), "TOPIC_COMPLETED:"),
        (lambda s: completed(s).act(Join("c", "reviewer")), "TOPIC_COMPLETED:"),
        (lambda s: completed(s).act(SEAT), "TOPIC_COMPLETED:"),
        (lambda s: s.plan().approve("z"), "NOT_REGISTERED:"),
        (lambda s: s.act(SEAT).plan().approve("s"), "NOT_REGISTERED:"),
        (lambda s: s.approve("a"), r"^INVALID_STATE_TRANSITION:.*types: CHAT\.$"),
        (lambda s: s.plan().reject("a").approve("p"), r"types: REVISION, CHAT\.$"),
        (lambda s: s.plan().reject("a").send("a", "PLAN"), r"types: CHAT\.$"),
        (lambda s: s.plan().reject("a").approve("a"), "^INVALID_STATE.* ROUND_DECIDED:"),
        (lambda s: s.plan().send("a", "APPROVAL", seen=0), r"STALE_STATE:.*\[1\]"),
        (lambda s: s.plan().reject("ab").send("p", "REVISION", seen=2), r"STALE_STATE:.*\[3\]"),
        (lambda s: s.plan().approve("ab").send("p", "PLAN", seen=1), r"STALE_STATE:.*\[2, 3\]"),
        (lambda s: s.plan().act(Join("c", "reviewer")).approve("c"), "NOT_IN_REVIEWER_SET:"),
        (lambda s: s.send("p", "PLAN", " \n"), "cannot be blank"),
        (lambda s: s.send("p", "CHAT", "x" * (inputs.LONGEST_MESSAGE + 1)), "message is too long"),
        (lambda s: s.act(Join("q", " Planner ")), "PLANNER_ALREADY_ASSIGNED: 'p'"),
        (lambda s: s.act(Join("a", "reviewer")), "already registered"),
        (lambda s: s.act(SeatPanel(("a",), "tip")), "already registered"),
        (lambda s: s.act(Join("c", "System")), "the hub's own"),
        (lambda s: s.act(Join(" ", "reviewer")), "The agent name must"),
        (lambda s: s.act(Join("c" * 501, "reviewer")), "The agent name is too long"),
        (lambda s: s.act(Join("c", "two\nlines")), "The role must"),
        (lambda s: s.act(Leave("z\nz")), "'z z' not found"),
        (lambda s: s.act(SEAT, Leave("s")), "configured seat"),
        (lambda s: s.act(OPEN), "already exists"),
    ],
)
def test_a_refusal_names_its_cause(story, says):
    with pytest.raises(Refused, match=says):
        story(Sitting())


def test_chat_needs_no_reading_and_unread_chat_blocks_nothing():
    sitting = Sitting("a").plan().send("p", "CHAT", "", seen=0)
    assert sitting.send("a", "APPROVAL", "", seen=1).table.phase == "TWO"
    assert sitting.send("p", "CHAT", seen=0).table.messages[-1].kind == "CHAT"


def test_a_late_vote_belongs_to_the_phase_that_it_is_about():
    table = Sitting("ab", "any_one").plan().approve("a").reject("b").table
    assert (table.phase, table.messages[-1].phase) == ("TWO", "ONE")


def test_one_who_joins_during_a_vote_takes_part_from_the_next_round():
    sitting = Sitting().plan().act(Leave("p"), Join("q", "planner"), Join("c", "Security"))
    agents = sitting.wait(5).send("c", "CHAT").table.agents
    assert agents["c"] == Agent("c", "security", 2, registered_at=100, spoke_at=105)
    assert [agents[name].joined_at_round for name in "aq"] == [0, 1]


def test_seating_the_panel_again_adds_only_new_seats_and_keeps_the_base():
    table = Sitting("").act(SEAT, SeatPanel(("s", "t"), "later")).table
    roles = [(agent.name, agent.role) for agent in table.agents.values() if agent.configured]
    assert (roles, table.base) == ([("s", "reviewer"), ("t", "reviewer")], "tip")


def test_a_stalled_plan_can_be_replaced():
    assert Sitting("").plan().plan().table.round_number == 2


def test_switching_auto_pilot_to_what_it_is_stores_nothing():
    assert Sitting().do(SwitchAutoPilot("a", False)) == []


def test_message_ids_rise_across_tables_and_past_a_deletion():
    sitting = Sitting().send("ab", "CHAT")
    sitting.do(WithMessageIds(SendMessage("a", "CHAT", "Words.", 0), after=40))
    assert [message.id for message in sitting.table.since(1)] == [2, 41]
    assert sitting.table.latest_by_role["reviewer"].id == 41
    assert sitting.act(DeleteTable()).table == Table(id=7, last_message_id=41)
    assert sitting.act(OPEN).table.last_message_id == 41
    with pytest.raises(ValueError, match="must rise"):
        apply(sitting.state, MessagePosted("system", "system", "SYSTEM", "ONE", 0, "", id=41), 0)


def test_a_topic_keeps_its_settings():
    table = Sitting(policy="majority").table
    settings = (table.name, table.description, table.policy, table.timeout_seconds)
    assert (table.id, *settings, table.created_at) == (
        7,
        "login",
        "A form.",
        "majority",
        TIMEOUT,
        100,
    )


@pytest.mark.parametrize(
    ("field", "most", "too_much", "says"),
    [
        ("name", "x" * inputs.LONGEST_NAME, "", "The topic name must"),
        ("description", "x" * 50_000, "x" * 50_001, "The description is too long"),
        ("timeout_seconds", 1, 0, "roundTimeoutSeconds"),
        ("timeout_seconds", inputs.LONGEST_TIMEOUT, inputs.LONGEST_TIMEOUT + 1, "roundTimeout"),
        ("phases", ("ONE",), (), "phases"),
        ("phases", ("ONE",) * 100, ("ONE",) * 101, "phases"),
        ("phases", ("ONE",), (" ",), "The phase name must"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_the_limits_of_a_topic(field, most, too_much, says):
    assert Topic().do(replace(OPEN, **{field: most}))
    with pytest.raises(Refused, match=says):
        Topic().do(replace(OPEN, **{field: too_much}))


def test_enum_inputs_ignore_case():
    assert inputs.one_of("policy", " Any_One ", POLICIES) == "any_one"
    with pytest.raises(Refused, match="Use ALL, MAJORITY, ANY_ONE"):
        inputs.one_of("policy", "most", POLICIES)


def test_a_hidden_topic_shows_again_when_something_happens_in_it():
    sitting = Sitting()
    assert [len(sitting.do(HideTopic())), len(sitting.do(HideTopic()))] == [1, 0]
    assert not is_hidden(sitting.send("a", "CHAT").state)
