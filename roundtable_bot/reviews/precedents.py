"""Stores, lists and retires precedents: dismissals that are shown to later voters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from roundtable_bot.core.engine import Once
from roundtable_bot.core.precedents import (
    TOPIC,
    Precedent,
    PrecedentRetired,
    Precedents,
    RetirePrecedent,
    SetPrecedent,
)
from roundtable_bot.core.review.joining import Joins
from roundtable_bot.core.review.people import Dismissals
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command
from roundtable_bot.log.codec import timestamp
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import project_store
from roundtable_bot.log.store import LOCAL_REF, Store


def set_precedents(journal: Journal) -> None:
    """Make sure that each of a topic's dismissals has its precedent, and no undone one does.

    They are stored in different topics, so a run can die between the two writes. The next
    dismissal or review of the topic adds what is missing.
    """
    findings = journal.read()[Review].findings.values()
    dismissed = [(found, found.dismissal) for found in findings if found.dismissal]
    reopened_by = journal.state[Dismissals].reopened_by
    if not (dismissed or reopened_by):
        return
    log = Journal(journal.store, TOPIC, clock=journal.clock)
    # A finding that came from another topic keeps the precedent that it has there.
    names = {
        found.id: [(journal.topic, found.id), *journal.state[Joins].origins.get(found.id, ())]
        for found in findings
    }
    commands: list[Command] = [
        RetirePrecedent(each.id, people[each.reopenings])
        for each in log.read()[Precedents].live
        for name, people in reopened_by.items()
        if (each.topic, each.finding) in names[name] and len(people) > each.reopenings
    ]
    for found, remark in dismissed:
        report = replace(found.lead_report, place=found.place, suggestion=None)
        reopenings = len(reopened_by.get(found.id, ()))
        new = Precedent("", journal.topic, found.id, report, remark.by, remark.text, reopenings)
        # A precedent is recognised by its text, of which this run may mask more.
        known = (replace(new, topic=topic, finding=name) for topic, name in names[found.id])
        if log.state[Precedents].dismissals.isdisjoint(each.dismissal for each in known):
            masked = replace(new, by=log.mask(new.by), reason=log.mask(new.reason))
            commands.append(SetPrecedent(masked))
    log.submit(*commands)


# Each log numbers its own precedents, so those of the fetched log get this prefix.
FETCHED = "github/"


@dataclass(frozen=True, slots=True)
class ListedPrecedent:
    precedent: Precedent
    at: float
    retired_by: str | None

    def as_json(self) -> dict[str, Any]:
        precedent, report = self.precedent, self.precedent.report
        return {
            "id": precedent.id,
            "topic": precedent.topic,
            "finding": precedent.finding,
            "path": report.place.path,
            "title": report.title,
            "body": report.body,
            "by": precedent.by,
            "reason": precedent.reason,
            "at": timestamp(self.at),
            "retired_by": self.retired_by,
        }


def all_precedents(store: Store, environ: Mapping[str, str]) -> list[ListedPrecedent]:
    """A log's precedents. The local log also sees the project's, but never the other way round."""
    fetched = project_store(store.repository, environ) if store.ref == LOCAL_REF else None
    return [*(_read_precedents(fetched, FETCHED) if fetched else ()), *_read_precedents(store, "")]


def live_precedents(store: Store, environ: Mapping[str, str]) -> list[Precedent]:
    return [each.precedent for each in all_precedents(store, environ) if each.retired_by is None]


def retire(store: Store, precedent: str, by: str, command_id: str | None = None) -> bool:
    """Stop showing a precedent. False for a repeat; raises Refused for an unknown id.

    The caller has made sure that `by` is a maintainer. The dismissal itself stays.
    """
    command = RetirePrecedent(precedent, by)
    journal = Journal(store, TOPIC)
    journal.refresh()
    events = journal.submit(Once(command_id, command) if command_id else command)
    return any(isinstance(event, PrecedentRetired) for event in events)


def _read_precedents(store: Store, prefix: str) -> list[ListedPrecedent]:
    log = Journal(store, TOPIC).read()[Precedents]
    return [
        ListedPrecedent(replace(each, id=prefix + key), log.set_at[key], log.retired_by.get(key))
        for key, each in log.by_id.items()
    ]
