"""A table's automatic steps: opening and closing a vote, ending a phase, and pausing."""

from collections.abc import Sequence

from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.core.table.events import (
    MessagePosted,
    TableAdvanced,
    TableCompleted,
    TablePaused,
    Voter,
    VotingClosed,
    VotingOpened,
)
from roundtable_bot.core.table.state import PLANNER, SYSTEM, BreakpointStatus, Table
from roundtable_bot.core.text import counted

# The longest chain: the vote closes, then the phase ends.
MAX_SETTLE_STEPS = 2


class SettleTable(Command):
    """Take one step that needs no agent, if there is one."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table = state[Table]
        if table.status == "STALLED":
            return _open_vote(table, now)
        if table.status == "IN_REVIEW":
            return _close_vote(table, now)
        return _end_phase(table) if table.status == "APPROVED" else ()


def notice(table: Table, text: str, phase: str | None = None) -> MessagePosted:
    return MessagePosted(SYSTEM, SYSTEM, "SYSTEM", phase or table.phase, table.round_number, text)


def _open_vote(table: Table, now: float) -> Sequence[Event]:
    # An author who comes back as a reviewer does not get to approve its own work.
    author = table.current.submission.sender
    voters = [
        Voter(a.name) for a in table.agents.values() if a.role != PLANNER and a.name != author
    ]
    if not voters:
        return ()
    return _pause(table, "IN_REVIEW") or [VotingOpened(tuple(voters), now + table.timeout_seconds)]


def _close_vote(table: Table, now: float) -> Sequence[Event]:
    round = table.current
    if round.approvals >= table.needed:
        return [VotingClosed("approved")]
    within_reach = round.approvals + len(round.pending)
    if within_reach + len(round.failed) < table.needed:
        return [VotingClosed("rejected")]
    tally = f"It had {counted(round.approvals, 'approval')} and needed {table.needed}."
    if within_reach < table.needed:
        text = f"Round {round.number} cannot pass without {', '.join(sorted(round.failed))}."
        return [VotingClosed("seats_failed"), notice(table, f"{text} {tally}")]
    if round.deadline is not None and now >= round.deadline:
        text = (
            f"Round {round.number} timed out after {counted(table.timeout_seconds, 'second')}. "
            f"Silent: {', '.join(round.pending)}."
        )
        return [VotingClosed("timed_out"), notice(table, f"{text} {tally}")]
    return ()


def _end_phase(table: Table) -> Sequence[Event]:
    if pause := _pause(table, "APPROVED"):
        return pause
    if table.phase_index + 1 == len(table.phases):
        return _pause(table, "COMPLETED") or [TableCompleted()]
    following = table.phases[table.phase_index + 1]
    text = f"Phase {table.phase} is approved. Phase {following} begins with the planner's PLAN."
    return [TableAdvanced(), notice(table, text, following)]


def _pause(table: Table, before: BreakpointStatus) -> Sequence[Event]:
    if before not in table.breakpoints or before in table.current.released:
        return ()
    text = f"BREAKPOINT before {before}, in phase {table.phase}. A person must release it."
    return [notice(table, text), TablePaused(before)]
