"""The runner's log. It obeys commands in what a step prints, so all text is defused here."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Literal

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.state import Turn
from roundtable_bot.github.client import GitHubError
from roundtable_bot.render import one_line, plain
from roundtable_bot.runner.run import Outcome, Progress


class Console(Progress):
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.mask = mask
        self._said_waiting = False

    def say(self, text: str) -> None:
        print(plain(self.mask(text)), file=sys.stderr, flush=True)

    def annotate(self, level: Literal["error", "warning"], text: str) -> None:
        data = plain(self.mask(text))[:4000].replace("%", "%25").replace("\n", "%0A")
        print(f"::{level} title=Roundtable::{data}", flush=True)

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """For the parts of GitHub that the gate does not depend on."""
        try:
            yield
        except GitHubError as error:
            self.annotate("warning", f"Could not {what}. {error}")

    def show_crash(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self.say("".join(traceback.format_exception(kind, error, trace)))

    def warn(self, text: str) -> None:
        self.annotate("warning", text)

    def said(self, turn: Turn, text: str) -> None:
        self.say(one_line(f"{turn.seat}: {text}"))

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        result = f"failed: {ended.error}" if ended.error else "done"
        for line in (f"{turn.task} {result}", *outcome.notes):
            self.say(one_line(f"{turn.seat}: {line}"))

    def waiting(self) -> None:
        if not self._said_waiting:
            self._said_waiting = True
            self.say("Another run is taking these turns. Waiting for it.")
