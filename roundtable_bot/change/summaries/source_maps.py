"""The summary of a source map: which sources it names, and whose embedded text changed."""

import json
import re
from typing import Any

from roundtable_bot.change.summaries.values import differences, without
from roundtable_bot.core.text import digest


def read_source_map(text: str) -> dict[str, Any]:
    data = json.loads(text)
    if data["version"] != 3 or not re.fullmatch("[A-Za-z0-9+/,;]*", data["mappings"]):
        raise ValueError("not a source map")
    sources, contents = data["sources"], data.get("sourcesContent") or []
    if not isinstance(sources, list):
        raise TypeError("not a source map")
    embedded = zip(sources, contents, strict=False)
    return {
        **without(data, "mappings", "names", "sourcesContent"),
        **{key: _size_and_digest(data.get(key, "")) for key in ("mappings", "names")},
        "sourcesContent": {str(name): _size_and_digest(text) for name, text in embedded if text},
    }


def source_map_summary(old: dict[str, Any], new: dict[str, Any]) -> str:
    return (
        "".join(f"  {line}\n" for line in differences(old, new)) or "  Only its layout changed.\n"
    )


def _size_and_digest(value: str | list[str]) -> str:
    return f"{sum(map(len, value)) if isinstance(value, list) else len(value)}:{digest(value)[:8]}"
