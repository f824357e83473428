"""`ask`, `debate` and `chat`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()


class AskFormat(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


def _option(*names: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **more)


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 86_400:
        raise typer.BadParameter("give seconds, more than 0 and at most 86400.")
    return value


def _dollars(value: float | None) -> float | None:
    if value is not None and not 0 <= value < float("inf"):
        raise typer.BadParameter("give dollars, 0 or more.")
    return value


Timeout = Annotated[
    float | None,
    _option("--timeout", metavar="S", help="Seconds for one turn. [1200]", callback=_seconds),
]
MaxBudget = Annotated[
    float | None,
    _option("--max-budget-usd", metavar="USD", help="The most to spend.", callback=_dollars),
]
TranscriptFile = Annotated[
    Path | None,
    _option("--transcript", metavar="FILE", help="The JSONL file to append to. [a temporary one]"),
]
Model = Annotated[
    str | None,
    _option("-m", "--model", metavar="MODEL", help="Every seat's model: sonnet, PROVIDER:NAME, …"),
]


@app.command()
def ask(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUESTION")] = None,
    question: Annotated[
        str | None, _option("-q", "--question", metavar="TEXT", help="In place of QUESTION.")
    ] = None,
    context: Annotated[
        list[Path] | None,
        _option("-c", "--context", metavar="FILE", help="Shown before the question. Repeats."),
    ] = None,
    heads: Annotated[
        str | None,
        _option(
            "--heads",
            metavar="CSV",
            help="Some of grok, codex, openai, glm, minimax, claude, gemini. "
            "[ROUNDTABLE_HEADS, or all]",
        ),
    ] = None,
    rounds: Annotated[
        int,
        _option("--rounds", metavar="N", help="Above 1, they deliberate.", min=1, max=100),
    ] = 1,
    timeout: Timeout = None,
    research: Annotated[bool, typer.Option("--research", help="Let them search the web.")] = False,
    out: Annotated[
        Path | None, _option("--out", metavar="FILE", help="Also write the transcript here.")
    ] = None,
    format: Annotated[
        AskFormat,
        typer.Option("--format", case_sensitive=False, help="When piped, text is Markdown."),
    ] = AskFormat.text,
    config: Annotated[
        Path | None,
        _option("--config", metavar="FILE", help="Its seats are the heads; its moderator chairs."),
    ] = None,
    max_budget_usd: MaxBudget = None,
) -> None:
    """Put a question to several models.

    Each answers blind, and the chair gives a recommendation. Exits 2 for a wrong call, and 3 if
    there is no answer or no recommendation.
    """
    if question is not None and words:
        raise typer.BadParameter("give the question once: after -q in quotes, or as bare words.")
    from roundtable_bot.cli.talk_ask import run_ask

    code = run_ask(
        question or " ".join(words or ()),
        context=context or (),
        heads=heads,
        rounds=rounds,
        timeout=timeout,
        research=research,
        out=out,
        form=format,
        config_file=config,
        budget_usd=max_budget_usd,
    )
    raise typer.Exit(code)


@app.command()
def debate(
    config: Annotated[
        str | None, typer.Argument(help="debate, code-review, microservices, or a TOML file.")
    ] = None,
    topic: Annotated[str | None, _option("--topic", metavar="TEXT", help="What to debate.")] = None,
    rounds: Annotated[
        int | None,
        _option("-r", "--rounds", metavar="N", help="The most after the opening.", min=0, max=100),
    ] = None,
    model: Model = None,
    moderator_model: Annotated[
        str | None, _option("--moderator-model", metavar="MODEL", help="The moderator's model.")
    ] = None,
    fallback_model: Annotated[
        str | None, _option("--fallback-model", metavar="MODEL", help="For when one is overloaded.")
    ] = None,
    max_budget_usd: MaxBudget = None,
    permission_mode: Annotated[
        str | None, _option("--permission-mode", metavar="MODE", help="Passed to `claude`.")
    ] = None,
    effort: Annotated[
        str | None, _option("--effort", metavar="LEVEL", help="low, medium, high, xhigh or max.")
    ] = None,
    mcp_config: Annotated[
        str | None, _option("--mcp-config", metavar="FILE", help="Passed to `claude`.")
    ] = None,
    add_dir: Annotated[
        list[str] | None, _option("--add-dir", metavar="DIR", help="Passed to `claude`. Repeats.")
    ] = None,
    context_file: Annotated[
        list[str] | None, _option("--context-file", metavar="FILE", help="Shown to all. Repeats.")
    ] = None,
    cwd: Annotated[
        Path | None,
        _option("--cwd", metavar="DIR", help="Where the seats run.", exists=True, file_okay=False),
    ] = None,
    transcript: TranscriptFile = None,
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
    """
    from roundtable_bot.cli.talk_debate import relay, run_debate
    from roundtable_bot.talks.debates import Flags

    flags = Flags(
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
        on_stderr=relay if verbose else None,
    )
    raise typer.Exit(run_debate(config, flags, max_budget_usd, timeout, transcript, output_json))


@app.command()
def chat(
    topic: Annotated[str, typer.Argument(help="What to talk about.")],
    rounds: Annotated[
        int, _option("-r", "--rounds", metavar="N", help="After A's opening.", min=0, max=100)
    ] = 3,
    name_a: Annotated[str, _option("--name-a", metavar="NAME", help="Opens.")] = "Pragmatist",
    name_b: Annotated[str, _option("--name-b", metavar="NAME", help="Answers.")] = "Architect",
    role_a: Annotated[
        str | None, _option("--role-a", metavar="TEXT", help="[a practical engineer]")
    ] = None,
    role_b: Annotated[
        str | None, _option("--role-b", metavar="TEXT", help="[a forward-looking architect]")
    ] = None,
    model: Model = None,
    max_turns: Annotated[
        int, _option("--max-turns", metavar="N", help="Model calls for one reply.", min=1)
    ] = 2,
    transcript: TranscriptFile = None,
    timeout: Timeout = None,
) -> None:
    """Have two seats talk a topic over.

    Exits 1 if the opening failed, 2 for a wrong call, and 3 if a later call failed.
    """
    from roundtable_bot.cli.talk_debate import run_chat

    seats = {"a": (name_a, role_a), "b": (name_b, role_b)}
    raise typer.Exit(run_chat(topic, seats, rounds, model, max_turns, timeout, transcript))
