"""The admin page's routes. A topic is addressed by its id, which is safe in any URL."""

import hashlib
import hmac
import secrets
import threading
from collections.abc import Mapping
from functools import partial
from urllib.parse import parse_qsl

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from roundtable_bot.core.state import Command, TopicKind
from roundtable_bot.core.table.inputs import one_of
from roundtable_bot.core.table.members import Leave, NotFound, SwitchAutoPilot
from roundtable_bot.core.table.state import BREAKPOINT_STATUSES, Table
from roundtable_bot.core.table.topics import HideTopic, ReleasePause, RemoveBreakpoint
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.page import views
from roundtable_bot.hub.page.topic_index import TopicIndex
from roundtable_bot.hub.page.views import markdown
from roundtable_bot.hub.rest import PersonRequired, http_status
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


class AdminPage:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._topics = hub, TopicIndex(hub)
        self._lock = threading.Lock()
        # In every form, so that nothing is done by a caller that has not loaded the page.
        self._form_key = secrets.token_urlsafe(24)

    def routes(self) -> list[Route]:
        return [
            Route("/", self._show),
            Route("/topics/{topic}", self._show),
            Route("/topics/{topic}/{action}", self._post, methods=["POST"]),
            # Not StaticFiles: it would also serve the templates beside them, without our headers.
            *(Route(f"/{name}", partial(_asset, name)) for name in _ASSETS),
        ]

    def _show(self, request: Request) -> Response:
        status = 200
        try:
            with self._lock:
                if topic := request.path_params.get("topic"):
                    html = self._topic(topic, request)
                else:
                    search = request.query_params.get("q", "")
                    html = self._render(views.index(self._topics.cards(), search))
        except RoundtableError as error:
            html, status = self._render(("problem", {"problem": str(error)})), http_status(error)
        tag = f'"{hashlib.sha256(html.encode()).hexdigest()[:32]}"'
        if status == 200 and request.headers.get("if-none-match") == tag:
            return Response(None, 304, {**_HEADERS, "ETag": tag})
        return HTMLResponse(html, status, {**_HEADERS, "ETag": tag})

    def _topic(self, topic: str, request: Request) -> str:
        cache = self._topics.cache_with(topic)
        reviews = self._topics.review_costs(cache, topic)
        with cache.store.lock:
            state = cache.journal(topic).state
            card = self._topics.card(state)
            if card is None:
                raise NotFound("This topic was deleted. Its events are still in git's history.")
            view = views.detail(state, self._hub.presence, _number(request.query_params, "before"))
            deletable = not self._topics.is_fetched(cache)
            return self._render(view, card=card, deletable=deletable, reviews=reviews)

    def _render(self, view: views.View, **more: object) -> str:
        top = self._hub.tables.store.repository.top
        shared = {"markdown": markdown, "timestamp": timestamp, "form_key": self._form_key}
        project = top.name if top else ""
        html = render(f"hub/{view[0]}.html", project=project, **shared, **view[1], **more)
        return html.encode(errors="replace").decode()

    async def _post(self, request: Request) -> Response:
        # Starlette's `max_body_size` would answer with a text of its own.
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > LARGEST_FORM:
                return PlainTextResponse("The form is too large.", 413)
        form = dict(parse_qsl(body.decode(errors="replace")))
        topic, action = request.path_params["topic"], request.path_params["action"]
        try:
            offered = form.get("key", "").encode()
            # AccessControl has checked any Origin. A browser always sends one with a form.
            from_page = "origin" in request.headers
            if not (from_page and hmac.compare_digest(offered, self._form_key.encode())):
                raise PersonRequired(
                    "This is for a person, on the admin page. Reload it and try again."
                )
            await to_thread.run_sync(self._apply, topic, action, form)
        except RoundtableError as error:
            return PlainTextResponse(str(error), http_status(error), _HEADERS)
        return RedirectResponse("/" if action == "delete" else f"/topics/{topic}", 303)

    def _apply(self, topic: str, action: str, form: Mapping[str, str]) -> None:
        with self._lock:
            cache = self._topics.cache_with(topic)
            with cache.store.lock:
                journal = cache.journal(topic)
                is_table = journal.state.kind == TopicKind.TABLE
                if is_table and action == "delete":
                    self._hub.delete_table(journal.state[Table].name)
                elif is_table:
                    self._hub.tables.submit(journal.state[Table].name, _command(action, form))
                elif action == "delete" and not self._topics.is_fetched(cache):
                    journal.submit(HideTopic())
                else:
                    raise Refused("This topic cannot be changed from here.")


def _command(action: str, form: Mapping[str, str]) -> Command:
    match action:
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


def _asset(name: str, request: Request) -> Response:
    return Response((TEMPLATES / "hub" / name).read_bytes(), 200, _HEADERS, _ASSETS[name])
