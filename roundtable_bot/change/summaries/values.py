"""Comparing parsed values, and showing each on one line of a summary."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

# What reading a file of another shape raises. Such a file is shown whole.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_PLAIN = re.compile(r"[!#-+\--z|~]+")


def shown(value: object) -> str:
    """Quoted unless it is one plain word, so that no value can pass for a line of the summary."""
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return str(value) if is_plain else json.dumps(value, default=str)


def without(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def only(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields}


def differences(old: object, new: object, name: str = "") -> Iterator[str]:
    """A line for each value that differs, under its path of keys. None stands for a missing one."""
    if old == new:
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        before, after = old or {}, new or {}
        for key in {**before, **after}:
            yield from differences(before.get(key), after.get(key), f"{name} {shown(key)}".lstrip())
    elif isinstance(old, list) and isinstance(new, list):
        was, now = dict.fromkeys(map(shown, old)), dict.fromkeys(map(shown, new))
        lines = [f"{name}: removed {item}" for item in was if item not in now]
        lines += [f"{name}: added {item}" for item in now if item not in was]
        yield from lines or [f"{name}: now {shown(new)}"]
    elif new is None:
        yield f"{name}: removed, was {shown(old)}"
    elif old is None:
        yield f"{name}: added {shown(new)}"
    else:
        yield f"{name}: {shown(old)} -> {shown(new)}"
