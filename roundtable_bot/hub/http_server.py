"""Serves the hub over HTTP: MCP, the REST routes and the admin page, on one port."""

import asyncio
import signal
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette

from roundtable_bot.errors import UsageError
from roundtable_bot.hub import rest
from roundtable_bot.hub.access import HOW_TO_SIGN_IN, TOKEN_VARIABLE, AccessControl, is_loopback
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.mcp_server import build_server
from roundtable_bot.hub.page.routes import AdminPage
from roundtable_bot.hub.scheduler import background_scheduler

SHORTEST_TOKEN = 16
# Well above the longest message, so that one that is too long is refused in the tool's words.
LARGEST_BODY = 32 * 1024 * 1024


def serve_http(
    hub: Hub,
    announce: Callable[[str, Sequence[str]], None],
    host: str = "127.0.0.1",
    port: int = 0,
    names: Sequence[str] = (),
    *,
    page_only: bool = False,
) -> None:
    """`announce` is given the address and any word on signing in, once connections are accepted.

    With `page_only`, no agent can connect and no seat is called.
    """

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await asyncio.to_thread(hub.stop)
            await super().shutdown(sockets)

    token = _token(hub.environ, is_loopback(host) and all(map(is_loopback, names)))
    app = Starlette() if page_only else _app_for_agents(hub)
    app.router.routes += AdminPage(hub).routes()
    background = nullcontext() if page_only else background_scheduler(hub)
    for error, handler in rest.EXCEPTION_HANDLERS.items():
        app.add_exception_handler(error, handler)
    app.add_middleware(
        AccessControl, token, [host, *names, *([socket.gethostname()] if token else [])]
    )
    settings = uvicorn.Config(
        app, log_level="warning", ws="none", timeout_graceful_shutdown=5, timeout_keep_alive=75
    )
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with _listen(host, port) as listener, background, suppress(KeyboardInterrupt):
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        announce(address, [HOW_TO_SIGN_IN] if token else [])
        Server(settings).run([listener])


def _app_for_agents(hub: Hub) -> Starlette:
    app = build_server(hub).streamable_http_app(
        max_request_body_size=LARGEST_BODY,
        # The SDK would check /mcp alone. AccessControl checks every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app.router.routes += rest.routes(hub)
    return app


def _token(environ: Mapping[str, str], private: bool) -> str | None:
    token = environ.get(TOKEN_VARIABLE, "").strip()
    if len(token) < SHORTEST_TOKEN and (token or not private):
        raise UsageError(
            f"Beyond loopback the hub needs a token, and a token needs {SHORTEST_TOKEN} characters "
            f"or more. Set one first: export {TOKEN_VARIABLE}=$(openssl rand -hex 24)"
        )
    return token or None


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host} port {port}: {error.strerror}. "
            "If a hub is already running, use that one; if not, give another --port or --host."
        ) from None
    # Connections inherit this. Without it, each reply's second packet waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
