"""Whatever agents and people do, in whatever order, a table keeps its promises."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.core.engine import apply
from roundtable_bot.core.state import State
from roundtable_bot.core.table.events import TableAdvanced, TableCompleted, VotingClosed
from roundtable_bot.core.table.flow import SettleTable
from roundtable_bot.core.table.members import Join, Leave, SwitchAutoPilot
from roundtable_bot.core.table.messages import (
    SendMessage,
    action_for,
    with_follow_ups,
)
from roundtable_bot.core.table.state import BREAKPOINT_STATUSES, POLICIES, Table
from roundtable_bot.core.table.topics import (
    OpenTable,
    ReleasePause,
    RemoveBreakpoint,
    SetBreakpoint,
)
from roundtable_bot.errors import Refused

READ_ALL = 10**9
reviewers, guards = st.sampled_from("abcd"), st.sampled_from(BREAKPOINT_STATUSES)
verdicts = st.sampled_from(["APPROVAL", "APPROVAL", "REJECTION"])
steps = st.one_of(
    st.builds(Join, reviewers, st.just("reviewer")),
    st.builds(Leave, reviewers),
    st.lists(
        st.builds(SendMessage, reviewers, verdicts, st.just(""), st.just(READ_ALL)), max_size=5
    ),
    st.just([SendMessage("p", kind, "Work.", READ_ALL) for kind in ("PLAN", "REVISION")]),
    st.builds(SetBreakpoint, guards),
    st.builds(RemoveBreakpoint, guards, st.just("person")),
    st.just(ReleasePause("person")),
    st.just("time passes"),
)


class Model:
    def __init__(self, policy):
        self.state, self.now = State("t"), 1.0
        self.do(OpenTable(1, "t", None, policy, 10, ("ONE", "TWO", "THREE")))
        self.do(Join("p", "planner"))

    @property
    def table(self):
        return self.state[Table]

    def do(self, command):
        for step in with_follow_ups([command], 0):
            for event in step.decide(self.state, self.now):
                self.check(event)
                apply(self.state, event, self.now)
        assert not SettleTable().decide(self.state, self.now)

    def check(self, event):
        table = self.table
        if event == VotingClosed("approved"):
            since = table.since(table.round.submission.id)
            latest = {m.sender: m.kind for m in since if m.role == "reviewer"}
            yes, seats = list(latest.values()).count("APPROVAL"), len(table.round.voters)
            assert yes > {"all": seats - 1, "majority": seats / 2, "any_one": 0}[table.policy]
            assert yes > 0
        if isinstance(event, TableAdvanced | TableCompleted):
            assert table.round.ending == "approved" and table.round.submission.phase == table.phase
            assert "APPROVED" not in table.breakpoints - table.round.released


@settings(max_examples=200)
@given(st.sampled_from(POLICIES), st.lists(steps, min_size=15, max_size=60))
def test_only_a_quorum_passes_and_auto_pilot_always_finds_the_way_on(policy, script):
    model = Model(policy)
    for step in script:
        if step == "time passes":
            model.now += 6
            step = SettleTable()
        for command in step if isinstance(step, list) else [step]:
            with suppress(Refused):
                model.do(command)

    if model.table.status != "COMPLETED":
        model.do(Join("newcomer", "reviewer"))
    sends = {"submit": "PLAN", "revise": "REVISION", "review": "APPROVAL"}
    for _ in range(20):
        if model.table.pause:
            model.do(ReleasePause("person"))
        for name in model.table.agents:
            model.do(SwitchAutoPilot(name, True))
            if kind := sends.get(action_for(model.table, name)):
                model.do(SendMessage(name, kind, "Work.", model.table.last_message_id))
    assert model.table.status == "COMPLETED"
