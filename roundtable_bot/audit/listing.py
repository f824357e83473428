"""The list of topics that `log` prints, one row each."""

from collections.abc import Sequence
from dataclasses import dataclass

from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.log.codec import LineError, timestamp
from roundtable_bot.log.snapshot import Snapshot, TopicFiles


@dataclass(frozen=True, slots=True)
class TopicRow:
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


def rows_of(logs: Sequence[Snapshot]) -> list[TopicRow]:
    """The latest first."""
    rows = [_row(topic) for snapshot in logs for topic in snapshot.topics.values()]
    return sorted(rows, key=lambda row: (row.updated_at or "", row.topic), reverse=True)


def _row(topic: TopicFiles) -> TopicRow:
    try:
        state, gate = topic.replay()
    except LineError as damage:
        return TopicRow(topic.id, topic.snapshot.ref, error=str(damage))
    return TopicRow(
        topic.id,
        topic.snapshot.ref,
        state.kind,
        gate.verdict if gate else None,
        state[Review].merge is not None,
        state.events,
        timestamp(state.created_at),
        timestamp(state.updated_at),
    )
