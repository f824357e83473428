"""`ask`: puts a question to several models, and prints their answers."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from roundtable_bot.cli.options import MaxBudget, Timeout
from roundtable_bot.cli.output import note, warn
from roundtable_bot.cli.talk_progress import INTERRUPTED, TalkProgress, cost
from roundtable_bot.config.load import read_config
from roundtable_bot.config.model import Config
from roundtable_bot.core.talk.protocol import TalkMessage
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.codec import json_text
from roundtable_bot.seats.variables import load_environment
from roundtable_bot.talks import council
from roundtable_bot.talks.project import head_tree, project_panel
from roundtable_bot.talks.report import TalkReport
from roundtable_bot.talks.setup import TalkSetup, read_text


def ask(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUESTION")] = None,
    question: Annotated[
        str | None, typer.Option("-q", "--question", metavar="TEXT", help="In place of QUESTION.")
    ] = None,
    context: Annotated[
        list[Path] | None,
        typer.Option("-c", "--context", metavar="FILE", help="Shown before the question. Repeats."),
    ] = None,
    heads: Annotated[
        str | None,
        typer.Option(
            "--heads",
            metavar="CSV",
            help="Some of grok, codex, openai, glm, minimax, claude, gemini. "
            "[ROUNDTABLE_HEADS, or all]",
        ),
    ] = None,
    rounds: Annotated[
        int,
        typer.Option("--rounds", metavar="N", help="Above 1, they deliberate.", min=1, max=100),
    ] = 1,
    timeout: Timeout = None,
    research: Annotated[bool, typer.Option("--research", help="Let them search the web.")] = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Also write the transcript here.")
    ] = None,
    format: Annotated[
        Literal["text", "markdown", "json"],
        typer.Option(case_sensitive=False, help="When piped, text is Markdown."),
    ] = "text",
    config_file: Annotated[
        Path | None,
        typer.Option(
            "--config", metavar="FILE", help="Its seats are the heads; its moderator chairs."
        ),
    ] = None,
    max_budget_usd: MaxBudget = None,
    no_code: Annotated[
        bool, typer.Option("--no-code", help="Do not let them read this repository.")
    ] = False,
) -> None:
    """Put a question to several models.

    Each answers blind, and the chair gives a recommendation. Exits 2 for a wrong call, and 3 if
    there is no answer or no recommendation.

    The JSON has `topic`, `question`, `mode`, `heads`, `chair`, `rounds` (each with `round`,
    `answered`, `answers`, `verdict`, `chair_note`), `consensus`, `recommendation`, `notes`,
    `errors`, `cost_usd`, `unpriced_calls` and `stop_reason`, which is `agreed`, `round_limit`,
    `budget`, `too_few_answers`, `moderator_failed` or `interrupted`.
    """
    if question is not None and words:
        raise typer.BadParameter("give the question once: after -q in quotes, or as bare words.")

    environ = load_environment(os.environ)
    tree, project = head_tree(Path.cwd()), None
    if not (config_file or council.any_head_can_run(environ)):
        project = project_panel(tree, environ)
    config = read_config(config_file) if config_file else project.config if project else Config()
    # A web search could carry the code out.
    tree = None if no_code or research else tree
    limits = {"timeout_seconds": timeout, "budget_usd": max_budget_usd}
    config = config.model_copy(update={k: v for k, v in limits.items() if v is not None})
    question = question or " ".join(words or ())
    setup = council.council(
        question, environ, config, warn=warn, heads=heads, rounds=rounds, tree=tree
    )
    material = {str(path): read_text(path, "context file") for path in context or ()}
    setup = replace(setup, material=material, research=research)
    if out:
        _write(out, "", "a", UsageError)

    on_screen = format == "text" and sys.stdout.isatty()
    progress = (_OnScreen if on_screen else TalkProgress)(setup, environ)
    report, interrupted = progress.run_talk(council.run_for(config), project=project)
    if format == "json":
        written = json_text(council.as_json(report), indent=2) + "\n"
    else:
        written = council.as_markdown(report)
    closing = f"Cost: {cost(report.spend)}. Logged as {report.topic}."
    if isinstance(progress, _OnScreen):
        progress.finish(report, closing)
    else:
        print(written, end="", flush=True)
        note(closing)
    if out:
        _write(out, written, "w", RoundtableError)
    if interrupted:
        raise typer.Exit(INTERRUPTED)
    if problem := council.shortfall(report):
        raise RoundtableError(problem)


def _write(path: Path, text: str, mode: str, failure: type[RoundtableError]) -> None:
    try:
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise failure(f"Cannot write {path}: {error.strerror}. Give another --out.") from None


class _OnScreen(TalkProgress):
    shows_failures = True

    def __init__(self, setup: TalkSetup, environ: Mapping[str, str]) -> None:
        from roundtable_bot.cli.talk_terminal import Screen

        super().__init__(setup, environ)
        self._screen = Screen()
        self._answers: list[TalkMessage] = []
        self._screen.heading(f"🪑 {self.agenda.question}")

    def show_message(self, message: TalkMessage) -> None:
        if message.role == "seat":
            self._answers.append(message)
            if not self.pending:
                self._show_answers()
            return
        title, color = "🪑 Recommendation", "white"
        if message.role == "moderator":
            title = f"🪑 VERDICT: {council.verdict(message)}"
            color = "green" if message.agreed else "yellow"
        notes = (f"{message.seat} failed: {message.error}",) if message.error else message.notes
        self._screen.show_card(title, color, message.text, notes)

    def _show_answers(self) -> None:
        answers, self._answers, cards = self._answers, [], []
        if self.agenda.last_round > 1:
            self._screen.heading(f"Round {answers[0].round} of at most {self.agenda.last_round}")
        for answer in answers:
            speaker = self.agenda.speaker(answer.seat)
            if answer.error:
                missing = council.placeholder(self.agenda, answer)
                style = "dim" if speaker.absent else "red"
                self._screen.line(f"{speaker.name} ({missing}): {answer.error}", style)
            else:
                cards.append(
                    self._screen.card(speaker.label, speaker.color, answer.text, answer.notes)
                )
        if cards:
            self._screen.side_by_side(cards)

    def finish(self, report: TalkReport, closing: str) -> None:
        if self._answers:
            self._show_answers()
        for line in (*report.notes, report.why_stopped):
            self._screen.line(line)
        self._screen.line(closing, "dim")
