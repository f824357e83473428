"""A re-entrant lock that threads get in the order in which they asked."""

import threading
from collections import deque


class FairLock:
    """With `threading.RLock`, a waiter that wakes too slowly goes to the back, again and again."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        # The first is the owner.
        self._line: deque[tuple[int, threading.Event]] = deque()
        self._depth = 0

    def __enter__(self) -> None:
        me, turn = threading.get_ident(), threading.Event()
        with self._guard:
            if not self._line or self._line[0][0] != me:
                self._line.append((me, turn))
            if self._line[0][0] == me:
                turn.set()
        turn.wait()
        self._depth += 1

    def __exit__(self, *failure: object) -> None:
        self._depth -= 1
        if not self._depth:
            with self._guard:
                self._line.popleft()
                if self._line:
                    self._line[0][1].set()
