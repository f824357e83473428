"""Running a talk from the command line, with progress on standard error."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from roundtable_bot.cli.progress import TurnProgress
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.state import Turn
from roundtable_bot.core.talk.agenda import Agenda
from roundtable_bot.core.talk.protocol import Spoke, TalkMessage, failure_message
from roundtable_bot.core.text import counted
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import local_store
from roundtable_bot.runner.run import Outcome, Run
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.talks.report import TalkReport, report_of
from roundtable_bot.talks.setup import TalkSetup
from roundtable_bot.talks.talk import learn_talk_secrets, new_topic, run_talk

INTERRUPTED = 130
_DOING = {"seat": "thinking", "moderator": "weighing the answers", "synthesis": "summing up"}


def cost(spend: Spend) -> str:
    unpriced = f", and {counted(spend.unpriced_calls, 'call')} of unknown price"
    return f"${spend.usd:.4f}{unpriced if spend.unpriced_calls else ''}"


class TalkProgress(TurnProgress):
    """Shows which seats are running. A subclass prints their messages, in seat order."""

    # On a screen, the cause of a failure is shown in the answer's place.
    shows_failures = False

    def __init__(self, setup: TalkSetup, environ: Mapping[str, str]) -> None:
        super().__init__()
        self.setup, self.environ = setup, environ
        agenda = setup.agenda(environ)
        self.store = local_store(Path.cwd())
        learn_talk_secrets(self.store.masker, setup, environ)
        question = self.store.masker.mask(agenda.question)
        self.agenda: Agenda = replace(agenda, question=question)
        # Turns start in seat order. A message waits here for those of the seats before it.
        self.pending: dict[str, TalkMessage | None] = {}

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
        run = replace(run, progress=self)
        try:
            return run_talk(store, topic, self.setup, run, seat_context), False
        except KeyboardInterrupt:
            if not (report := report_of(Journal(store, topic).refresh())):
                raise
            return report, True
        finally:
            self.close()
            # After an interruption, some messages are still waiting for a slower seat.
            for turn_id in list(self.pending):
                if message := self.pending.pop(turn_id):
                    self.show_message(message)

    def started(self, turn: Turn) -> None:
        self.pending[turn.id] = None
        self.begin(turn, _DOING[turn.phase], self.agenda.speaker(turn.seat).color)

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        took = self.took(turn)
        price = f", ${ended.spend.usd:.4f}" if ended.spend.usd else ""
        if self.spinners:
            self.spinners.finish(turn, f"{'no answer' if ended.error else 'done'}{price}")
        if not self.began:
            self.close()
        if not (self.spinners and self.shows_failures):
            never_asked = ended.stopped_by_budget or self.agenda.speaker(turn.seat).absent
            missed = "skipped" if never_asked else "failed"
            result = f"{missed}: {ended.error}" if ended.error else "done"
            when = "synthesis" if turn.phase == "synthesis" else f"round {turn.round}"
            self.show_end(turn, f"{turn.seat}, {when}: {result} ({took}{price})", ended, outcome)
        spoken = (event.message for event in outcome.events if isinstance(event, Spoke))
        self.pending[turn.id] = next(spoken, None) or failure_message(turn, ended)
        for turn_id, message in list(self.pending.items()):
            if message is None:
                break
            del self.pending[turn_id]
            self.show_message(message)
