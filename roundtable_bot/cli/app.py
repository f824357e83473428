"""The `roundtable-bot` command."""

from typing import Annotated

import typer

from roundtable_bot.cli.exits import run_app
from roundtable_bot.cli.lazy import Commands, lazy_group, new_app
from roundtable_bot.version import __version__

COMMANDS: Commands = {
    "local": ("cli.local:local", "Review the current branch."),
    "findings": ("cli.findings:findings", "Print the report of a review in the log."),
    "explain": ("cli.findings:explain", "Tell how a verdict or a finding came about."),
    "dismiss": ("cli.findings:dismiss", "Set a finding aside, on the record."),
    "precedents": ("cli.findings:precedents_app", "List past dismissals, or retire one."),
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
