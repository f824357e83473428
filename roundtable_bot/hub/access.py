"""Middleware that checks the Host, the Origin and the token of every HTTP request."""

import base64
import hmac
import ipaddress
import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

TOKEN_VARIABLE = "ROUNDTABLE_HUB_TOKEN"
HOW_TO_SIGN_IN = (
    f"To sign in, give a browser any user name, and the value of {TOKEN_VARIABLE} as the "
    "password. Programs send it as `Authorization: Bearer TOKEN`."
)

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class AccessControl:
    """Starlette's TrustedHostMiddleware cannot allow "any IP address", and checks no Origin."""

    def __init__(self, app: ASGIApp, token: str | None, names: Iterable[str]) -> None:
        self._app, self._token = app, token
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        if not self._is_allowed_host(host):
            return PlainTextResponse(
                "The hub does not answer to this Host. Use its address, or start it with "
                "--allow-host NAME.\n",
                421,
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("The hub takes no requests from another Origin.\n", 403)
        if self._token and not hmac.compare_digest(_offered_token(headers), self._token.encode()):
            return PlainTextResponse(
                f"{HOW_TO_SIGN_IN}\n",
                401,
                {"WWW-Authenticate": 'Basic realm="roundtable", charset="UTF-8"'},
            )
        return None

    def _is_allowed_host(self, host: str) -> bool:
        found = _HOST.fullmatch(host)
        name = (found[1] or found[2]) if found else ""
        # DNS rebinding needs a DNS name, so behind a token any address will do.
        return is_loopback(name) or name in self._names or bool(self._token and _address(name))


def _offered_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    credentials = value.strip().encode("latin-1")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return credentials if scheme.lower() == "bearer" else b""
