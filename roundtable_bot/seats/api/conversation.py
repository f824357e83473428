"""What the tool loop expects of an API, whichever it is."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.seats.base import Request, SeatContext
from roundtable_bot.seats.prices import Usage
from roundtable_bot.seats.prompt import joined, shared_and_own
from roundtable_bot.seats.target import Target

MOST_REPLY_BYTES = 32 * 1024 * 1024
# Each token comes in an event of its own, of some 300 bytes.
MOST_STREAM_BYTES = 4 * MOST_REPLY_BYTES
MOST_SEARCHES = 5
# Code runs at about 3.5 bytes a token, and scripts other than Latin at about 3.
BYTES_PER_TOKEN = 3

Stop = Literal["done", "paused", "length", "refusal", "overflow"]


@dataclass(frozen=True, slots=True)
class Features:
    """The features that requests to one server use. `dialect.py` chooses them."""

    api: str
    response_format: str
    format_with_tools: bool
    effort: str | None
    token_parameter: str
    # The server may drop part of a prompt that is too long, without an error.
    cuts_prompts: bool = False
    # The highest output limit that the server takes, and the highest that fits beside this prompt.
    most_tokens: int | None = None
    fitting_tokens: int | None = None
    stream: bool = True
    cache_hints: bool = True
    encrypted_reasoning: bool = True
    tools: bool = True
    # So that nothing is tried twice.
    may_have_responses: bool = True
    parameter_renamed: bool = False

    @property
    def highest_limit(self) -> int | None:
        return min(filter(None, [self.most_tokens, self.fitting_tokens]), default=None)


@dataclass(frozen=True, slots=True)
class TurnContext:
    config: SeatConfig
    target: Target
    seat_context: SeatContext
    request: Request[Any]
    wanted_tools: Sequence[dict[str, Any]]
    search: bool
    features: Features

    @property
    def tools(self) -> Sequence[dict[str, Any]]:
        return self.wanted_tools if self.features.tools else ()

    def prompt(self) -> tuple[str, str, str]:
        """The system message, and the shared and the seat's own part of the user's message."""
        shared, own = shared_and_own(self.request)
        # When tool results fill its context, Ollama drops the oldest message that is not the
        # system's. The count need not show it, so the question goes where it is kept.
        if self.features.cuts_prompts and self.wanted_tools:
            return joined(self.request.rules, shared, own), "", own
        return joined(self.request.rules), shared, own

    @property
    def reply_format(self) -> str:
        """With `text`, only the prompt asks for JSON."""
        # A server that forces the reply into a format may leave no way to call a tool.
        if self.request.wants_prose or (self.tools and not self.features.format_with_tools):
            return "text"
        return self.features.response_format


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    # An object or its JSON text, if the model kept to the rules.
    arguments: object


@dataclass(frozen=True, slots=True)
class ToolResult:
    id: str
    text: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class ModelResponse:
    text: str
    stop: Stop
    calls: tuple[ToolCall, ...] = ()
    # Of a refusal.
    category: str = ""


@dataclass(slots=True)
class PartialReply:
    """What has come of one reply so far. It outlives a failure or a time-out."""

    # Starts as an estimate, and is corrected as the server's counts come in.
    usage: Usage
    # To be called once the server has read the prompt.
    on_start: Callable[[], None]
    pieces: list[str] = field(default_factory=list)
    # Of all output, thinking and tool calls included.
    characters: int = 0
    input_counted: bool = False
    output_counted: bool = False

    def add(self, piece: str, *, is_text: bool) -> None:
        self.characters += len(piece)
        if is_text:
            self.pieces.append(piece)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class RequestFailure(Exception):
    """One request failed. `status` is the HTTP status, if that was what went wrong."""

    def __init__(
        self,
        kind: Literal["status", "connection", "stream", "garbled", "credentials"],
        detail: str,
        status: int = 0,
        headers: Mapping[str, str] | None = None,
        code: str = "",
    ) -> None:
        super().__init__(detail)
        self.kind, self.detail, self.status, self.code = kind, detail, status, code
        self.headers = headers or {}

    @classmethod
    def reported(cls, body: object, status: int, headers: Mapping[str, str]) -> "RequestFailure":
        """From an error's body. With the status 200, it came in the middle of a reply."""
        detail, code = _read_error(body)
        # A server that opens its stream at once can turn the request down only inside it.
        if status == 200 and re.fullmatch(r"4\d\d", code):
            status = int(code)
        elif status == 200 and code in ("context_length_exceeded", "invalid_request_error"):
            status = 400
        if status == 200:
            return cls("stream", detail, code=code)
        return cls("status", detail, status, headers, code)

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.detail} {self.code}", re.IGNORECASE) is not None

    @property
    def is_bad_key(self) -> bool:
        # Gemini and xAI answer a bad key with 400.
        wording = r"(invalid|incorrect|valid) api.?key|api.?key.(not valid|invalid|expired)"
        if self.status == 403 and not self.mentions(wording):
            return not (self.is_refusal or self.mentions(r"\bmodels?\b"))
        return self.status in (401, 403) or (self.status == 400 and self.mentions(wording))

    @property
    def is_refusal(self) -> bool:
        moderated = self.status == 403 and self.mentions("moderation|flagged")
        return moderated or bool(re.search(r"_policy|content_filter|invalid_prompt", self.code))

    @property
    def is_too_long(self) -> bool:
        wording = r"context.(length|size|window|limit)|too long|too many tokens"
        # Bedrock's rate limit also says "too many tokens".
        return self.status != 429 and (self.status == 413 or self.mentions(wording))

    @property
    def exceeds_rate_limit(self) -> bool:
        """This one request is more than a minute's allowance, so no wait helps."""
        return self.mentions(r"request too large for\b")

    @property
    def has_no_quota(self) -> bool:
        """As for a paid model on Gemini's free tier. The wait that it names is of no use."""
        return self.status == 429 and self.mentions(r"limit: 0\b(?![.,]\d)")

    @property
    def is_out_of_credit(self) -> bool:
        return self.status == 402 or self.mentions(r"insufficient.(quota|balance)|credit balance")


class ApiConversation(Protocol):
    def body(self, turn: TurnContext, *, last: bool) -> dict[str, Any]:
        """The next request, but for its output limit. On the last one, no tool may be called."""

    async def send(
        self, turn: TurnContext, body: dict[str, Any], max_tokens: int, partial: PartialReply
    ) -> ModelResponse:
        """Raises Failure."""

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        """Append the model's last message and what its tools gave."""


def estimate_tokens(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) // BYTES_PER_TOKEN


def with_extra_body(body: dict[str, Any], config: SeatConfig) -> dict[str, Any]:
    """The seat's own fields win. One that is an object adds to ours, such as `reasoning`."""
    merged = dict(body)
    for name, value in config.extra_body.items():
        ours = body.get(name)
        merged[name] = ours | value if isinstance(ours, dict) and isinstance(value, dict) else value
    return merged


def _read_error(body: object) -> tuple[str, str]:
    """The message and the code in an error's body, wherever this server keeps them."""
    code, more = "", []
    while isinstance(body, dict | list) and body:
        if isinstance(body, list):
            body = body[0]
            continue
        code = str(body.get("code") or body.get("type") or code)
        if body.get("param"):
            more.append(f"({body['param']})")
        # OpenRouter passes on the provider's own words here.
        if isinstance(metadata := body.get("metadata"), dict) and metadata.get("raw"):
            more.append(str(metadata["raw"]))
        if not (inner := body.get("error") or body.get("message") or body.get("detail")):
            break
        body = inner
    return " ".join([str(body or "no reason given"), *more]), code
