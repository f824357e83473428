"""Finds what was dismissed in reviews of the uncommitted work that this change is made of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from roundtable_bot.change.anchors import relocate
from roundtable_bot.change.model import Change
from roundtable_bot.change.objects import IDS_PER_REQUEST
from roundtable_bot.core.reports import Place
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.joining import (
    CarriedFinding,
    Joins,
    Origin,
    RecordJoined,
    TakeDismissal,
    TakeReopening,
    carry,
)
from roundtable_bot.core.review.people import Dismissals, FindingDismissed, FindingReopened, Reopen
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import Command, State
from roundtable_bot.core.text import digest
from roundtable_bot.log.journal import FULL_FILE_BYTES, Journal
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import file_of, topic_id
from roundtable_bot.reviews.precedents import set_precedents

_HOOK_WORK = ("staged", "uncommitted")
_DISMISSAL = re.compile(rb'"FindingDismissed"|"RecordJoined"')


def hook_dismissals(
    store: Store, topic: str, change: Change, commits: Sequence[str]
) -> list[Command]:
    """The commands that pass them on to `topic`. The work was on top of one of the `commits`."""
    taken: dict[Origin, Command] = {}
    reopenings: list[TakeReopening] = []
    for source in _topics_with_dismissals(store, commits):
        if source == topic:
            continue
        journal = Journal(store, source)
        dismissed, state = _dismissed_versions(journal), journal.state
        for name, versions in dismissed.items():
            if not versions:
                reopenings += _reopenings(state, name)
            for seq, carried in reversed(versions):
                if place := _place_in(change, carried.place, commits):
                    key = digest("dismissed", source, name, seq)
                    taken[source, name] = TakeDismissal(source, key, replace(carried, place=place))
                    break
    undone = {reopening.origin for reopening in reopenings}
    return [*reopenings, *(command for origin, command in taken.items() if origin not in undone)]


def reopen_at_hooks(journal: Journal, finding: str, by: str) -> None:
    """Undo the dismissals that a reopened finding came by, so that no other work takes them."""
    for source, name in list(journal.state[Joins].origins.get(finding, ())):
        if not source.startswith(tuple(f"{work}-" for work in _HOOK_WORK)):
            continue
        hook = Journal(journal.store, source)
        found = hook.read()[Review].findings.get(name)
        if found and found.dismissal:
            hook.submit(Reopen(name, by), RecordVerdict())
            set_precedents(hook)
            # Now, or the next review would take it for news and undo a later dismissal.
            journal.submit(*_reopenings(hook.state, name))


def _reopenings(hook: State, name: str) -> list[TakeReopening]:
    reopened_by = hook[Dismissals].reopened_by[name]
    key = digest("reopened", hook.topic, name, len(reopened_by))
    origins = [(hook.topic, name), *hook[Joins].origins.get(name, ())]
    return [TakeReopening(origin, digest(key, origin), reopened_by[-1]) for origin in origins]


def _topics_with_dismissals(store: Store, commits: Sequence[str]) -> Iterator[str]:
    """A branch can have thousands of commits, and few of their topics are worth a replay."""
    tip = store.checked_tip()
    topics = [topic_id(work, c[:12]) for c in commits for work in _HOOK_WORK]
    for start in range(0, len(topics) if tip else 0, IDS_PER_REQUEST):
        batch = topics[start : start + IDS_PER_REQUEST]
        files = store.repository.read_objects([f"{tip}:{file_of(topic)}" for topic in batch])
        for topic, file in zip(batch, files, strict=True):
            if file and (_DISMISSAL.search(file.data) or len(file.data) >= FULL_FILE_BYTES):
                yield topic


def _dismissed_versions(journal: Journal) -> dict[str, list[tuple[int, CarriedFinding]]]:
    """By finding: where it stood dismissed in each version of the work, and by which line.

    All work on top of one commit shares a topic, so that of another branch may have come later.
    """
    versions: dict[str, list[tuple[int, CarriedFinding]]] = {}
    dismissed_at: dict[str, int] = {}
    for line in journal.history():
        review, event = journal.state[Review], line.event
        if isinstance(event, FindingReopened):
            versions[event.finding] = []
        elif isinstance(event, FindingDismissed):
            dismissed_at[event.finding] = line.end.seq
        if isinstance(event, FindingDismissed | ChangeSubmitted | RecordJoined):
            for found in review.findings.values():
                if found.dismissal:
                    carried = carry(found, review.current, found.place, lines_changed=False)
                    seq = dismissed_at.get(found.id, 0)
                    versions.setdefault(found.id, []).append((seq, carried))
    return versions


def _place_in(change: Change, place: Place, commits: Sequence[str]) -> Place | None:
    """Where the very same lines are in the change. A like line in other work is not them."""
    now, lines_changed = relocate(change, place)
    if lines_changed or (now.path is not None and now.path not in change.files):
        return None
    repository = change.after.repository
    files = (repository.read_object(f"{commit}:{place.path}") for commit in commits)
    was_committed = (file and place.blob and file.id.startswith(place.blob) for file in files)
    return now if now.anchor == place.anchor or any(was_committed) else None
