"""A talk's state and events. It goes through its agenda's slots, and ends in a synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, cast

from roundtable_bot.core.ledger import Cause, Ledger, TurnEnded
from roundtable_bot.core.state import (
    OMIT_IF_DEFAULT,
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
    """The result of one turn: text, or the reason why there is none."""

    seat: Name
    role: Role
    round: int
    text: str = ""
    # The moderator says that no further round is needed.
    agreed: bool = False
    notes: tuple[str, ...] = ()
    error: str | None = None
    stopped_by_budget: bool = False
    cause: Cause | None = field(default=None, metadata=OMIT_IF_DEFAULT)


def failure_message(turn: Turn, ended: TurnEnded) -> TalkMessage:
    message = TalkMessage(turn.seat, cast(Role, turn.phase), turn.round, error=ended.error)
    return replace(message, stopped_by_budget=ended.stopped_by_budget, cause=ended.cause)


class Talk(Part):
    kind = TopicKind.TALK

    agenda: Agenda | None = None
    # The current slot, and its messages so far by seat.
    floor: SpeakingSlot | None = None
    current: dict[str, TalkMessage] = field(default_factory=dict)
    # From the slots that are over, in seat order.
    earlier: list[TalkMessage] = field(default_factory=list)
    slots_started: int = 0
    # Each new start has turns of its own.
    starts: int = 0
    stop: Stop | None = None

    @property
    def messages(self) -> list[TalkMessage]:
        seats = self.floor.seats if self.floor else ()
        return self.earlier + [self.current[seat] for seat in seats if seat in self.current]

    def latest_answers(self) -> list[TalkMessage]:
        answers = (m for m in self.messages if m.role == "seat" and not m.error)
        return list({message.seat: message for message in answers}.values())

    def shown(self) -> list[TalkMessage]:
        """The messages that the current speakers may see."""
        assert self.agenda and self.floor
        messages = [message for message in self.earlier if not message.error]
        if self.agenda.form.sees_all:
            return messages
        answers = list({m.seat: m for m in messages if m.role == "seat"}.values())
        if self.floor.role == "moderator":
            return [answer for answer in answers if answer.round == self.floor.round]
        rulings = [m for m in messages if m.role == "moderator" and self.floor.role == "synthesis"]
        return answers + rulings[-1:]

    def open_turns(self, state: State) -> Sequence[Turn]:
        if not (floor := self.floor):
            return ()
        task = Task.MODERATE if floor.role == "moderator" else Task.SPEAK
        place = ("talk", self.starts, self.slots_started)
        return [
            Turn(digest(place, seat), task, seat, floor.round, floor.role, optional=True)
            for seat in floor.seats
            if seat not in self.current
        ]

    def settle(self, state: State, now: float) -> Sequence[Event]:
        turns, ledger = self.open_turns(state), state[Ledger]
        if not (self.agenda and self.floor) or ledger.without_failed(turns):
            return ()
        failures = [failure_message(turn, ledger.failures[turn.id]) for turn in turns]
        if failures:
            return [Spoke(message) for message in failures]
        if self.floor.role == "synthesis":
            return [FloorGiven(self._fallback_synthesis(self.floor))]
        following = next(islice(self.agenda.slots(), self.slots_started, None), None)
        if stop := self._reason_to_stop(self.agenda, self.floor, following):
            return [TalkStopped(stop), FloorGiven(self.synthesis_slot())]
        return [FloorGiven(following)]

    def _reason_to_stop(
        self, agenda: Agenda, floor: SpeakingSlot, following: SpeakingSlot | None
    ) -> Stop | None:
        messages = self.current.values()
        if any(message.stopped_by_budget for message in messages):
            return "budget"
        if floor.role == "seat" and sum(not m.error for m in messages) < agenda.form.fewest_answers:
            return "too_few_answers"
        if any(message.agreed for message in messages):
            return "agreed"
        # A round can do without a verdict after it, but not without the guidance before it.
        leads = floor.role == "moderator" and agenda.form.rulings == "before"
        if leads and any(message.error for message in messages):
            return "moderator_failed"
        return None if following else "round_limit"

    def synthesis_slot(self) -> SpeakingSlot | None:
        if not (self.agenda and self.agenda.moderator and self.latest_answers()):
            return None
        return SpeakingSlot("synthesis", self.messages[-1].round, (self.agenda.moderator.name,))

    def _fallback_synthesis(self, floor: SpeakingSlot) -> SpeakingSlot | None:
        """If the moderator cannot write the synthesis, a seat that has just answered tries once."""
        assert self.agenda and self.agenda.moderator
        if floor.seats != (self.agenda.moderator.name,) or not self.messages[-1].error:
            return None
        seat = max(self.latest_answers(), key=lambda answer: answer.round).seat
        return SpeakingSlot("synthesis", floor.round, (seat,))


class TalkOpened(Event):
    agenda: Agenda

    def apply(self, state: State) -> None:
        state.parts[Talk] = Talk(self.agenda, starts=state[Talk].starts + 1)


class FloorGiven(Event):
    """The next slot begins. With None, the talk is over."""

    floor: SpeakingSlot | None

    def apply(self, state: State) -> None:
        talk = state.edit(Talk)
        talk.earlier, talk.current, talk.floor = talk.messages, {}, self.floor
        talk.slots_started += 1


class Spoke(Event):
    message: TalkMessage

    def apply(self, state: State) -> None:
        state.edit(Talk).current[self.message.seat] = self.message


class TalkStopped(Event):
    reason: Stop

    def apply(self, state: State) -> None:
        state.edit(Talk).stop = self.reason


class OpenTalk(Command):
    """Start a talk. A finished one is not repeated, unless it has no answer or no synthesis."""

    agenda: Agenda

    def decide(self, state: State, now: float) -> Sequence[Event]:
        talk = state[Talk]
        if talk.agenda is None or not (talk.floor or talk.latest_answers()):
            return [TalkOpened(self.agenda), FloorGiven(next(self.agenda.slots()))]
        retry = None if talk.floor or not talk.messages[-1].error else talk.synthesis_slot()
        if (talk.floor or retry) and _speaker_names(talk.agenda) != _speaker_names(self.agenda):
            raise Refused(
                f"The talk {state.topic} was begun with other seats, so it cannot go on. "
                "Put the question again."
            )
        return [FloorGiven(retry)] if retry else []


def _speaker_names(agenda: Agenda) -> set[str]:
    return {speaker.name for speaker in (*agenda.speakers, agenda.moderator) if speaker}
