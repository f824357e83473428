"""The types that the tool loop shares with the adapters of the three APIs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.json_encoding import json_bytes
from roundtable_bot.seats.base import Request, SeatContext
from roundtable_bot.seats.prices import Usage
from roundtable_bot.seats.prompt import joined, shared_and_own
from roundtable_bot.seats.target import Target

MOST_SEARCHES = 5
# Code runs at about 3.5 bytes a token, and scripts other than Latin at about 3.
BYTES_PER_TOKEN = 3

Stop = Literal["done", "paused", "length", "refusal", "overflow"]


@dataclass(frozen=True, slots=True)
class Features:
    """The features that requests to one server use. `features.py` chooses them."""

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
    """All that the requests of one turn are built from."""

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
    # An object or its JSON text, unless the model sent something invalid.
    arguments: object


@dataclass(frozen=True, slots=True)
class ToolResult:
    id: str
    text: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class ModelResponse:
    """The reply to one request: text, tool calls or both."""

    text: str
    stop: Stop
    calls: tuple[ToolCall, ...] = ()
    # The provider's category for a refusal.
    category: str = ""


@dataclass(slots=True)
class PartialReply:
    """What has arrived of a reply, for billing and salvage after a failure or a time-out."""

    # The server's own counts so far. One that it has not given is 0.
    usage: Usage
    # To be called once the server has read the prompt.
    on_start: Callable[[], None]
    pieces: list[str] = field(default_factory=list)
    # Of all output, thinking and tool calls included.
    characters: int = 0

    def add(self, piece: str, *, is_text: bool) -> None:
        self.characters += len(piece)
        if is_text:
            self.pieces.append(piece)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class ApiConversation(Protocol):
    def body(self, turn: TurnContext, *, last: bool) -> dict[str, Any]:
        """The next request, without its output limit. On the last one, no tool may be called."""

    async def send(
        self, turn: TurnContext, body: dict[str, Any], max_tokens: int, partial: PartialReply
    ) -> ModelResponse:
        """Adds the reply to the conversation, or raises RequestFailure."""

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        """Answer the tool calls of the last reply."""


def estimate_tokens(value: object) -> int:
    return len(json_bytes(value)) // BYTES_PER_TOKEN
