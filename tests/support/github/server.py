"""The HTTP server: reads a request, lets the faults strike, and passes it to a handler."""

import gzip
import json
import re
import sys
import threading
import traceback
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.github.rest import serve_rest
from tests.support.github.rest.apps import serve_page
from tests.support.github.smart_http import serve_git
from tests.support.github.threads import serve_graphql
from tests.support.github.wire import ApiError, Request, not_found
from tests.support.hosts.faults import ErrorReply, HangUp

GIT_PATH = re.compile(r"/(info/refs|git-upload-pack|git-receive-pack)$")
PAGE_PATH = re.compile(r"(/organizations/[^/]+)?/settings/apps/new|/apps/[^/]+/installations/new")


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, github):
        super().__init__(("127.0.0.1", 0), Handler)
        self.github = github
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        # Tests kill clients on purpose. Anything else is a bug in the fake or in a hook.
        if not isinstance(sys.exception(), ConnectionError):
            self.github.violations.append(traceback.format_exc())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        github = self.server.github
        try:
            request = self._request(github)
            (github.git_requests if request.kind == "git" else github.requests).append(request)
            try:
                _strike(github, request, after=False)
                reply = _handle(github, request)
                request.status = reply.status
            except ApiError as error:
                request.status = error.reply.status
                raise
            _strike(github, request, after=True)
        except ApiError as error:
            reply = error.reply
        except HangUp:
            self.close_connection = True
            return
        self._send(reply)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass

    def _request(self, github):
        url, body = urlsplit(self.path), self._body()
        address = github.server_url + url.path
        if GIT_PATH.search(url.path):
            kind, path = "git", url.path
        elif PAGE_PATH.fullmatch(url.path):
            kind, path = "page", url.path
        elif address == github.graphql_url:
            kind, path = "graphql", "/graphql"
        elif address.startswith(f"{github.api_url}/"):
            kind, path = "rest", address.removeprefix(github.api_url)
        else:
            github.violations.append(f"{url.path} lacks the prefix of {github.api_url}")
            raise not_found()
        query = dict(parse_qsl(url.query))
        return Request(kind, self.command, path, query, self.headers, body, self._token(kind))

    def _token(self, kind):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            return b64decode(value).decode().partition(":")[2]
        return None if kind == "git" else value

    def _body(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = b""
            while size := int(self.rfile.readline() or b"0", 16):
                body += self._exactly(size + 2)[:-2]
            self._exactly(2)
        else:
            body = self._exactly(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _exactly(self, size):
        if len(content := self.rfile.read(size)) < size:
            raise ConnectionResetError
        return content

    def _send(self, reply):
        content, headers = reply.content, dict(reply.headers)
        if content is None:
            content = b""
        elif not isinstance(content, bytes):
            content = json.dumps(content).encode()
            headers["Content-Type"] = "application/json; charset=utf-8"
        self.send_response(reply.status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _strike(github, request, *, after):
    try:
        github.faults.strike(request, after=after)
    except ErrorReply as error:
        raise ApiError(error.status, error.message, headers=error.headers) from None


def _handle(github, request):
    if request.kind == "git":
        return serve_git(github, request)
    if request.kind == "page":
        return serve_page(github, request)
    is_public = request.kind == "rest" and "Authorization" not in request.headers
    if is_public and github.private and request.path.startswith("/repos/"):
        raise not_found()
    if not (is_public or github.knows(request.token) or github.settings.signer_of(request.token)):
        raise ApiError(401, "Bad credentials")
    github.notice_direct_pushes()
    with github.lock:
        return (serve_graphql if request.kind == "graphql" else serve_rest)(github, request)
