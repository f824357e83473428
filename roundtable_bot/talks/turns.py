"""Runs a talk's turns: the seats' answers, the moderator's decisions and the synthesis."""

from collections.abc import Sequence
from typing import cast

from roundtable_bot.config.seat import has_provider, split_model
from roundtable_bot.core.ledger import Spend
from roundtable_bot.core.state import Task, Turn
from roundtable_bot.core.talk.agenda import Role
from roundtable_bot.core.talk.protocol import Spoke, Talk, TalkMessage
from roundtable_bot.core.text import digest
from roundtable_bot.errors import BudgetStop
from roundtable_bot.log.journal import Journal
from roundtable_bot.render import render
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Outcome
from roundtable_bot.seats import prices
from roundtable_bot.seats.api.conversation import estimate_tokens
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Meter, Request, SeatContext
from roundtable_bot.seats.catalog import open_seat
from roundtable_bot.seats.cli.grok import OrGrokCli
from roundtable_bot.seats.loading import load
from roundtable_bot.seats.reply_model import strict_schema
from roundtable_bot.seats.seating import model_name
from roundtable_bot.seats.target import resolve
from roundtable_bot.talks import replies
from roundtable_bot.talks.report import why_stopped
from roundtable_bot.talks.setup import Participant, TalkSetup

# The budget reserved for the synthesis: its own length, and that of each answer still to come.
SYNTHESIS_TOKENS = 2_500
ANSWER_TOKENS = 1_500


class TalkTurns:
    def __init__(
        self, journal: Journal, setup: TalkSetup, seat_context: SeatContext, budget: Budget
    ) -> None:
        self.journal, self.setup = journal, setup
        self.seat_context, self.budget = seat_context, budget
        self.members = setup.everyone
        # By seat: its CLI's conversation, and how many messages that conversation has been shown.
        self._sessions: dict[str, tuple[str, int]] = {}

    @property
    def talk(self) -> Talk:
        return self.journal.state[Talk]

    def wants(self, turn: Turn) -> bool:
        return turn.task in (Task.SPEAK, Task.MODERATE) and turn.seat in self.members

    def model_of(self, turn: Turn) -> str:
        return model_name(self.members[turn.seat].seat)

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        member, shown = self.members[turn.seat], self.talk.shown()
        # After a failure the session's content is unknown, so the next turn starts anew.
        session, seen = self._sessions.pop(turn.seat, (None, 0))
        unseen = [m for m in shown[seen:] if not (session and m.seat == turn.seat)]
        request = self._request(turn, member, unseen, session)
        self.budget.reserve_for_last_call(await self._synthesis_price(turn))
        seat = open_seat(member.seat, self.seat_context, member.claude)
        if member.or_grok_cli:
            seat = OrGrokCli(seat, self.seat_context)
        try:
            answer = await ask(seat, request, meter)
        except BudgetStop:
            raise BudgetStop("The budget left no room for it. Raise the budget.") from None
        if answer.session and self._resumes(member):
            self._sessions[turn.seat] = (answer.session, len(shown))
        reply, mask = answer.reply, self.journal.mask
        notes = tuple(map(mask, (*answer.notes, *reply.notes)))
        role = cast(Role, turn.phase)
        message = TalkMessage(turn.seat, role, turn.round, mask(reply.text), reply.agreed, notes)
        return Outcome([Spoke(message)], answer.model if answer.notes else None, notes)

    async def aclose(self) -> None:
        await self.seat_context.aclose()

    def _resumes(self, member: Participant) -> bool:
        """Whether to resume its CLI session, which another provider's fallback could not do."""
        fallback = member.seat.fallback_model or ""
        leaves = has_provider(fallback) and split_model(fallback)[0] != "claude-code"
        return self.setup.form.sees_all and not leaves

    def _request(
        self, turn: Turn, member: Participant, unseen: Sequence[TalkMessage], session: str | None
    ) -> Request[replies.TalkReply]:
        setup, ruling = self.setup, turn.task == Task.MODERATE
        # A chair compares the answers, for which it needs no more than the question.
        needs_material = not session and (setup.form.sees_all or not ruling)
        material = render(
            "talk/material.md",
            setup=setup,
            material=setup.material if needs_material else {},
            delimiter=_delimiter,
        )
        instruction = render(
            f"talk/{setup.form.kind}/{turn.phase}.md",
            setup=setup,
            seat=member.seat,
            round=turn.round,
            transcript=render(
                "talk/transcript.md", messages=unseen, me=turn.seat, delimiter=_delimiter
            ).strip(),
            why_stopped=why_stopped(self.talk),
        )
        return Request(
            turn.task,
            turn.round,
            render("talk/rules.md"),
            material,
            instruction.strip(),
            strict_schema(replies.ModerateReply if ruling else replies.SpeakReply),
            replies.read_decision if ruling else replies.read_answer,
            tree=None if ruling else member.tree,
            research=setup.research and turn.phase == "seat",
            session=session,
            parse_text=replies.find_decision if ruling else None,
        )

    async def _synthesis_price(self, turn: Turn) -> Spend | None:
        """The budget to reserve for the synthesis, or None if only the calls so far can tell."""
        setup, budget = self.setup, self.budget
        uncapped = budget.usd is None and budget.tokens is None
        if uncapped or turn.phase == "synthesis" or not setup.moderator:
            return Spend()
        if setup.moderator.seat.command:
            return None
        target = resolve(setup.moderator.seat, self.seat_context.environ)
        if not target.spec.api:
            return None
        texts = [setup.question, *setup.material.values(), *(m.text for m in self.talk.shown())]
        size = estimate_tokens(texts) + ANSWER_TOKENS * (len(setup.members) + 1)
        await load(prices.LIBRARY)
        written = size if target.speaks_anthropic else 0
        return prices.spend(target, prices.Usage(size, SYNTHESIS_TOKENS, cache_write=written))


def _delimiter(text: str) -> str:
    """A text cannot contain its own digest, so it cannot close the block around it."""
    return digest(text)[:12]
