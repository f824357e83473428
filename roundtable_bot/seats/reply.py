"""Finds the JSON object in a reply, among prose, code fences and thinking blocks."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from roundtable_bot.errors import EmptyReply
from roundtable_bot.seats.prompt import encodable

_THINKING = re.compile(r"\A(?:\s*<(think|thinking|thought)>.*?(?:</\1>|\Z))+", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
# Each failed decoding costs time in proportion to the whole text.
_MOST_FALSE_STARTS = 50


def without_thinking(text: str) -> str:
    """Only leading blocks go: later on, the tag may be what a finding is about."""
    return _THINKING.sub("", text.removeprefix("\ufeff")).strip()


def find_object(text: str, keys: Collection[str]) -> dict[str, Any]:
    """The one object in `text` that has any of `keys`. ValueError says why there is none."""
    try:
        return _only_object(without_thinking(text), keys)
    except RecursionError:
        raise ValueError("its JSON was nested too deeply") from None


def whole_entries(text: str, key: str) -> Iterator[dict[str, Any]]:
    """The objects that are complete in the list `key`, however broken the rest of the reply is."""
    text = without_thinking(text)
    if opening := re.search(rf'"{re.escape(key)}"\s*:\s*\[', text):
        with suppress(ValueError, RecursionError):
            for _, _, entry in _objects(text[opening.end() :]):
                # A later answer in the same reply has a list of its own.
                inner = entry.get(key)
                entries = inner if isinstance(inner, list) else [entry]
                yield from (_encodable(each) for each in entries if isinstance(each, dict))


def admitted_failure(reply: dict[str, Any], keys: Collection[str]) -> str | None:
    """What a reply says went wrong, in fields other than the `keys` of its answer."""
    extra = {key.lower(): value for key, value in reply.items() if key not in keys}
    for key in ("error", "is_error", "refusal"):
        if extra.get(key):
            return f"{key}: {extra[key]}"
    if not _is_blank(reply, keys):
        # Beside findings, a linter's wrapper says the following of the code, not of itself.
        return None
    if extra.get("errors"):
        return f"errors: {extra['errors']}"
    for key in ("success", "ok"):
        if extra.get(key) is False:
            return f"{key}: false"
    status = str(extra.get("status")).lower()
    return f"status: {status}" if status in ("error", "failed", "failure", "incomplete") else None


def _only_object(text: str, keys: Collection[str]) -> dict[str, Any]:
    if not text:
        raise EmptyReply("it was empty")
    found: dict[str, dict[str, Any]] = {}
    others: list[str] = []
    done = 0
    for start, end, value in _objects(text):
        if keys and value.keys().isdisjoint(keys):
            continue
        others.append(text[done:start])
        done = end
        if not (_is_blank(value, keys) and _in_a_sentence(others[-1])):
            found[json.dumps(value, sort_keys=True, ensure_ascii=False)] = value
    others.append(text[done:])

    # What is left of a broken answer must not lose to a whole but empty one beside it.
    answer_key = re.compile(rf"""["'](?:{"|".join(map(re.escape, keys))})["']\s*:""")
    if any(answer_key.search(other) for other in others):
        raise ValueError("its JSON was cut off, malformed or nested in something else")
    answers = [value for value in found.values() if not _is_blank(value, keys)]
    if len(answers) > 1:
        raise ValueError("it held several different JSON objects")
    if not found:
        raise ValueError(f"it held no JSON object with {' or '.join(f'`{key}`' for key in keys)}")
    if not answers and any("{" in other for other in others):
        raise ValueError("it held an empty answer beside what may be another, malformed one")
    return _encodable(answers[0] if answers else next(iter(found.values())))


def _encodable(answer: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(encodable(json.dumps(answer, ensure_ascii=False))))


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_clashes)
    position = false_starts = 0
    while opening := _OBJECT_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            false_starts += 1
            if false_starts > _MOST_FALSE_STARTS:
                raise ValueError("its JSON was malformed") from None
            position = max(error.pos, opening.end())
        else:
            yield opening.start(), position, value


def _without_clashes(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and any(members[key] != value for key, value in pairs):
        raise ValueError("its JSON gave one key two values")
    return members


def _is_blank(value: dict[str, Any], keys: Collection[str]) -> bool:
    return all(value.get(key) in (None, [], "") for key in keys or value)


def _in_a_sentence(before: str) -> bool:
    """As in: I cannot review this, and so I will not answer {"findings": []}."""
    line = before.rpartition("\n")[2].rstrip().lower()
    return bool(line) and not line.endswith((":", "```", "```json"))
