"""What `log` and `explain` show: the list of topics, and one topic's events in words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from roundtable_bot.audit.conversations import describe_conversation
from roundtable_bot.audit.descriptions import Description, Detail, describe
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.core.state import State
from roundtable_bot.log.codec import Line, LineError, timestamp
from roundtable_bot.log.local import find_topic, readable_stores
from roundtable_bot.log.reader import Observer, Snapshot, TopicFiles, snapshots
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_name
from roundtable_bot.reviews.renames import named_record
from roundtable_bot.reviews.report import ReviewFinding, ReviewReport, report_of
from roundtable_bot.runner.activity import Activity, RunState, activity_of


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    line: Line
    description: Description


@dataclass(frozen=True)
class Timeline:
    topic: TopicFiles
    state: State
    entries: list[TimelineEntry]
    # None unless the topic is a review.
    report: ReviewReport | None
    # Set if only the entries about this finding are kept.
    finding: ReviewFinding | None = None

    @property
    def name(self) -> str:
        return topic_name(self.topic.id, self.topic.snapshot.repository.branches())

    @property
    def activity(self) -> Activity:
        return activity_of(self.state, self.topic.snapshot.repository.git_dir)

    @cached_property
    def by_finding(self) -> dict[str, list[TimelineEntry]]:
        """For each finding, the entries about it, and the general ones since it was raised."""
        timelines: dict[str, list[TimelineEntry]] = {}
        for entry in self.entries:
            description, details = entry.description, defaultdict(list)
            for detail in description.details:
                details[detail.finding].append(detail)
            for name in filter(None, {*details, *(timelines if description.general else ())}):
                own = Description(description.headline, details.get(name, []))
                timelines.setdefault(name, []).append(TimelineEntry(entry.line, own))
        return timelines

    def about(self, name: str) -> "Timeline":
        wanted = self.state[Review].finding(name).id
        assert self.report
        view = next(found for found in self.report.findings if found.id == wanted)
        return replace(self, entries=self.by_finding[wanted], finding=view)


def timeline_of(folder: Path, name: str, remote: str | None = None) -> Timeline:
    """`name` is a topic's id or a reviewed branch."""
    stores = readable_stores(folder, remote)
    found = find_topic(named_record(name, stores), stores)
    return read_timeline(found.store, found.topic)


def read_timeline(store: Store, topic_id: str) -> Timeline:
    topic, builder = snapshots([store], topic_id)[0].topic(topic_id), _TimelineBuilder()
    state, gate = topic.replay(builder)
    return Timeline(topic, state, builder.entries, report_of(state) if gate else None)


class _TimelineBuilder(Observer):
    def __init__(self) -> None:
        self.entries: list[TimelineEntry] = []
        self.statuses: dict[str, str] = {}

    def before(self, state: State, line: Line) -> None:
        description = describe_conversation(line.event, state) or describe(line, state[Review])
        self.entries.append(TimelineEntry(line, description))

    def after(self, state: State, line: Line) -> None:
        review, description = state[Review], self.entries[-1].description
        for name, finding in review.findings.items():
            was, status = self.statuses.get(name), finding.status(review.current)
            if status != was:
                change = f"was {was} and is now {status}" if was else f"is {status}"
                description.details.append(Detail(f"{name} {change}", finding=name))
                description.routine = False
                self.statuses[name] = status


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
    # The branch, if the topic's id does not spell it out.
    name: str = ""
    run: RunState | None = None


def rows_of(logs: Sequence[Snapshot]) -> list[TopicRow]:
    """The latest first."""
    branches = logs[0].repository.branches() if logs else {}
    rows = [
        replace(_row(topic), name=topic_name(topic.id, branches))
        for snapshot in logs
        for topic in snapshot.topics.values()
    ]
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
        run=activity_of(state, topic.snapshot.repository.git_dir).run,
    )
