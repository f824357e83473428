"""A talk's agenda: who speaks, in what order, and who sees what."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.text import Name

TalkKind = Literal["ask", "debate", "chat"]
Role = Literal["seat", "moderator", "synthesis"]


@dataclass(frozen=True, slots=True)
class TalkStyle:
    kind: TalkKind
    first_round: int
    # The first seat opens alone, and then closes each round. Otherwise all speak at once.
    in_turn: bool = False
    # A seat sees every message. Otherwise, each seat's latest answer and no moderator's message.
    sees_all: bool = True
    # When the moderator judges whether seats agree: before each round but the first, or after each.
    rulings: Literal["before", "after", "never"] = "never"
    # With fewer answers in a round, the talk stops without asking the moderator.
    fewest_answers: int = 1


ADVISORY = TalkStyle("ask", 1, sees_all=False)
DELIBERATION = TalkStyle("ask", 1, sees_all=False, rulings="after", fewest_answers=2)
DEBATE = TalkStyle("debate", 0, rulings="before")
CHAT = TalkStyle("chat", 0, in_turn=True)


@dataclass(frozen=True, slots=True)
class Speaker:
    name: Name
    label: str
    model: str
    color: str = "white"
    # Known not to be able to run, so its failure is recorded once and then it is skipped.
    absent: bool = False


@dataclass(frozen=True, slots=True)
class SpeakingSlot:
    """The seats that speak at the same time, without seeing each other's messages."""

    role: Role
    round: int
    seats: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Agenda:
    form: TalkStyle
    question: str
    speakers: tuple[Speaker, ...]
    # Judges the rounds and writes the synthesis. Without one, neither happens.
    moderator: Speaker | None
    last_round: int
    notes: tuple[str, ...] = ()

    def slots(self) -> Iterator[SpeakingSlot]:
        """Every slot in order, if nothing stops the talk early. The synthesis follows."""
        form, first = self.form, self.form.first_round
        everyone = tuple(speaker.name for speaker in self.speakers)
        present = tuple(speaker.name for speaker in self.speakers if not speaker.absent)
        for number in range(first, self.last_round + 1):
            if self.moderator and form.rulings == "before" and number > first:
                yield SpeakingSlot("moderator", number, (self.moderator.name,))
            if form.in_turn:
                replying = everyone[1:] if number > first else ()
                yield from (
                    SpeakingSlot("seat", number, (name,)) for name in (*replying, everyone[0])
                )
            else:
                yield SpeakingSlot("seat", number, everyone if number == first else present)
            if self.moderator and form.rulings == "after":
                yield SpeakingSlot("moderator", number, (self.moderator.name,))

    def speaker(self, name: str) -> Speaker:
        return next(s for s in (*self.speakers, self.moderator) if s and s.name == name)
