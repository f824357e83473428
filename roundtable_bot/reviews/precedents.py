"""Precedents: dismissals that later panels are shown. Setting, listing and retiring them."""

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
from roundtable_bot.core.review.state import Review
from roundtable_bot.log.codec import timestamp
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import project_store
from roundtable_bot.log.store import LOCAL_REF, Store


def set_precedents(journal: Journal) -> None:
    """Make sure that each of a topic's dismissals has its precedent.

    The two lie in different topics, so a run can die between them. The next dismissal or review
    of the topic makes up for it.
    """
    journal.read()
    precedents = []
    for found in journal.state[Review].findings.values():
        if said := found.dismissal:
            report = replace(found.lead_report, place=found.place, suggestion=None)
            precedents.append(Precedent("", journal.topic, found.id, report, said.by, said.text))
    if precedents:
        book = Journal(journal.store, TOPIC, clock=journal.clock)
        book.read()
        # A precedent is known again by its text, of which this run may mask more.
        new = [
            each for each in precedents if each.dismissal not in book.state[Precedents].dismissals
        ]
        masked = (
            replace(each, by=book.mask(each.by), reason=book.mask(each.reason)) for each in new
        )
        book.submit(*map(SetPrecedent, masked))


# Each log numbers its own precedents, so those of the fetched one are told apart by this.
FETCHED = "github/"


@dataclass(frozen=True, slots=True)
class Listed:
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


def all_precedents(store: Store, environ: Mapping[str, str]) -> list[Listed]:
    """A log's precedents. The local log also sees the project's, but never the other way round."""
    fetched = project_store(store.repository, environ) if store.ref == LOCAL_REF else None
    return [*(_listed(fetched, FETCHED) if fetched else ()), *_listed(store, "")]


def live_precedents(store: Store, environ: Mapping[str, str]) -> list[Precedent]:
    return [each.precedent for each in all_precedents(store, environ) if each.retired_by is None]


def retire(store: Store, precedent: str, by: str, command_id: str | None = None) -> bool:
    """Stop showing a precedent. False for a repeat; raises Refused for an unknown id.

    The caller has made sure that `by` is a maintainer. The dismissal itself stands.
    """
    command = RetirePrecedent(precedent, by)
    journal = Journal(store, TOPIC)
    journal.refresh()
    events = journal.submit(Once(command_id, command) if command_id else command)
    return any(isinstance(event, PrecedentRetired) for event in events)


def _listed(store: Store, prefix: str) -> list[Listed]:
    journal = Journal(store, TOPIC)
    journal.read()
    book = journal.state[Precedents]
    return [
        Listed(replace(each, id=prefix + name), book.set_at[name], book.retired_by.get(name))
        for name, each in book.by_id.items()
    ]
