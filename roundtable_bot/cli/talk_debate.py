"""What `debate` and `chat` do."""

import os
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path

from roundtable_bot.cli.talk_stage import INTERRUPTED, Stage, cost, warn
from roundtable_bot.config.model import TURN_SECONDS
from roundtable_bot.core.talk.protocol import TalkMessage
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.codec import json_text
from roundtable_bot.masking import Masker
from roundtable_bot.render import one_line, plain, render
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.variables import load_environment
from roundtable_bot.talks import debates
from roundtable_bot.talks.panel_file import BUILT_IN, read_panel
from roundtable_bot.talks.setup import TalkSetup
from roundtable_bot.talks.transcript import (
    Transcript,
    as_json,
    exit_code,
    spoken,
    synthesis_of,
)

_RULE = 72


class CannotStart(UsageError):
    exit_code = 1


def relay(text: str) -> None:
    masked = Masker(load_environment(os.environ)).mask(text)
    print(plain(masked), end="", file=sys.stderr, flush=True)


def run_debate(
    config: str | None,
    flags: debates.Flags,
    budget_usd: float | None,
    timeout: float | None,
    transcript_path: Path | None,
    as_one_line: bool,
) -> int:
    if config is None and flags.topic is None:
        raise CannotStart(
            f"There is no topic. Give --topic, a TOML file or one of {', '.join(BUILT_IN)}."
        )
    try:
        environ = load_environment(os.environ)
        panel = read_panel("debate" if config is None else config, warn)
        meeting = debates.debate(panel, flags, environ)
        transcript = Transcript(transcript_path, "roundtable")
    except UsageError as error:
        raise CannotStart(str(error)) from None
    budget = Budget(panel.session.max_budget_usd if budget_usd is None else budget_usd)
    run = Run(budget, timeout or panel.session.timeout_seconds, len(meeting.members))
    return _Debate(meeting, environ, transcript, quiet=as_one_line).run(run, flags.cwd)


def run_chat(
    topic: str,
    seats: Mapping[str, tuple[str, str | None]],
    rounds: int,
    model: str | None,
    max_turns: int,
    timeout: float | None,
    transcript_path: Path | None,
) -> int:
    usual = tomllib.loads(render("talk/chat/roles.toml"))
    roles = [(name, role or usual[letter]) for letter, (name, role) in seats.items()]
    try:
        environ = load_environment(os.environ)
        meeting = debates.chat(
            topic, roles, environ, rounds=rounds, model=model, max_turns=max_turns
        )
        transcript = Transcript(transcript_path, "roundtable-chat")
    except UsageError as error:
        raise CannotStart(str(error)) from None
    return _Debate(meeting, environ, transcript).run(Run(Budget(), timeout or TURN_SECONDS))


class _Debate(Stage):
    """Each message goes to the transcript and, unless JSON was asked for, to standard output."""

    def __init__(
        self,
        meeting: TalkSetup,
        environ: Mapping[str, str],
        transcript: Transcript,
        quiet: bool = False,
    ) -> None:
        super().__init__(meeting, environ)
        self._transcript, self._quiet, self._screen = transcript, quiet, None
        if sys.stdout.isatty() and not quiet:
            from roundtable_bot.cli.talk_terminal import Screen

            self._screen = Screen()
        self.shows_failures = self._screen is not None

    def run(self, run: Run, folder: Path | None = None) -> int:
        agenda, transcript = self.agenda, self._transcript
        self._line(f"Roundtable: {agenda.question}", "bold")
        everyone = filter(None, (*agenda.speakers, agenda.moderator))
        self._line(", ".join(f"{s.name} ({s.model})" for s in everyone), "dim")
        report, interrupted = self.run_talk(run, folder)
        if agenda.moderator and (synthesis := synthesis_of(report)):
            transcript.append(debates.SYNTHESIS, report.messages[-1].round, synthesis)
            self._frame(debates.SYNTHESIS, "white", synthesis)
        elif report.stop != "round_limit":
            print(report.why_stopped, file=sys.stderr)
        if self._quiet:
            print(json_text(as_json(report, transcript.path)))
        self._line("")
        if agenda.moderator:
            self._line(f"Total cost: {cost(report.spend)}", "dim")
        self._line(f"Transcript: {transcript.path}", "dim")
        if transcript.error:
            raise RoundtableError(f"{transcript.error} The log has it all, as {report.topic}.")
        return INTERRUPTED if interrupted else exit_code(report)

    def heard(self, message: TalkMessage) -> None:
        title = f"{message.seat} · {f'round {message.round}' if message.round else 'opening'}"
        with self.between_spinners():
            if message.error:
                if self._screen:
                    self._line(f"{title}: {message.error}", "red")
            elif message.role != "synthesis":
                text = spoken(message)
                self._transcript.append(message.seat, message.round, text)
                self._frame(title, self.agenda.speaker(message.seat).color, text, message.notes)

    def _line(self, text: str, style: str = "") -> None:
        if self._screen:
            self._screen.line(text, style)
        elif not self._quiet:
            print(one_line(text), flush=True)

    def _frame(self, title: str, color: str, text: str, notes: tuple[str, ...] = ()) -> None:
        if self._screen:
            from roundtable_bot.cli.talk_terminal import card

            self._screen.show(card(title, color, text, notes))
        elif not self._quiet:
            print(f"\n{f'── {one_line(title)} '.ljust(_RULE, '─')}\n{plain(text)}", flush=True)
