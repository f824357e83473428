"""OpenAI's Chat Completions API, which many other servers copy, and its token counts."""

from collections.abc import Sequence
from io import StringIO
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from roundtable_bot.seats.api.caching import CACHE_CONTROL, takes_cache_marks
from roundtable_bot.seats.api.conversation import (
    ModelResponse,
    PartialReply,
    Stop,
    ToolCall,
    ToolResult,
    TurnContext,
)
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.api.http import DONE, WireModel, post, validated
from roundtable_bot.seats.prices import Usage
from roundtable_bot.seats.prompt import joined
from roundtable_bot.seats.untrusted import amount, as_dict, count

# By `finish_reason`. With any other, the reply broke off.
_STOPS: dict[str, Stop] = {
    # Some servers give none with a reply that is not streamed.
    **dict.fromkeys(("", "stop", "tool_calls", "function_call"), "done"),
    # Self-hosted servers and gateways pass on their model's own word.
    **dict.fromkeys(("eos", "eos_token", "stop_sequence", "end_turn", "tool_use"), "done"),
    **dict.fromkeys(("tool_call", "complete", "completed", "normal"), "done"),
    "length": "length",
    "max_tokens": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
    "model_context_window_exceeded": "overflow",
}
_GLM_SEARCH = {"type": "web_search", "web_search": {"enable": True, "search_result": True}}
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


def _text_only(content: object) -> object:
    if not (isinstance(content, list) and all(isinstance(part, dict) for part in content)):
        return content
    return "".join(str(p.get("text") or "") for p in content if p.get("type", "text") == "text")


_Content = Annotated[str, BeforeValidator(_text_only)]


class _Lenient(WireModel):
    # Some vendors sign their reasoning in fields of their own, and want them back.
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class _Function(_Lenient):
    name: str
    arguments: Any = None


class _ToolCall(_Lenient):
    id: str | None = None
    function: _Function


class _Message(_Lenient):
    content: _Content | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(_Lenient):
    message: _Message
    finish_reason: str | None = None


class _Completion(_Lenient):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


class _Delta(WireModel, extra="allow"):
    content: _Content | None = None
    tool_calls: list[dict[str, Any]] | None = None
    reasoning_details: list[dict[str, Any]] | None = None


class _ChunkChoice(WireModel):
    delta: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Chunk(WireModel):
    choices: list[_ChunkChoice] | None = None
    usage: Any = None


class Chat:
    def __init__(self, turn: TurnContext) -> None:
        system, shared, own = turn.prompt()
        question: object = joined(shared, own)
        if shared and takes_cache_marks(turn):
            marked = {"type": "text", "text": shared, **CACHE_CONTROL}
            question = [marked, {"type": "text", "text": own}]
        self._messages: list[dict[str, Any]] = [{"role": "user", "content": question}]
        if system:
            self._messages.insert(0, {"role": "system", "content": system})

    def body(self, turn: TurnContext, *, last: bool) -> dict[str, Any]:
        features = turn.features
        tools: list[dict[str, Any]] = [{"type": "function", "function": t} for t in turn.tools]
        body = {
            "model": turn.target.model,
            "messages": self._messages,
            "tools": [*tools, _GLM_SEARCH] if turn.search else tools,
            "tool_choice": "none" if last and tools else None,
            "response_format": _response_format(turn),
            "reasoning_effort": features.effort,
            "stream_options": features.stream and {"include_usage": True},
        }
        if turn.target.spec.has_thinking_switch:
            thinks = turn.search or features.effort or not turn.request.wants_prose
            body["thinking"] = {"type": "enabled" if thinks else "disabled"}
        return {key: value for key, value in body.items() if value} | {"stream": features.stream}

    async def send(
        self, turn: TurnContext, body: dict[str, Any], max_tokens: int, partial: PartialReply
    ) -> ModelResponse:
        body = {**body, turn.features.token_parameter: max_tokens}
        stream = ChatStream(partial)
        whole = await post(turn, turn.target.url or "", body, stream.add)
        completion = validated(_Completion, stream.completion() if whole is None else whole)
        choice = completion.choices[0]
        message, calls = choice.message, choice.message.tool_calls or []
        for index, call in enumerate(calls):
            call.id = call.id or f"call_{len(self._messages)}_{index}"
        if whole is not None:
            partial.add(message.content or "", is_text=True)
        record_openai_usage(completion.usage, partial.usage, "prompt", "completion")
        # Gemini adds its own word, as in `content_filter: PROHIBITED_CONTENT`.
        reason = (choice.finish_reason or "").partition(":")[0].strip().lower()
        if message.refusal:
            return ModelResponse(message.refusal, "refusal")
        if (stop := _STOPS.get(reason)) is None:
            raise RequestFailure("stream", f"it ended with `{reason}`")
        output = message.model_dump(exclude_none=True)
        self._messages.append({"content": None, **output, "role": "assistant"})
        return ModelResponse(
            message.content or "",
            stop,
            tuple(ToolCall(str(c.id), c.function.name, c.function.arguments) for c in calls),
            category=str(choice.finish_reason) if stop == "refusal" else "",
        )

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        self._messages += [
            {"role": "tool", "tool_call_id": r.id, "content": r.text} for r in results
        ]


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
        self._merge(self._message, {**(delta.model_extra or {}), "content": delta.content})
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


def _response_format(turn: TurnContext) -> dict[str, Any] | None:
    kind = turn.reply_format
    if kind == "json_schema":
        return {"type": kind, kind: named_schema(turn)}
    return None if kind == "text" else {"type": kind}


def named_schema(turn: TurnContext) -> dict[str, Any]:
    # The name is part of the cached prefix, so it does not say which task this is.
    return {"name": "reply", "strict": True, "schema": dict(turn.request.schema)}


def record_openai_usage(reported: object, usage: Usage, input_name: str, output_name: str) -> None:
    counts = as_dict(reported)
    details = as_dict(counts.get(f"{input_name}_tokens_details"))
    read = count(counts.get(f"{input_name}_tokens"))
    written = count(counts.get(f"{output_name}_tokens"))
    total = count(counts.get("total_tokens"))
    usage.cache_read = max(
        count(details.get("cached_tokens")),
        count(counts.get("prompt_cache_hit_tokens")),
        count(counts.get("cache_read_input_tokens")),
    )
    usage.cache_write = max(
        count(details.get("cache_write_tokens")), count(counts.get("cache_creation_input_tokens"))
    )
    # Cached tokens are part of the input, unless the figures show that they were counted apart.
    cached = usage.cache_read + usage.cache_write
    if cached > read or total == read + cached + written:
        read += cached
    usage.input = read
    # Some vendors count thinking only in the total.
    usage.output = max(written, total - read if read else 0)
    # With a key of one's own at OpenRouter, `cost` is only its fee.
    upstream = as_dict(counts.get("cost_details")).get("upstream_inference_cost")
    cost = (amount(counts.get("cost")) or 0) + (amount(counts.get("is_byok") and upstream) or 0)
    # A gateway that knows no price says 0, which must not get round the budget.
    usage.usd = cost or None
