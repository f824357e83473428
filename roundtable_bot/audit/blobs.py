"""Reading many of the log's files, without waiting on git for each."""

import io
from collections.abc import Iterable

from roundtable_bot.change.repository import Repository

# Each new git unpacks the same chains of deltas again, but a lot is in memory twice as it is read.
LOT_BYTES = 16 * 1024 * 1024


class Blobs:
    """Reads ahead, so it is quick when they are asked for in the order that was announced."""

    def __init__(self, repository: Repository, expected: Iterable[str]) -> None:
        self._repository = repository
        self._order = list(dict.fromkeys(expected))
        self._index = {blob: index for index, blob in enumerate(self._order)}
        self._held: dict[str, bytes | None] = {}

    def read(self, blob: str) -> bytes | None:
        """None if git has lost it."""
        start = self._index.pop(blob, None)
        if blob not in self._held and start is not None:
            self._held.clear()
            self._held = self._fetch(self._order[start:])
        if blob in self._held:
            return self._held[blob]
        found = self._repository.read_object(blob)
        return found.data if found else None

    def _fetch(self, blobs: list[str]) -> dict[str, bytes | None]:
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        batch = ("cat-file", "--batch", "--buffer")
        answers = io.BytesIO(self._repository.git(*batch, stdin=asked, limit=LOT_BYTES))
        held: dict[str, bytes | None] = {}
        for blob in blobs:
            heading = answers.readline()
            if not heading.endswith(b"\n"):
                break
            size = heading.split()[-1]
            if not size.isdigit():
                held[blob] = None
            elif len(content := answers.read(int(size) + 1)) > int(size):
                held[blob] = content[:-1]
        return held
