"""Chat completions, as OpenAI and the many servers that copy it speak them."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from roundtable_bot.seats.api.caching import CACHE_CONTROL, takes_cache_marks
from roundtable_bot.seats.api.chat_stream import ChatStream
from roundtable_bot.seats.api.conversation import (
    Failure,
    Incoming,
    Setup,
    Step,
    Stop,
    ToolCall,
    ToolResult,
)
from roundtable_bot.seats.api.http import checked, post
from roundtable_bot.seats.api.usage import record_openai_usage
from roundtable_bot.seats.prompt import joined

_STOPS: dict[str, Stop] = {
    "length": "length",
    "max_tokens": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
    "model_context_window_exceeded": "overflow",
}
_BROKEN_OFF = ("error", "abort", "network_error", "insufficient_system_resource")
_GLM_SEARCH = {"type": "web_search", "web_search": {"enable": True, "search_result": True}}


class _Open(BaseModel):
    # Some vendors sign their reasoning in fields of their own, and want them back.
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class _Function(_Open):
    name: str
    arguments: Any = None


class _ToolCall(_Open):
    id: str | None = None
    function: _Function


class _Part(_Open):
    type: str = "text"
    text: str = ""


class _Message(_Open):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(_Open):
    message: _Message
    finish_reason: str | None = None


class _Completion(_Open):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


class Chat:
    def __init__(self, setup: Setup) -> None:
        system, shared, own = setup.prompt()
        question: object = joined(shared, own)
        if shared and takes_cache_marks(setup):
            marked = {"type": "text", "text": shared, **CACHE_CONTROL}
            question = [marked, {"type": "text", "text": own}]
        self._messages: list[dict[str, Any]] = [{"role": "user", "content": question}]
        if system:
            self._messages.insert(0, {"role": "system", "content": system})
        self._said: dict[str, Any] = {}

    def body(self, setup: Setup, *, last: bool) -> dict[str, Any]:
        dialect = setup.dialect
        tools: list[dict[str, Any]] = [{"type": "function", "function": t} for t in setup.tools]
        body = {
            "model": setup.target.model,
            "messages": self._messages,
            "tools": [*tools, _GLM_SEARCH] if setup.search else tools,
            "tool_choice": "none" if last and tools else None,
            "response_format": _response_format(setup),
            "reasoning_effort": dialect.effort,
            "stream_options": dialect.stream and {"include_usage": True},
        }
        if setup.target.spec.has_thinking_switch:
            thinks = setup.search or dialect.effort or not setup.request.wants_prose
            body["thinking"] = {"type": "enabled" if thinks else "disabled"}
        return {key: value for key, value in body.items() if value} | {"stream": dialect.stream}

    async def send(
        self, setup: Setup, body: dict[str, Any], max_tokens: int, incoming: Incoming
    ) -> Step:
        body = {**body, setup.dialect.token_parameter: max_tokens}
        stream = ChatStream(incoming)
        whole = await post(setup, setup.target.url or "", body, stream.add)
        completion = checked(_Completion, stream.completion() if whole is None else whole)
        choice = completion.choices[0]
        message, calls = choice.message, choice.message.tool_calls or []
        for index, call in enumerate(calls):
            call.id = call.id or f"call_{len(self._messages)}_{index}"
        self._said = {"content": None, **message.model_dump(exclude_none=True), "role": "assistant"}
        if whole is not None:
            incoming.add(message.text, is_text=True)
        record_openai_usage(completion.usage, incoming, "prompt", "completion")
        # Gemini adds its own word, as in `content_filter: PROHIBITED_CONTENT`.
        reason = (choice.finish_reason or "").partition(":")[0].strip()
        if reason in _BROKEN_OFF:
            raise Failure("stream", f"it ended with `{reason}`")
        if message.refusal:
            return Step(message.refusal, "refusal")
        stop = _STOPS.get(reason, "done")
        return Step(
            message.text,
            stop,
            tuple(ToolCall(str(c.id), c.function.name, c.function.arguments) for c in calls),
            category=str(choice.finish_reason) if stop == "refusal" else "",
        )

    def go_on(self, results: Sequence[ToolResult]) -> None:
        self._messages.append(self._said)
        self._messages += [
            {"role": "tool", "tool_call_id": r.id, "content": r.text} for r in results
        ]


def _response_format(setup: Setup) -> dict[str, Any] | None:
    kind = setup.reply_format
    if kind == "json_schema":
        return {"type": kind, kind: named_schema(setup)}
    return None if kind == "text" else {"type": kind}


def named_schema(setup: Setup) -> dict[str, Any]:
    # The name is part of the cached prefix, so it does not say which task this is.
    return {"name": "reply", "strict": True, "schema": dict(setup.request.schema)}
