"""TalkReport: the result of a talk, computed from the log. Every output renders it."""

from dataclasses import dataclass
from typing import Any

from roundtable_bot.core.ledger import Ledger, Spend
from roundtable_bot.core.state import State
from roundtable_bot.core.talk.agenda import Agenda
from roundtable_bot.core.talk.protocol import Stop, Talk, TalkMessage
from roundtable_bot.render import render


@dataclass(frozen=True, slots=True)
class TalkRound:
    number: int
    # In seat order, failed ones included.
    answers: tuple[TalkMessage, ...]
    # The moderator's decision: after the answers in a council, before them in a debate.
    ruling: TalkMessage | None

    @property
    def answered(self) -> int:
        return sum(not answer.error for answer in self.answers)


@dataclass(frozen=True, slots=True)
class TalkReport:
    topic: str
    agenda: Agenda
    messages: tuple[TalkMessage, ...]
    # None while the talk is under way, or was interrupted.
    stop: Stop | None
    # The same, as a sentence.
    why_stopped: str
    spend: Spend

    @property
    def rounds(self) -> list[TalkRound]:
        by_number: dict[int, list[TalkMessage]] = {}
        for message in self.messages:
            if message.role != "synthesis":
                by_number.setdefault(message.round, []).append(message)
        return [
            TalkRound(
                number,
                tuple(m for m in messages if m.role == "seat"),
                next((m for m in messages if m.role == "moderator"), None),
            )
            for number, messages in by_number.items()
        ]

    @property
    def answers(self) -> list[TalkMessage]:
        return [m for m in self.messages if m.role == "seat" and not m.error]

    @property
    def synthesis(self) -> TalkMessage | None:
        return next((m for m in self.messages if m.role == "synthesis" and not m.error), None)

    @property
    def failures(self) -> list[TalkMessage]:
        return [message for message in self.messages if message.error]

    @property
    def notes(self) -> list[str]:
        """Notes on who moderated, if it was not the configured seat."""
        notes, moderator = list(self.agenda.notes), self.agenda.moderator
        if self.synthesis and moderator and self.synthesis.seat != moderator.name:
            notes.append(
                f"{self.synthesis.seat} wrote the conclusion in place of {moderator.name}."
            )
        return notes

    def label(self, message: TalkMessage) -> str:
        return self.agenda.speaker(message.seat).label

    def errors_as_json(self) -> list[dict[str, Any]]:
        return [{"agent": m.seat, "round": m.round, "error": m.error} for m in self.failures]


def report_of(state: State) -> TalkReport | None:
    """None if this topic has no talk."""
    talk = state[Talk]
    if talk.agenda is None:
        return None
    messages, spend = tuple(talk.messages), state[Ledger].spend
    return TalkReport(state.topic, talk.agenda, messages, talk.stop, why_stopped(talk), spend)


def why_stopped(talk: Talk) -> str:
    assert talk.agenda
    answers = [message for message in talk.messages if message.role == "seat"]
    last = answers[-1].round if answers else talk.agenda.form.first_round
    answered = sum(answer.round == last and not answer.error for answer in answers)
    return render(
        "talk/why-stopped.txt", agenda=talk.agenda, stop=talk.stop, round=last, answered=answered
    ).strip()
