"""Precedents: dismissals that later panels are shown. They are all stored in one topic."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from roundtable_bot.core.reports import Report
from roundtable_bot.core.state import (
    OMIT_IF_DEFAULT,
    Command,
    Event,
    InvalidEvent,
    Part,
    State,
    TopicKind,
)
from roundtable_bot.core.text import Name, digest, shortened
from roundtable_bot.errors import Refused

TOPIC = "precedents"


@dataclass(frozen=True, slots=True)
class Precedent:
    id: Name
    topic: str
    finding: Name
    report: Report
    by: str
    reason: str
    # How often the finding had been reopened before this dismissal.
    reopenings: int = field(default=0, metadata=OMIT_IF_DEFAULT)

    @property
    def dismissal(self) -> str:
        """A digest that identifies the dismissal that it came from."""
        return digest(self.topic, self.finding, self.by, self.reason, self.reopenings)


class PrecedentSet(Event):
    """A dismissal that later voters are shown."""

    precedent: Precedent

    def validate(self, state: State) -> None:
        if (state.topic, self.precedent.id) != (TOPIC, state[Precedents].next_id):
            raise InvalidEvent("sets a precedent out of turn")

    def apply(self, state: State) -> None:
        precedents = state.edit(Precedents)
        precedents.by_id[self.precedent.id] = self.precedent
        precedents.set_at[self.precedent.id] = state.updated_at
        precedents.dismissals.add(self.precedent.dismissal)


class PrecedentRetired(Event):
    """A precedent is no longer shown."""

    id: Name
    by: str

    def validate(self, state: State) -> None:
        if self.id in state[Precedents].retired_by:
            raise InvalidEvent(f"retires {self.id} again")

    def apply(self, state: State) -> None:
        precedents = state.edit(Precedents)
        precedents.retired_by[precedents.by_id[self.id].id] = self.by


class Precedents(Part):
    kind = TopicKind.PRECEDENTS

    by_id: dict[str, Precedent] = field(default_factory=dict)
    set_at: dict[str, float] = field(default_factory=dict)
    retired_by: dict[str, str] = field(default_factory=dict)
    dismissals: set[str] = field(default_factory=set)

    @property
    def next_id(self) -> str:
        return f"P{len(self.by_id) + 1}"

    @property
    def live(self) -> list[Precedent]:
        return [each for each in self.by_id.values() if each.id not in self.retired_by]


class SetPrecedent(Command):
    """Give a dismissal the next id, unless it has one. So a retired precedent stays retired."""

    unnumbered: Precedent

    def decide(self, state: State, now: float) -> Sequence[Event]:
        precedents = state[Precedents]
        if self.unnumbered.dismissal in precedents.dismissals:
            return ()
        return [PrecedentSet(replace(self.unnumbered, id=precedents.next_id))]


class RetirePrecedent(Command):
    id: str
    by: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        precedents, name = state[Precedents], self.id.strip().upper()
        if name not in precedents.by_id:
            known = f"It has P1 to P{len(precedents.by_id)}" if precedents.by_id else "It has none"
            raise Refused(f"This log has no precedent {shortened(self.id, 40)}. {known}.")
        return [] if name in precedents.retired_by else [PrecedentRetired(name, self.by)]
