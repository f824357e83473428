"""Reading one topic's log into its state, and appending the events that commands lead to."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from roundtable_bot.change.repository import GitFailed
from roundtable_bot.core.engine import Validator, decide
from roundtable_bot.core.review.joining import CopyEvent
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import LogError
from roundtable_bot.log.codec import ChainEnd, Line, decode, encode
from roundtable_bot.log.reader import Reader
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import Position, file_of, parse_path

APPEND_SECONDS = 120
FULL_FILE_BYTES = 256 * 1024


class Journal:
    """One topic in a store. All text that it writes goes through the store's masker.

    Threads that share a journal hold `store.lock` while they read its state.
    """

    def __init__(self, store: Store, topic: str, *, clock: Callable[[], float] = time.time) -> None:
        self.store = store
        self.topic = topic
        self.clock = clock
        self._reset()

    def _reset(self) -> None:
        self._reader = Reader(self.topic)
        self._tip: str | None = None
        self._has_preview = False

    @property
    def state(self) -> State:
        """The state as of the last read or write."""
        return self._reader.state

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

    def history(self) -> Iterator[Line]:
        """Replay from the start, yielding each line once it is applied."""
        self._reset()
        return self._new_lines()

    def submit(self, *commands: Command) -> list[Event]:
        """Decide the commands in order, and store all their events or none."""
        deadline, pause = time.monotonic() + APPEND_SECONDS, 0.02
        lines: list[Line] = []
        with self.store.lock:
            while time.monotonic() < deadline:
                # A push can succeed although its answer is lost.
                stored = self._catch_up(lines[-1].end if lines else None)
                before = self._reader.end
                try:
                    if not stored:
                        lines = list(self._decide(commands))
                        stored = not lines or self._append(lines, deadline)
                finally:
                    if not stored and self._reader.end != before:
                        self._reset()
                if stored:
                    return [line.event for line in lines]
                pause = _back_off(pause)
        raise LogError(
            f"The log on {self.store.ref} stayed busy for {APPEND_SECONDS} seconds. "
            "What was stored before is safe: run again."
        )

    def preview(self, *commands: Command) -> list[Event]:
        """As `submit`, but store nothing. `state` shows the events until the next read or write."""
        with self.store.lock:
            self._catch_up()
            self._has_preview = True
            return [line.event for line in self._decide(commands)]

    def _decide(self, commands: Sequence[Command]) -> Iterator[Line]:
        reader, validator, unstored = self._reader, Validator(), Position(0, 0, self.topic)
        for command in commands:
            now = command.at if isinstance(command, CopyEvent) else self.clock()
            for event in decide(self.state, command, now):
                # The state is built from the stored form, so that it equals any later replay.
                line = decode(encode(event, now, reader.end, self.mask), reader.end, unstored)
                validator.check(self.state, line.event)
                reader.apply(line)
                yield line
        validator.check_end()

    def _append(self, lines: Sequence[Line], deadline: float) -> bool:
        """False if this topic moved, so that the commands must be decided again."""
        reader = self._reader
        number, content = reader.file_number, reader.content
        if len(content) >= FULL_FILE_BYTES:
            number, content = number + 1, b""
        content += b"".join(line.stored + b"\n" for line in lines)
        types = ", ".join(dict.fromkeys(type(line.event).__name__ for line in lines))
        path, tip, pause = file_of(self.topic, number), self._tip, 0.02
        while time.monotonic() < deadline:
            if written := self.store.write(tip, path, content, f"{self.topic}: {types}\n"):
                self._tip, reader.file_number, reader.content = written, number, content
                return True
            pause = _back_off(pause)
            self.store.sync()
            tip = self.store.tip()
            current, following = (self._file(tip, reader.file_number + n) for n in (0, 1))
            if (current or b"") != reader.content or following is not None:
                break
        return False

    def _catch_up(self, sought: ChainEnd | None = None) -> bool:
        """Apply all new lines. True if the `sought` one is among them."""
        return sought in {line.end for line in self._new_lines()}

    def _new_lines(self) -> Iterator[Line]:
        if self._has_preview:
            self._reset()
        tip = self.store.checked_tip()
        if tip and tip == self._tip:
            return
        known, file = self._reader.content, lru_cache(1)(partial(self._file, tip))
        try:
            if known and not (file(self._reader.file_number) or b"").startswith(known):
                # Someone rewound the ref.
                self._reset()
            yield from self._reader.read(file)
        except LogError:
            self._reset()
            raise
        self._tip = tip

    def _file(self, tip: str | None, number: int) -> bytes | None:
        path = file_of(self.topic, number)
        return self.store.read(tip, path) if tip else None


def _back_off(pause: float) -> float:
    time.sleep(random.uniform(0, pause))
    return min(pause * 2, 3.0)


class JournalCache:
    """An up-to-date journal for each topic that `wanted` accepts. Callers hold `store.lock`."""

    def __init__(self, store: Store, wanted: Callable[[str], bool]) -> None:
        self.store, self._wanted = store, wanted
        self.journals: dict[str, Journal] = {}
        # One damaged topic does not stop the others.
        self.damaged: dict[str, LogError] = {}
        self._tip: str | None = None

    def catch_up(self) -> set[str]:
        """The topics that have changed since the last call."""
        tip = self.store.tip()
        if tip == self._tip:
            return set()
        changed = self._changed(tip)
        for topic in changed:
            self._read(topic)
        self._tip = tip
        return changed

    def journal(self, topic: str) -> Journal:
        if topic in self.damaged:
            raise LogError(str(self.damaged[topic]))
        return self.journals.get(topic) or Journal(self.store, topic)

    def wrote(self, journal: Journal) -> None:
        """After a commit through `journal`: if nobody else wrote, there is no need to ask git."""
        self.journals[journal.topic] = journal
        tip = self.store.tip()
        parent = self.store.repository.read_object(f"{tip}^")
        if parent and parent.id == self._tip:
            self._tip = tip

    def _read(self, topic: str) -> None:
        self.damaged.pop(topic, None)
        journal = self.journal(topic)
        self.journals.pop(topic, None)
        try:
            if journal.refresh().events:
                self.journals[topic] = journal
        except LogError as error:
            self.damaged[topic] = error

    def _changed(self, tip: str | None) -> set[str]:
        if tip and self._tip:
            try:
                listing = self.store.repository.git(
                    "diff-tree", "-rz", "--name-only", self._tip, tip
                )
                return self._topics_in(listing.decode(errors="replace").split("\0"))
            except GitFailed:
                # The ref was rewound, and git has since dropped the commit that was last read.
                pass
        stored = self._topics_in(self.store.list_files(tip)) if tip else set()
        return {*stored, *self.journals, *self.damaged}

    def _topics_in(self, paths: Iterable[str]) -> set[str]:
        files = map(parse_path, paths)
        return {topic for topic, number in files if topic and number and self._wanted(topic)}
