"""The REST routes under /api/topics."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import unquote

from pydantic import TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from roundtable_bot.core.table.members import Leave, NotFound, SwitchAutoPilot
from roundtable_bot.core.table.state import Table
from roundtable_bot.core.table.topics import DeleteTable, ReleasePause
from roundtable_bot.errors import Refused, RoundtableError, UsageError
from roundtable_bot.hub import payloads
from roundtable_bot.hub.context import Hub

MOST_SEGMENTS = 600

Value = TypeVar("Value")


class PersonRequired(UsageError):
    """It takes a person."""


def http_status(error: RoundtableError) -> int:
    kinds = ((NotFound, 404), (PersonRequired, 403), (Refused, 409), (UsageError, 400))
    return next((status for kind, status in kinds if isinstance(error, kind)), 500)


def file_trouble(request: Request, error: Exception) -> Response:
    """The answer to an OSError on any route, the page's too."""
    return JSONResponse({"error": f"{error}. Check the hub's free space and permissions."}, 500)


def routes(hub: Hub) -> list[Route]:
    def answer(request: Request) -> Response:
        try:
            with hub.tables.lock:
                return JSONResponse(_reply(hub, request))
        except NotFound:
            return Response(status_code=404)
        except RoundtableError as error:
            return JSONResponse({"error": str(error)}, http_status(error))

    return [
        Route("/api/topics", answer, methods=["GET"]),
        Route("/api/topics/{rest:path}", answer, methods=["GET", "PUT", "POST", "DELETE"]),
    ]


def _reply(hub: Hub, request: Request) -> object:
    # The raw path tells a slash in a name, sent as %2F, from one between the route's parts.
    raw = request.scope["raw_path"].decode(errors="replace")
    parts = [unquote(part) for part in raw.split("/")[3:]]
    method = "GET" if request.method == "HEAD" else request.method
    if method == "GET" and parts in ([], [""]):
        listed = [payloads.rest_summary(table) for table in hub.tables.all()]
        return listed + payloads.unreadable(hub.tables.cache.damaged)
    # A name's slashes may also come as they are. The shortest name that fits a route wins.
    for length in range(1, min(len(parts), MOST_SEGMENTS) + 1):
        if handle := _handler(hub, request, method, parts[length:]):
            table = None
            with suppress(NotFound):
                table = hub.tables.get("/".join(parts[:length]))
            if table:
                return handle(table)
    raise NotFound


def _handler(
    hub: Hub, request: Request, method: str, rest: list[str]
) -> Callable[[Table], object] | None:
    def messages(table: Table) -> object:
        return [
            payloads.message(said) for said in table.since(_query(request, "sinceId", int, "0"))
        ]

    def agents(table: Table) -> object:
        seen = hub.presence.last_seen
        return [payloads.rest_agent(agent, seen(table, agent)) for agent in table.agents.values()]

    def delete(table: Table) -> object:
        hub.tables.submit(table.name, DeleteTable())
        return {"status": "deleted", "topic": table.name}

    def unregister(table: Table) -> object:
        agent = "/".join(rest[1:])
        hub.tables.submit(table.name, Leave(agent))
        return payloads.unregistered(table.name, agent)

    def switch(table: Table) -> object:
        agent, enabled = "/".join(rest[1:-1]), _query(request, "enabled", bool)
        hub.tables.submit(table.name, SwitchAutoPilot(agent, enabled))
        return {"agent": agent, "topic": table.name, "autoPilotEnabled": enabled}

    def approve(table: Table) -> object:
        if not hub.trust_agents:
            raise PersonRequired(
                "A breakpoint is for a person to release, on the admin page or with "
                "`roundtable-bot approve TOPIC`."
            )
        after = hub.tables.submit(table.name, ReleasePause("an agent, with --trust-agents"))
        return {"status": "approved", "topic": table.name, "newTopicStatus": after.status}

    match method, rest:
        case "GET", []:
            return payloads.rest_detail
        case "GET", ["messages"]:
            return messages
        case "GET", ["agents"]:
            return agents
        case "DELETE", []:
            return delete
        case "DELETE", ["agents", _, *_]:
            return unregister
        case "PUT", ["agents", _, *_, "autopilot"]:
            return switch
        case "POST", ["approve"]:
            return approve
    return None


def _query(request: Request, name: str, kind: type[Value], default: str = "") -> Value:
    try:
        return TypeAdapter(kind).validate_python(request.query_params.get(name) or default)
    except ValidationError:
        wanted = "true or false" if kind is bool else "a whole number"
        raise UsageError(f"Give ?{name}= as {wanted}.") from None
