"""Commands that open or delete a table, and that set, remove or release a breakpoint."""

from collections.abc import Sequence

from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.core.table import inputs
from roundtable_bot.core.table.events import (
    BreakpointRemoved,
    BreakpointSet,
    PauseReleased,
    TableDeleted,
    TableOpened,
)
from roundtable_bot.core.table.inputs import check_name, check_size, quoted
from roundtable_bot.core.table.state import BreakpointStatus, Pause, Policy, Table
from roundtable_bot.errors import Refused


class OpenTable(Command):
    id: int
    name: str
    description: str | None
    policy: Policy
    timeout_seconds: int
    phases: tuple[str, ...]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        check_name("topic name", self.name)
        check_size("description", self.description or "", inputs.LONGEST_DESCRIPTION)
        if not 1 <= self.timeout_seconds <= inputs.LONGEST_TIMEOUT:
            raise Refused(f"roundTimeoutSeconds must be from 1 to {inputs.LONGEST_TIMEOUT:,}.")
        if not 1 <= len(self.phases) <= inputs.MOST_PHASES:
            raise Refused(f"A topic has from 1 to {inputs.MOST_PHASES} phases.")
        for phase in self.phases:
            check_name("phase name", phase)
        if state[Table].is_open:
            raise Refused(
                f"Topic {quoted(state[Table].name)} already exists. Join it, or use another name."
            )
        settings = (self.description, self.policy, self.timeout_seconds, self.phases)
        return [TableOpened(self.id, self.name, *settings)]


class DeleteTable(Command):
    def decide(self, state: State, now: float) -> Sequence[Event]:
        return [TableDeleted()]


class SetBreakpoint(Command):
    status: BreakpointStatus

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if self.status in state[Table].breakpoints:
            raise Refused(f"A breakpoint at {self.status} is already set.")
        return [BreakpointSet(self.status)]


def check_breakpoint(table: Table, status: BreakpointStatus) -> None:
    if status not in table.breakpoints:
        raise Refused(f"No breakpoint at {status} on topic {quoted(table.name)}.")


class RemoveBreakpoint(Command):
    """A pause that it has already caused stays until it is released."""

    status: BreakpointStatus
    by: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        check_breakpoint(state[Table], self.status)
        return [BreakpointRemoved(self.status, self.by)]


def pause_of(table: Table) -> Pause:
    if table.pause is None:
        raise Refused(f"Topic {quoted(table.name)} is not at a breakpoint: it is {table.status}.")
    return table.pause


class ReleasePause(Command):
    by: str
    # The pause that the person was shown, if they were shown one.
    notice: int | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        pause = pause_of(state[Table])
        if self.notice not in (None, pause.notice):
            raise Refused("The topic has moved on to another breakpoint. Look again, then release.")
        return [PauseReleased(pause.before, self.by)]
