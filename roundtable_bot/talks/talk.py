"""`run_talk()`, which runs an ask, debate or chat."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from roundtable_bot.core.talk.agenda import TalkStyle
from roundtable_bot.core.talk.protocol import OpenTalk
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.masking import Masker
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.redaction import learn_keys, learn_text
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.seats.budget_gaps import budget_gaps
from roundtable_bot.talks.report import TalkReport, report_of
from roundtable_bot.talks.setup import TalkSetup
from roundtable_bot.talks.turns import TalkTurns


def new_topic(form: TalkStyle) -> str:
    return f"{form.kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def learn_talk_secrets(masker: Masker, setup: TalkSetup, environ: Mapping[str, str]) -> None:
    """Tell the masker of the seats' keys, and of the secrets in the question and material."""
    learn_keys(masker, environ, [member.seat for member in setup.everyone.values()])
    for text in (setup.question, *setup.material.values()):
        learn_text(masker, text)


def run_talk(
    store: Store, topic: str, setup: TalkSetup, run: Run, seat_context: SeatContext
) -> TalkReport:
    """On a topic that has a talk already, only the turns that it still lacks are taken.

    A failed seat is in the report, and raises nothing. `seat_context` is closed afterwards.
    """
    environ = seat_context.environ
    learn_talk_secrets(store.masker, setup, environ)
    journal = Journal(store, topic)
    journal.refresh()
    taker = TalkTurns(journal, setup, seat_context, run.budget)
    seats = [member.seat for member in setup.everyone.values()]
    run = replace(run, warnings=partial(budget_gaps, run.budget.usd, seats, environ))
    take_turns(journal, taker, run, [OpenTalk(setup.agenda(environ))])
    report = report_of(journal.state)
    assert report
    return report
