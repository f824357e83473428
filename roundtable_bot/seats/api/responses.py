"""OpenAI's Responses API, the only one with web search, or with tools while a model reasons."""

from collections.abc import Sequence
from typing import Any

from roundtable_bot.seats.api.caching import prefix_digest, takes_cache_marks
from roundtable_bot.seats.api.chat import named_schema, record_openai_usage
from roundtable_bot.seats.api.conversation import (
    MOST_SEARCHES,
    ModelResponse,
    PartialReply,
    ToolCall,
    ToolResult,
    TurnContext,
)
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.api.http import WireModel, post, validated
from roundtable_bot.seats.prompt import with_sources
from roundtable_bot.seats.target import CHAT_PATH

_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# These come before the server has read the prompt.
_EARLY_EVENTS = ("response.created", "response.queued", "response.in_progress", "keepalive")


class _Part(WireModel):
    text: str = ""
    refusal: str = ""
    annotations: list[dict[str, Any]] | None = None


class _Item(WireModel):
    type: str
    content: list[_Part] | None = None
    call_id: str = ""
    name: str = ""
    arguments: Any = None


class _Response(WireModel):
    output: list[_Item]
    status: str = "completed"
    incomplete_details: dict[str, Any] | None = None
    error: Any = None
    usage: Any = None


class Responses:
    """The server stores nothing, so each request repeats its earlier output, reasoning included."""

    def __init__(self, turn: TurnContext) -> None:
        system, shared, own = turn.prompt()
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}} if takes_cache_marks(turn) else {}
        parts = [{"type": "input_text", "text": shared, **mark}] if shared else []
        parts.append({"type": "input_text", "text": own})
        self._items: list[dict[str, Any]] = [{"role": "user", "content": parts}]
        if system:
            self._items.insert(0, {"role": "system", "content": system})

    def body(self, turn: TurnContext, *, last: bool) -> dict[str, Any]:
        features, from_openai = turn.features, turn.target.spec.api == "responses"
        # Left to itself, this API makes a tool strict, and so every argument required.
        tools = [{"type": "function", **tool, "strict": False} for tool in turn.tools]
        kind = turn.reply_format
        shape = {"type": kind, **(named_schema(turn) if kind == "json_schema" else {})}
        replays = tools and features.encrypted_reasoning
        body = {
            "model": turn.target.model,
            "input": self._items,
            "tools": [*tools, {"type": turn.target.spec.search_tool}] if turn.search else tools,
            "tool_choice": last and tools and "none",
            "max_tool_calls": turn.search and from_openai and MOST_SEARCHES,
            "text": kind != "text" and {"format": shape},
            "reasoning": features.effort and {"effort": features.effort},
            "include": ["reasoning.encrypted_content"] if replays else None,
            # Sends calls with one prefix to the machine that has it cached.
            "prompt_cache_key": from_openai and features.cache_hints and prefix_digest(turn),
        }
        sent = {key: value for key, value in body.items() if value}
        return sent | {"store": False, "stream": features.stream}

    async def send(
        self, turn: TurnContext, body: dict[str, Any], max_tokens: int, partial: PartialReply
    ) -> ModelResponse:
        address, mark, query = (turn.target.url or "").partition("?")
        url = f"{address.removesuffix(CHAT_PATH)}/responses{mark}{query}"
        stream = _Stream(partial)
        whole = await post(turn, url, {**body, "max_output_tokens": max_tokens}, stream.add)
        response = stream.response() if whole is None else whole
        reply = validated(_Response, response)
        parts = [p for item in reply.output if item.type == "message" for p in item.content or ()]
        text = "\n\n".join(part.text for part in parts)
        if not partial.pieces:
            partial.add(text, is_text=True)
        partial.usage.searches = sum(item.type == "web_search_call" for item in reply.output)
        record_openai_usage(reply.usage, partial.usage, "input", "output")
        if reply.error:
            raise RequestFailure.reported(reply.error, 200, {})
        reason = (reply.incomplete_details or {}).get("reason")
        if (refusal := "".join(part.refusal for part in parts)) or reason == "content_filter":
            return ModelResponse(refusal, "refusal", category="" if refusal else str(reason))
        if reply.status == "incomplete" and reason in (None, "max_output_tokens"):
            return ModelResponse(text, "length")
        if reply.status != "completed":
            raise RequestFailure("stream", f"it ended as `{reason or reply.status}`")
        self._items += response["output"]
        cited = [note.get("url") for part in parts for note in part.annotations or ()]
        calls = [item for item in reply.output if item.type == "function_call"]
        return ModelResponse(
            with_sources(text, cited),
            "done",
            tuple(ToolCall(call.call_id, call.name, call.arguments) for call in calls),
        )

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        self._items += [
            {"type": "function_call_output", "call_id": r.id, "output": r.text} for r in results
        ]


class _Stream:
    def __init__(self, partial: PartialReply) -> None:
        self._incoming = partial
        self._items: list[object] = []
        self._ending: dict[str, Any] | None = None

    def add(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        if not isinstance(kind, str):
            raise RequestFailure("garbled", f"an event has no type: {event}")
        if kind not in _EARLY_EVENTS:
            self._incoming.on_start()
        if isinstance(delta := event.get("delta"), str):
            self._incoming.add(delta, is_text=kind == "response.output_text.delta")
        elif kind == "response.output_item.done":
            self._items.append(event.get("item"))
        elif kind in _FINAL_EVENTS and isinstance(response := event.get("response"), dict):
            self._ending = {"status": kind.removeprefix("response."), **response}

    def response(self) -> dict[str, Any]:
        if self._ending is None:
            raise RequestFailure("stream", "the stream ended early")
        # Some gateways do not repeat the items at the end.
        return {**self._ending, "output": self._ending.get("output") or self._items}
