"""Reads, writes and indexes the tables of one log, which several processes may share."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, State
from roundtable_bot.core.table.flow import SettleTable
from roundtable_bot.core.table.inputs import LONGEST_MESSAGE, quoted
from roundtable_bot.core.table.members import NotFound
from roundtable_bot.core.table.messages import WithdrawSeatApprovals, with_follow_ups
from roundtable_bot.core.table.state import Table
from roundtable_bot.errors import LogError
from roundtable_bot.hub.locks import FairLock, fair_file_lock
from roundtable_bot.log.journal import Journal, JournalCache
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_id
from roundtable_bot.render import render
from roundtable_bot.reviews.report import report_of

# The server that took a submission gets the first chance to review it: another agent's
# server may have been started without the model's key.
HEAD_START_SECONDS = 3


def table_topic(name: str) -> str:
    return topic_id("table", name)


def is_table(topic: str) -> bool:
    return topic.startswith("table-")


def review_topics(table: Table) -> list[str]:
    """Where the seats review each phase so far. The id keeps a deleted table's reviews apart."""
    phases = range(1, table.phase_index + 2) if table.seats else ()
    return [topic_id("review", f"{table.name}-{table.id}-{number}") for number in phases]


@dataclass(slots=True)
class _PendingReview:
    name: str
    submission_id: int
    not_before: float


class Tables:
    """Hold `lock` while reading a table that a method returns."""

    def __init__(self, store: Store) -> None:
        self.store, self.lock = store, FairLock()
        # Journals lock their store, and must wait in the same queue.
        store.lock = self.lock
        self.cache = JournalCache(store, is_table)
        self.folder = store.repository.git_dir / "roundtable-hub"
        self.commits = 0
        # The time at which each topic next needs settling.
        self._settle_at: dict[str, float] = {}
        self._reviews: dict[str, _PendingReview] = {}
        self._last_table_id = self._last_message_id = 0
        self._members: dict[str, set[str]] = {}
        self._topics_of: defaultdict[str, set[str]] = defaultdict(set)
        self._watchers: dict[str, list[Callable[[], object]]] = {}

    def catch_up(self) -> None:
        with self.lock:
            for topic in self.cache.catch_up():
                self._index(topic, HEAD_START_SECONDS)

    def get(self, name: str) -> Table:
        """The current table. A round whose deadline has just passed is ended first."""
        topic = table_topic(name)
        with self.lock:
            self.catch_up()
            if self._settle_at.get(topic, float("inf")) <= time.time():
                self._settle(topic)
            return self._open_table(name)

    def all(self) -> list[Table]:
        with self.lock:
            self.settle_due()
            tables = (journal.state[Table] for journal in self.cache.journals.values())
            return sorted((table for table in tables if table.is_open), key=lambda t: t.id)

    def of_agent(self, name: str) -> list[Table]:
        with self.lock:
            self.settle_due()
            topics = self._topics_of.get(name, ())
            return sorted((self.cache.journals[t].state[Table] for t in topics), key=lambda t: t.id)

    def create(self, name: str, command_for_id: Callable[[int], Command]) -> Table:
        with self._writing():
            self._store(table_topic(name), command_for_id(self._last_table_id + 1))
            return self._open_table(name)

    def submit(self, name: str, command: Command) -> Table:
        with self.lock:
            self.get(name)
            with self._writing():
                if objection := self._new_objection(self._open_table(name)):
                    # On its own, since it must be kept even if the command is then refused.
                    self._store(table_topic(name), WithdrawSeatApprovals(objection))
                return self._store(table_topic(name), command)[Table]

    def _new_objection(self, table: Table) -> str | None:
        """Why the seats' approval no longer holds: a person can reopen a finding after it."""
        if not table.approving_seats:
            return None
        try:
            state = Journal(self.store, review_topics(table)[-1]).read()
        except LogError as error:
            return str(error)
        # An earlier release kept no review beside a table.
        if not state[Review].submission or not (report := report_of(state)).blockers:
            return None
        text = render("hub/seat-message.md", report=report, on_panel=True).strip()
        return self.store.masker.mask(text)[:LONGEST_MESSAGE]

    def _settle(self, topic: str) -> None:
        with self._writing():
            if topic in self._settle_at:
                self._store(topic)

    def settle_due(self) -> None:
        with self.lock:
            self.catch_up()
            now = time.time()
            for topic in [topic for topic, at in self._settle_at.items() if at <= now]:
                self._settle(topic)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Hubs write one at a time, each having read all tables, so that ids rise across them."""
        with self.lock, fair_file_lock(self.folder):
            self.catch_up()
            yield

    def due_reviews(self) -> set[str]:
        """The names of the tables whose submission this server may now review."""
        with self.lock:
            now = time.time()
            return {each.name for each in self._reviews.values() if each.not_before <= now}

    def postpone_review(self, name: str, seconds: float) -> None:
        with self.lock:
            if pending := self._reviews.get(table_topic(name)):
                pending.not_before = time.time() + seconds

    def awaits_review(self, table: Table) -> bool:
        """Whether the submission in this copy of a table still needs the seats' votes."""
        pending = self._reviews.get(table_topic(table.name))
        return pending is not None and pending.submission_id == table.current.submission.id

    def watch(self, name: str, changed: Callable[[], object]) -> Callable[[], None]:
        """Call `changed`, from any thread, until the function that this returns is called."""
        topic = table_topic(name)
        # No lock, since an event loop calls this; each step is atomic.
        watchers = self._watchers.setdefault(topic, [])
        watchers.append(changed)
        return lambda: watchers.remove(changed)

    def wake_watchers(self) -> None:
        for watchers in list(self._watchers.values()):
            for changed in list(watchers):
                changed()

    def _open_table(self, name: str) -> Table:
        table = self.cache.journal(table_topic(name)).state[Table]
        if not table.is_open or table.name != name:
            raise NotFound(f"Topic {quoted(name)} not found. list_topics shows those there are.")
        return table

    def _store(self, topic: str, *commands: Command) -> State:
        journal = self.cache.journal(topic)
        try:
            if journal.submit(*with_follow_ups(commands, self._last_message_id)):
                self.cache.wrote(journal)
                self.commits += 1
        finally:
            if not journal.state.events and topic in self.cache.journals:
                # A write that fails makes the journal forget what it had read.
                journal.refresh()
        self._index(topic, 0)
        return journal.state

    def _index(self, topic: str, review_delay: float) -> None:
        journal, now = self.cache.journals.get(topic), time.time()
        state = journal.state if journal else State(topic)
        table = state[Table]
        self._last_table_id = max(self._last_table_id, table.id)
        self._last_message_id = max(self._last_message_id, table.last_message_id)

        before, self._members[topic] = self._members.get(topic, set()), set(table.agents)
        for name in before - table.agents.keys():
            self._topics_of[name].remove(topic)
        for name in table.agents.keys() - before:
            self._topics_of[name].add(topic)

        self._settle_at.pop(topic, None)
        if SettleTable().decide(state, now):
            self._settle_at[topic] = now
        elif table.round and table.round.deadline:
            self._settle_at[topic] = table.round.deadline
        pending = self._reviews.get(topic)
        if not table.pending_seats:
            self._reviews.pop(topic, None)
        elif not pending or pending.submission_id != table.current.submission.id:
            self._reviews[topic] = _PendingReview(
                table.name, table.current.submission.id, now + review_delay
            )
        for changed in list(self._watchers.get(topic, ())):
            changed()
