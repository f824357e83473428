"""Things that go wrong at a chosen request.

`match` is an `Operation`, several of them joined by `|`, or a function of the request. A fault
strikes the `nth` match from now and lasts for `times` matches (`math.inf` for ever). With
`after=True` the request takes effect first.
"""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto


class Operation(Flag):
    """What a request does, on any host. Every host's requests have it as `operation`."""

    PUSH = auto()
    READ_PULL = auto()
    READ_BACKGROUND = auto()
    CREATE_PULL = auto()
    LIST_COMMENTS = auto()
    CREATE_COMMENT = auto()
    EDIT_COMMENT = auto()
    CREATE_THREADS = auto()
    CREATE_REPLY = auto()
    RESOLVE_THREADS = auto()
    REACT = auto()
    CHANGE_LABELS = auto()
    SET_STATUS = auto()
    OTHER = auto()


def push_to(branch):
    """Matches a push to the branch, or to any branch whose name begins so."""
    ref = f"refs/heads/{branch}".encode()
    return lambda request: request.operation is Operation.PUSH and ref in request.body


class ErrorReply(Exception):
    """Answer with this HTTP status, in the host's own format."""

    def __init__(self, status, message, headers):
        self.status, self.message, self.headers = status, message, headers


class HangUp(Exception):
    """Close the connection without a reply."""


@dataclass
class Fault:
    match: Operation | Callable | str
    effect: Callable
    nth: int = 1
    times: float = 1
    after: bool = False
    seen: int = 0
    struck: int = 0

    def is_due(self, request):
        if isinstance(self.match, Operation):
            matches = request.operation in self.match
        elif callable(self.match):
            matches = self.match(request)
        else:
            matches = re.search(self.match, str(request))
        if not matches:
            return False
        self.seen += 1
        due = self.nth <= self.seen < self.nth + self.times
        self.struck += due
        return due


class Faults:
    def __init__(self):
        self._faults = []
        self._lock = threading.Lock()
        self.released = threading.Event()

    def hook(self, match, effect, **when):
        """Call `effect()` while the request waits. It may do anything that a test may do."""
        self._faults.append(fault := Fault(match, effect, **when))
        return fault

    def fail(self, match, status=502, message="Server Error", headers=None, **when):
        return self.hook(match, _raising(ErrorReply(status, message, headers)), **when)

    def stall(self, match, seconds, **when):
        return self.hook(match, lambda: self.released.wait(seconds), **when)

    def hang_up(self, match, **when):
        return self.hook(match, _raising(HangUp()), **when)

    def clear(self):
        self._faults = []

    def strike(self, request, *, after):
        with self._lock:
            due = [f for f in self._faults if f.after == after and f.is_due(request)]
        for fault in due:
            fault.effect()


def _raising(error):
    def effect():
        raise error

    return effect
