"""The summary of a source map: which sources it names, and whose embedded text changed."""

import json
import re
from itertools import zip_longest
from typing import Any

from roundtable_bot.change.summaries.values import differences, without
from roundtable_bot.core.text import digest


def read_source_map(text: str) -> dict[str, Any]:
    data = json.loads(text)
    if data["version"] != 3 or not re.fullmatch("[A-Za-z0-9+/,;]*", data["mappings"]):
        raise ValueError("not a source map")
    sources, contents = data["sources"], data.get("sourcesContent") or []
    if not (isinstance(sources, list) and isinstance(contents, list)):
        raise TypeError("not a source map")
    # Bundlers can give several sources one name.
    embedded: dict[str, list[str]] = {}
    for name, content in zip_longest(sources, contents):
        if content:
            embedded.setdefault(str(name), []).append(content)
    return {
        **without(data, "mappings", "names", "sourcesContent"),
        **{key: _size_and_digest(data.get(key, "")) for key in ("mappings", "names")},
        "sourcesContent": {name: _size_and_digest(texts) for name, texts in embedded.items()},
    }


def source_map_summary(old: dict[str, Any], new: dict[str, Any]) -> str:
    return (
        "".join(f"  {line}\n" for line in differences(old, new)) or "  Only its layout changed.\n"
    )


def _size_and_digest(value: str | list[str]) -> str:
    return f"{sum(map(len, value)) if isinstance(value, list) else len(value)}:{digest(value)[:8]}"
