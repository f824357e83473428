"""Which messages an agent may send and when, and what auto-pilot tells it to do next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.core.table.events import MessagePosted, Voter, VoterFailed, VotingOpened
from roundtable_bot.core.table.flow import MAX_SETTLE_STEPS, SettleTable, notice
from roundtable_bot.core.table.inputs import LONGEST_MESSAGE, check_size, quoted
from roundtable_bot.core.table.state import (
    PLANNER,
    REVIEWER,
    SUBMISSIONS,
    VERDICTS,
    Agent,
    MessageKind,
    Table,
    TableStatus,
)
from roundtable_bot.errors import Refused

_SUBMISSION_KINDS: dict[TableStatus, MessageKind] = {
    "WAITING_FOR_INPUT": "PLAN",
    "STALLED": "PLAN",
    "REVISION_REQUESTED": "REVISION",
}


def allowed_kinds(table: Table, agent: Agent) -> tuple[MessageKind, ...]:
    if agent.role == PLANNER:
        submission = _SUBMISSION_KINDS.get(table.status)
        return (submission, "CHAT") if submission else ("CHAT",)
    # A review that was being written when the round ended is kept, though it changes no result.
    late = table.round is not None and agent.name in table.round.pending
    return (*VERDICTS, "CHAT") if table.status == "IN_REVIEW" or late else ("CHAT",)


def check_not_completed(table: Table) -> None:
    if table.status == "COMPLETED":
        raise Refused(
            f"TOPIC_COMPLETED: Topic {quoted(table.name)} is completed. Create a new one to go on."
        )


class SendMessage(Command):
    sender: str
    kind: MessageKind
    content: str
    last_seen: int
    head: str | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table = state[Table]
        check_size("message", self.content, LONGEST_MESSAGE)
        check_not_completed(table)
        agent = self._agent(table)
        self._check_turn(table, agent)
        self._check_fresh(table)
        phase = table.phase
        if self.kind in VERDICTS:
            self._check_voter(table)
            phase = table.current.submission.phase
        elif self.kind in SUBMISSIONS and not self.content.strip():
            raise Refused(f"A {self.kind} cannot be blank: put what is to be reviewed in content.")
        fields = (self.kind, phase, table.round_number, self.content, self.head)
        return [MessagePosted(agent.name, agent.role, *fields)]

    def _agent(self, table: Table) -> Agent:
        agent = table.agents.get(self.sender)
        if agent is None:
            raise Refused(
                f"NOT_REGISTERED: Agent {quoted(self.sender)} is not registered on topic "
                f"{quoted(table.name)}. Call register_agent first."
            )
        if agent.configured:
            raise Refused(
                f"NOT_REGISTERED: {quoted(self.sender)} is a configured seat, and only the hub "
                "speaks for it. Register under a name of your own."
            )
        return agent

    def _check_turn(self, table: Table, agent: Agent) -> None:
        kinds = allowed_kinds(table, agent)
        if self.kind in kinds:
            return
        problem = (
            f"INVALID_STATE_TRANSITION: A {agent.role} cannot send {self.kind} while the topic is "
            f"{table.status}. Allowed types: {', '.join(kinds)}."
        )
        if self.kind in VERDICTS and agent.role != PLANNER and table.round and table.round.ending:
            problem += f" ROUND_DECIDED: Round {table.round_number} is closed."
        raise Refused(problem)

    def _check_fresh(self, table: Table) -> None:
        if self.kind == "CHAT" or table.round is None:
            return
        required = [table.round.submission] if self.kind in VERDICTS else table.round.verdicts
        if missed := [message.id for message in required if message.id > self.last_seen]:
            raise Refused(
                f"STALE_STATE: You have not read message ids {missed}. Call get_messages with "
                f"sinceId={self.last_seen}, take them into account, and send again with the "
                "highest id that you have read as lastSeenMessageId."
            )

    def _check_voter(self, table: Table) -> None:
        if self.sender not in table.current.voters:
            raise Refused(
                f"NOT_IN_REVIEWER_SET: {quoted(self.sender)} is not among the reviewers of round "
                f"{table.round_number}. You vote from the next round; until then, send CHAT."
            )


@dataclass(frozen=True, slots=True)
class SeatVote:
    seat: str
    # `withheld`: the seat did not fail, but the review has reached no decision.
    outcome: Literal["APPROVAL", "REJECTION", "failed", "withheld"]
    text: str


class PostSeatVotes(Command):
    """Post the configured seats' votes on a submission, unless a newer one has replaced it."""

    submission_id: int
    votes: Sequence[SeatVote]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table = state[Table]
        if table.round is None or table.round.submission.id != self.submission_id:
            return ()
        phase = table.round.submission.phase
        events: list[Event] = []
        for vote in (vote for vote in self.votes if vote.seat in table.pending_seats):
            if vote.outcome == "APPROVAL" or vote.outcome == "REJECTION":
                fields = (vote.outcome, phase, table.round_number, vote.text)
                events.append(MessagePosted(vote.seat, REVIEWER, *fields))
            else:
                who = f"{vote.seat} failed, so it" if vote.outcome == "failed" else vote.seat
                text = f"{who} stays in the count and does not approve: {vote.text}"
                events += [VoterFailed(vote.seat), notice(table, text)]
        return events


class WithdrawSeatApprovals(Command):
    """Turn the configured seats' approvals into rejections, and have the round counted again."""

    text: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        table = state[Table]
        fields = (table.phase, table.round_number, self.text)
        votes = [MessagePosted(s, REVIEWER, "REJECTION", *fields) for s in table.approving_seats]
        if not (votes and table.pause):
            return votes
        voters = tuple(map(Voter, table.current.voters))
        return [VotingOpened(voters, now + table.timeout_seconds), *votes]


def with_follow_ups(commands: Sequence[Command], last_message_id: int) -> list[Command]:
    """The commands and the steps that follow from them, with ids for all their messages."""
    steps = (*commands, *[SettleTable()] * MAX_SETTLE_STEPS)
    return [WithMessageIds(step, last_message_id) for step in steps]


class WithMessageIds(Command):
    """Give a command's messages their ids, above `after`: the highest at any table."""

    command: Command
    after: int

    def decide(self, state: State, now: float) -> Sequence[Event]:
        last = max(self.after, state[Table].last_message_id)
        return [
            replace(event, id=(last := last + 1)) if isinstance(event, MessagePosted) else event
            for event in self.command.decide(state, now)
        ]


Action = Literal["stop", "done", "wait", "submit", "revise", "review"]


def action_for(table: Table, name: str) -> Action:
    """An auto-pilot agent's next action. It follows from the votes, never from what was read."""
    agent = table.agents.get(name)
    if agent is None or not agent.auto_pilot:
        return "stop"
    if table.status in ("APPROVED", "COMPLETED"):
        return "done"
    if agent.role != PLANNER:
        return "review" if table.status == "IN_REVIEW" and name in table.current.pending else "wait"
    if table.pending_seats:
        # Their review is already being paid for, and a new submission would cancel it.
        return "wait"
    if table.status == "WAITING_FOR_INPUT":
        return "submit"
    return "revise" if table.status == "REVISION_REQUESTED" else "wait"
