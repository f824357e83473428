"""Turns YAML and pydantic errors into a line number, a key and a message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml
from pydantic import ValidationError

from roundtable_bot.config.model import KeyProblem

# A tag with a value that does not fit it, such as `!!bool x`, is no YAMLError.
YAML_ERRORS = (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError)

Location = Sequence[str | int]


@dataclass(frozen=True, slots=True)
class Problem:
    at: Location
    # Pydantic's name for the error, such as `extra_forbidden`.
    kind: str
    text: str

    @property
    def keys(self) -> list[str]:
        return [part for part in self.at if isinstance(part, str)]


def problems_in(error: ValidationError) -> Iterator[Problem]:
    found = error.errors()
    # A list with a bad entry also reports being too short, which only distracts.
    for each in [each for each in found if each["type"] != "too_short"] or found:
        cause = each.get("ctx", {}).get("error")
        at = (*each["loc"], *(cause.location if isinstance(cause, KeyProblem) else ()))
        text = each["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        yield Problem(at, each["type"], text)


def yaml_fault(error: Exception) -> tuple[int, str]:
    """The line and the cause of one of `YAML_ERRORS`."""
    mark = getattr(error, "problem_mark", None)
    cause = getattr(error, "problem", None) or getattr(error, "reason", None) or error
    return mark.line + 1 if mark else 1, str(cause)


def line_of(node: yaml.Node | None, location: Location) -> int:
    line = node.start_mark.line if node else 0
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if part in (key.value, str(key.value).lower()):
                    node, line = value, key.start_mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
