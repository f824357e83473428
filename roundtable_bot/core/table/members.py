"""Commands for a table's agents: join, leave, seat the panel and switch auto-pilot."""

from collections.abc import Sequence

from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.core.table.events import (
    AgentJoined,
    AgentLeft,
    AutoPilotSwitched,
    PanelSeated,
    VoterDropped,
)
from roundtable_bot.core.table.flow import notice
from roundtable_bot.core.table.inputs import check_name, normalize_role, quoted
from roundtable_bot.core.table.messages import check_not_completed
from roundtable_bot.core.table.state import PLANNER, REVIEWER, SYSTEM, Agent, Table
from roundtable_bot.errors import Refused


class NotFound(Refused):
    """There is no such topic or agent."""


class Join(Command):
    name: str
    role: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table, role = state[Table], normalize_role(self.role)
        check_name("agent name", self.name)
        check_name("role", role)
        check_not_completed(table)
        _check_name_is_free(table, self.name)
        if role == SYSTEM:
            raise Refused("The role system is the hub's own. Use planner, reviewer or another.")
        if role == PLANNER and table.planner is not None:
            raise Refused(
                f"PLANNER_ALREADY_ASSIGNED: {quoted(table.planner)} is the planner of topic "
                f"{quoted(table.name)}. Join as a reviewer, or wait until it unregisters."
            )
        return [AgentJoined(self.name, role)]


class SeatPanel(Command):
    """Seat those of the configured reviewers who are not at the table yet."""

    seats: tuple[str, ...]
    base: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table = state[Table]
        check_not_completed(table)
        new = [name for name in self.seats if name not in table.seats]
        for name in new:
            _check_name_is_free(table, name)
        joined = [AgentJoined(name, REVIEWER, configured=True) for name in new]
        return joined if table.base else [PanelSeated(self.base), *joined]


class Leave(Command):
    """A vote that was cast stays. One that was still to come leaves the count."""

    name: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table = state[Table]
        _outside_agent(table, self.name)
        if table.status != "IN_REVIEW" or self.name not in table.current.pending:
            return [AgentLeft(self.name)]
        text = f"{self.name} left without voting, and drops out of round {table.round_number}."
        return [AgentLeft(self.name), VoterDropped(self.name), notice(table, text)]


class SwitchAutoPilot(Command):
    name: str
    enabled: bool

    def decide(self, state: State, now: float) -> Sequence[Event]:
        unchanged = _outside_agent(state[Table], self.name).auto_pilot == self.enabled
        return [] if unchanged else [AutoPilotSwitched(self.name, self.enabled)]


def _check_name_is_free(table: Table, name: str) -> None:
    if name in table.agents:
        raise Refused(
            f"Agent {quoted(name)} is already registered on topic {quoted(table.name)}. "
            "If that is you, carry on; if not, choose another name."
        )


def _outside_agent(table: Table, name: str) -> Agent:
    agent = table.agents.get(name)
    if agent is None:
        raise NotFound(
            f"Agent {quoted(name)} not found on topic {quoted(table.name)}. "
            "list_agents shows who is there."
        )
    if agent.configured:
        raise Refused(
            f"{quoted(name)} is a configured seat: the hub takes its turns, and it never leaves "
            "the count. To go on without it, create a new topic."
        )
    return agent
