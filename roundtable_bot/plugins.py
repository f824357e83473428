"""The public types for a check or a seat that another package provides. See docs/extending.md.

A check is a function from a list of `CheckedFile` to any number of `CheckFinding`. A seat is a
function from a `SeatRequest` to a `SeatReply`. Either fails by raising any exception.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from roundtable_bot.core.reports import SEVERITIES

__all__ = ["CheckFinding", "CheckedFile", "SeatReply", "SeatRequest"]


@dataclass(frozen=True, kw_only=True)
class CheckedFile:
    """A text file that the change adds, edits or renames."""

    path: str
    # The file after the change, without line endings. Line 1 is `lines[0]`.
    lines: Sequence[str]
    # The numbers of the lines that the change adds, in order.
    added_lines: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class CheckFinding:
    path: str
    # None for the whole file.
    line: int | None = None
    # A short, stable id for this kind of problem. A dismissal covers only findings with its rule.
    rule: str
    severity: Literal["low", "medium", "high", "critical"]
    title: str
    body: str = ""

    def __post_init__(self) -> None:
        _require_types(self, path=(str,), line=(int, type(None)), title=(str,), body=(str,))
        if not re.fullmatch(r"[\w./-]{1,64}", self.rule):
            raise ValueError("`rule` must be one short word, such as `unpinned-action`")
        if self.severity not in SEVERITIES:
            raise ValueError(f"`severity` must be one of {', '.join(SEVERITIES)}")
        if not self.title.strip():
            raise ValueError("`title` must not be empty")


@dataclass(frozen=True, kw_only=True)
class SeatRequest:
    # The NAME in `model: KIND:NAME`.
    model: str
    prompt: str
    # The JSON Schema of the reply, which the prompt also gives. None asks for prose.
    schema: Mapping[str, Any] | None
    # The seat's `base_url`, and the value of its `api_key_env`.
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class SeatReply:
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    # None if it is not known.
    cost_usd: float | None = None

    def __post_init__(self) -> None:
        _require_types(self, text=(str,), input_tokens=(int,), output_tokens=(int,))
        _require_types(self, cost_usd=(float, int, type(None)))


def _require_types(instance: object, **types: tuple[type, ...]) -> None:
    for name, allowed in types.items():
        if not isinstance(value := getattr(instance, name), allowed):
            raise TypeError(f"`{name}` must be {allowed[0].__name__}, not {type(value).__name__}")
