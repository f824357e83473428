"""`/roundtable prove F3`, which is also the only way to have a fork's code run."""

from contextlib import suppress
from datetime import UTC, datetime

from roundtable_bot.core.engine import HandledCommands, Once
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.proving import RequestProof, why_not_provable
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Pull, Rejected
from roundtable_bot.pulls.result import CommandContext, PullResult
from roundtable_bot.pulls.setup import PanelSetup
from roundtable_bot.render import render
from roundtable_bot.reviews.proof_report import HOW_TO_TURN_ON, proof_failure

_PUSHED_SINCE = (
    "The author may have pushed since then, and a command covers one commit of a fork. "
    "Read the new commits, comment `/roundtable review`, and ask again."
)


def request_proof(
    discussion: Discussion, setup: PanelSetup, pull: Pull, command: SlashCommand
) -> Once:
    """The command to store once the pull request's head is submitted. Raises Refused."""
    name, _ = command.one_finding("prove F3")
    if not pull.is_open:
        raise Refused("This pull request is closed, so there is nothing to prove.")
    if not setup.config().prove:
        raise Refused(HOW_TO_TURN_ON)
    discussion.state[Review].finding(name)
    # Whoever the author is, others may be able to push to the fork.
    if pull.from_fork and not _was_head_at(discussion, pull, command.comment.created_at):
        raise Refused(_PUSHED_SINCE)
    return Once(_key(command), RequestProof(name, command.by, pull.head, if_possible=True))


def _was_head_at(discussion: Discussion, pull: Pull, moment: datetime) -> bool:
    """False unless the host or the log shows it."""
    host, seen = discussion.host, None
    with suppress(Rejected):
        forced = host.last_force_push(pull.number)
        if forced and forced > moment:
            return False
        seen = host.first_seen(pull.head)
        # It may have been taken away, and pushed again at any time since.
        if seen and forced and seen < forced:
            seen = None
    since = seen or _reviewed_since(discussion, pull.head)
    return since is not None and since <= moment


def _reviewed_since(discussion: Discussion, head: str) -> datetime | None:
    """In whole seconds, like a comment's time. None unless the last review is of this head."""
    since = None
    for line in Journal(discussion.store, discussion.state.topic).history():
        if isinstance(line.event, ChangeSubmitted):
            at = datetime.fromtimestamp(int(line.at), UTC)
            since = (since or at) if line.event.submission.head == head else None
    return since


def answer(context: CommandContext, result: PullResult, command: SlashCommand) -> str:
    discussion, state = context.discussion, context.discussion.state
    review, name = state[Review], command.one_finding("prove F3")[0]
    if _key(command) not in state[HandledCommands].ids:
        # It raises the reason, if that still holds.
        request_proof(discussion, context.setup, result.pull, command)
    finding = review.finding(name)
    if refusal := why_not_provable(review, finding):
        raise Refused(refusal)
    if not result.report or _key(command) not in state[HandledCommands].ids:
        raise Refused("This commit had no review with that finding yet. Ask again.")
    if result.pull.from_fork and review.runnable_head != result.pull.head:
        raise Refused(_PUSHED_SINCE)
    if error := proof_failure(review, state[Ledger], finding):
        raise RoundtableError(f"No test was run for {name}: {error}")
    found = next(each for each in result.report.findings if each.id == finding.id)
    return render("pulls/proof-answer.md", command=command, f=found, topic=state.topic)


def _key(command: SlashCommand) -> str:
    return f"{command.id}-prove"
