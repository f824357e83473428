"""Anthropic's Messages API through its SDK: with a key, by federation, or on Bedrock or Vertex."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import anthropic
import httpx2

from roundtable_bot.seats import variables
from roundtable_bot.seats.api import http
from roundtable_bot.seats.api.caching import CACHE_CONTROL, takes_cache_marks
from roundtable_bot.seats.api.conversation import (
    MOST_SEARCHES,
    ModelResponse,
    PartialReply,
    Stop,
    ToolCall,
    ToolResult,
    TurnContext,
)
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.environment import anthropic_custom_headers
from roundtable_bot.seats.prices import Usage
from roundtable_bot.seats.prompt import joined, with_sources
from roundtable_bot.seats.target import Target
from roundtable_bot.seats.untrusted import count
from roundtable_bot.seats.variables import value_of

_STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "done",
    "pause_turn": "paused",
    "max_tokens": "length",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
}
# For the identity token that GitHub Actions gives.
_AUDIENCE = "https://api.anthropic.com"
_IDENTITY_SECONDS = 30
# The SDK does not check events, so a sloppy server shows up as any of these.
_GARBLED = (ValueError, TypeError, LookupError, AttributeError, AssertionError, RuntimeError)

Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex


class Messages:
    def __init__(self, turn: TurnContext) -> None:
        self._system, shared, own = turn.prompt()
        self._mark = CACHE_CONTROL if takes_cache_marks(turn) else {}
        self._messages: list[dict[str, Any]] = [
            {"role": "user", "content": [*_text(shared, **self._mark), *_text(own)]}
        ]
        # Where a search runs its code. A paused turn goes on only there.
        self._container: str | None = None

    def body(self, turn: TurnContext, *, last: bool) -> dict[str, Any]:
        request, effort = turn.request, turn.features.effort
        tools = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in turn.tools
        ]
        if turn.search:
            kind = turn.target.spec.search_tool
            tools.append({"type": kind, "name": "web_search", "max_uses": MOST_SEARCHES})
        output: dict[str, Any] = {"effort": effort} if effort else {}
        # A search's citations cannot be part of structured output.
        if turn.reply_format == "json_schema" and not turn.search:
            schema = anthropic.transform_schema(dict(request.schema))
            output["format"] = {"type": "json_schema", "schema": schema}
        body = {
            "model": turn.target.model,
            "tools": tools,
            "tool_choice": {"type": "none"} if last and turn.tools else None,
            "system": _text(self._system, **self._mark),
            "messages": self._marked_messages(),
            "output_config": output,
            "container": self._container,
        }
        return {key: value for key, value in body.items() if value}

    async def send(
        self, turn: TurnContext, body: dict[str, Any], max_tokens: int, partial: PartialReply
    ) -> ModelResponse:
        merged = http.with_extra_body(body, turn)
        arguments = {
            **body,
            "max_tokens": max_tokens,
            "extra_body": {name: merged[name] for name in turn.config.extra_body},
            "extra_headers": _headers(turn.target),
        }
        receive = _stream if turn.features.stream else _unstreamed
        try:
            return self._response(await receive(_client(turn), arguments, partial))
        except anthropic.APIStatusError as error:
            raise RequestFailure.reported(
                error.body, error.status_code, error.response.headers
            ) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise http.transport_failure(error) from error
        except _sign_in_errors(turn.target.provider) as error:
            raise RequestFailure("credentials", str(error)) from error
        except (anthropic.AnthropicError, *_GARBLED) as error:
            # This is how the SDK says that AWS has no credentials.
            signing = isinstance(error, RuntimeError) and "credentials" in str(error)
            raise RequestFailure("credentials" if signing else "garbled", str(error)) from error

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        blocks = [
            {"type": "tool_result", "tool_use_id": r.id, "content": r.text, "is_error": r.is_error}
            for r in results
        ]
        if blocks:
            self._messages.append({"role": "user", "content": blocks})

    def _marked_messages(self) -> list[dict[str, Any]]:
        """A request may have four marks, so the one that caches tool results moves along."""
        *earlier, newest = self._messages
        if not earlier or newest["role"] != "user":
            return list(self._messages)
        *blocks, final = newest["content"]
        return [*earlier, {"role": "user", "content": [*blocks, final | self._mark]}]

    def _response(self, message: Any) -> ModelResponse:
        if message.stop_reason not in _STOPS:
            raise RequestFailure("stream", message.stop_reason or "the stream ended early")
        if message.stop_reason == "refusal":
            explanation, category = (
                str(getattr(message.stop_details, name, "") or "")
                for name in ("explanation", "category")
            )
            return ModelResponse(explanation, "refusal", category=category)
        self._container = getattr(message.container, "id", None) or self._container
        texts = [block for block in message.content if block.type == "text"]
        cited = [getattr(c, "url", None) for block in texts for c in block.citations or ()]
        calls = [ToolCall(b.id, b.name, b.input) for b in message.content if b.type == "tool_use"]
        output = [
            block.model_dump(
                mode="json", exclude_none=True, exclude={"parsed_output"}, warnings=False
            )
            for block in message.content
            # The API sends empty text blocks, but does not take them back.
            if block.type != "text" or block.text
        ]
        self._messages.append({"role": "assistant", "content": output})
        text = with_sources("".join(block.text for block in texts), cited)
        return ModelResponse(text, _STOPS[message.stop_reason], tuple(calls))


async def _stream(client: Client, arguments: dict[str, Any], partial: PartialReply) -> Any:
    message = None
    async with client.messages.stream(**arguments) as stream:
        async for event in stream:
            partial.on_start()
            message = stream.current_message_snapshot
            if event.type == "content_block_delta":
                for name in ("text", "thinking", "partial_json"):
                    partial.add(getattr(event.delta, name, ""), is_text=name == "text")
            elif event.type in ("message_start", "message_delta"):
                _record_usage(message.usage, partial.usage, final=event.type == "message_delta")
            if stream.response.num_bytes_downloaded > http.MOST_STREAM_BYTES:
                raise RequestFailure("garbled", "its reply had no end")
    if message is None and "stream" not in stream.response.headers.get("content-type", ""):
        raise RequestFailure("garbled", "it sent no event stream")
    if message is None:
        raise RequestFailure("stream", "it held no event")
    return message


async def _unstreamed(client: Client, arguments: dict[str, Any], partial: PartialReply) -> Any:
    message = await client.messages.create(**arguments)
    for block in message.content:
        partial.add(getattr(block, "text", ""), is_text=True)
    _record_usage(message.usage, partial.usage, final=True)
    return message


def _text(text: str, **marks: object) -> list[dict[str, Any]]:
    return [{"type": "text", "text": joined(text), **marks}] if text.strip() else []


def _record_usage(reported: object, usage: Usage, *, final: bool) -> None:
    def number(name: str, holder: object = reported) -> int:
        return count(getattr(holder, name, None))

    usage.cache_read = number("cache_read_input_tokens")
    usage.cache_write = number("cache_creation_input_tokens")
    usage.input = number("input_tokens") + usage.cache_read + usage.cache_write or usage.input
    usage.output = number("output_tokens") if final else 0
    usage.searches = number("web_search_requests", getattr(reported, "server_tool_use", None))


def _headers(target: Target) -> dict[str, object]:
    """The SDK's custom headers are meant for the default server, and may hold its credentials."""
    custom = anthropic_custom_headers(os.environ) if target.has_own_url else {}
    ours = {"x-api-key": target.key or "none"}
    hidden = {name.lower(): ours.get(name.lower(), anthropic.omit) for name in custom}
    return {**hidden, **target.headers}


def _client(turn: TurnContext) -> Client:
    target, environ = turn.target, turn.seat_context.environ

    def make() -> Client:
        common: dict[str, Any] = {
            "base_url": target.url,
            "http_client": http.http_client(turn.seat_context),
            "timeout": http.TIMEOUT,
            # Its own retries would get round the budget.
            "max_retries": 0,
            "open_telemetry": False,
        }
        if target.provider == "bedrock":
            region = environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION")
            return anthropic.AsyncAnthropicBedrock(
                aws_region=region, api_key=target.key or None, **common
            )
        if target.provider == "vertex":
            return anthropic.AsyncAnthropicVertex(
                region=environ["CLOUD_ML_REGION"], access_token=target.key or None, **common
            )
        if target.is_federated:
            identity = turn.seat_context.cleanup.enter_context(_federated_credentials(environ))
            return anthropic.AsyncAnthropic(credentials=identity, **common)
        # Given no key, the SDK would send whatever credentials it can find.
        return anthropic.AsyncAnthropic(api_key=target.key or "none", **common)

    login = target.key_variable, target.is_federated
    return turn.seat_context.shared((target.provider, target.url, login), make)


def _sign_in_errors(provider: str) -> tuple[type[Exception], ...]:
    if provider == "bedrock":
        errors = import_module("botocore.exceptions")
        return errors.BotoCoreError, errors.ClientError
    if provider == "vertex":
        return (import_module("google.auth.exceptions").GoogleAuthError,)
    return anthropic.WorkloadIdentityError, anthropic.CredentialsError


def _federated_credentials(environ: Mapping[str, str]) -> anthropic.WorkloadIdentityCredentials:
    """The SDK keeps the access token, and asks for a new identity token when that runs out."""
    return anthropic.WorkloadIdentityCredentials(
        identity_token_provider=lambda: _identity_token(environ),
        federation_rule_id=value_of(environ, variables.FEDERATION_RULE),
        organization_id=value_of(environ, variables.ORGANIZATION),
        service_account_id=value_of(environ, "ANTHROPIC_SERVICE_ACCOUNT_ID") or None,
        workspace_id=value_of(environ, "ANTHROPIC_WORKSPACE_ID") or None,
    )


def _identity_token(environ: Mapping[str, str]) -> str:
    if path := value_of(environ, variables.IDENTITY_TOKEN_FILE):
        try:
            return Path(path).read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise anthropic.WorkloadIdentityError(
                f"{variables.IDENTITY_TOKEN_FILE} cannot be read: {error}"
            ) from error
    if token := value_of(environ, variables.IDENTITY_TOKEN):
        return token
    try:
        url = httpx2.URL(value_of(environ, variables.ACTIONS_URL))
        response = httpx2.get(
            url.copy_add_param("audience", _AUDIENCE),
            headers=http.bearer(value_of(environ, variables.ACTIONS_TOKEN)),
            timeout=_IDENTITY_SECONDS,
        )
        if not response.is_success:
            raise ValueError(f"HTTP {response.status_code}")
        return str(response.json()["value"])
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
        raise anthropic.WorkloadIdentityError(f"GitHub gave no identity token ({error})") from error
