"""The one reader of the log: it splits a topic's files into lines, checks them and applies them."""

from collections.abc import Callable, Iterator

from roundtable_bot.core.engine import apply
from roundtable_bot.core.state import State
from roundtable_bot.errors import Refused
from roundtable_bot.log.codec import BadLine, ChainEnd, Line, decode
from roundtable_bot.log.topics import Position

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
