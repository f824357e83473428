"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class ReportFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    sarif = "sarif"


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
PlanName = Annotated[
    str | None,
    typer.Option(
        "--plan",
        metavar="NAME",
        help="The plan that the change is held to, or `none`. The branch keeps this choice.",
    ),
]
