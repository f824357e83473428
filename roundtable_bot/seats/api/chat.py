"""OpenAI's Chat Completions API, which many other servers copy, and its token counts."""

from collections.abc import Sequence
from typing import Any

from pydantic import ConfigDict, Field

from roundtable_bot.seats.api.caching import CACHE_CONTROL, takes_cache_marks
from roundtable_bot.seats.api.chat_stream import ChatStream
from roundtable_bot.seats.api.conversation import (
    ModelResponse,
    PartialReply,
    Stop,
    ToolCall,
    ToolResult,
    TurnContext,
)
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.api.http import WireModel, post, validated
from roundtable_bot.seats.prompt import joined
from roundtable_bot.seats.untrusted import amount, as_dict, count

_STOPS: dict[str, Stop] = {
    "length": "length",
    "max_tokens": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
    "model_context_window_exceeded": "overflow",
}
_INTERRUPTED = ("error", "abort", "network_error", "insufficient_system_resource")
_GLM_SEARCH = {"type": "web_search", "web_search": {"enable": True, "search_result": True}}


class _Lenient(WireModel):
    # Some vendors sign their reasoning in fields of their own, and want them back.
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class _Function(_Lenient):
    name: str
    arguments: Any = None


class _ToolCall(_Lenient):
    id: str | None = None
    function: _Function


class _Part(_Lenient):
    type: str = "text"
    text: str = ""


class _Message(_Lenient):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(_Lenient):
    message: _Message
    finish_reason: str | None = None


class _Completion(_Lenient):
    choices: list[_Choice] = Field(min_length=1)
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
        self._last_output: dict[str, Any] = {}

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
        self._last_output = {
            "content": None,
            **message.model_dump(exclude_none=True),
            "role": "assistant",
        }
        if whole is not None:
            partial.add(message.text, is_text=True)
        record_openai_usage(completion.usage, partial, "prompt", "completion")
        # Gemini adds its own word, as in `content_filter: PROHIBITED_CONTENT`.
        reason = (choice.finish_reason or "").partition(":")[0].strip()
        if reason in _INTERRUPTED:
            raise RequestFailure("stream", f"it ended with `{reason}`")
        if message.refusal:
            return ModelResponse(message.refusal, "refusal")
        stop = _STOPS.get(reason, "done")
        return ModelResponse(
            message.text,
            stop,
            tuple(ToolCall(str(c.id), c.function.name, c.function.arguments) for c in calls),
            category=str(choice.finish_reason) if stop == "refusal" else "",
        )

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        self._messages.append(self._last_output)
        self._messages += [
            {"role": "tool", "tool_call_id": r.id, "content": r.text} for r in results
        ]


def _response_format(turn: TurnContext) -> dict[str, Any] | None:
    kind = turn.reply_format
    if kind == "json_schema":
        return {"type": kind, kind: named_schema(turn)}
    return None if kind == "text" else {"type": kind}


def named_schema(turn: TurnContext) -> dict[str, Any]:
    # The name is part of the cached prefix, so it does not say which task this is.
    return {"name": "reply", "strict": True, "schema": dict(turn.request.schema)}


def record_openai_usage(
    reported: object, partial: PartialReply, input_name: str, output_name: str
) -> None:
    """Where a server leaves a count out, the estimate stays."""
    counts, usage = as_dict(reported), partial.usage
    details = as_dict(counts.get(f"{input_name}_tokens_details"))
    read, written = (
        count(counts.get(f"{input_name}_tokens")),
        count(counts.get(f"{output_name}_tokens")),
    )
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
    if read:
        usage.input, partial.input_counted = read, True
    # Some vendors count thinking only in the total.
    if written := max(written, total - read if read else 0):
        usage.output, partial.output_counted = written, True
    # With a key of one's own at OpenRouter, `cost` is only its fee.
    upstream = as_dict(counts.get("cost_details")).get("upstream_inference_cost")
    cost = (amount(counts.get("cost")) or 0) + (amount(counts.get("is_byok") and upstream) or 0)
    # A gateway that knows no price says 0, which must not get round the budget.
    usage.usd = cost or None
