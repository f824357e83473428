"""A review's relay turns: posing them, listing them, and checking and counting their replies."""

import secrets
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import Repository
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.ledger import Ledger, TurnRelayed
from roundtable_bot.core.review.gate import relayed_turns
from roundtable_bot.core.state import Event, Task, Turn
from roundtable_bot.errors import Refused, UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.render import render
from roundtable_bot.reviews import replies
from roundtable_bot.runner.run import Outcome
from roundtable_bot.seats.ask import read_reply, why_invalid
from roundtable_bot.seats.base import Meter, RawReply, Request, SeatContext
from roundtable_bot.seats.prompt import encodable, joined, shared_and_own
from roundtable_bot.seats.relay import TICKET_BYTES, PosedTurn, RelayFolder
from roundtable_bot.seats.tools import Tools

_TYPES = {"integer": int, "boolean": bool}
_NOTE = "Answered by relay, through `roundtable-bot answer`."


def refuse_relay_seats(seats: Iterable[SeatConfig]) -> None:
    """For a shared log. Whoever runs the review could answer for the whole panel."""
    for seat in seats:
        if seat.is_relay:
            raise UsageError(
                f"{seat.name} is a relay seat, which works only in a review on your own machine, "
                "with its own log. Give it a model or a command, and keep relay seats in a file "
                "for `roundtable-bot local --config FILE`."
            )


class RelayTurns:
    """Takes the turns of one topic's relay seats, as far as they have replies."""

    def __init__(self, journal: Journal, change: Change, seat_context: SeatContext) -> None:
        self.journal, self.change, self.seat_context = journal, change, seat_context
        self.folder = RelayFolder(journal.store.repository.git_dir)

    def is_unanswered(self, turn: Turn) -> bool:
        relayed = self.journal.state[Ledger].relayed.get(turn.id)
        return relayed is not None and self.folder.is_unanswered(self.journal.topic, relayed.ticket)

    async def take(
        self, turn: Turn, seat: SeatConfig, request: Request[Event], meter: Meter
    ) -> Outcome:
        relayed = self.journal.state[Ledger].relayed.get(turn.id)
        if relayed and (text := self.folder.reply(self.journal.topic, relayed.ticket)) is not None:
            try:
                event = read_reply(RawReply(text, ""), request)
            except ValueError as error:
                # `answer` accepted it, but may have been of another release.
                instruction, reason = request.instruction, why_invalid(error)
                retry = render(
                    "seats/retry.md", instruction=instruction, reason=reason, prose=False
                )
                request = replace(request, instruction=retry)
            else:
                return Outcome([event], notes=[_NOTE])
        ticket = await self._pose(turn, seat, request, meter)
        return Outcome([TurnRelayed(turn.id, turn.seat, ticket)], is_waiting=True)

    async def _pose(
        self, turn: Turn, seat: SeatConfig, request: Request[Event], meter: Meter
    ) -> str:
        topic, ticket, tree = self.journal.topic, secrets.token_hex(TICKET_BYTES), None
        if request.tree and seat.tools:
            export = partial(self.folder.export, topic, request.tree)
            tree = str(await self.seat_context.prepare_once(RelayTurns, export, meter))
        posed = PosedTurn(
            ticket,
            topic,
            turn.seat,
            turn.task,
            str(self.folder.prompt_file(topic, ticket)),
            tree,
            dict(request.schema),
            findings=list(turn.about) if turn.task == Task.VOTE else [],
            criteria=len(request.fields.get("criteria", ())),
            tools=Tools(self.change.after, self.change).definitions() if tree else [],
            git_dir=str(self.change.after.repository.git_dir),
            base=self.change.before.commit,
            head=self.change.after.commit,
        )
        self.folder.pose(posed, joined(request.rules, *shared_and_own(request)))
        return ticket

    def remove_finished(self) -> None:
        self.folder.keep_only(self.journal.topic, _tickets(self.journal))


def waiting_turns(store: Store) -> list[PosedTurn]:
    """Oldest review first, which in an evaluation is the order of its cases."""
    folder = RelayFolder(store.repository.git_dir)
    posed = {turn.id: turn for turn in folder.all() if folder.is_unanswered(turn.topic, turn.id)}
    journals = [Journal(store, topic) for topic in {turn.topic for turn in posed.values()}]
    journals.sort(key=lambda journal: (journal.read().created_at, journal.topic))
    return [posed[ticket] for each in journals for ticket in _tickets(each) if ticket in posed]


def waiting_turn(store: Store, ticket: str) -> PosedTurn:
    folder = RelayFolder(store.repository.git_dir)
    turn = folder.find(ticket.strip().lower())
    if turn is None or turn.id not in _tickets(Journal(store, turn.topic)):
        raise Refused(
            f"The turn {ticket[:40]} is stale or unknown: it was counted, or the review has moved "
            "on. `roundtable-bot turns` lists what waits now. For an evaluation, give --state DIR."
        )
    if not folder.is_unanswered(turn.topic, turn.id):
        raise _already_answered(turn)
    return turn


def answer_turn(store: Store, turn: PosedTurn, text: str) -> None:
    request = Request(Task(turn.task), 1, "", "", "", turn.schema, partial(_check, turn))
    try:
        read_reply(RawReply(text, ""), request)
    except ValueError as error:
        raise Refused(
            f"The reply was refused: {why_invalid(error)}. The turn {turn.id} still waits: "
            "correct the reply and answer again."
        ) from None
    try:
        RelayFolder(store.repository.git_dir).store_reply(turn, encodable(text))
    except FileExistsError:
        raise _already_answered(turn) from None


def run_tool(turn: PosedTurn, name: str, arguments: Mapping[str, str]) -> str:
    """What the same call would give an API seat."""
    if not turn.tools:
        raise UsageError(f"The turn {turn.id} has no tools. Answer from its prompt.")
    known = {tool["name"]: tool["parameters"]["properties"] for tool in turn.tools}
    if name in known and (unknown := arguments.keys() - known[name].keys()):
        raise UsageError(f"{name} takes no `{min(unknown)}`. It takes {', '.join(known[name])}.")
    with closing(Repository.discover(Path(turn.git_dir))) as repository:
        change = read_change(repository, turn.base, turn.head)
        typed = {k: _typed(k, v, known.get(name, {})) for k, v in arguments.items()}
        return Tools(change.after, change).run(name, typed)


def _typed(key: str, value: str, parameters: Mapping[str, Any]) -> object:
    kind = parameters.get(key, {}).get("type")
    if kind not in _TYPES:
        return value
    try:
        return TypeAdapter(_TYPES[kind]).validate_python(value)
    except ValueError:
        raise UsageError(f"`{key}` must be of the type {kind}, not {value[:60]!r}.") from None


def _check(turn: PosedTurn, reply: dict[str, Any]) -> None:
    """The models that the review reads the reply with. They need no repository."""
    if turn.task == Task.REVIEW:
        replies.FindingsReply.read(reply)
        replies.read_criteria(reply, turn.criteria)
    elif turn.task == Task.VOTE:
        replies.read_votes(reply, dict.fromkeys(turn.findings, 0))
    elif turn.task == Task.PROVE:
        replies.ProofReply.read(reply)
    else:
        replies.MergeReply.read(reply)


def _tickets(journal: Journal) -> list[str]:
    return [relayed.ticket for relayed in relayed_turns(journal.read())]


def _already_answered(turn: PosedTurn) -> Refused:
    return Refused(f"The turn {turn.id} has its reply already. Run the review again to count it.")
