"""A run's printed output, with secrets masked, and the errors that will fail the run."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.state import Turn
from roundtable_bot.errors import RoundtableError
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.host import HostError
from roundtable_bot.render import one_line, plain
from roundtable_bot.runner.run import Outcome, Progress


def _print_problem(level: str, text: str) -> None:
    print(f"{level}: {text}", file=sys.stderr, flush=True)


class Console(Progress):
    """A CI runner may obey commands in what a job prints, so all text goes through `plain`."""

    def __init__(
        self, masker: Masker, show_problem: Callable[[str, str], None] = _print_problem
    ) -> None:
        self.masker, self._show_problem = masker, show_problem
        self.failures: list[RoundtableError] = []

    def say(self, text: str) -> None:
        print(plain(self.masker.mask(text)), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self._show_problem("warning", plain(self.masker.mask(text)))

    def error(self, text: str) -> None:
        self._show_problem("error", plain(self.masker.mask(text)))

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Only warn if the host fails here. For what the gate does not depend on."""
        try:
            yield
        except HostError as error:
            self.warn(f"Could not {what}. {error}")

    def show_crash(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self.say("".join(traceback.format_exception(kind, error, trace)))

    def show(self, line: str) -> None:
        self.say(one_line(line))

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        result = f"failed: {ended.error}" if ended.error else "done"
        for line in (f"{turn.task} {result}", *outcome.notes):
            self.show(f"{turn.seat}: {line}")
