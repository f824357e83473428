"""Whether a run is at work on a topic now, or was stopped before it finished."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from roundtable_bot.core.engine import open_turns
from roundtable_bot.core.ledger import Cause, Ledger
from roundtable_bot.core.state import State, Task
from roundtable_bot.core.talk.protocol import Talk
from roundtable_bot.runner.run import has_ended

RunState = Literal["running", "stopped"]


@dataclass(frozen=True, slots=True)
class Activity:
    # None if the last run came to its end.
    run: RunState | None = None
    # The seats and tasks of the turns that are being taken, or that were cut off.
    turns: tuple[tuple[str, Task], ...] = ()


def activity_of(state: State, git_dir: Path) -> Activity:
    """A killed run writes nothing, so this also asks the system whether its process lives."""
    ledger, now = state[Ledger], time.time()
    cut_off = {turn for turn, ended in ledger.failures.items() if ended.cause == Cause.INTERRUPTED}
    if not (ledger.claims or cut_off or state[Talk].floor):
        return Activity()
    holders = {claim.holder for claim in ledger.claims.values()}
    alive = {holder for holder in holders if not has_ended(git_dir, holder)}
    turns = open_turns(state)
    if taken := [turn for turn in turns if ledger.holder(turn, now) in alive]:
        return Activity("running", tuple((turn.seat, turn.task) for turn in taken))
    left = [turn for turn in turns if turn.id in ledger.claims or turn.id in cut_off]
    if left or state[Talk].floor:
        return Activity("stopped", tuple((turn.seat, turn.task) for turn in left))
    return Activity()
