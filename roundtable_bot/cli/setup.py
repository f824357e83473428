"""`init` and `doctor`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.cli.options import Base, ConfigFile
from roundtable_bot.errors import UsageError

app = typer.Typer()


@app.command()
def init(
    github: Annotated[
        bool, typer.Option("--github", help="Also write the GitHub workflows.")
    ] = False,
    action: Annotated[
        str | None,
        typer.Option("--action", metavar="OWNER/REPO@REF", help="The action that they use."),
    ] = None,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Have them spread large reviews over several runners.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that differ.")] = False,
) -> None:
    """Write a commented config."""
    from roundtable_bot.change.repository import Repository
    from roundtable_bot.config.model import CONFIG_PATH
    from roundtable_bot.render import render

    top = Repository.discover(Path.cwd()).top
    if top is None:
        raise UsageError("This repository has no working tree. Run `init` in a clone of it.")
    if (action or matrix) and not github:
        flag = "--action" if action else "--matrix"
        raise UsageError(f"{flag} is for the GitHub workflows: add --github.")
    path = top / CONFIG_PATH
    # With --github, --force is about the workflows: the config holds the team's own choices.
    if path.exists() and (github or not force):
        print(f"{CONFIG_PATH} is already there, and was left as it is.")
    else:
        path.parent.mkdir(exist_ok=True)
        path.write_text(render("config.yml"), encoding="utf-8")
        print(f"Wrote {CONFIG_PATH}. It counts once it is on the base branch. To try it before:")
        print(f"  roundtable-bot local --config {CONFIG_PATH}")
    if github:
        from roundtable_bot.cli.init_github import write_workflows

        print(f"\n{write_workflows(top, action=action, force=force, matrix=matrix)}")


@app.command()
def doctor(
    base: Base = None,
    config: ConfigFile = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Do not ask the providers whether keys work.")
    ] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Send each seat a small request, which costs money.")
    ] = False,
) -> None:
    """Say which seats can run, and why not.

    Exits 0 if every seat can run, and 3 if one cannot or there is none. It calls no model
    without --live, which tries a tool round and a schema on each seat.
    """
    from roundtable_bot.cli.diagnosis import diagnose
    from roundtable_bot.seats.variables import load_environment

    if live and offline:
        raise UsageError("--live calls the providers and --offline forbids that: give only one.")
    healthy = diagnose(load_environment(os.environ), base, config, offline=offline, live=live)
    raise typer.Exit(0 if healthy else 3)
