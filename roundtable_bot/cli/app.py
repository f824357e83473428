"""The `roundtable-bot` command: its table of commands, and how an error becomes an exit code.

A command's module is imported only when that command is chosen. This is the seam that keeps
start-up quick, so command modules import what they need at the top.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from roundtable_bot.errors import RoundtableError
from roundtable_bot.version import __version__

# What a shell reports for any program whose reader has left, as `head` does.
PIPE_CLOSED = 141
# By name: where the function or the nested app is, as `module:name`, and its line in `--help`.
Commands = Mapping[str, tuple[str, str]]
COMMANDS: Commands = {
    "local": ("cli.local:local", "Review the current branch."),
    "findings": ("cli.findings:findings", "Print the report of a review in the log."),
    "explain": ("cli.findings:explain", "Tell how a verdict or a finding came about."),
    "dismiss": ("cli.findings:dismiss", "Set a finding aside, on the record."),
    "reopen": ("cli.findings:reopen", "Undo a dismissal."),
    "prove": ("cli.prove:prove", "Have a finding proved by a failing test."),
    "precedents": ("cli.findings:precedents_app", "List past dismissals, or retire one."),
    "turns": ("cli.relay:turns", "List the turns that wait for a relay seat, or show one."),
    "tool": ("cli.relay:tool", "Call a seat's tool for a turn that waits."),
    "answer": ("cli.relay:answer", "Give a relay seat's reply to a turn."),
    "init": ("cli.init:init", "Write a commented config, and GitHub workflows."),
    "doctor": ("cli.doctor:doctor", "Say which seats can run, and why not."),
    "plan": ("cli.plan:plan", "Have a plan written and reviewed."),
    "fix": ("cli.plan:fix", "Have a patch written for this branch's findings."),
    "ask": ("cli.ask:ask", "Put a question to several models."),
    "debate": ("cli.debate:debate", "Have a panel argue a topic under a moderator."),
    "chat": ("cli.debate:chat", "Have two seats talk a topic over."),
    "serve": ("cli.hub:serve", "Run the MCP hub for coding agents."),
    "approve": ("cli.hub:approve", "Release a topic that is paused at a breakpoint."),
    "install": ("cli.hub:install", "Add the hub to Claude Code, Codex and Cursor."),
    "log": ("cli.log:log", "List the topics, or print one topic's events."),
    "verify": ("cli.log:verify", "Check the log, and work out every verdict again."),
    "stats": ("cli.log:stats", "Show what each seat found and cost."),
    "eval": ("cli.evaluate:evaluate", "Measure the panel on changes with known defects."),
    "action": ("cli.action:action", "Handle an event in GitHub Actions."),
}


def run_app(app: typer.Typer, name: str, args: Sequence[str] | None = None) -> None:
    # Most objects are made by imports and never die. Walking them, often while the program starts
    # and once more as it ends, is a good part of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        _run_and_flush(app, name, args)
    except RoundtableError as error:
        _fail(str(error), error.exit_code)
    except BrokenPipeError:
        _discard(1, 2)
        sys.exit(PIPE_CLOSED)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        remedy = "Check the free space and permissions, then run again."
        _fail(f"{error.strerror or error}{where}. {remedy}", RoundtableError.exit_code)


def _run_and_flush(app: typer.Typer, name: str, args: Sequence[str] | None) -> None:
    try:
        app(args, prog_name=name)
    except SystemExit as stop:
        # typer exits 1 on a closed pipe, which would pass for a verdict.
        if isinstance(stop.__context__, BrokenPipeError):
            raise stop.__context__ from None
        raise
    finally:
        try:
            print(end="", flush=True)
        except OSError:
            _discard(1)
            raise


def _discard(*descriptors: int) -> None:
    """Python flushes once more as it ends, and would turn that failure into exit code 120."""
    for descriptor in descriptors:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _fail(message: str, code: int) -> NoReturn:
    from roundtable_bot.render import plain

    print(f"error: {plain(message)}", file=sys.stderr)
    sys.exit(code)


def new_app(default_map: Mapping[str, Any] | None = None, **settings: Any) -> typer.Typer:
    return typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "default_map": default_map},
        **settings,
    )


@cache
def load_command(name: str, location: str) -> Any:
    app, target = typer.Typer(rich_markup_mode=None), resolve_name(f"roundtable_bot.{location}")
    if isinstance(target, typer.Typer):
        # One with no name adds its commands, which may have settings of their own.
        app.add_typer(target)
    else:
        app.command(name)(target)
    return typer.main.get_group(app).commands[name]


def lazy_group(commands: Commands) -> type[TyperGroup]:
    class LazyGroup(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings)
            for name, (_, summary) in commands.items():
                self.add_command(TyperCommand(name, short_help=summary))

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            if args[0] in commands:
                return args[0], load_command(args[0], commands[args[0]][0]), args[1:]
            return super().resolve_command(ctx, args)

    return LazyGroup


app = new_app(
    cls=lazy_group(COMMANDS),
    help="A panel of independent AI reviewers. Green means reviewed.",
    no_args_is_help=True,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"roundtable-bot {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    run_app(app, "roundtable-bot")
