"""Registering a GitHub App from a manifest, through the user's browser and a loopback callback."""

import json
import os
import re
import secrets
import threading
import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from platformdirs import user_data_path

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.admin.site import Site
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.render import render

WAIT_SECONDS = 15 * 60
PERMISSIONS = {
    "actions": "read",
    # To read failed checks, and to post the check run without which the App cannot be pinned.
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
}

_LONGEST_NAME = 34
_CODE = re.compile(r"[\w-]{1,200}", re.ASCII)


@dataclass(frozen=True, slots=True)
class App:
    id: int
    url: str
    private_key: str = field(repr=False)

    @property
    def install_url(self) -> str:
        return f"{self.url}/installations/new"


class SavedApp:
    """GitHub shows the key only once, so it waits here until it is stored as a secret."""

    def __init__(self, site: Site, work_tree: Path) -> None:
        name = quote(site.url.partition("://")[2].lower(), safe="")
        self._folder = user_data_path("roundtable-bot").resolve() / "apps" / name
        self.key_file, self._details = self._folder / "private-key.pem", self._folder / "app.json"
        if self._folder.is_relative_to(work_tree.resolve()):
            raise UsageError(
                f"The App's key would be saved in {self._folder}, inside this repository. "
                "Set XDG_DATA_HOME to a folder outside it."
            )

    def load(self) -> App | None:
        if not self.key_file.exists():
            return None
        try:
            return App(
                **json.loads(self._details.read_bytes()), private_key=self.key_file.read_text()
            )
        except (FileNotFoundError, ValueError, TypeError):
            raise UsageError(
                f"{self._details} is damaged. Delete its folder to register another App."
            ) from None

    def prepare(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def save(self, app: App) -> None:
        self._details.write_text(json.dumps({"id": app.id, "url": app.url}))
        with open(
            self.key_file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            file.write(app.private_key)

    def delete(self) -> None:
        self.key_file.unlink()
        self._details.unlink()


def register(site: Site, saved: SavedApp, say: Callable[[str], None]) -> App:
    """Returns once the user has created the App on GitHub's page, and its key is saved."""
    in_organisation = site.client.outside("GET", f"/users/{site.owner}")["type"] == "Organization"
    saved.prepare()
    with _Callback(site, saved, in_organisation) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            say(f"Create the App in a browser on this machine: {server.start_url}")
            webbrowser.open(server.start_url)
            return server.result.result(WAIT_SECONDS)
        except TimeoutError:
            raise RoundtableError(
                f"GitHub sent no App back within {WAIT_SECONDS // 60} minutes. Run this again."
            ) from None
        finally:
            server.shutdown()


class _Callback(ThreadingHTTPServer):
    def __init__(self, site: Site, saved: SavedApp, in_organisation: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._site, self._saved, self._in_organisation = site, saved, in_organisation
        # The first page shows the state, so its address is as secret as the state is.
        self.state = secrets.token_urlsafe(32)
        self._origin = f"http://127.0.0.1:{self.server_port}"
        self.start_url = f"{self._origin}/?state={self.state}"
        self.result: Future[App] = Future()
        self.first_code = threading.Lock()

    def form(self) -> str:
        site = self._site
        owner = f"/organizations/{site.owner}" if self._in_organisation else ""
        manifest = {
            "name": f"{site.name.replace('/', '-')[: _LONGEST_NAME - 11]}-roundtable",
            "url": site.url,
            "description": f"Sets the check roundtable/quorum on {site.name}.",
            "public": False,
            "redirect_url": f"{self._origin}/created",
            # The workflows get the events, so the App needs no server.
            "hook_attributes": {"url": site.url, "active": False},
            # `members` is for teams in `approvers`, `stand_ins` and `dismiss`.
            "default_permissions": PERMISSIONS
            | ({"members": "read"} if self._in_organisation else {}),
        }
        return render(
            "workflows/register-app.html",
            repository=site.name,
            target=f"{site.server_url}{owner}/settings/apps/new?state={self.state}",
            manifest=json.dumps(manifest),
        )

    def fetch_app(self, code: str) -> App:
        client = GitHubClient(self._site.api_url, self._site.name, None)
        try:
            made = client.outside("POST", f"/app-manifests/{code}/conversions")
        except RoundtableError as error:
            # Whoever has an unused code can fetch the key with it.
            raise RoundtableError(
                f"{str(error).replace(code, 'CODE')} Delete the App on GitHub, and run this again."
            ) from None
        app = App(made["id"], made["html_url"], made["pem"])
        self._saved.save(app)
        return app

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up is no failure."""


class _Handler(BaseHTTPRequestHandler):
    server: _Callback

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if not secrets.compare_digest(query.get("state", "").encode(), self.server.state.encode()):
            self._send(HTTPStatus.FORBIDDEN, "Use the address that roundtable-bot printed.")
        elif url.path == "/":
            self._send(HTTPStatus.OK, self.server.form())
        elif _CODE.fullmatch(query.get("code", "")) and self.server.first_code.acquire(False):
            self._finish(query["code"])
        else:
            self._send(HTTPStatus.BAD_REQUEST, "This address has no code, or it was used already.")

    def _finish(self, code: str) -> None:
        result = self.server.result
        try:
            app = self.server.fetch_app(code)
        except Exception as error:  # noqa: BLE001 (the waiting thread raises it)
            try:
                self._send(HTTPStatus.BAD_GATEWAY, "That did not work. The terminal says why.")
            finally:
                result.set_exception(error)
            return
        try:
            self._send(HTTPStatus.FOUND, "Now install the App.", Location=app.install_url)
        finally:
            result.set_result(app)

    def _send(self, status: HTTPStatus, html: str, **more: str) -> None:
        content = html.encode()
        self.send_response(status)
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in {**headers, "Cache-Control": "no-store", **more}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """The addresses hold the state and the code."""
