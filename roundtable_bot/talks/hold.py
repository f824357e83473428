"""A talk from its opening to its synthesis. Every way in calls this."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.talk.agenda import ADVISORY, DEBATE, Form
from roundtable_bot.core.talk.protocol import OpenTalk
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.masking import Masker
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.redaction import learn_keys, learn_text
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.seats.budget_gaps import budget_gaps
from roundtable_bot.seats.seating import HOW_TO_SEAT
from roundtable_bot.talks.meeting import Meeting, Member, members_of, presiding
from roundtable_bot.talks.report import TalkReport, report_of
from roundtable_bot.talks.turns import TalkTurns

if TYPE_CHECKING:
    from roundtable_bot.change.tree import Tree


def new_topic(form: Form) -> str:
    return f"{form.kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def learn_meeting(masker: Masker, meeting: Meeting, environ: Mapping[str, str]) -> None:
    """Its seats' keys, and the secrets in what they are shown."""
    learn_keys(masker, environ, [member.seat for member in meeting.everyone.values()])
    for text in (meeting.question, *meeting.material.values()):
        learn_text(masker, text)


def hold(
    store: Store,
    topic: str,
    meeting: Meeting,
    run: Run,
    seat_context: SeatContext,
) -> TalkReport:
    """On a topic that has a talk already, only the turns that it still lacks are taken.

    A failed seat is in the report, and raises nothing. `surroundings` is closed afterwards.
    """
    environ = seat_context.environ
    learn_meeting(store.masker, meeting, environ)
    journal = Journal(store, topic)
    journal.refresh()
    taker = TalkTurns(journal, meeting, seat_context, run.budget)
    seats = [member.seat for member in meeting.everyone.values()]
    run = replace(run, warnings=partial(budget_gaps, run.budget.usd, seats, environ))
    take_turns(journal, taker, run, [OpenTalk(meeting.agenda(environ))])
    report = report_of(journal.state)
    assert report
    return report


def ask_seats(
    store: Store,
    topic: str,
    question: str,
    *,
    seats: Sequence[SeatConfig],
    chair: SeatConfig | None = None,
    run: Run,
    seat_context: SeatContext,
    material: Mapping[str, str] | None = None,
    tree: "Tree | None" = None,
) -> TalkReport:
    """Each seat answers once. A chair, if there is one, then gives a recommendation."""
    meeting = _meeting(ADVISORY, question, seats, chair, material, tree)
    return hold(store, topic, meeting, run, seat_context)


def debate_seats(
    store: Store,
    topic: str,
    question: str,
    *,
    seats: Sequence[SeatConfig],
    moderator: SeatConfig | None,
    rounds: int = 2,
    run: Run,
    seat_context: SeatContext,
    material: Mapping[str, str] | None = None,
    tree: "Tree | None" = None,
) -> TalkReport:
    """`rounds` follow the opening. With no moderator, the first seat's model moderates."""
    if seats and not moderator:
        moderator = seats[0].model_copy(update={"name": "", "focus": ""})
    meeting = _meeting(DEBATE, question, seats, moderator, material, tree)
    return hold(store, topic, replace(meeting, last_round=rounds), run, seat_context)


def _meeting(
    form: Form,
    question: str,
    seats: Sequence[SeatConfig],
    moderator: SeatConfig | None,
    material: Mapping[str, str] | None,
    tree: "Tree | None",
) -> Meeting:
    if not seats:
        raise UsageError(f"There is no seat to put the question to. {HOW_TO_SEAT}")
    members = members_of(seats, tree)
    chair = None
    if moderator:
        chair = Member(presiding(moderator, moderator.name or "moderator", members))
    return Meeting(form, question, members, chair, form.first_round, material or {})
