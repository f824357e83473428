"""A reported defect, with its severity and its place in the change."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from roundtable_bot.core.text import Name

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
rank: Callable[[Severity], int] = SEVERITIES.index


@dataclass(frozen=True, slots=True)
class Place:
    """Lines of a file at the head. No line means the whole file; no path, the whole change."""

    path: Name | None = None
    line: int | None = None
    end_line: int | None = None
    # A digest of the lines and their context, by which they are found again after a push.
    anchor: Name = ""
    # Git's id of the file at the head, or of the head's tree. It tells whether anything was edited.
    blob: Name = ""


@dataclass(frozen=True, slots=True)
class Report:
    """A defect as one seat or check describes it. Reports of one defect merge into a finding."""

    source: Name
    place: Place
    severity: Severity
    title: str
    body: str
    suggestion: str | None = None
    # Checks only: the rule that fired, and an identity that survives moving lines.
    rule: str | None = None
    key: Name | None = None
