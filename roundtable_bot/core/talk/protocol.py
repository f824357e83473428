"""A talk moves from floor to floor until something stops it, and ends in a synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, cast

from roundtable_bot.core.ledger import Cause, Ledger, TurnEnded
from roundtable_bot.core.state import (
    OMIT_IF_NONE,
    Command,
    Event,
    Part,
    State,
    Task,
    TopicKind,
    Turn,
)
from roundtable_bot.core.talk.agenda import Agenda, Role, SpeakingSlot
from roundtable_bot.core.text import Name, digest
from roundtable_bot.errors import Refused

Stop = Literal["agreed", "round_limit", "budget", "too_few_answers", "moderator_failed"]


@dataclass(frozen=True, slots=True)
class TalkMessage:
    """What one turn yielded: text, or the reason why there is none."""

    seat: Name
    role: Role
    round: int
    text: str = ""
    # A moderator's ruling that no further round is needed.
    agreed: bool = False
    notes: tuple[str, ...] = ()
    error: str | None = None
    stopped_by_budget: bool = False
    cause: Cause | None = field(default=None, metadata=OMIT_IF_NONE)


def failure_message(turn: Turn, ended: TurnEnded) -> TalkMessage:
    message = TalkMessage(turn.seat, cast(Role, turn.phase), turn.round, error=ended.error)
    return replace(message, stopped_by_budget=ended.stopped_by_budget, cause=ended.cause)


@dataclass
class Talk(Part):
    kind = TopicKind.TALK

    agenda: Agenda | None = None
    floor: SpeakingSlot | None = None
    on_floor: dict[str, TalkMessage] = field(default_factory=dict)
    # From the floors that are over, in seat order.
    earlier: list[TalkMessage] = field(default_factory=list)
    floors_given: int = 0
    # Each new start has turns of its own.
    starts: int = 0
    stop: Stop | None = None

    @property
    def messages(self) -> list[TalkMessage]:
        seats = self.floor.seats if self.floor else ()
        return self.earlier + [self.on_floor[seat] for seat in seats if seat in self.on_floor]

    def latest_answers(self) -> list[TalkMessage]:
        answers = (m for m in self.messages if m.role == "seat" and not m.error)
        return list({message.seat: message for message in answers}.values())

    def shown(self) -> list[TalkMessage]:
        """What those who have the floor may see."""
        assert self.agenda and self.floor
        said = [message for message in self.earlier if not message.error]
        if self.agenda.form.sees_all:
            return said
        answers = list({m.seat: m for m in said if m.role == "seat"}.values())
        if self.floor.role == "moderator":
            return [answer for answer in answers if answer.round == self.floor.round]
        rulings = [m for m in said if m.role == "moderator" and self.floor.role == "synthesis"]
        return answers + rulings[-1:]

    def open_turns(self, state: State) -> Sequence[Turn]:
        if not (floor := self.floor):
            return ()
        task = Task.MODERATE if floor.role == "moderator" else Task.SPEAK
        place = ("talk", self.starts, self.floors_given)
        return [
            Turn(digest(place, seat), task, seat, floor.round, floor.role, optional=True)
            for seat in floor.seats
            if seat not in self.on_floor
        ]

    def settle(self, state: State, now: float) -> Sequence[Event]:
        open_turns, ledger = self.open_turns(state), state[Ledger]
        if not (self.agenda and self.floor) or ledger.without_failed(open_turns):
            return ()
        misses = [failure_message(turn, ledger.failures[turn.id]) for turn in open_turns]
        if misses:
            return [Spoke(message) for message in misses]
        if self.floor.role == "synthesis":
            return [FloorGiven(self._stand_in(self.floor))]
        following = next(islice(self.agenda.floors(), self.floors_given, None), None)
        if stop := self._reason_to_stop(self.agenda, self.floor, following):
            return [TalkStopped(stop), FloorGiven(self.synthesis_floor())]
        return [FloorGiven(following)]

    def _reason_to_stop(
        self, agenda: Agenda, floor: SpeakingSlot, following: SpeakingSlot | None
    ) -> Stop | None:
        said = self.on_floor.values()
        if any(message.stopped_by_budget for message in said):
            return "budget"
        if floor.role == "seat" and sum(not m.error for m in said) < agenda.form.fewest_answers:
            return "too_few_answers"
        if any(message.agreed for message in said):
            return "agreed"
        # A round can do without a verdict after it, but not without the guidance before it.
        leads = floor.role == "moderator" and agenda.form.rulings == "before"
        if leads and any(message.error for message in said):
            return "moderator_failed"
        return None if following else "round_limit"

    def synthesis_floor(self) -> SpeakingSlot | None:
        if not (self.agenda and self.agenda.moderator and self.latest_answers()):
            return None
        return SpeakingSlot("synthesis", self.messages[-1].round, (self.agenda.moderator.name,))

    def _stand_in(self, floor: SpeakingSlot) -> SpeakingSlot | None:
        """If the moderator cannot write the synthesis, a seat that has just answered tries once."""
        assert self.agenda and self.agenda.moderator
        if floor.seats != (self.agenda.moderator.name,) or not self.messages[-1].error:
            return None
        seat = max(self.latest_answers(), key=lambda answer: answer.round).seat
        return SpeakingSlot("synthesis", floor.round, (seat,))


@dataclass(frozen=True)
class TalkOpened(Event):
    agenda: Agenda

    def apply(self, state: State) -> None:
        state.parts[Talk] = Talk(self.agenda, starts=state[Talk].starts + 1)


@dataclass(frozen=True)
class FloorGiven(Event):
    """With no floor, the talk is over."""

    floor: SpeakingSlot | None

    def apply(self, state: State) -> None:
        talk = state.edit(Talk)
        talk.earlier, talk.on_floor, talk.floor = talk.messages, {}, self.floor
        talk.floors_given += 1


@dataclass(frozen=True)
class Spoke(Event):
    message: TalkMessage

    def apply(self, state: State) -> None:
        state.edit(Talk).on_floor[self.message.seat] = self.message


@dataclass(frozen=True)
class TalkStopped(Event):
    reason: Stop

    def apply(self, state: State) -> None:
        state.edit(Talk).stop = self.reason


@dataclass(frozen=True)
class OpenTalk(Command):
    """Start a talk. One that was held stands, unless it left no answer or no synthesis."""

    agenda: Agenda

    def decide(self, state: State, now: float) -> Sequence[Event]:
        talk = state[Talk]
        if talk.agenda is None or not (talk.floor or talk.latest_answers()):
            return [TalkOpened(self.agenda), FloorGiven(next(self.agenda.floors()))]
        lacking = None if talk.floor or not talk.messages[-1].error else talk.synthesis_floor()
        if (talk.floor or lacking) and _cast(talk.agenda) != _cast(self.agenda):
            raise Refused(
                f"The talk {state.topic} was begun with other seats, so it cannot go on. "
                "Put the question again."
            )
        return [FloorGiven(lacking)] if lacking else []


def _cast(agenda: Agenda) -> set[str]:
    return {speaker.name for speaker in (*agenda.speakers, agenda.moderator) if speaker}
