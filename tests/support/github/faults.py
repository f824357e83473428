"""Things that go wrong at a chosen request.

`match` is a regular expression searched in "POST /repos/acme/shop/issues/1/comments" (also
"POST /graphql" and "POST /acme/shop.git/git-receive-pack"), or a function of the request. A fault
strikes the `nth` match from now and lasts for `times` matches (`math.inf` for ever). With
`after=True` the request takes effect first.
"""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.github.wire import ApiError

WRITE = r"^(POST|PATCH|PUT|DELETE) /repos/"
PUSH = r"^POST .*/git-receive-pack$"


class HangUp(Exception):
    """Close the connection without a reply."""


@dataclass
class Fault:
    match: str | Callable
    effect: Callable
    nth: int = 1
    times: float = 1
    after: bool = False
    seen: int = 0
    struck: int = 0

    def is_due(self, request):
        if callable(self.match):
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

    def __len__(self):
        return len(self._faults)

    def hook(self, match, effect, **when):
        """Call `effect()` while the request waits. It may do anything that a test may do."""
        self._faults.append(fault := Fault(match, effect, **when))
        return fault

    def fail(self, match, status=502, message="Server Error", headers=None, **when):
        return self.hook(match, _raising(ApiError(status, message, headers=headers)), **when)

    def rate_limit(self, match, retry_after=1, status=403, **when):
        message = "You have exceeded a secondary rate limit. Please wait before you try again."
        return self.fail(match, status, message, {"Retry-After": str(retry_after)}, **when)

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
