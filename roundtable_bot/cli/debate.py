"""`debate` and `chat`: their flags, their transcript and what they print."""

import os
import sys
import tomllib
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.cli.options import MaxBudget, Timeout
from roundtable_bot.cli.output import say, warn
from roundtable_bot.cli.talk_progress import INTERRUPTED, TalkProgress, cost
from roundtable_bot.config.model import TURN_SECONDS
from roundtable_bot.core.talk.protocol import TalkMessage
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.codec import json_text
from roundtable_bot.render import one_line, plain, render
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Run
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.variables import load_environment
from roundtable_bot.talks import debates
from roundtable_bot.talks.panel_file import BUILT_IN, read_panel
from roundtable_bot.talks.project import head_tree, project_panel
from roundtable_bot.talks.setup import TalkSetup
from roundtable_bot.talks.transcript import (
    Transcript,
    as_json,
    exit_code,
    spoken,
    synthesis_of,
)

_RULE = 72
TranscriptFile = Annotated[
    Path | None,
    typer.Option(
        "--transcript", metavar="FILE", help="The JSONL file to append to. [a temporary one]"
    ),
]
Model = Annotated[
    str | None,
    typer.Option(
        "-m", "--model", metavar="MODEL", help="Every seat's model: sonnet, PROVIDER:NAME, …"
    ),
]


class CannotStart(UsageError):
    exit_code = 1


def debate(
    config: Annotated[
        str | None, typer.Argument(help="debate, code-review, microservices, or a TOML file.")
    ] = None,
    topic: Annotated[
        str | None, typer.Option("--topic", metavar="TEXT", help="What to debate.")
    ] = None,
    rounds: Annotated[
        int | None,
        typer.Option(
            "-r", "--rounds", metavar="N", help="The most after the opening.", min=0, max=100
        ),
    ] = None,
    model: Model = None,
    moderator_model: Annotated[
        str | None,
        typer.Option("--moderator-model", metavar="MODEL", help="The moderator's model."),
    ] = None,
    fallback_model: Annotated[
        str | None,
        typer.Option("--fallback-model", metavar="MODEL", help="For when one is overloaded."),
    ] = None,
    max_budget_usd: MaxBudget = None,
    permission_mode: Annotated[
        str | None, typer.Option("--permission-mode", metavar="MODE", help="Passed to `claude`.")
    ] = None,
    effort: Annotated[
        str | None,
        typer.Option("--effort", metavar="LEVEL", help="low, medium, high, xhigh or max."),
    ] = None,
    mcp_config: Annotated[
        str | None, typer.Option("--mcp-config", metavar="FILE", help="Passed to `claude`.")
    ] = None,
    add_dir: Annotated[
        list[str] | None,
        typer.Option("--add-dir", metavar="DIR", help="Passed to `claude`. Repeats."),
    ] = None,
    context_file: Annotated[
        list[str] | None,
        typer.Option("--context-file", metavar="FILE", help="Shown to all. Repeats."),
    ] = None,
    cwd: Annotated[
        Path | None,
        typer.Option(
            "--cwd", metavar="DIR", help="Where the seats run.", exists=True, file_okay=False
        ),
    ] = None,
    transcript_file: TranscriptFile = None,
    output_json: Annotated[
        bool, typer.Option("--output-json", help="Print one line of JSON and nothing else.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Relay what `claude` writes to standard error.")
    ] = False,
    timeout: Timeout = None,
) -> None:
    """Have a panel argue a topic out under a moderator.

    Exits 1 for a wrong config or a failed opening, 2 for a wrong call, and 3 if a later call
    failed or no model could write the synthesis.

    The JSON has `topic`, `total_cost_usd`, `transcript_path`, `synthesis`, `agents`, `rounds`
    (which counts messages), `rounds_completed`, `stop_reason` (as for `ask`), `errors`,
    `unpriced_calls` and `log_topic`. A transcript's line has `timestamp`, `agent`, `round` (0 is
    the opening) and `message`.
    """
    flags = debates.Flags(
        topic=topic,
        rounds=rounds,
        model=model,
        moderator_model=moderator_model,
        fallback_model=fallback_model,
        permission_mode=permission_mode,
        effort=effort,
        mcp_config=mcp_config,
        add_dirs=add_dir or (),
        context_files=context_file or (),
        cwd=cwd,
        on_stderr=(lambda text: progress.relay(text)) if verbose else None,
    )
    if config is None and flags.topic is None:
        raise CannotStart(
            f"There is no topic. Give --topic, a TOML file or one of {', '.join(BUILT_IN)}."
        )
    try:
        environ = load_environment(os.environ)
        panel = read_panel("debate" if config is None else config, warn)
        project = None
        if debates.lacks_models(panel, flags, environ):
            project = project_panel(head_tree(cwd or Path.cwd()), environ)
        setup = debates.debate(panel, flags, environ, project.config if project else None)
        transcript = Transcript(transcript_file, "roundtable")
    except UsageError as error:
        raise CannotStart(str(error)) from None
    budget = Budget(panel.session.max_budget_usd if max_budget_usd is None else max_budget_usd)
    if project and budget.usd is None:
        budget = project.run().budget
    run = Run(budget, timeout or panel.session.timeout_seconds, len(setup.members))
    progress = _Debate(setup, environ, transcript, quiet=output_json)
    raise typer.Exit(progress.run(run, flags.cwd, project))


def chat(
    topic: Annotated[str, typer.Argument(help="What to talk about.")],
    rounds: Annotated[
        int, typer.Option("-r", "--rounds", metavar="N", help="After A's opening.", min=0, max=100)
    ] = 3,
    name_a: Annotated[str, typer.Option("--name-a", metavar="NAME", help="Opens.")] = "Pragmatist",
    name_b: Annotated[str, typer.Option("--name-b", metavar="NAME", help="Answers.")] = "Architect",
    role_a: Annotated[
        str | None, typer.Option("--role-a", metavar="TEXT", help="[a practical engineer]")
    ] = None,
    role_b: Annotated[
        str | None, typer.Option("--role-b", metavar="TEXT", help="[a forward-looking architect]")
    ] = None,
    model: Model = None,
    max_turns: Annotated[
        int, typer.Option("--max-turns", metavar="N", help="Model calls for one reply.", min=1)
    ] = 2,
    transcript_file: TranscriptFile = None,
    timeout: Timeout = None,
) -> None:
    """Have two seats talk a topic over.

    Exits 1 if the opening failed, 2 for a wrong call, and 3 if a later call failed.
    """
    usual = tomllib.loads(render("talk/chat/roles.toml"))
    roles = [(name_a, role_a or usual["a"]), (name_b, role_b or usual["b"])]
    try:
        environ = load_environment(os.environ)
        setup = debates.chat(topic, roles, environ, rounds=rounds, model=model, max_turns=max_turns)
        transcript = Transcript(transcript_file, "roundtable-chat")
    except UsageError as error:
        raise CannotStart(str(error)) from None
    raise typer.Exit(
        _Debate(setup, environ, transcript).run(Run(Budget(), timeout or TURN_SECONDS))
    )


class _Debate(TalkProgress):
    """Each message goes to the transcript and, unless JSON was asked for, to standard output."""

    def __init__(
        self,
        setup: TalkSetup,
        environ: Mapping[str, str],
        transcript: Transcript,
        quiet: bool = False,
    ) -> None:
        super().__init__(setup, environ)
        self._transcript, self._quiet, self._screen = transcript, quiet, None
        if sys.stdout.isatty() and not quiet:
            from roundtable_bot.cli.talk_terminal import Screen

            self._screen = Screen()
        self.shows_failures = self._screen is not None

    def relay(self, text: str) -> None:
        print(plain(self.store.masker.mask(text)), end="", file=sys.stderr, flush=True)

    def run(self, run: Run, folder: Path | None = None, project: TrustedBase | None = None) -> int:
        agenda, transcript = self.agenda, self._transcript
        self._line(f"Roundtable: {agenda.question}", "bold")
        everyone = filter(None, (*agenda.speakers, agenda.moderator))
        self._line(", ".join(f"{s.name} ({s.model})" for s in everyone), "dim")
        report, interrupted = self.run_talk(run, folder, project)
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

    def show_message(self, message: TalkMessage) -> None:
        title = f"{message.seat} · {f'round {message.round}' if message.round else 'opening'}"
        with self.spinners.paused() if self.spinners else nullcontext():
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
            say(text)

    def _frame(self, title: str, color: str, text: str, notes: tuple[str, ...] = ()) -> None:
        if self._screen:
            self._screen.show_card(title, color, text, notes)
        elif not self._quiet:
            print(f"\n{f'── {one_line(title)} '.ljust(_RULE, '─')}\n{plain(text)}", flush=True)
