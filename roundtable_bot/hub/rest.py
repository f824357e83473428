"""The REST routes under /api/topics, and how an error becomes an HTTP status."""

from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote, unquote

from pydantic import TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match, Route
from starlette.types import HTTPExceptionHandler

from roundtable_bot.core.table.members import Leave, NotFound, SwitchAutoPilot
from roundtable_bot.core.table.state import Table
from roundtable_bot.core.table.topics import ReleasePause
from roundtable_bot.errors import Refused, RoundtableError, UsageError
from roundtable_bot.hub import payloads
from roundtable_bot.hub.context import TRUSTED_AGENT, Hub, file_error_text

MAX_SEGMENTS = 600

Value = TypeVar("Value")


class PersonRequired(UsageError):
    """An agent asked for something that only a person may do."""


def http_status(error: Exception) -> int:
    kinds = ((NotFound, 404), (PersonRequired, 403), (Refused, 409), (UsageError, 400))
    return next((status for kind, status in kinds if isinstance(error, kind)), 500)


EXCEPTION_HANDLERS: dict[type[Exception], HTTPExceptionHandler] = {
    NotFound: lambda _, error: Response(status_code=404),
    RoundtableError: lambda _, error: JSONResponse({"error": str(error)}, http_status(error)),
    OSError: lambda _, error: JSONResponse({"error": file_error_text(error)}, 500),
}


def routes(hub: Hub) -> list[Route]:
    def list_topics(request: Request) -> Response:
        with hub.tables.lock:
            listed = [payloads.rest_summary(table) for table in hub.tables.all()]
            return JSONResponse(listed + payloads.unreadable(hub.tables.cache.damaged))

    def one_topic(request: Request) -> Response:
        if request.method in ("GET", "HEAD") and not request.path_params["rest"]:
            return list_topics(request)
        with hub.tables.lock:
            return JSONResponse(_dispatch(hub, request))

    return [
        Route("/api/topics", list_topics),
        Route("/api/topics/{rest:path}", one_topic, methods=["GET", "PUT", "POST", "DELETE"]),
    ]


def _dispatch(hub: Hub, request: Request) -> object:
    """Find where the topic's name ends: the shortest name that exists and leaves a route wins.

    A Mount cannot do that. A name may hold slashes, so the split depends on which topics exist,
    and Starlette matches the decoded path, in which %2F looks like any other slash.
    """
    raw = request.scope["raw_path"].decode(errors="replace")
    segments = [unquote(segment) for segment in raw.split("/")[3:]]
    for length in range(1, min(len(segments), MAX_SEGMENTS) + 1):
        path = "".join(f"/{quote(segment, safe='')}" for segment in segments[length:])
        scope = {"type": "http", "method": request.method, "path": f"/-{path}"}
        for match, found in (route.matches(scope) for route in _TOPIC_ROUTES):
            table = None
            with suppress(NotFound):
                table = hub.tables.get("/".join(segments[:length])) if match == Match.FULL else None
            if table:
                request.scope["path_params"] = found["path_params"]
                return found["endpoint"](hub, table, request)
    raise NotFound


def _detail(hub: Hub, table: Table, request: Request) -> object:
    """One topic."""
    return payloads.rest_detail(table)


def _messages(hub: Hub, table: Table, request: Request) -> object:
    """Its messages, or those after `?sinceId=`."""
    return [payloads.message(each) for each in table.since(_query(request, "sinceId", int, "0"))]


def _agents(hub: Hub, table: Table, request: Request) -> object:
    """Its agents."""
    seen = hub.presence.last_seen
    return [payloads.rest_agent(agent, seen(table, agent)) for agent in table.agents.values()]


def _delete(hub: Hub, table: Table, request: Request) -> object:
    """Delete it."""
    hub.delete_table(table.name)
    return {"status": "deleted", "topic": table.name}


def _unregister(hub: Hub, table: Table, request: Request) -> object:
    """Unregister an agent."""
    agent = unquote(request.path_params["agent"])
    hub.tables.submit(table.name, Leave(agent))
    return payloads.unregistered(table.name, agent)


def _switch_auto_pilot(hub: Hub, table: Table, request: Request) -> object:
    """Switch auto-pilot, with `?enabled=`."""
    agent, enabled = unquote(request.path_params["agent"]), _query(request, "enabled", bool)
    hub.tables.submit(table.name, SwitchAutoPilot(agent, enabled))
    return {"agent": agent, "topic": table.name, "autoPilotEnabled": enabled}


def _approve(hub: Hub, table: Table, request: Request) -> object:
    """Release a breakpoint. 403 without `--trust-agents`."""
    if not hub.trust_agents:
        raise PersonRequired(
            "A breakpoint is for a person to release, on the admin page or with "
            "`roundtable-bot approve TOPIC`."
        )
    return payloads.released(hub.tables.submit(table.name, ReleasePause(TRUSTED_AGENT)))


_TOPIC_ROUTES = (
    Route("/{name}", _detail),
    Route("/{name}/messages", _messages),
    Route("/{name}/agents", _agents),
    Route("/{name}", _delete, methods=["DELETE"]),
    Route("/{name}/agents/{agent:path}", _unregister, methods=["DELETE"]),
    Route("/{name}/agents/{agent:path}/autopilot", _switch_auto_pilot, methods=["PUT"]),
    Route("/{name}/approve", _approve, methods=["POST"]),
)


def _query(request: Request, name: str, kind: type[Value], default: str = "") -> Value:
    try:
        return TypeAdapter(kind).validate_python(request.query_params.get(name) or default)
    except ValidationError:
        wanted = "true or false" if kind is bool else "a whole number"
        raise UsageError(f"Give ?{name}= as {wanted}.") from None
