"""The topics of the logs here, one row each."""

from collections.abc import Sequence
from dataclasses import dataclass

from roundtable_bot.audit.replay import Damage, replay
from roundtable_bot.audit.shelves import Shelf, Topic
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.log.codec import timestamp


@dataclass(frozen=True, slots=True)
class Row:
    """Its fields are the JSON format."""

    topic: str
    log: str
    kind: str | None = None
    verdict: Verdict | None = None
    merged: bool = False
    events: int = 0
    created_at: str | None = None
    updated_at: str | None = None
    error: str | None = None


def rows_of(shelves: Sequence[Shelf]) -> list[Row]:
    """The latest first."""
    rows = [_row(topic) for shelf in shelves for topic in shelf.topics.values()]
    return sorted(rows, key=lambda row: (row.updated_at or "", row.topic), reverse=True)


def _row(topic: Topic) -> Row:
    try:
        replayed = replay(topic)
    except Damage as damage:
        return Row(topic.id, topic.shelf.ref, error=str(damage))
    state = replayed.state
    return Row(
        topic.id,
        topic.shelf.ref,
        replayed.state.kind,
        replayed.gate.verdict if replayed.gate else None,
        state[Review].merge is not None,
        state.events,
        timestamp(state.created_at),
        timestamp(state.updated_at),
    )
