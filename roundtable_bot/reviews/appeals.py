"""A person's reply to a finding, whether it calls a vote, and what came of that vote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.engine import Once, next_turns
from roundtable_bot.core.review.appeals import AppealFinding, Appeals, FindingAppealed, Refusal
from roundtable_bot.core.review.findings import BLOCKING_STATUSES
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.people import AnswerFinding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, State, Task
from roundtable_bot.log.journal import Journal

# The commonest replies that dispute nothing, for which no vote is paid. Voters judge all others.
_AGREEMENT = re.compile(
    r"(?:(?:thanks|thank you|thx|ok|okay|agreed|noted|done|fixed|oops|lgtm|\+1|you are right"
    r"|you're right|makes sense|(?:good|nice) (?:catch|point)"
    r"|(?:i will|i'll|will) (?:fix|do)(?: it| this| that)?)(?: |$))*"
)


@dataclass(frozen=True, slots=True)
class AppealResult:
    # Its place among the finding's appeals, from 1.
    number: int
    by: str
    # "failed": some seats could not vote. "undisputed": the reply argued nothing, and is free.
    state: Refusal | Literal["pending", "failed", "undisputed", "upheld", "won"]


def reply_commands(
    finding: str, by: str, text: str, *, may_spend: bool = True, command_id: str | None = None
) -> list[Command]:
    """Store the reply, and appeal unless it plainly agrees. `command_id` makes a repeat free."""
    commands: list[Command] = [AnswerFinding(finding, by, text)]
    if not only_agrees(text):
        commands.append(AppealFinding(finding, by, may_spend))
    if command_id is None:
        return commands
    return list(map(Once, (command_id, f"{command_id}-appeal"), commands))


def reply_to(journal: Journal, finding: str, by: str, text: str) -> AppealResult | None:
    """Store a reply by someone who may spend the budget. None if it is no new appeal."""
    events = journal.submit(*reply_commands(finding, by, text))
    if not any(isinstance(event, FindingAppealed) for event in events):
        return None
    return list(appeal_results(journal.state, journal.state[Review].finding(finding).id))[-1]


def only_agrees(text: str) -> bool:
    words = re.findall(r"[\w'+?]+", text.lower().replace("\u2019", "'"))
    return len(words) <= 20 and bool(_AGREEMENT.fullmatch(" ".join(words)))


def appeal_results(state: State, name: str) -> Iterator[AppealResult]:
    """A finding's refused appeals, and the one that called its present vote."""
    review, appeals = state[Review], state[Appeals]
    finding = review.findings[name]
    current = appeals.current(review, finding)
    for number, appeal in enumerate(appeals.by_finding.get(name, ()), 1):
        if appeal.refusal:
            yield AppealResult(number, appeal.by, appeal.refusal)
        elif appeal is current:
            yield AppealResult(
                number, appeal.by, "undisputed" if appeal.withdrawn else _vote_state(state, name)
            )


def _vote_state(state: State, name: str) -> Literal["pending", "failed", "upheld", "won"]:
    review = state[Review]
    finding = review.findings[name]
    if any(turn.task == Task.VOTE and name in turn.about for turn in next_turns(state)):
        return "pending"
    if finding.status(review.current) not in BLOCKING_STATUSES:
        return "won"
    if finding.is_fully_voted(review.current):
        return "upheld"
    # Otherwise its vote waits for an earlier phase, or for a plan.
    return "failed" if any(ended.task == Task.VOTE for ended in gate(state).failures) else "pending"
