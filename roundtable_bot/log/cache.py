"""A store's topics, replayed once and then kept up to date from what changed on its ref."""

from collections.abc import Callable, Iterable

from roundtable_bot.change.repository import GitFailed
from roundtable_bot.errors import LogError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import parse_path


class JournalCache:
    """A journal for each topic that `wanted` accepts. Callers hold `store.lock`."""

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
