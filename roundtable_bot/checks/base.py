"""A check as the runner sees it, and the keys that identify its reports across pushes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.core.reports import Report

TITLE_LENGTH = 120
BODY_LENGTH = 4_000


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    # Gets the files that are not ignored, and runs in a thread. Raises TurnError if it cannot
    # tell. Each report has a `rule` and a `key`; the runner fills in the place's anchor.
    run: Callable[[Change, Sequence[FileChange]], list[Report]]
    # A digest of any input beyond the change, so that a new input runs the check again.
    input_digest: str = ""
    # For another program's scan: the commit that it is of, or "" if that is not known.
    scanned: str | None = None


class ReportKeys:
    """Gives keys that are unique within one run of a check and do not depend on line numbers."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[str, ...]] = Counter()

    def next(self, *parts: str) -> str:
        self._seen[parts] += 1
        return hashlib.sha256(ascii((parts, self._seen[parts])).encode()).hexdigest()[:16]
