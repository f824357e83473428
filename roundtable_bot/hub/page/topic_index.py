"""Every topic that the page shows: tables, and the reviews, plans and talks beside them."""

import time

from roundtable_bot.core.hiding import is_hidden
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.joining import Joins
from roundtable_bot.core.state import State
from roundtable_bot.core.table.members import NotFound
from roundtable_bot.core.table.state import Table
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.tables import is_table, review_topics
from roundtable_bot.log.journal import JournalCache
from roundtable_bot.log.local import project_store
from roundtable_bot.log.store import Store
from roundtable_bot.pages.cards import Card, card_of
from roundtable_bot.pages.checkout import Checkout, Situation

FETCHED_LOG_CHECK_SECONDS = 5


class TopicIndex:
    """For one thread at a time. Its own stores keep a slow replay from blocking the agents."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._repository = hub, hub.tables.store.repository
        self._local = self._cache(Store(self._repository))
        self._fetched: JournalCache | None = None
        self._checked_at = -float("inf")
        self._cards: dict[str, tuple[object, Card | None]] = {}
        self._checkout = Checkout(self._repository)

    def cards(self) -> list[Card]:
        """The most recently active first."""
        self._hub.tables.settle_due()
        cards: dict[str, Card | None] = {}
        for cache in (*self._other_caches(), self._hub.tables.cache):
            with cache.store.lock:
                for topic, journal in cache.journals.items():
                    cards[topic] = self.card(journal.state)[0]
                for topic, error in cache.damaged.items():
                    cards[topic] = Card(topic, "log", topic, "unreadable", description=str(error))
        cards |= dict.fromkeys(self._renamed())
        return sorted(filter(None, cards.values()), key=lambda card: -card.updated_at)

    def card(self, state: State) -> tuple[Card | None, Situation]:
        situation = self._checkout.situation(state)
        version = (state.events, state.updated_at, situation)
        if state.topic not in self._cards or self._cards[state.topic][0] != version:
            self._cards[state.topic] = (
                version,
                None if is_hidden(state) else card_of(state, situation),
            )
        return self._cards[state.topic][1], situation

    def stores(self) -> list[Store]:
        return [cache.store for cache in self._other_caches()]

    def cache_with(self, topic: str) -> JournalCache:
        self._hub.tables.settle_due()
        caches = [self._hub.tables.cache] if is_table(topic) else self._other_caches()
        if topic.startswith("branch-") and (successor := self._renamed().get(topic)):
            name = self._checkout.branch_of(successor)
            raise NotFound(f"This branch was renamed, and its review goes on as {name}.")
        for cache in reversed(caches):
            if topic in cache.journals or topic in cache.damaged:
                return cache
        raise NotFound("There is no such topic. It may have been deleted.")

    def review_costs(self, cache: JournalCache, topic: str) -> dict[str, float]:
        """For a table, its seats' review topics and the dollars spent in each."""
        with cache.store.lock:
            topics = review_topics(cache.journal(topic).state[Table])
        if topics:
            self._local.catch_up()
        journals = self._local.journals
        return {each: journals[each].state[Ledger].spend.usd for each in topics if each in journals}

    def is_fetched(self, cache: JournalCache) -> bool:
        return cache is self._fetched

    def _renamed(self) -> dict[str, str]:
        """The topics of branches that are gone, each with the topic that took over its record.

        That happens once, so a later dismissal or reopening in the old topic would be lost.
        """
        states = {topic: journal.state for topic, journal in self._local.journals.items()}
        successors = {}
        for state in sorted(states.values(), key=lambda each: each.updated_at):
            for source, joined_at in state[Joins].joined_at.items():
                # Otherwise other work has had the name since.
                is_older = source in states and states[source].updated_at <= joined_at
                if is_older and source.startswith("branch-") and source != state.topic:
                    successors[source] = state.topic
        return {
            old: new
            for old, new in successors.items()
            if not self._repository.resolve(f"refs/heads/{self._checkout.branch_of(old)}")
        }

    def _other_caches(self) -> list[JournalCache]:
        if time.monotonic() - self._checked_at > FETCHED_LOG_CHECK_SECONDS:
            self._checked_at = time.monotonic()
            store = project_store(self._repository, self._hub.environ)
            if not (store and self._fetched and store.ref == self._fetched.store.ref):
                self._fetched = self._cache(store) if store else None
        caches = [self._fetched, self._local] if self._fetched else [self._local]
        for cache in caches:
            cache.catch_up()
        return caches

    def _cache(self, store: Store) -> JournalCache:
        return JournalCache(store, lambda topic: not is_table(topic))
