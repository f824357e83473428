"""A talk from its opening to its synthesis. Every way in calls this."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.state import Turn
from roundtable_bot.core.talk.agenda import TalkStyle
from roundtable_bot.core.talk.protocol import OpenTalk, Spoke, TalkMessage, failure_message
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.masking import Masker
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.redaction import learn_keys, learn_text
from roundtable_bot.runner.run import Outcome, Progress, Run
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.seats.budget_gaps import budget_gaps
from roundtable_bot.talks.report import TalkReport, report_of
from roundtable_bot.talks.setup import TalkSetup
from roundtable_bot.talks.turns import TalkTurns

if TYPE_CHECKING:
    pass


def new_topic(form: TalkStyle) -> str:
    return f"{form.kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def learn_talk_secrets(masker: Masker, meeting: TalkSetup, environ: Mapping[str, str]) -> None:
    """Its seats' keys, and the secrets in what they are shown."""
    learn_keys(masker, environ, [member.seat for member in meeting.everyone.values()])
    for text in (meeting.question, *meeting.material.values()):
        learn_text(masker, text)


def run_talk(
    store: Store,
    topic: str,
    meeting: TalkSetup,
    run: Run,
    seat_context: SeatContext,
) -> TalkReport:
    """On a topic that has a talk already, only the turns that it still lacks are taken.

    A failed seat is in the report, and raises nothing. `surroundings` is closed afterwards.
    """
    environ = seat_context.environ
    learn_talk_secrets(store.masker, meeting, environ)
    journal = Journal(store, topic)
    journal.refresh()
    taker = TalkTurns(journal, meeting, seat_context, run.budget)
    seats = [member.seat for member in meeting.everyone.values()]
    run = replace(run, warnings=partial(budget_gaps, run.budget.usd, seats, environ))
    take_turns(journal, taker, run, [OpenTalk(meeting.agenda(environ))])
    report = report_of(journal.state)
    assert report
    return report


class OrderedProgress(Progress):
    def __init__(self) -> None:
        # Turns start in seat order.
        self._unheard: dict[str, TalkMessage | None] = {}

    def heard(self, message: TalkMessage) -> None:
        raise NotImplementedError

    @property
    def is_behind(self) -> bool:
        return bool(self._unheard)

    def started(self, turn: Turn) -> None:
        self._unheard[turn.id] = None

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        spoken = (event.message for event in outcome.events if isinstance(event, Spoke))
        self._unheard[turn.id] = next(spoken, None) or failure_message(turn, ended)
        for turn_id, message in list(self._unheard.items()):
            if message is None:
                return
            del self._unheard[turn_id]
            self.heard(message)

    def catch_up(self) -> None:
        """Hear those who were still waiting for a slower seat when the talk broke off."""
        unheard, self._unheard = self._unheard, {}
        for message in filter(None, unheard.values()):
            self.heard(message)
