"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ReportFormat = Literal["text", "json", "markdown", "sarif", "line", "codequality"]


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 86_400:
        raise typer.BadParameter("give seconds, more than 0 and at most 86400.")
    return value


def _dollars(value: float | None) -> float | None:
    if value is not None and not 0 <= value < float("inf"):
        raise typer.BadParameter("give dollars, 0 or more.")
    return value


Base = Annotated[
    str | None,
    typer.Option(
        "--base", metavar="REF", help="The branch to compare with. By default, the default branch."
    ),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="A config to use in place of the base branch's own."
    ),
]
Format = Annotated[
    ReportFormat, typer.Option("--format", case_sensitive=False, help="The form of the report.")
]
PlainFormat = Annotated[
    Literal["text", "json"],
    typer.Option("--format", case_sensitive=False, help="The form of the output."),
]
LogRemote = Annotated[
    str | None,
    typer.Option(
        "--log-remote", metavar="REMOTE", help="Use the log that clones share through this remote."
    ),
]
PlanName = Annotated[
    str | None,
    typer.Option(
        "--plan",
        metavar="NAME",
        help="The plan that the change is held to, or `none`. The branch keeps this choice.",
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option("--timeout", metavar="S", help="Seconds for one turn. [1200]", callback=_seconds),
]
MaxBudget = Annotated[
    float | None,
    typer.Option("--max-budget-usd", metavar="USD", help="The most to spend.", callback=_dollars),
]
GitHubRepo = Annotated[
    str | None,
    typer.Option(
        "--repo", metavar="OWNER/NAME", help="The GitHub repository. By default, that of `origin`."
    ),
]
