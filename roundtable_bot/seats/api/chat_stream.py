"""Joins the chunks of a Chat Completions stream into one completion."""

from io import StringIO
from typing import Any

from roundtable_bot.seats.api.conversation import PartialReply
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.api.http import DONE, WireModel, validated

# These come a piece at a time. Any other field comes whole, and some servers repeat it.
_STREAMED_FIELDS = {
    "content",
    "refusal",
    "reasoning",
    "reasoning_content",
    "arguments",
    "text",
    "summary",
}


class _Delta(WireModel, extra="allow"):
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    reasoning_details: list[dict[str, Any]] | None = None


class _Choice(WireModel):
    delta: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Chunk(WireModel):
    choices: list[_Choice] | None = None
    usage: Any = None


class ChatStream:
    def __init__(self, partial: PartialReply) -> None:
        self._incoming = partial
        self._message: dict[str, Any] = {}
        self._calls: list[dict[str, Any]] = []
        self._call_at: dict[str, dict[str, Any]] = {}
        self._reasoning: list[dict[str, Any]] = []
        self._finish_reason: str | None = None
        self._usage: object = None
        self._done = False

    def add(self, event: dict[str, Any]) -> None:
        if event.get("type") == DONE:
            self._done = True
            return
        if not event.keys() & {"choices", "usage"} and event.get("type") != "ping":
            raise RequestFailure("garbled", f"an event has no `choices`: {event}")
        chunk = validated(_Chunk, event)
        self._usage = chunk.usage or self._usage
        for choice in (chunk.choices or [])[:1]:
            if choice.error:
                raise RequestFailure.reported(choice.error, 200, {})
            self._incoming.on_start()
            self._finish_reason = choice.finish_reason or self._finish_reason
            if choice.delta:
                self._add_delta(choice.delta)

    def completion(self) -> dict[str, Any]:
        # The usage comes last, and is what shows whether the prompt was read.
        if not self._finish_reason or not (self._done or self._usage):
            raise RequestFailure("stream", "the stream ended early")
        for call in self._calls:
            call.pop("index", None)
        lists = {"tool_calls": self._calls, "reasoning_details": self._reasoning}
        message = _joined(self._message)
        message |= {name: list(map(_joined, items)) for name, items in lists.items() if items}
        choice = {"message": message, "finish_reason": self._finish_reason}
        return {"choices": [choice], "usage": self._usage}

    def _add_delta(self, delta: _Delta) -> None:
        text = delta.content
        if isinstance(text, list):
            text = "".join(str(p.get("text", "")) for p in text if p.get("type", "text") == "text")
        self._merge(self._message, {**(delta.model_extra or {}), "content": text})
        for piece in delta.tool_calls or ():
            self._merge(self._call_for(piece), piece)
        for piece in delta.reasoning_details or ():
            last = self._reasoning[-1] if self._reasoning else None
            same = last and all(last.get(key) == piece.get(key) for key in ("type", "index"))
            if not same or "data" in piece:
                self._reasoning.append({})
            self._merge(self._reasoning[-1], piece)

    def _call_for(self, piece: dict[str, Any]) -> dict[str, Any]:
        """Some servers number no call, or every call 0. A new id then starts the next one."""
        index = str(piece.get("index"))
        call = self._call_at.get(index)
        if call is None or (piece.get("id") and call.get("id") not in (None, piece["id"])):
            call = self._call_at[index] = {"type": "function"}
            self._calls.append(call)
        return call

    def _merge(self, whole: dict[str, Any], piece: dict[str, Any]) -> None:
        for name, value in piece.items():
            if name in _STREAMED_FIELDS and isinstance(value, str):
                if not isinstance(whole.get(name), StringIO):
                    whole[name] = StringIO()
                whole[name].write(value)
                self._incoming.add(value, is_text=name == "content")
            elif isinstance(value, dict) and isinstance(whole.setdefault(name, {}), dict):
                self._merge(whole[name], value)
            elif value not in (None, ""):
                whole[name] = value


def _joined(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _joined(inner) for name, inner in value.items()}
    return value.getvalue() if isinstance(value, StringIO) else value
