"""Encoding and decoding events as JSON lines: masked, versioned and chained by hash."""

import codecs
import dataclasses
import hashlib
import re
from collections.abc import Callable
from dataclasses import MISSING
from datetime import UTC, datetime
from enum import EnumType
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import TypeAdapter
from pydantic_core import from_json

from roundtable_bot.core.ledger import Cause
from roundtable_bot.core.state import FORMAT, OMIT_IF_DEFAULT, Event
from roundtable_bot.core.text import Name
from roundtable_bot.errors import LogError
from roundtable_bot.json_encoding import json_bytes
from roundtable_bot.log.topics import Position

_HASH_KEY = b',"hash":'
# JSON may hold these raw, but they break readers that split on them, and terminals obey some.
_UNSAFE_RAW = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
# Every type of event. They are named as text, so that a review does not load talks and tables.
_EVENTS_BY_MODULE = {
    "roundtable_bot.core.drafts": "DraftRequested Drafted",
    "roundtable_bot.core.engine": "CommandHandled",
    "roundtable_bot.core.hiding": "TopicHidden",
    "roundtable_bot.core.ledger": "TurnsClaimed ClaimsReleased TurnEnded TurnRelayed TurnsReopened",
    "roundtable_bot.core.review.plan_choice": "PlanChosen PlanFinished",
    "roundtable_bot.core.precedents": "PrecedentSet PrecedentRetired",
    "roundtable_bot.core.pulls": "ReviewAllowed PostsClaimed PostedAs",
    "roundtable_bot.core.review.answers": (
        "PatchesRead ReportsSalvaged CheckRan Moderated Summarized VotesCast"
    ),
    "roundtable_bot.core.review.appeals": "FindingAppealed AppealWithdrawn",
    "roundtable_bot.core.review.approving": "ApprovalsSeen",
    "roundtable_bot.core.review.citing": "PrecedentsCited",
    "roundtable_bot.core.review.gate": "VerdictReached",
    "roundtable_bot.core.review.joining": "RecordJoined",
    "roundtable_bot.core.review.merging": "ReportsMerged CheckCounted AdviceDropped",
    "roundtable_bot.core.review.people": (
        "FindingDismissed FindingReopened FindingAnswered ChangeMerged"
    ),
    "roundtable_bot.core.review.proving": "ProofRequested ProofAttempted ProofRerun",
    "roundtable_bot.core.review.submitting": "ChangeSubmitted RereadRequested",
    "roundtable_bot.core.table.events": (
        "TableOpened TableDeleted AgentJoined PanelSeated AgentLeft AutoPilotSwitched "
        "MessagePosted VotingOpened VoterDropped VoterFailed VotingClosed TableAdvanced "
        "TableCompleted BreakpointSet BreakpointRemoved TablePaused PauseReleased"
    ),
    "roundtable_bot.core.talk.protocol": "TalkOpened FloorGiven Spoke TalkStopped",
}
MODULE_OF = {name: module for module, names in _EVENTS_BY_MODULE.items() for name in names.split()}


class ChainEnd(NamedTuple):
    """The end of a hash chain: how many lines it has, and the last one's hash."""

    seq: int
    hash: str

    @classmethod
    def start(cls, topic: str) -> "ChainEnd":
        # Seeded with the id, so that one topic's file cannot pass for another's.
        return cls(0, hashlib.sha256(topic.encode()).hexdigest())


class Line(NamedTuple):
    """A decoded line. `stored` is its bytes without the line feed."""

    position: Position
    stored: bytes
    end: ChainEnd
    at: float
    event: Event


class LineError(LogError):
    """A line cannot be used: it is damaged, lost, or from a newer release."""

    def __init__(self, position: Position, message: str) -> None:
        super().__init__(message)
        self.position = position


class BadLine(LineError):
    def __init__(self, position: Position, problem: str) -> None:
        super().__init__(
            position,
            f"{position} {problem}, so the log cannot be trusted. Restore the file from the log's "
            "git history; docs/log.md says how.",
        )


class NewerLine(LineError):
    def __init__(self, position: Position, problem: str) -> None:
        super().__init__(position, f"{position} {problem}. Upgrade roundtable-bot and run again.")


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def json_text(value: object, indent: int | None = None) -> str:
    """JSON that keeps other scripts readable and is safe to print."""
    text = json_bytes(value, indent).decode()
    return _UNSAFE_RAW.sub(lambda found: f"\\u{ord(found.group()):04x}", text)


def encode(event: Event, at: float, after: ChainEnd, mask: Callable[[str], str]) -> bytes:
    fields = {
        "v": FORMAT,
        "seq": after.seq + 1,
        "at": timestamp(at),
        "type": type(event).__name__,
        "data": _to_json(event, mask),
        "prev": after.hash,
    }
    body = json_text(fields).encode()[:-1]
    return body + _HASH_KEY + _hash_field(body)


def _hash_field(body: bytes) -> bytes:
    """The rest of a line, after its last key."""
    return f'"{hashlib.sha256(body).hexdigest()}"}}'.encode()


def decode(line: bytes, after: ChainEnd, where: Position) -> Line:
    if line.startswith(_CONFLICT_MARKERS):
        raise BadLine(where, "is not an event but a conflict marker: two logs were merged")
    try:
        fields = from_json(line.removeprefix(codecs.BOM_UTF8))
        version = fields["v"]
        newer = version > FORMAT
    except (ValueError, KeyError, TypeError):
        raise BadLine(where, "is not an event: it is cut off, or is not JSON") from None
    if newer:
        problem = f"uses log format {version}, but this release reads up to format {FORMAT}"
        raise NewerLine(where, problem)
    body, mark, rest = line.rpartition(_HASH_KEY)
    if not mark or rest.removesuffix(b"\r") != _hash_field(body):
        raise BadLine(where, "does not match its hash: it was edited")
    if fields.get("prev") != after.hash or fields.get("seq") != after.seq + 1:
        raise BadLine(where, "does not follow the line before: one was removed, added or moved")
    try:
        if (name := fields["type"]) not in MODULE_OF:
            raise NewerLine(where, "holds an event that this release does not know")
        at = datetime.fromisoformat(fields["at"]).timestamp()
        data = _with_cause(name, fields["data"]) if version == 1 else fields["data"]
        event = _adapter(name).validator.validate_python(data)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadLine(where, "lacks a field of its event, or has a wrong one") from None
    return Line(where, line, ChainEnd(after.seq + 1, fields["hash"]), at, event)


def _with_cause(name: str, data: Any) -> Any:
    """Format 1 has no `cause`, so it is read from the wording, which is frozen."""
    if name in ("TurnEnded", "Spoke"):
        failure = data["message"] if name == "Spoke" else data
        error = failure.get("error") or ""
        if error == "Interrupted.":
            failure.setdefault("cause", Cause.INTERRUPTED)
        elif error.startswith("It timed out"):
            failure.setdefault("cause", Cause.TIMED_OUT)
        elif "it was empty" in error:
            failure.setdefault("cause", Cause.EMPTY_REPLY)
    return data


def _to_json(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return mask(value)
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, (tuple, list)):
        return [_to_json(item, mask) for item in value]
    if isinstance(value, dict):
        return {key: _to_json(item, mask) for key, item in value.items()}
    return {
        name: _to_json(item, mask if is_masked else str)
        for name, is_masked, omitted in _fields(value.__class__)
        if (item := getattr(value, name)) != omitted
    }


@cache
def _fields(kind: Any) -> list[tuple[str, bool, object]]:
    """Each one's name, whether it is masked, and the value at which it is left out."""
    return [
        (f.name, _is_masked(f.type), f.default if f.metadata == OMIT_IF_DEFAULT else MISSING)
        for f in dataclasses.fields(kind)
    ]


def _is_masked(annotation: Any) -> bool:
    """True unless all its text is a `Name` or a choice of fixed words, which holds no secret."""
    if annotation == Name or isinstance(annotation, EnumType) or get_origin(annotation) is Literal:
        return False
    inner = [each for each in get_args(annotation) if each not in (..., type(None), int)]
    return not inner or any(map(_is_masked, inner))


@cache
def _adapter(name: str) -> TypeAdapter[Event]:
    return TypeAdapter(event_type(name))


def event_type(name: str) -> type[Event]:
    found: type[Event] = getattr(import_module(MODULE_OF[name]), name)
    return found
