"""The admin page's routes. A topic is addressed by its id, which is safe in any URL."""

import hashlib
import hmac
import secrets
import threading
from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import parse_qsl

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from roundtable_bot.audit.stats import stats_of
from roundtable_bot.audit.timeline import read_timeline
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.table.members import NotFound
from roundtable_bot.core.table.state import Table
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.page.actions import number_in, perform
from roundtable_bot.hub.page.topic_index import TopicIndex
from roundtable_bot.hub.rest import PersonRequired, http_status
from roundtable_bot.log.reader import snapshots
from roundtable_bot.pages import views
from roundtable_bot.pages.reviews import CodeCache
from roundtable_bot.pages.tables import table_values
from roundtable_bot.render import TEMPLATES

# The longest reason for a dismissal, in a script whose letters take the most room in a form.
LARGEST_FORM = 130_000
MESSAGES_PER_PAGE = 200
MOST_CACHED_PAGES = 8

_ASSETS = {
    "page.css": "text/css",
    "review.css": "text/css",
    "page.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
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
        self._code = CodeCache(hub.tables.store.repository, hub.environ)
        self._pages: dict[object, str] = {}
        # In every form, so that nothing is done by a caller that has not loaded the page.
        self._form_key = secrets.token_urlsafe(24)

    def routes(self) -> list[Route]:
        return [
            Route("/", partial(self._show, self._index)),
            Route("/stats", partial(self._show, self._stats)),
            Route("/topics/{topic}", partial(self._show, self._topic)),
            Route("/topics/{topic}/{action}", self._post, methods=["POST"]),
            # Not StaticFiles: it would also serve the templates beside them, without our headers.
            *(Route(f"/{name}", partial(_asset, name)) for name in _ASSETS),
        ]

    def _show(self, page: Callable[[Request], str], request: Request) -> Response:
        status = 200
        try:
            with self._lock:
                html = page(request)
        except RoundtableError as error:
            html, status = self._render(("problem", {"problem": str(error)})), http_status(error)
        tag = f'"{hashlib.sha256(html.encode()).hexdigest()[:32]}"'
        if status == 200 and request.headers.get("if-none-match") == tag:
            return Response(None, 304, {**_HEADERS, "ETag": tag})
        return HTMLResponse(html, status, {**_HEADERS, "ETag": tag})

    def _index(self, request: Request) -> str:
        return self._render(views.index(self._topics.cards(), request.query_params.get("q", "")))

    def _stats(self, request: Request) -> str:
        stores = self._topics.stores()
        tips = tuple(store.tip() for store in stores)
        return self._cached(tips, lambda: self._render(views.stats(stats_of(snapshots(stores)))))

    def _topic(self, request: Request) -> str:
        topic = request.path_params["topic"]
        cache = self._topics.cache_with(topic)
        reviews = self._topics.review_costs(cache, topic)
        with cache.store.lock:
            state = cache.journal(topic).state
            card, situation = self._topics.card(state)
            if card is None:
                raise NotFound("This topic was deleted. Its events are still in git's history.")
            show = partial(self._render, card=card, is_local=not self._topics.is_fetched(cache))
            if card.kind == "table":
                table, before = state[Table], number_in(request.query_params, "before")
                values = table_values(state, MESSAGES_PER_PAGE, before)
                for name, agent in table.agents.items():
                    polled = self._hub.presence.last_seen(table, agent)
                    values["seen"][name] = max(values["seen"][name], polled)
                return show(("table", values), reviews=reviews)

            def page() -> str:
                timeline = read_timeline(cache.store, topic)
                return show(views.topic(timeline, situation.activity, self._code))

            # A fetch can bring the code of a review whose log has not changed.
            submission = state[Review].submission
            has_code = submission and cache.store.repository.resolve(submission.head)
            return self._cached((topic, state.events, state.updated_at, situation, has_code), page)

    def _cached(self, key: object, page: Callable[[], str]) -> str:
        """A browser asks every second, and these pages replay a log or read a diff."""
        self._pages[key] = html = self._pages.pop(key, None) or page()
        if len(self._pages) > MOST_CACHED_PAGES:
            del self._pages[next(iter(self._pages))]
        return html

    def _render(self, view: views.View, **more: object) -> str:
        top = self._hub.tables.store.repository.top
        return views.render_view(view, top.name if top else "", self._form_key, **more)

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
            if self._topics.is_fetched(cache):
                raise Refused("This topic's log is on the host, and cannot be changed from here.")
            with cache.store.lock:
                perform(self._hub, cache.journal(topic).state, action, form)


def _asset(name: str, request: Request) -> Response:
    return Response((TEMPLATES / "hub" / name).read_bytes(), 200, _HEADERS, _ASSETS[name])
