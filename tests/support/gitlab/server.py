"""The HTTP server: the API, and git behind GitLab's checks on the token and the branch."""

import re
import sys
import threading
import traceback
from base64 import b64decode
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.github import server, smart_http
from tests.support.github.wire import Reply
from tests.support.gitlab.api import LEVELS, serve_api
from tests.support.gitlab.wire import ApiError, Request
from tests.support.hosts.faults import ErrorReply, HangUp


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), Handler)
        self.site = site
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            self.site.violations.append(traceback.format_exc())


class Handler(server.Handler):
    def answer(self):
        site, request = self.server.site, self._request()
        if request.kind == "rest":
            site.requests.append(request)
        try:
            site.faults.strike(request, after=False)
            reply = _serve(site, request)
            site.faults.strike(request, after=True)
        except ApiError as error:
            reply = error.reply
        except ErrorReply as error:
            reply = ApiError(error.status, error.message, headers=error.headers).reply
        except HangUp:
            self.close_connection = True
            return
        request.status = reply.status
        self._send(reply)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def _request(self):
        url = urlsplit(self.path)
        path = re.sub("^/api(/v4)?", "", url.path)
        kind, token = "rest", self.headers.get("PRIVATE-TOKEN")
        if path == url.path:
            credentials = b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
            kind, token = "git", credentials.decode().partition(":")[2]
        query = dict(parse_qsl(url.query))
        return Request(kind, self.command, path, query, self.headers, self._body(), token)


def _serve(site, request):
    if request.kind == "git":
        return _serve_git(site, request)
    site.notice_direct_pushes()
    with site.lock:
        return serve_api(site, request)


def _serve_git(site, request):
    if request.token not in (site.token, site.job_token):
        return Reply(401, b"HTTP Basic: Access denied.\n", {"WWW-Authenticate": "Basic"})
    path = request.path.removeprefix(f"/{site.repository}.git")
    if path == request.path:
        return Reply(404, b"The project you were looking for could not be found.\n")
    may_push = request.token == site.token and LEVELS[site.bot_role] >= 30
    if "git-receive-pack" in (path[1:], request.query.get("service")) and not may_push:
        return Reply(403, b"You are not allowed to push code to this project.\n")
    refs = smart_http._pushed_refs(request.body) if path == "/git-receive-pack" else []
    if any(ref.removeprefix("refs/heads/") in site.protected for ref in refs):
        message = "GitLab: You are not allowed to push code to protected branches on this project."
        return smart_http._rejected(refs, message, "pre-receive hook declined")
    reply = smart_http._backend(site.remote, request, path)
    site.notice_push(*refs)
    return reply
