"""A whole log at one commit, for the commands that list, check or count many topics.

Unlike a journal, it sees every file in the tree, so it also reports missing and stray ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from roundtable_bot.change.objects import IDS_PER_REQUEST, GitObject
from roundtable_bot.core.review.gate import Gate, gate
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State
from roundtable_bot.log.codec import BadLine, LineError
from roundtable_bot.log.reader import RULE_ERRORS, DoesNotFit, Observer, Reader
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import Position, parse_path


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
        found = self.snapshot.read(self.blobs[number])
        if found is None:
            raise LineError(start, f"{start} cannot be read by git. Run `git fsck` to see why.")
        return found.data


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
        self._unread = iter([blob for t in self.topics.values() for blob in t.blobs.values()])
        self._batch: dict[str, GitObject | None] = {}

    def read(self, blob: str) -> GitObject | None:
        """Reads ahead in the order of `topics`: waiting for git costs more than reading a file."""
        if blob not in self._batch:
            ids = list(dict.fromkeys([blob, *islice(self._unread, IDS_PER_REQUEST - 1)]))
            self._batch = dict(zip(ids, self.repository.read_objects(ids), strict=True))
        return self._batch[blob]

    def topic(self, name: str) -> TopicFiles:
        return self.topics.setdefault(name, TopicFiles(name, self))


def snapshots(stores: Sequence[Store], only: str | None = None) -> list[Snapshot]:
    """One for each of the stores that is not empty."""
    return [Snapshot(store, tip, only) for store in stores if (tip := store.checked_tip())]


def stray_message(path: str) -> str:
    return f"{path}:1 is not a file that the log writes. Remove it; docs/log.md says how."
