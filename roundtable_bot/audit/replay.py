"""Replaying one topic from its files, while a watcher looks on."""

from collections.abc import Iterator
from dataclasses import dataclass

from roundtable_bot.audit.shelves import Topic
from roundtable_bot.core.engine import apply
from roundtable_bot.core.review.gate import Gate, gate
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Event, State
from roundtable_bot.errors import LogError, Refused
from roundtable_bot.log.codec import BadLine, ChainEnd, decode
from roundtable_bot.log.topics import file_of

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
# What the rules raise when they meet a state that they could not have made.
_MISFITS = (LookupError, ValueError, AssertionError, Refused)


@dataclass(frozen=True, order=True, slots=True)
class Spot:
    """A line of a topic. Spots sort in the order of the log."""

    file: int
    line: int
    topic: str

    def __str__(self) -> str:
        return f"{file_of(self.topic, self.file)}:{self.line}"


class Damage(LogError):
    def __init__(self, spot: Spot, message: str) -> None:
        super().__init__(message)
        self.spot = spot

    @classmethod
    def at(cls, spot: Spot, problem: str) -> "Damage":
        return cls(spot, str(BadLine(str(spot), problem)))


@dataclass(frozen=True, slots=True)
class Line:
    spot: Spot
    stored: bytes
    seq: int
    at: float
    event: Event


class Watcher:
    """Sees each line with the state on either side of it. This one does nothing."""

    def before(self, state: State, line: Line) -> None:
        pass

    def after(self, state: State, line: Line) -> None:
        pass

    def finish(self, state: State, last: Line) -> None:
        pass


@dataclass(frozen=True, slots=True)
class Replayed:
    state: State
    # None unless the topic is a review.
    gate: Gate | None


def replay(topic: Topic, watcher: Watcher | None = None) -> Replayed:
    """Raises Damage for the first line that cannot be read or does not fit."""
    state, watcher = State(topic.id), watcher or Watcher()
    try:
        for line in _lines(topic):
            watcher.before(state, line)
            apply(state, line.event, line.at)
            watcher.after(state, line)
        watcher.finish(state, line)
        return Replayed(state, gate(state) if state[Review].submission else None)
    except _MISFITS:
        raise Damage.at(line.spot, "does not fit the events before it") from None


def stray_message(path: str) -> str:
    return f"{path}:1 is not a file that the log writes. Remove it; docs/log.md says how."


def _lines(topic: Topic) -> Iterator[Line]:
    link, last = ChainEnd.start(topic.id), max(topic.blobs, default=1)
    for number in range(1, last + 1):
        *lines, rest = _content(topic, number).split(b"\n")
        path = file_of(topic.id, number)
        for index, stored in enumerate(lines, 1):
            spot = Spot(number, index, topic.id)
            if stored.startswith(_CONFLICT_MARKERS):
                raise Damage.at(spot, "is a conflict marker: two logs were merged")
            try:
                record = decode(stored, link, f"{path}:{index}")
            except LogError as error:
                raise Damage(spot, str(error)) from None
            link = record.link
            yield Line(spot, stored, link.seq, record.at, record.event)
        if rest or not lines:
            raise Damage.at(Spot(number, len(lines) + 1, topic.id), "is cut off")
    if topic.strays:
        raise Damage(Spot(last + 1, 1, topic.id), stray_message(topic.strays[0]))


def _content(topic: Topic, number: int) -> bytes:
    spot = Spot(number, 1, topic.id)
    if number not in topic.blobs:
        raise Damage.at(spot, "is missing with the rest of its file")
    found = topic.shelf.contents.read(topic.blobs[number])
    if found is None:
        raise Damage(spot, f"{spot} cannot be read by git. Run `git fsck` to see why.")
    return found
