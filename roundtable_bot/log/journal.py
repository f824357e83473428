"""One topic's log and the state that it replays to."""

import random
import time
from collections.abc import Callable, Iterator, Sequence

from roundtable_bot.core.engine import apply, decide
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import LogError, Refused
from roundtable_bot.log.codec import BadLine, ChainEnd, Decoded, decode, encode
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import file_of

APPEND_SECONDS = 120
FULL_FILE_BYTES = 256 * 1024


class Journal:
    """All text that it stores goes through the store's masker.

    Threads that share a journal hold `store.lock` while they read its state.
    """

    def __init__(self, store: Store, topic: str, *, clock: Callable[[], float] = time.time) -> None:
        self.store = store
        self.topic = topic
        self.clock = clock
        self._forget()

    def _forget(self) -> None:
        self.state = State(self.topic)
        self._link = ChainEnd.start(self.topic)
        self._tip: str | None = ""
        self._file_number = 1
        self._content = b""

    def mask(self, text: str) -> str:
        return self.store.masker.mask(text)

    def read(self) -> State:
        """Catch up with the log as it is on this machine. A remote is not asked again."""
        with self.store.lock:
            self._catch_up()
            return self.state

    def refresh(self) -> State:
        """Fetch what other machines have written, then read."""
        with self.store.lock:
            self.store.sync()
            return self.read()

    def history(self) -> Iterator[tuple[str, bytes, Decoded]]:
        """Replay from the start. Yields each line's `file:line`, bytes and record once applied."""
        self._forget()
        return self._read(self.store.tip())

    def submit(self, *commands: Command) -> list[Event]:
        """Decide the commands in order, and store all their events or none."""
        deadline, pause = time.monotonic() + APPEND_SECONDS, 0.02
        events: list[Event] = []
        attempt: ChainEnd | None = None
        with self.store.lock:
            while time.monotonic() < deadline:
                # A push can land although its answer is lost.
                if attempt in self._catch_up():
                    return events
                stored = False
                before = self._link
                try:
                    events, lines = self._decide(commands)
                    attempt = self._link
                    stored = not lines or self._append(lines, events, deadline)
                finally:
                    if not stored and self._link != before:
                        self._forget()
                if stored:
                    return events
                pause = _back_off(pause)
        raise LogError(
            f"The log on {self.store.ref} stayed busy for {APPEND_SECONDS} seconds. "
            "What was stored before is safe: run again."
        )

    def _decide(self, commands: Sequence[Command]) -> tuple[list[Event], bytes]:
        events, lines = [], []
        for command in commands:
            now = self.clock()
            for event in decide(self.state, command, now):
                lines.append(encode(event, now, self._link, self.mask) + b"\n")
                # The state is built from the stored line, so that it equals any later replay.
                events.append(self._apply(lines[-1][:-1], "a new event").event)
        return events, b"".join(lines)

    def _append(self, lines: bytes, events: Sequence[Event], deadline: float) -> bool:
        """False if this topic moved, so that the commands must be decided again."""
        number, content = self._file_number, self._content
        if len(content) >= FULL_FILE_BYTES:
            number, content = number + 1, b""
        kinds = ", ".join(dict.fromkeys(type(event).__name__ for event in events))
        message = f"{self.topic}: {kinds}\n"
        tip, pause = self._tip, 0.02
        while time.monotonic() < deadline:
            if written := self.store.write(tip, self._path(number), content + lines, message):
                self._tip, self._file_number, self._content = written, number, content + lines
                return True
            pause = _back_off(pause)
            self.store.sync()
            tip = self.store.tip()
            ours, following = (self._file(tip, self._file_number + n) for n in (0, 1))
            if (ours or b"") != self._content or following is not None:
                break
        return False

    def _catch_up(self) -> set[ChainEnd]:
        tip = self.store.tip()
        return set() if tip == self._tip else {record.link for _, _, record in self._read(tip)}

    def _read(self, tip: str | None) -> Iterator[tuple[str, bytes, Decoded]]:
        content = self._file(tip, self._file_number)
        if self._content and not (content or b"").startswith(self._content):
            # Someone rewound the ref.
            self._forget()
            content = self._file(tip, 1)
        if content is None:
            self.store.confirm_absent(tip, self._path(1))
        try:
            while content is not None:
                yield from self._read_file(content)
                if (content := self._file(tip, self._file_number + 1)) is not None:
                    self._file_number, self._content = self._file_number + 1, b""
        except LogError:
            self._forget()
            raise
        self._tip = tip

    def _read_file(self, content: bytes) -> Iterator[tuple[str, bytes, Decoded]]:
        path = self._path(self._file_number)
        *lines, rest = content[len(self._content) :].split(b"\n")
        first = self._content.count(b"\n") + 1
        for number, line in enumerate(lines, first):
            yield f"{path}:{number}", line, self._apply(line, f"{path}:{number}")
        if rest or not content:
            raise BadLine(f"{path}:{first + len(lines)}", "is cut off")
        self._content = content

    def _apply(self, line: bytes, where: str) -> Decoded:
        record = decode(line, self._link, where)
        self._link = record.link
        try:
            apply(self.state, record.event, record.at)
        except (LookupError, ValueError, AssertionError, Refused):
            raise BadLine(where, "does not fit the events before it") from None
        return record

    def _path(self, number: int) -> str:
        return file_of(self.topic, number)

    def _file(self, tip: str | None, number: int) -> bytes | None:
        return self.store.read(tip, self._path(number)) if tip else None


def _back_off(pause: float) -> float:
    time.sleep(random.uniform(0, pause))
    return min(pause * 2, 3.0)
