"""The one reader of the log: it splits a topic's files into lines, checks them and applies them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from roundtable_bot.change.objects import IDS_PER_REQUEST, GitObject
from roundtable_bot.core.engine import apply
from roundtable_bot.core.review.gate import Gate, gate
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State
from roundtable_bot.errors import Refused
from roundtable_bot.log.codec import BadLine, ChainEnd, Line, LineError, decode
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import Position, parse_path

# What the rules raise when they meet a state that they could not have made.
RULE_ERRORS = (LookupError, ValueError, AssertionError, Refused)


class DoesNotFit(BadLine):
    def __init__(self, position: Position) -> None:
        super().__init__(position, "does not fit the events before it")


class Observer:
    """Hooks that see each line of a replay with the state before and after it."""

    def before(self, state: State, line: Line) -> None:
        pass

    def after(self, state: State, line: Line) -> None:
        pass

    def finish(self, state: State, last: Line) -> None:
        """Called at the end of `TopicFiles.replay`."""


class Reader:
    """One topic's state, and how far its files have been read to build it."""

    def __init__(self, topic: str, observer: Observer | None = None) -> None:
        self.state = State(topic)
        self.end = ChainEnd.start(topic)
        # The last file that was read, and its content at that time.
        self.file_number, self.content = 1, b""
        self._observer = observer or Observer()

    def read(self, file: Callable[[int], bytes | None]) -> Iterator[Line]:
        """Apply and yield the lines that are new. Raises LineError at the first bad one.

        `file` gives a file's content by its number, or None past the topic's last file.
        """
        content = file(self.file_number)
        while content is not None:
            yield from self._read_file(content)
            if (content := file(self.file_number + 1)) is not None:
                self.file_number, self.content = self.file_number + 1, b""

    def apply(self, line: Line) -> None:
        self.end = line.end
        try:
            self._observer.before(self.state, line)
            apply(self.state, line.event, line.at)
            self._observer.after(self.state, line)
        except RULE_ERRORS:
            raise DoesNotFit(line.position) from None

    def _read_file(self, content: bytes) -> Iterator[Line]:
        *lines, rest = content[len(self.content) :].split(b"\n")
        first, topic = self.content.count(b"\n") + 1, self.state.topic
        for number, stored in enumerate(lines, first):
            line = decode(stored, self.end, Position(self.file_number, number, topic))
            self.apply(line)
            yield line
        if rest or not content:
            raise BadLine(Position(self.file_number, first + len(lines), topic), "is cut off")
        self.content = content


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
    """A whole log at one commit, for the commands that list, check or count many topics.

    Unlike a journal, it sees every file in the tree, so it also reports missing and stray ones.
    """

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
