"""Stands between the product and Gitea, to record requests and to let faults strike them."""

import re
import threading
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer

from tests.support.gitea.server import URL
from tests.support.github.faults import operation_of
from tests.support.github.server import Handler
from tests.support.github.wire import Reply
from tests.support.hosts.faults import ErrorReply, HangUp, Operation

_OWN_HEADERS = ("content-length", "transfer-encoding", "content-encoding", "accept-encoding")


@dataclass
class Request:
    method: str
    path: str
    body: bytes

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def operation(self):
        if self.body == b"[]":
            return Operation.OTHER
        if re.search(rb"in reply to \d+", self.body) and self.path.endswith("/reviews"):
            return Operation.CREATE_REPLY
        return operation_of(str(self))


class Proxy(ThreadingHTTPServer):
    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.site = site
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class _Forwarder(Handler):
    def answer(self):
        site = self.server.site
        request = Request(self.command, self.path.partition("?")[0], self._body())
        if request.path.startswith("/api/"):
            site.requests.append(request)
        try:
            site.faults.strike(request, after=False)
            reply = self._forward(request)
            site.faults.strike(request, after=True)
        except ErrorReply as error:
            reply = Reply(error.status, {"message": error.message})
        except HangUp:
            self.close_connection = True
            return
        self._send(reply)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

    def _forward(self, request):
        with closing(HTTPConnection(URL.removeprefix("http://"))) as gitea:
            gitea.request(self.command, self.path, request.body, _passed_on(self.headers))
            reply = gitea.getresponse()
            return Reply(reply.status, reply.read(), _passed_on(reply.headers))


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _OWN_HEADERS}
