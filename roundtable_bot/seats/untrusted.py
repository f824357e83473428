"""Lenient readers for values from a server or a program, which may send anything."""

import json
from typing import Any

_LARGEST_AMOUNT = 10**12


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def amount(reported: Any) -> float | None:
    """A cost or a count, or None if it is not one. A negative one would add to the budget."""
    try:
        figure = float(reported)
    except (TypeError, ValueError, OverflowError):
        return None
    return figure if 0 <= figure < _LARGEST_AMOUNT else None


def count(reported: object) -> int:
    return int(amount(reported) or 0)
