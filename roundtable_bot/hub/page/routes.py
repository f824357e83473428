"""The page's addresses. A topic is addressed by its id, which is safe in any URL."""

import hashlib
import hmac
import secrets
import threading
from collections.abc import Mapping
from urllib.parse import parse_qsl

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from roundtable_bot.core.state import Command
from roundtable_bot.core.table.inputs import one_of
from roundtable_bot.core.table.members import Leave, NotFound, SwitchAutoPilot
from roundtable_bot.core.table.state import BREAKPOINT_STATUSES, Table
from roundtable_bot.core.table.topics import DeleteTable, HideTopic, ReleasePause, RemoveBreakpoint
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.page import views
from roundtable_bot.hub.page.markdown import markdown
from roundtable_bot.hub.page.topic_index import TopicIndex
from roundtable_bot.hub.rest import PersonRequired, http_status
from roundtable_bot.hub.tables import is_table
from roundtable_bot.log.codec import timestamp
from roundtable_bot.render import TEMPLATES, render

LARGEST_FORM = 20_000
BY = "a person, on the admin page"

_ASSETS = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Page:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._board = hub, TopicIndex(hub)
        self._lock = threading.Lock()
        # In every form, so that nothing is done by a caller that has not loaded the page.
        self._form_key = secrets.token_urlsafe(24)

    def routes(self) -> list[Route]:
        return [
            Route("/", self._show),
            Route("/topics/{topic}", self._show),
            Route("/topics/{topic}/{action}", self._post, methods=["POST"]),
            *(Route(f"/{name}", _asset) for name in _ASSETS),
        ]

    def _show(self, request: Request) -> Response:
        status = 200
        try:
            with self._lock:
                topic = request.path_params.get("topic")
                html = self._topic(topic, request) if topic else self._index(request)
        except RoundtableError as error:
            html, status = self._render(("problem", {"problem": str(error)})), http_status(error)
        tag = f'"{hashlib.sha256(html.encode()).hexdigest()[:32]}"'
        if status == 200 and request.headers.get("if-none-match") == tag:
            return Response(None, 304, {**_HEADERS, "ETag": tag})
        return HTMLResponse(html, status, {**_HEADERS, "ETag": tag})

    def _index(self, request: Request) -> str:
        return self._render(views.index(self._board.cards(), request.query_params.get("q", "")))

    def _topic(self, topic: str, request: Request) -> str:
        cache = self._board.cache_with(topic)
        with cache.store.lock:
            state = cache.journal(topic).state
            card = self._board.card(state)
            if card is None:
                raise NotFound("This topic was deleted. Its events are still in git's history.")
            view = views.detail(state, self._hub.presence, _number(request.query_params, "before"))
            return self._render(view, card=card, deletable=not self._board.is_fetched(cache))

    def _render(self, view: views.View, **more: object) -> str:
        top = self._hub.tables.store.repository.top
        shared = {"markdown": markdown, "timestamp": timestamp, "form_key": self._form_key}
        project = top.name if top else ""
        html = render(f"hub/{view[0]}.html", project=project, **shared, **view[1], **more)
        return html.encode(errors="replace").decode()

    async def _post(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > LARGEST_FORM:
                return PlainTextResponse("The form is too large.", 413)
        form = dict(parse_qsl(body.decode(errors="replace")))
        topic, action = request.path_params["topic"], request.path_params["action"]
        try:
            offered = form.get("key", "").encode()
            # The guard has checked that an Origin is ours. A browser always sends one with a form.
            from_page = "origin" in request.headers
            if not (from_page and hmac.compare_digest(offered, self._form_key.encode())):
                raise PersonRequired(
                    "This is for a person, on the admin page. Reload it and try again."
                )
            await to_thread.run_sync(self._act, topic, action, form)
        except RoundtableError as error:
            return PlainTextResponse(str(error), http_status(error), _HEADERS)
        return RedirectResponse("/" if action == "delete" else f"/topics/{topic}", 303)

    def _act(self, topic: str, action: str, form: Mapping[str, str]) -> None:
        with self._lock:
            cache = self._board.cache_with(topic)
            with cache.store.lock:
                journal = cache.journal(topic)
                if is_table(topic):
                    self._hub.tables.submit(journal.state[Table].name, _command(action, form))
                elif action == "delete" and not self._board.is_fetched(cache):
                    journal.submit(HideTopic())
                else:
                    raise Refused("This topic cannot be changed from here.")


def _command(action: str, form: Mapping[str, str]) -> Command:
    match action:
        case "delete":
            return DeleteTable()
        case "release":
            return ReleasePause(BY, _number(form, "notice") or 0)
        case "remove-breakpoint":
            return RemoveBreakpoint(
                one_of("breakpoint", form.get("guard", ""), BREAKPOINT_STATUSES), BY
            )
        case "unregister":
            return Leave(form.get("agent", ""))
        case "auto-pilot":
            return SwitchAutoPilot(form.get("agent", ""), form.get("enabled") == "true")
    raise NotFound("The page has no such action.")


def _number(values: Mapping[str, str], name: str) -> int | None:
    text = values.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _asset(request: Request) -> Response:
    name = request.url.path.rpartition("/")[2]
    return Response((TEMPLATES / "hub" / name).read_bytes(), 200, _HEADERS, _ASSETS[name])
