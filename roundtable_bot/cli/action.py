"""`action`."""

import os

import typer


def action() -> None:
    """Handle an event in GitHub Actions. This is what action.yml runs.

    It reads the standard GITHUB_* variables and GITHUB_TOKEN. The commit status is the gate, so
    this exits 0 also when changes are requested; 2 is a wrong setup, and 3 an incomplete review.
    """
    from roundtable_bot.github.action import run_action
    from roundtable_bot.github.matrix.stages import run_stage

    raise typer.Exit(run_action(dict(os.environ), run_stage))
