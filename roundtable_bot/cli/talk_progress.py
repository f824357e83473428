"""Running a talk from the command line, with progress on standard error."""

import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.state import Turn
from roundtable_bot.core.talk.agenda import Agenda
from roundtable_bot.core.talk.protocol import Spoke, TalkMessage, failure_message
from roundtable_bot.core.text import counted
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import local_store
from roundtable_bot.render import one_line
from roundtable_bot.runner.run import Outcome, Progress, Run
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.talks.report import TalkReport, report_of
from roundtable_bot.talks.setup import TalkSetup
from roundtable_bot.talks.talk import learn_talk_secrets, new_topic, run_talk

if TYPE_CHECKING:
    from roundtable_bot.cli.talk_terminal import Spinners

INTERRUPTED = 130
_DOING = {"seat": "thinking", "moderator": "weighing the answers", "synthesis": "summing up"}


def warn(text: str) -> None:
    print(f"warning: {one_line(text)}", file=sys.stderr, flush=True)


def cost(spend: Spend) -> str:
    unpriced = f", and {counted(spend.unpriced_calls, 'call')} of unknown price"
    return f"${spend.usd:.4f}{unpriced if spend.unpriced_calls else ''}"


class TalkProgress(Progress):
    """Shows which seats are running. A subclass prints their messages, in seat order."""

    # On a screen, the cause of a failure is shown in the answer's place.
    shows_failures = False

    def __init__(self, setup: TalkSetup, environ: Mapping[str, str]) -> None:
        self.setup, self.environ = setup, environ
        agenda = setup.agenda(environ)
        self.store = local_store(Path.cwd())
        learn_talk_secrets(self.store.masker, setup, environ)
        question = self.store.masker.mask(agenda.question)
        self.agenda: Agenda = replace(agenda, question=question)
        self._began: dict[str, float] = {}
        # Turns start in seat order. A message waits here for those of the seats before it.
        self.pending: dict[str, TalkMessage | None] = {}
        self._spinners: Spinners | None = None

    def show_message(self, message: TalkMessage) -> None:
        pass

    def run_talk(
        self, run: Run, folder: Path | None = None, project: TrustedBase | None = None
    ) -> tuple[TalkReport, bool]:
        """The report, and whether it was interrupted. `project` is where the seats came from."""
        store, topic = self.store, new_topic(self.setup.form)
        if project:
            seat_context = project.seat_context()
            self.show(f"The seats are those of {project.config_path} on the default branch.")
        else:
            seat_context = SeatContext(self.environ, lambda: folder or Path.cwd())
        if sys.stderr.isatty():
            from roundtable_bot.cli.talk_terminal import Spinners

            self._spinners = Spinners()
        run = replace(run, progress=self)
        try:
            return run_talk(store, topic, self.setup, run, seat_context), False
        except KeyboardInterrupt:
            if not (report := report_of(Journal(store, topic).refresh())):
                raise
            return report, True
        finally:
            if self._spinners:
                self._spinners.close()
                self._spinners = None
            # After an interruption, some messages are still waiting for a slower seat.
            for turn_id in list(self.pending):
                if message := self.pending.pop(turn_id):
                    self.show_message(message)

    def show(self, line: str) -> None:
        with self.between_spinners():
            print(one_line(line), file=sys.stderr, flush=True)

    def started(self, turn: Turn) -> None:
        self.pending[turn.id] = None
        self._began[turn.id] = time.monotonic()
        if self._spinners:
            self._spinners.add(turn.id, self.agenda.speaker(turn.seat), _DOING[turn.phase])

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        seconds = time.monotonic() - self._began.pop(turn.id)
        price = f", ${ended.spend.usd:.4f}" if ended.spend.usd else ""
        if self._spinners:
            self._spinners.finish(turn.id, f"{'no answer' if ended.error else 'done'}{price}")
            if not self._began:
                self._spinners.close()
        if not (self._spinners and self.shows_failures):
            never_asked = ended.stopped_by_budget or self.agenda.speaker(turn.seat).absent
            missed = "skipped" if never_asked else "failed"
            result = f"{missed}: {ended.error}" if ended.error else "done"
            when = "synthesis" if turn.phase == "synthesis" else f"round {turn.round}"
            line = f"{turn.seat}, {when}: {result} ({seconds:.1f} s{price})"
            with self.between_spinners():
                for text in (line, *(f"{turn.seat}: {note}" for note in outcome.notes)):
                    print(f"  {one_line(text)}", file=sys.stderr, flush=True)
        spoken = (event.message for event in outcome.events if isinstance(event, Spoke))
        self.pending[turn.id] = next(spoken, None) or failure_message(turn, ended)
        for turn_id, message in list(self.pending.items()):
            if message is None:
                break
            del self.pending[turn_id]
            self.show_message(message)

    def between_spinners(self) -> AbstractContextManager[None]:
        """Pause the spinners, which would draw over whatever is printed."""
        return self._spinners.paused() if self._spinners else nullcontext()
