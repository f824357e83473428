"""A table's events. An agent's name is always in a field that the log does not mask."""

from dataclasses import dataclass

from roundtable_bot.core.state import Event, State
from roundtable_bot.core.table.state import (
    PLANNER,
    SUBMISSIONS,
    VERDICTS,
    Agent,
    BreakpointStatus,
    Ending,
    MessageKind,
    Pause,
    Policy,
    Round,
    Table,
    TableMessage,
)
from roundtable_bot.core.text import Name


class TableOpened(Event):
    id: int
    name: Name
    description: str | None
    policy: Policy
    timeout_seconds: int
    phases: tuple[str, ...]

    def apply(self, state: State) -> None:
        state.parts[Table] = Table(
            is_open=True,
            id=self.id,
            name=self.name,
            description=self.description,
            policy=self.policy,
            timeout_seconds=self.timeout_seconds,
            phases=self.phases,
            created_at=state.updated_at,
            last_message_id=state[Table].last_message_id,
        )


class TableDeleted(Event):
    def apply(self, state: State) -> None:
        table = state[Table]
        state.parts[Table] = Table(id=table.id, last_message_id=table.last_message_id)


class AgentJoined(Event):
    name: Name
    role: str
    configured: bool = False

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        first = table.round_number + (table.status == "IN_REVIEW" and self.role != PLANNER)
        table.agents[self.name] = Agent(
            self.name, self.role, first, state.updated_at, self.configured
        )


class PanelSeated(Event):
    base: Name

    def apply(self, state: State) -> None:
        state.edit(Table).base = self.base


class AgentLeft(Event):
    name: Name

    def apply(self, state: State) -> None:
        del state.edit(Table).agents[self.name]


class AutoPilotSwitched(Event):
    name: Name
    enabled: bool

    def apply(self, state: State) -> None:
        state.edit(Table).agents[self.name].auto_pilot = self.enabled


class MessagePosted(Event):
    name: Name
    role: str
    kind: MessageKind
    phase: Name
    round: int
    content: str
    head: Name | None = None
    # Ids rise across all tables, so `WithMessageIds` fills this in.
    id: int = 0

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        if self.id <= table.last_message_id:
            raise ValueError("message ids must rise")
        fields = (self.name, self.role, self.kind, self.phase, self.round, self.content)
        is_late = self.kind in VERDICTS and table.current.ending is not None
        message = TableMessage(self.id, *fields, state.updated_at, is_late)
        table.messages.append(message)
        table.latest_by_role[self.role] = message
        table.last_message_id = self.id
        if self.kind != "SYSTEM":
            table.agents[self.name].spoke_at = message.at
        if self.kind in SUBMISSIONS:
            objections = table.round.objections if table.round else []
            table.round = Round(table.round_number + 1, message, self.head, objections)
            # Until it has voters, which is at once if there are any.
            table.status = "STALLED"
        elif self.kind in VERDICTS:
            table.current.votes[self.name] = message
            table.current.verdicts.append(message)


@dataclass(frozen=True, slots=True)
class Voter:
    name: Name


class VotingOpened(Event):
    voters: tuple[Voter, ...]
    deadline: float

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.current.voters = [voter.name for voter in self.voters]
        table.current.deadline, table.status = self.deadline, "IN_REVIEW"
        # A vote is opened again if the seats withdraw their approval at a breakpoint.
        table.current.ending = table.pause = None


class VoterDropped(Event):
    name: Name

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.current.voters.remove(self.name)
        if not table.current.voters:
            table.current.deadline, table.status = None, "STALLED"


class VoterFailed(Event):
    name: Name

    def apply(self, state: State) -> None:
        state.edit(Table).current.failed.add(self.name)


class VotingClosed(Event):
    verdict: Ending

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.current.ending, table.current.deadline = self.verdict, None
        table.status = "APPROVED" if self.verdict == "approved" else "REVISION_REQUESTED"
        # The other endings come with a message.
        if self.verdict in ("approved", "rejected"):
            table.add_milestone(f"Round {table.round_number} is {self.verdict}.", state.updated_at)


class TableAdvanced(Event):
    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.approved.append(table.current.submission)
        table.phase_index += 1
        table.status = "WAITING_FOR_INPUT"


class TableCompleted(Event):
    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.status = "COMPLETED"
        table.add_milestone("Every phase is approved. The topic is completed.", state.updated_at)


class BreakpointSet(Event):
    status: BreakpointStatus

    def apply(self, state: State) -> None:
        state.edit(Table).breakpoints.add(self.status)


class BreakpointRemoved(Event):
    status: BreakpointStatus
    by: str

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.breakpoints.remove(self.status)
        text = f"The breakpoint before {self.status} was removed by {self.by}."
        table.add_milestone(text, state.updated_at)


class TablePaused(Event):
    status: BreakpointStatus

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.pause, table.status = Pause(self.status, table.last_message_id), "BREAKPOINT"


class PauseReleased(Event):
    status: BreakpointStatus
    by: str

    def apply(self, state: State) -> None:
        table = state.edit(Table)
        table.current.released.add(self.status)
        table.pause = None
        text = f"The breakpoint before {self.status} was released by {self.by}."
        table.add_milestone(text, state.updated_at)
        table.status = "STALLED" if self.status == "IN_REVIEW" else "APPROVED"
