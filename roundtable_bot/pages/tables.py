"""The values that the page of a hub's table shows."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.state import State
from roundtable_bot.core.table.state import PLANNER, Table
from roundtable_bot.pages.round_table import SeatStatus, markers


def table_values(state: State, most: int | None, before: int | None = None) -> dict[str, Any]:
    """With the last `most` messages whose ids are below `before`."""
    table = state[Table]
    messages = table.messages
    end = len(messages) if before is None else bisect_left(messages, before, key=lambda m: m.id)
    start = max(end - most, 0) if most else 0
    seats = {name: _status(table, name) for name in table.agents}
    milestones = defaultdict(list)
    for milestone in table.milestones:
        milestones[milestone.after_message].append(milestone)
    return {
        "table": table,
        "messages": messages[start:end],
        "milestones": dict(milestones),
        "earlier": start,
        "later": len(messages) - end,
        "seats": seats,
        "markers": markers(seats),
        "spend": state[Ledger].spend,
        # The hub knows more of these than one topic's log does.
        "seen": {a.name: max(a.registered_at, a.spoke_at) for a in table.agents.values()},
        "reviews": {},
    }


def _status(table: Table, name: str) -> SeatStatus:
    if table.agents[name].role == PLANNER:
        its_turn = table.status in ("WAITING_FOR_INPUT", "REVISION_REQUESTED")
        return ("to submit", "busy") if its_turn else ("submitted" if table.round else "", "idle")
    round = table.round
    if round is None or table.status == "WAITING_FOR_INPUT":
        return "", "idle"
    if vote := round.votes.get(name):
        said: SeatStatus = ("approved", "good") if vote.kind == "APPROVAL" else ("rejected", "bad")
        return (f"{said[0]} late", "idle") if vote.is_late else said
    if name in round.failed:
        return "failed", "wary"
    if name in round.pending:
        is_reviewing = table.status == "IN_REVIEW" or name in table.pending_seats
        return ("reviewing", "busy") if is_reviewing else ("no vote", "idle")
    return "", "idle"
