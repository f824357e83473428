"""Requests and errors in GitLab's form."""

import re
from dataclasses import dataclass

from tests.support.github import wire
from tests.support.hosts.faults import Operation

OPERATIONS = {
    Operation.READ_PULL: r"GET .*/merge_requests/\d+",
    Operation.READ_BACKGROUND: r"GET .*/closes_issues",
    Operation.CREATE_PULL: r"POST .*/merge_requests",
    Operation.LIST_COMMENTS: r"GET .*/discussions",
    Operation.CREATE_REPLY: r"POST .*/discussions/\w+/notes",
    Operation.CREATE_COMMENT: r"POST .*/notes",
    Operation.EDIT_COMMENT: r"PUT .*/notes/\d+",
    Operation.CREATE_THREADS: r"POST .*/discussions",
    Operation.RESOLVE_THREADS: r"PUT .*/discussions/\w+",
    Operation.REACT: r"POST .*/award_emoji",
    Operation.CHANGE_LABELS: r"POST .*/labels|PUT .*/merge_requests/\d+",
    Operation.SET_STATUS: r"POST .*/statuses/\w+",
}


@dataclass
class Request(wire.Request):
    @property
    def operation(self):
        if self.path.endswith("/git-receive-pack") and b" refs/heads/" in self.body:
            return Operation.PUSH
        found = (each for each, pattern in OPERATIONS.items() if re.fullmatch(pattern, str(self)))
        return next(found, Operation.OTHER)


class ApiError(Exception):
    def __init__(self, status, message, *, key="message", headers=None):
        self.reply = wire.Reply(status, {key: message}, headers or {})


def not_found(what=""):
    return ApiError(404, f"404 {what} Not Found")


def timestamp(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
