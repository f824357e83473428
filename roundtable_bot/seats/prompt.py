"""Builds the text of a prompt from a Request."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from roundtable_bot.render import render
from roundtable_bot.seats.base import Request


def closing(request: Request[Any], *, prose: bool) -> str:
    """What follows the shared part: this seat's instruction and the form of the reply."""
    schema = None if prose else _schema_text(request)
    return joined(render("seats/closing.md", instruction=request.instruction, schema=schema))


def whole_prompt(request: Request[Any]) -> str:
    return joined(request.rules, request.material, closing(request, prose=request.wants_prose))


def shared_and_own(request: Request[Any]) -> tuple[str, str]:
    """The question for an API. The schema is in the shared part, so that it is cached too."""
    prose = request.wants_prose
    schema = None if prose else _schema_text(request)
    own = joined(render("seats/own.md", instruction=request.instruction, prose=prose))
    return _shared(request.material, schema), own


@lru_cache(maxsize=4)
def _shared(material: str, schema: str | None) -> str:
    """The calls that run side by side hold one copy of it."""
    return joined(render("seats/shared.md", material=material, schema=schema))


def _schema_text(request: Request[Any]) -> str:
    return json.dumps(dict(request.schema), separators=(",", ":"))


def joined(*parts: str) -> str:
    return encodable("\n\n".join(part for part in parts if part.strip()))


def encodable(text: str) -> str:
    """Without lone surrogates, which come from file names, arguments and JSON escapes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def no_search(model: str) -> str:
    return f"{model} has no web search here, so it answered from what it knows."


def with_sources(text: str, addresses: Iterable[object]) -> str:
    """A search's citations come beside the text, and would otherwise be lost."""
    sources = [url for url in addresses if isinstance(url, str) and url not in text]
    if not sources:
        return text
    return render("seats/sources.md", text=text, sources=dict.fromkeys(sources))
