"""`roundtable`: the name of both a council and a debate, told apart by the words that follow."""

import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from pkgutil import resolve_name

import typer

from roundtable_bot.cli.app import COMMANDS as BOT_COMMANDS
from roundtable_bot.cli.app import Commands, lazy_group, load_command, new_app, run_app
from roundtable_bot.errors import UsageError
from roundtable_bot.version import __version__

NAME = "roundtable"
_PANELS = ("debate", "code-review", "microservices")
_HELP = """Ask a council of models, or have a panel debate.

\b
  roundtable "Which queue should we use?"     ask every head
  roundtable --topic "Tabs or spaces?"        an advocate and a critic
  roundtable code-review                      a built-in panel
  roundtable panel.toml                       a panel of your own

To start the hub, run `roundtable-bot serve`. To review a branch, run `roundtable-bot local`.
"""


COMMANDS: Commands = {
    **{name: BOT_COMMANDS[name] for name in ("ask", "debate")},
    "auth": ("compat.keys:auth", "Show which keys are set, or store one."),
    "models": ("compat.keys:models", "Choose the model of each head."),
    "heads": ("compat.keys:heads", "Choose the heads that are asked by default."),
    "config": ("compat.keys:config", "Print config.env, or edit it."),
    "doctor": ("compat.keys:doctor", "Say which heads are set up and reachable."),
    "mcp": ("compat.mcp:app", "Run, describe or test the MCP server."),
    "install": BOT_COMMANDS["install"],
}

# `debate` is also a panel's name, so here it needs no topic.
_DEFAULTS = {"debate": {"config": "debate"}}

app = new_app(_DEFAULTS, cls=lazy_group(COMMANDS), help=_HELP, add_completion=False)


@app.command()
def version() -> None:
    """Show the version."""
    print(f"{NAME} {__version__}")


@app.command()
def update() -> None:
    """Say how to upgrade."""
    from roundtable_bot.render import render

    print(render("talk/update.txt", version=__version__), end="")


def run_alone(command: str, name: str, args: Sequence[str] | None = None) -> None:
    """Run one command of `roundtable-bot` as a program of its own."""
    alone = new_app(add_completion=False)
    alone.command()(resolve_name(f"roundtable_bot.{BOT_COMMANDS[command][0]}"))
    run_app(alone, name, args)


def main() -> None:
    args = sys.argv[1:]
    commands = typer.main.get_group(app).commands
    if not args or args[0] in ("-h", "--help") or args == ["help"]:
        run_app(app, NAME, ["--help"])
    elif args[0] == "help" and args[1] in commands:
        run_app(app, NAME, [args[1], "--help"])
    elif args[0] in commands:
        run_app(app, NAME, args)
    elif _is_debate(args):
        run_alone("debate", NAME, args)
    elif meant := _command_meant(args, list(commands)):
        print(
            f"error: `{args[0]}` is no command of `{NAME}`. Did you mean `{meant}`? "
            f"To put it to the models as a question, use `{NAME} ask`.",
            file=sys.stderr,
        )
        sys.exit(UsageError.exit_code)
    else:
        run_alone("ask", NAME, args)


def _command_meant(args: Sequence[str], commands: list[str]) -> str | None:
    """A lone word that is, or nearly is, a command would be a costly question."""
    if not args[0].isalpha() or (args[1:] and not args[1].startswith("-")):
        return None
    if args[0] in BOT_COMMANDS:
        return f"roundtable-bot {args[0]}"
    close = get_close_matches(args[0].lower(), commands, n=1, cutoff=0.85)
    return f"{NAME} {close[0]}" if close else None


def _is_debate(args: Sequence[str]) -> bool:
    """The first flag that only one of them has decides. Failing that, a panel as the only word."""
    asking, debating = (
        {flag for p in load_command(name, COMMANDS[name][0]).params for flag in p.opts}
        for name in ("ask", "debate")
    )
    words: list[str] = []
    rest = iter(args)
    for word in rest:
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if word == "--":
            words += rest
        elif not word.startswith("-"):
            words.append(word)
        elif (flag in asking) != (flag in debating):
            return flag in debating
        elif flag == word:
            next(rest, None)  # Each flag that they share takes a value.
    return len(words) == 1 and _is_panel(words[0])


def _is_panel(word: str) -> bool:
    """A mistyped file name must not be sent to seven models as a question."""
    is_one_word = len(word.split()) == 1
    return (
        word in _PANELS or (is_one_word and word.lower().endswith(".toml")) or os.path.isfile(word)
    )
