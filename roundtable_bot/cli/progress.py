"""A review's progress on standard error: spinners in a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.review.answers import CheckRan, PatchesRead, VotesCast
from roundtable_bot.core.state import Task, Turn
from roundtable_bot.core.text import counted
from roundtable_bot.render import one_line
from roundtable_bot.runner.run import Outcome, Progress

if TYPE_CHECKING:
    import rich.progress

_DOING = {
    Task.REVIEW: "reading",
    Task.VOTE: "voting",
    Task.PROVE: "proving",
    Task.RERUN: "running a proof",
    Task.CHECK: "checking",
    Task.MERGE: "summing up",
}


@contextmanager
def showing_progress() -> Iterator[Progress]:
    try:
        with _display() as progress:
            yield progress
    except KeyboardInterrupt:
        print("Stopped. Finished turns are kept: run the same command to go on.", file=sys.stderr)
        raise


@contextmanager
def _display() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield _Live(display)


class _Lines(Progress):
    def __init__(self) -> None:
        self._began: dict[str, float] = {}

    def started(self, turn: Turn) -> None:
        self._began[turn.id] = time.monotonic()

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        seconds = time.monotonic() - self._began.pop(turn.id)
        result = f"failed: {ended.error}" if ended.error else _result(turn, outcome)
        if result:
            self.show(f"{turn.seat}: {result} ({seconds:.1f} s)", "red" if ended.error else "dim")
        for note in outcome.notes:
            self.show(f"{turn.seat}: {note}")

    def show(self, line: str, style: str = "yellow") -> None:
        print(f"  {one_line(line)}", file=sys.stderr, flush=True)


class _Live(_Lines):
    def __init__(self, display: "rich.progress.Progress") -> None:
        super().__init__()
        self._display = display
        self._rows: dict[str, rich.progress.TaskID] = {}

    def started(self, turn: Turn) -> None:
        super().started(turn)
        doing = f"{one_line(turn.seat)}: {_DOING.get(turn.task, 'writing')}"
        self._rows[turn.id] = self._display.add_task(doing, total=None)

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        self._display.remove_task(self._rows.pop(turn.id))
        super().ended(turn, ended, outcome)

    def show(self, line: str, style: str = "yellow") -> None:
        self._display.console.out(f"  {one_line(line)}", style=style, highlight=False)


def _result(turn: Turn, outcome: Outcome) -> str:
    if outcome.is_waiting:
        return "waits for a reply"
    match outcome.events:
        case [PatchesRead(reports=reports)]:
            return f"raised {counted(len(reports), 'finding')}"
        case [CheckRan(reports=reports)]:
            return f"reported {counted(len(reports), 'finding')}" if reports else ""
        case [VotesCast(votes=votes)]:
            upheld = sum(vote.vote == "uphold" for vote in votes)
            return f"upheld {upheld}, refuted {len(votes) - upheld}"
    # A proof's turn shows its own result.
    return "" if turn.task in (Task.PROVE, Task.RERUN) else "done"
