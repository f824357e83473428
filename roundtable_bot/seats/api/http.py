"""HTTP for API seats: the client, a request to an OpenAI-compatible server, and the key probe.

OpenAI's SDK would add a second to every run, and checks nothing in the replies.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ConfigDict, ValidationError

from roundtable_bot.json_encoding import json_bytes
from roundtable_bot.seats.api.conversation import TurnContext
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.seats.target import CHAT_PATH, Target
from roundtable_bot.seats.untrusted import json_or_text
from roundtable_bot.version import __version__

MOST_REPLY_BYTES = 32 * 1024 * 1024
# Each token comes in an event of its own, of some 300 bytes.
MOST_STREAM_BYTES = 4 * MOST_REPLY_BYTES
# The turn has a time limit of its own.
TIMEOUT = httpx2.Timeout(None, connect=10)
DONE = "[DONE]"
# Other seats' clients start up meanwhile, which takes seconds on a busy machine.
_PROBE_SECONDS = 20
_NEVER_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    httpx2.InvalidURL,
    httpx2.UnsupportedProtocol,
)


class WireModel(BaseModel):
    """Part of a server's reply. Its validator is built only if that API is used."""

    model_config = ConfigDict(defer_build=True)


Model = TypeVar("Model", bound=WireModel)


def new_client() -> httpx2.AsyncClient:
    """It follows no redirect, which could carry the key elsewhere."""
    try:
        return httpx2.AsyncClient(
            timeout=TIMEOUT, headers={"user-agent": f"roundtable-bot/{__version__}"}
        )
    except (ValueError, ImportError, OSError, httpx2.InvalidURL) as error:
        detail = f"the proxy or certificate variables are of no use ({type(error).__name__})"
        raise RequestFailure("connection", detail) from error


def http_client(seat_context: SeatContext) -> httpx2.AsyncClient:
    def make() -> httpx2.AsyncClient:
        client = new_client()
        seat_context.cleanup.push_async_callback(client.aclose)
        return client

    return seat_context.shared(httpx2.AsyncClient, make)


def bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def with_extra_body(body: dict[str, Any], turn: TurnContext) -> dict[str, Any]:
    """The seat's own fields win. One that is an object adds to ours, such as `reasoning`."""
    merged = dict(body)
    for name, value in turn.config.extra_body.items():
        ours = body.get(name)
        merged[name] = ours | value if isinstance(ours, dict) and isinstance(value, dict) else value
    return merged


def transport_failure(error: BaseException) -> RequestFailure:
    if not isinstance(error, httpx2.HTTPError):
        error = error.__cause__ or error
    detail = str(error) or type(error).__name__
    return RequestFailure("connection" if isinstance(error, _NEVER_SENT) else "stream", detail)


async def post(
    turn: TurnContext, url: str, body: dict[str, Any], on_event: Callable[[dict[str, Any]], None]
) -> dict[str, Any] | None:
    """Returns the reply if it came whole, whatever was asked for. Else `on_event` gets each event.

    The `[DONE]` that ends a chat stream comes as an event of that type.
    """
    client, target = http_client(turn.seat_context), turn.target
    headers = {"content-type": "application/json", **bearer(target.key), **target.headers}
    content = json_bytes(with_extra_body(body, turn))
    try:
        async with client.stream("POST", url, content=content, headers=headers) as response:
            kind = response.headers.get("content-type", "").lower()
            if not (response.is_success and kind.startswith("text/event-stream")):
                return await read_whole(response)
            async for event in httpx2.EventSource(response, MOST_REPLY_BYTES):
                if response.num_bytes_downloaded > MOST_STREAM_BYTES:
                    raise RequestFailure("garbled", "its reply had no end")
                if event.data.strip() == DONE:
                    on_event({"type": DONE})
                    break
                if event.data.strip():
                    on_event(_reply_object(json_or_text(event.data)))
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise transport_failure(error) from error
    except RecursionError:
        raise RequestFailure("garbled", "an event was nested too deeply") from None
    return None


def validated(model: type[Model], value: object) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise RequestFailure("garbled", f"`{where}` is missing or odd: {value}") from error


async def read_whole(response: httpx2.Response) -> dict[str, Any]:
    received = bytearray()
    async for chunk in response.aiter_bytes():
        received += chunk
        if len(received) > MOST_REPLY_BYTES:
            raise RequestFailure("garbled", "its reply had no end")
    reply = json_or_text(received.decode("utf-8-sig", errors="replace"))
    if not response.is_success:
        raise RequestFailure.reported(reply, response.status_code, response.headers)
    return _reply_object(reply)


def _reply_object(reply: object) -> dict[str, Any]:
    if not isinstance(reply, dict):
        raise RequestFailure("garbled", f"it sent no JSON object: {reply}")
    if reply.get("error") or reply.get("type") == "error":
        raise RequestFailure.reported(reply, httpx2.codes.OK, {})
    return reply


async def try_key(target: Target) -> str:
    """Whether the server answers and accepts the key, from a request that costs nothing."""
    if target.speaks_anthropic:
        url = f"{target.url}{target.spec.probe_path}"
        headers = {"x-api-key": target.key or "none", "anthropic-version": "2023-06-01"}
    else:
        url = (target.url or "").replace(CHAT_PATH, target.spec.probe_path)
        headers = bearer(target.key)
    try:
        async with (
            new_client() as client,
            asyncio.timeout(_PROBE_SECONDS),
            client.stream("GET", url, headers={**headers, **target.headers}) as response,
        ):
            if not response.is_success:
                await read_whole(response)
            return "ok"
    except RequestFailure as failure:
        if failure.kind == "connection":
            return "unreachable"
        return "key rejected" if failure.is_bad_key else "reachable"
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        return "key rejected"
    except (TimeoutError, httpx2.HTTPError, httpx2.InvalidURL):
        return "unreachable"
