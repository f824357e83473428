"""All that it takes to hold a talk: the agenda, and what backs each name on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.talk.agenda import Agenda, Form, Speaker
from roundtable_bot.seats.base import ClaudeOptions
from roundtable_bot.seats.catalog import why_unavailable
from roundtable_bot.seats.seating import model_name

if TYPE_CHECKING:
    from roundtable_bot.change.tree import Tree

COLORS = ("green", "red", "blue", "yellow", "magenta", "cyan")
MOST_ROUNDS = 100


@dataclass(frozen=True, slots=True)
class Member:
    """A seat's `focus` is its role in the talk."""

    seat: SeatConfig
    label: str = ""
    color: str = "white"
    claude: ClaudeOptions | None = None
    # What it may read, list and search.
    tree: "Tree | None" = None
    or_grok_cli: bool = False

    def why_unavailable(self, environ: Mapping[str, str]) -> str | None:
        has_stand_in = self.seat.fallback_model or self.or_grok_cli
        return None if has_stand_in else why_unavailable(self.seat, environ)

    def speaker(self, environ: Mapping[str, str]) -> Speaker:
        seat, absent = self.seat, bool(self.why_unavailable(environ))
        return Speaker(seat.name, self.label or seat.name, model_name(seat), self.color, absent)


@dataclass(frozen=True, slots=True)
class Meeting:
    form: Form
    question: str
    members: Sequence[Member]
    moderator: Member | None
    last_round: int
    # Texts by their titles, shown before the question. They stay out of the log.
    material: Mapping[str, str] = field(default_factory=dict)
    research: bool = False
    notes: tuple[str, ...] = ()

    @property
    def everyone(self) -> dict[str, Member]:
        return {member.seat.name: member for member in (*self.members, self.moderator) if member}

    def agenda(self, environ: Mapping[str, str]) -> Agenda:
        speakers = tuple(member.speaker(environ) for member in self.members)
        moderator = self.moderator.speaker(environ) if self.moderator else None
        return Agenda(self.form, self.question, speakers, moderator, self.last_round, self.notes)


def members_of(seats: Sequence[SeatConfig], tree: "Tree | None" = None) -> list[Member]:
    return [Member(seat, color=color, tree=tree) for seat, color in zip(seats, cycle(COLORS))]


def presiding(seat: SeatConfig, name: str, members: Sequence[Member]) -> SeatConfig:
    """The seat as a moderator, under a name that no member has."""
    while any(member.seat.name == name for member in members):
        name += "'"
    return seat.model_copy(update={"name": name})
