"""TalkSetup: a talk's question, participants and material. Also reads the files given to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from roundtable_bot.change.tree import Tree
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.talk.agenda import DEBATE, Agenda, Speaker, TalkStyle
from roundtable_bot.errors import UsageError
from roundtable_bot.seats.base import ClaudeOptions
from roundtable_bot.seats.catalog import why_unavailable
from roundtable_bot.seats.seating import HOW_TO_SEAT, model_name

COLORS = ("green", "red", "blue", "yellow", "magenta", "cyan")
MOST_ROUNDS = 100
DEBATE_ROUNDS = 2
LARGEST_FILE = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Participant:
    """A seat in a talk, with its display settings. The seat's `focus` is its role."""

    seat: SeatConfig
    label: str = ""
    color: str = "white"
    claude: ClaudeOptions | None = None
    # What it may read, list and search.
    tree: Tree | None = None
    # Falls back to the `grok` CLI if the API fails.
    or_grok_cli: bool = False

    def why_unavailable(self, environ: Mapping[str, str]) -> str | None:
        has_fallback = self.seat.fallback_model or self.or_grok_cli
        return None if has_fallback else why_unavailable(self.seat, environ)

    def speaker(self, environ: Mapping[str, str]) -> Speaker:
        seat, absent = self.seat, bool(self.why_unavailable(environ))
        return Speaker(seat.name, self.label or seat.name, model_name(seat), self.color, absent)


@dataclass(frozen=True, slots=True)
class TalkSetup:
    form: TalkStyle
    question: str
    members: Sequence[Participant]
    moderator: Participant | None
    last_round: int
    # Texts by their titles, shown before the question. They stay out of the log.
    material: Mapping[str, str] = field(default_factory=dict)
    research: bool = False
    notes: tuple[str, ...] = ()

    @property
    def everyone(self) -> dict[str, Participant]:
        return {member.seat.name: member for member in (*self.members, self.moderator) if member}

    def agenda(self, environ: Mapping[str, str]) -> Agenda:
        speakers = tuple(member.speaker(environ) for member in self.members)
        moderator = self.moderator.speaker(environ) if self.moderator else None
        return Agenda(self.form, self.question, speakers, moderator, self.last_round, self.notes)


def panel_talk(
    form: TalkStyle,
    question: str,
    seats: Sequence[SeatConfig],
    moderator: SeatConfig | None,
    material: Mapping[str, str] | None = None,
    tree: Tree | None = None,
) -> TalkSetup:
    """A talk among a config's seats: one round of answers, or a debate of DEBATE_ROUNDS."""
    if not seats:
        raise UsageError(f"There is no seat to put the question to. {HOW_TO_SEAT}")
    if form == DEBATE and not moderator:
        moderator = seats[0].model_copy(update={"name": "", "focus": ""})
    members, chair = participants_of(seats, tree), None
    if moderator:
        chair = Participant(as_moderator(moderator, moderator.name or "moderator", members))
    last_round = DEBATE_ROUNDS if form == DEBATE else form.first_round
    return TalkSetup(form, question, members, chair, last_round, material or {})


def participants_of(seats: Sequence[SeatConfig], tree: Tree | None = None) -> list[Participant]:
    return [Participant(seat, color=color, tree=tree) for seat, color in zip(seats, cycle(COLORS))]


def as_moderator(seat: SeatConfig, name: str, members: Sequence[Participant]) -> SeatConfig:
    """The seat as a moderator, under a name that no member has."""
    while any(member.seat.name == name for member in members):
        name += "'"
    return seat.model_copy(update={"name": name})


def read_text(path: Path, what: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.")
    if len(text) > LARGEST_FILE:
        raise UsageError(
            f"The {what} {path} is over {LARGEST_FILE >> 20} MB, more than a model can read. "
            "Give only the part that matters."
        )
    return text
