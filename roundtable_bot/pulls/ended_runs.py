"""Remembers which other runs are over, so that a run that waits for one asks the host seldom."""

import time
from collections.abc import Callable
from math import inf

from roundtable_bot.pulls.host import HostError, Rejected

ASK_AGAIN_SECONDS = 15


class EndedRuns:
    def __init__(self) -> None:
        self._ended: set[str] = set()
        self._ask_again_at: dict[str, float] = {}

    def has_ended(self, run_name: str, ask: Callable[[], bool]) -> bool:
        now = time.monotonic()
        if run_name not in self._ended and now >= self._ask_again_at.get(run_name, 0):
            self._ask_again_at[run_name] = now + ASK_AGAIN_SECONDS
            try:
                if ask():
                    self._ended.add(run_name)
            except Rejected:
                # The token may not read runs, so that run's claims have to expire.
                self._ask_again_at[run_name] = inf
            except HostError:
                return False
        return run_name in self._ended
