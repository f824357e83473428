"""Every topic that the page shows: tables, and the reviews, plans and talks beside them."""

import time

from roundtable_bot.core.state import State
from roundtable_bot.core.table.members import NotFound
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.page.cards import Card, card_of, damaged_card
from roundtable_bot.hub.shelf import Shelf
from roundtable_bot.hub.tables import is_table
from roundtable_bot.log.local import project_store
from roundtable_bot.log.store import Store

LOOK_FOR_FETCHED_SECONDS = 5


class Board:
    """For one thread at a time. Its own stores keep a slow replay from holding up the agents."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._repository = hub, hub.tables.store.repository
        self._local = self._shelf(Store(self._repository))
        self._fetched: Shelf | None = None
        self._looked_at = -float("inf")
        self._cards: dict[str, tuple[tuple[int, float], Card | None]] = {}

    def cards(self) -> list[Card]:
        """The most recently active first."""
        self._hub.tables.settle_due()
        cards: dict[str, Card | None] = {}
        for shelf in (*self._others(), self._hub.tables.shelf):
            with shelf.store.lock:
                cards |= {
                    topic: self.card(journal.state) for topic, journal in shelf.journals.items()
                }
                cards |= {
                    topic: damaged_card(topic, error) for topic, error in shelf.damaged.items()
                }
        return sorted(filter(None, cards.values()), key=lambda card: -card.updated_at)

    def card(self, state: State) -> Card | None:
        version = (state.events, state.updated_at)
        if state.topic not in self._cards or self._cards[state.topic][0] != version:
            self._cards[state.topic] = version, card_of(state)
        return self._cards[state.topic][1]

    def shelf_with(self, topic: str) -> Shelf:
        self._hub.tables.settle_due()
        for shelf in [self._hub.tables.shelf] if is_table(topic) else reversed(self._others()):
            if topic in shelf.journals or topic in shelf.damaged:
                return shelf
        raise NotFound("There is no such topic. It may have been deleted.")

    def is_fetched(self, shelf: Shelf) -> bool:
        return shelf is self._fetched

    def _others(self) -> list[Shelf]:
        if time.monotonic() - self._looked_at > LOOK_FOR_FETCHED_SECONDS:
            self._looked_at = time.monotonic()
            store = project_store(self._repository, self._hub.environ)
            if not (store and self._fetched and store.ref == self._fetched.store.ref):
                self._fetched = self._shelf(store) if store else None
        shelves = [self._fetched, self._local] if self._fetched else [self._local]
        for shelf in shelves:
            shelf.catch_up()
        return shelves

    def _shelf(self, store: Store) -> Shelf:
        return Shelf(store, lambda topic: not is_table(topic))
