"""Events as lines: each has its format version and is chained by hash to the line before."""

import dataclasses
import hashlib
import importlib
import json
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from roundtable_bot import core
from roundtable_bot.core.ledger import Cause
from roundtable_bot.core.state import FORMAT, Event
from roundtable_bot.errors import LogError

_HASH_FIELD = re.compile(rb',"hash":"([0-9a-f]{64})"\}\r?')
# JSON may hold these raw, but they break readers that split on them, and terminals obey some.
_UNSAFE_RAW = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Fields that name things. Masking one would break what refers to it. All other text is masked.
_NAMES = frozenset(
    {"anchor", "base", "check", "commit", "config", "diff", "digest", "finding", "findings"}
    | {"head", "holder", "id", "key", "name", "path", "phase", "pieces", "seat", "severity"}
    | {"source", "status", "task", "turn", "turns", "verdict", "vote", "blob", "folder", "scanned"}
)


@dataclass(frozen=True, slots=True)
class ChainEnd:
    """The end of a chain: how many lines it has, and the last one's hash."""

    seq: int
    hash: str

    @classmethod
    def start(cls, topic: str) -> "ChainEnd":
        # Seeded with the id, so that one topic's file cannot pass for another's.
        return cls(0, hashlib.sha256(topic.encode()).hexdigest())


@dataclass(frozen=True, slots=True)
class Decoded:
    link: ChainEnd
    at: float
    event: Event


class BadLine(LogError):
    def __init__(self, where: str, problem: str) -> None:
        super().__init__(
            f"{where} {problem}, so the log cannot be trusted. Restore the file from the log's "
            "git history; docs/log.md says how."
        )


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def json_text(value: object, indent: int | None = None) -> str:
    """JSON that keeps other scripts readable and is safe to print."""
    separators = None if indent else (",", ":")
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
    return _UNSAFE_RAW.sub(lambda found: f"\\u{ord(found.group()):04x}", text)


def encode(event: Event, at: float, after: ChainEnd, mask: Callable[[str], str]) -> bytes:
    fields = {
        "v": FORMAT,
        "seq": after.seq + 1,
        "at": timestamp(at),
        "type": type(event).__name__,
        "data": _plain(event, mask),
        "prev": after.hash,
    }
    body = json_text(fields).encode(errors="replace")[:-1]
    return b'%s,"hash":"%s"}' % (body, hashlib.sha256(body).hexdigest().encode())


def decode(line: bytes, after: ChainEnd, where: str) -> Decoded:
    try:
        fields = json.loads(line)
        version = fields["v"]
        newer = version > FORMAT
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadLine(where, "is not an event: it is cut off, or is not JSON") from None
    if newer:
        raise LogError(
            f"{where} uses log format {version}, but this release reads up to format {FORMAT}. "
            "Upgrade roundtable-bot and run again."
        )
    body, mark, rest = line.rpartition(b',"hash":')
    sealed = _HASH_FIELD.fullmatch(mark + rest)
    if not sealed or hashlib.sha256(body).hexdigest() != sealed[1].decode():
        raise BadLine(where, "does not match its hash: it was edited")
    if fields.get("prev") != after.hash or fields.get("seq") != after.seq + 1:
        raise BadLine(where, "does not follow the line before: one was removed, added or moved")
    try:
        adapter = _adapter(fields["type"])
        if adapter is None:
            raise LogError(
                f"{where} holds an event that this release does not know. "
                "Upgrade roundtable-bot and run again."
            )
        at = datetime.fromisoformat(fields["at"]).timestamp()
        event = adapter.validate_python(_with_cause(fields["type"], fields["data"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadLine(where, "lacks a field of its event, or has a wrong one") from None
    return Decoded(ChainEnd(after.seq + 1, fields["hash"]), at, event)


def _with_cause(event_type: str, data: Any) -> Any:
    """Earlier releases stored no `cause`, so it is read from their wording, which is frozen."""
    if event_type in ("TurnEnded", "Spoke"):
        failure = data["message"] if event_type == "Spoke" else data
        error = failure.get("error") or ""
        if error == "Interrupted.":
            failure.setdefault("cause", Cause.INTERRUPTED)
        elif error.startswith("It timed out"):
            failure.setdefault("cause", Cause.TIMED_OUT)
        elif "it was empty" in error:
            failure.setdefault("cause", Cause.EMPTY_REPLY)
    return data


def _plain(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, tuple | list):
        return [_plain(item, mask) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item, mask) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {
            field.name: _plain(getattr(value, field.name), str if field.name in _NAMES else mask)
            for field in dataclasses.fields(value)
            if field.name != "cause" or value.cause  # type: ignore[union-attr]
        }
    return value


def event_types() -> dict[str, type[Event]]:
    for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}."):
        importlib.import_module(module.name)
    return _loaded_types()


def _loaded_types() -> dict[str, type[Event]]:
    return {kind.__name__: kind for kind in Event.__subclasses__()}


@cache
def _adapter(name: str) -> TypeAdapter[Event] | None:
    kind = _loaded_types().get(name) or event_types().get(name)
    return TypeAdapter(kind) if kind else None
