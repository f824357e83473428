"""Encoding JSON for the log, for output and for requests."""

import json

from pydantic_core import PydanticSerializationError, to_json


def json_bytes(value: object, indent: int | None = None) -> bytes:
    """In UTF-8. A lone surrogate, as from a file's name, becomes a question mark."""
    try:
        # On a long prompt or report, it takes a fraction of the time and memory that `json` does.
        return to_json(value, indent=indent)
    except PydanticSerializationError:
        separators = None if indent else (",", ":")
        text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
        return text.encode(errors="replace")
