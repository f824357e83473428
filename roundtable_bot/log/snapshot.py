"""A whole log at one commit, for the commands that list, check or count many topics.

Unlike a journal, it sees every file in the tree, so it also reports missing and stray ones.
"""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.review.gate import Gate, gate
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State
from roundtable_bot.log.codec import BadLine, LineError
from roundtable_bot.log.reader import RULE_ERRORS, DoesNotFit, Observer, Reader
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import Position, parse_path

# Each new git unpacks the same chains of deltas again, but a batch is in memory twice when read.
READ_AHEAD_BYTES = 16 * 1024 * 1024


@dataclass
class TopicFiles:
    id: str
    snapshot: "Snapshot"
    # Git's id of each file's content, by the file's number.
    blobs: dict[int, str] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)

    def replay(self, observer: Observer | None = None) -> tuple[State, Gate | None]:
        """The state, and its gate if it is a review. Raises LineError at the first bad line."""
        reader = Reader(self.id, observer)
        for line in reader.read(self._content):
            last = line
        if self.strays:
            position = Position(reader.file_number + 1, 1, self.id)
            raise LineError(position, stray_message(self.strays[0]))
        try:
            if observer:
                observer.finish(reader.state, last)
            return reader.state, gate(reader.state) if reader.state[Review].submission else None
        except RULE_ERRORS:
            raise DoesNotFit(last.position) from None

    def _content(self, number: int) -> bytes | None:
        start = Position(number, 1, self.id)
        if number not in self.blobs:
            if number > max(self.blobs, default=1):
                return None
            raise BadLine(start, "is missing with the rest of its file")
        found = self.snapshot.contents.read(self.blobs[number])
        if found is None:
            raise LineError(start, f"{start} cannot be read by git. Run `git fsck` to see why.")
        return found


class Snapshot:
    def __init__(self, store: Store, tip: str, only: str | None = None) -> None:
        """List the files of all topics, or of the topic `only`."""
        self.repository, self.ref, self.tip = store.repository, store.ref, tip
        self.topics: dict[str, TopicFiles] = {}
        # Files that belong to no topic.
        self.strays: list[str] = []
        for path, blob in store.list_files(tip, only).items():
            topic, number = parse_path(path)
            if topic and number:
                self.topic(topic).blobs[number] = blob
            else:
                (self.topic(topic) if topic else self).strays.append(path)

    @cached_property
    def contents(self) -> "BlobReader":
        blobs = (blob for topic in self.topics.values() for blob in topic.blobs.values())
        return BlobReader(self.repository, blobs)

    def topic(self, name: str) -> TopicFiles:
        return self.topics.setdefault(name, TopicFiles(name, self))


def snapshots(stores: Sequence[Store], only: str | None = None) -> list[Snapshot]:
    """One for each of the stores that is not empty."""
    return [Snapshot(store, tip, only) for store in stores if (tip := store.checked_tip())]


def stray_message(path: str) -> str:
    return f"{path}:1 is not a file that the log writes. Remove it; docs/log.md says how."


class BlobReader:
    """Reads ahead in batches, so it is quick if blobs are asked for in the `expected` order."""

    def __init__(self, repository: Repository, expected: Iterable[str]) -> None:
        self._repository = repository
        self._order = list(dict.fromkeys(expected))
        self._index = {blob: index for index, blob in enumerate(self._order)}
        self._batch: dict[str, bytes | None] = {}

    def read(self, blob: str) -> bytes | None:
        """None if git has lost it."""
        start = self._index.pop(blob, None)
        if blob not in self._batch and start is not None:
            self._read_batch(self._order[start:])
        if blob in self._batch:
            return self._batch[blob]
        found = self._repository.read_object(blob)
        return found.data if found else None

    def _read_batch(self, blobs: list[str]) -> None:
        self._batch = {}
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        command = ("cat-file", "--batch", "--buffer")
        output = io.BytesIO(self._repository.git(*command, stdin=request, limit=READ_AHEAD_BYTES))
        for blob in blobs:
            header = output.readline()
            if not header.endswith(b"\n"):
                break
            size = header.split()[-1]
            if not size.isdigit():
                self._batch[blob] = None
            elif len(content := output.read(int(size) + 1)) > int(size):
                self._batch[blob] = content[:-1]
