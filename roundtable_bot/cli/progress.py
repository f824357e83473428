"""Progress on standard error: spinners in a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.review.answers import CheckRan, PatchesRead, VotesCast
from roundtable_bot.core.state import Task, Turn
from roundtable_bot.core.text import counted
from roundtable_bot.render import one_line
from roundtable_bot.runner.run import Outcome, Progress

_DOING = {
    Task.REVIEW: "reading",
    Task.VOTE: "voting",
    Task.PROVE: "proving",
    Task.RERUN: "running a proof",
    Task.CHECK: "checking",
    Task.MERGE: "summing up",
}


class TurnProgress(Progress):
    """What a review and a talk share: each turn's clock and spinner, and lines above them."""

    def __init__(self) -> None:
        self.began: dict[str, float] = {}
        self.spinners = None
        if sys.stderr.isatty():
            from roundtable_bot.cli.spinners import Spinners

            self.spinners = Spinners()

    def begin(self, turn: Turn, doing: str, color: str = "default") -> None:
        self.began[turn.id] = time.monotonic()
        if self.spinners:
            self.spinners.add(turn, doing, color)

    def took(self, turn: Turn) -> str:
        return f"{time.monotonic() - self.began.pop(turn.id):.1f} s"

    def show(self, line: str, style: str = "yellow") -> None:
        if self.spinners:
            self.spinners.print_above(f"  {one_line(line)}", style)
        else:
            print(f"  {one_line(line)}", file=sys.stderr, flush=True)

    def show_end(self, turn: Turn, line: str, ended: TurnEnded, outcome: Outcome) -> None:
        if line:
            self.show(line, "red" if ended.error else "dim")
        for note in outcome.notes:
            self.show(f"{turn.seat}: {note}")

    def close(self) -> None:
        if self.spinners:
            self.spinners.close()


@contextmanager
def showing_progress() -> Iterator[Progress]:
    try:
        with closing(_ReviewProgress()) as progress:
            yield progress
    except KeyboardInterrupt:
        print("Stopped. Finished turns are kept: run the same command to go on.", file=sys.stderr)
        raise


class _ReviewProgress(TurnProgress):
    def started(self, turn: Turn) -> None:
        self.begin(turn, _DOING.get(turn.task, "writing"))

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        if self.spinners:
            self.spinners.remove(turn)
        took = self.took(turn)
        result = f"failed: {ended.error}" if ended.error else _result(turn, outcome)
        self.show_end(turn, result and f"{turn.seat}: {result} ({took})", ended, outcome)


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
