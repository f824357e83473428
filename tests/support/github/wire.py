"""Requests and replies, as the server and its handlers pass them."""

import json
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property

from tests.support.github.faults import operation_of
from tests.support.hosts.faults import Operation


@dataclass
class Request:
    """`path` has no Enterprise prefix. `kind` is rest, graphql or git."""

    kind: str
    method: str
    path: str
    query: dict[str, str]
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    token: str | None = field(repr=False)
    status: int | None = None

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def operation(self):
        if self.kind == "graphql" and b"closingIssuesReferences" in self.body:
            return Operation.READ_BACKGROUND
        # A check of the token's rights can create nothing, so faults pass it by.
        if (
            self.body == b'{"body": ""}'
            or self.path.endswith("0" * 40)
            or b'"title": "Nothing"' in self.body
        ):
            return Operation.OTHER
        return operation_of(str(self))

    @cached_property
    def json(self):
        try:
            return json.loads(self.body) if self.body else {}
        except ValueError:
            raise ApiError(400, "Problems parsing JSON") from None


@dataclass
class Reply:
    """Bytes are sent as they are, None as no body, and anything else as JSON."""

    status: int
    content: object = None
    headers: dict[str, str] = field(default_factory=dict)


class ApiError(Exception):
    def __init__(self, status, message, errors=None, headers=None):
        content = {
            "message": message,
            "documentation_url": "https://docs.example.test/rest",
            "status": str(status),
        }
        self.reply = Reply(status, content | ({"errors": errors} if errors else {}), headers or {})


def not_found():
    return ApiError(404, "Not Found")


def invalid(resource, message, code="custom"):
    return ApiError(
        422, "Validation Failed", [{"resource": resource, "code": code, "message": message}]
    )
