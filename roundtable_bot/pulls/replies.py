"""People's replies in the threads of findings, and which of them may call a vote."""

from collections.abc import Iterator
from dataclasses import replace

from roundtable_bot.config.model import Config
from roundtable_bot.core.engine import HandledCommands, Once
from roundtable_bot.core.review.people import AnswerFinding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command
from roundtable_bot.pulls.commands import commands_in, without_commands
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Comment, Pull
from roundtable_bot.reviews.appeals import reply_commands


def new_replies(discussion: Discussion, pull: Pull, config: Config) -> Iterator[Command]:
    """Commands for the replies that the log lacks. Only the author's and maintainers' count."""
    state = discussion.state
    for finding, comments in discussion.finding_threads().items():
        for comment in comments[1:] if finding in state[Review].findings else ():
            key, login = f"reply-{comment.id}", comment.author.login
            if key in state[HandledCommands].ids or not (text := _reply_in(discussion, comment)):
                continue
            is_writer, is_author = discussion.host.may_write(login), pull.is_by(login)
            # A writer can edit anyone's reply, and so could borrow another maintainer's appeal.
            if is_author or (is_writer and not comment.edited):
                may_spend = may_call_vote(config, is_writer)
                yield from reply_commands(finding, login, text, may_spend=may_spend, command_id=key)
            else:
                yield Once(key, AnswerFinding(finding, login, text) if is_writer else None)


def may_call_vote(config: Config, is_writer: bool) -> bool:
    return is_writer or config.github.auto_review == "everyone"


def _reply_in(discussion: Discussion, comment: Comment) -> str:
    """What a person says on the finding. Beside any command but `review`, it is for that."""
    if comment.author.is_bot or discussion.key_of(comment):
        return ""
    verbs = {command.verb for command in commands_in(replace(comment, edited=False))}
    if not verbs:
        return comment.body
    return without_commands(comment) if verbs == {"review"} else ""
