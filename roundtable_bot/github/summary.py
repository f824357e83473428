"""The summary: one comment that says how a pull request stands."""

from collections.abc import Mapping
from urllib.parse import quote

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.state import Review
from roundtable_bot.github.client import GitHubError
from roundtable_bot.github.conversation import LONGEST_COMMENT, Conversation
from roundtable_bot.github.standing import Standing
from roundtable_bot.log.topics import file_of
from roundtable_bot.render import render

KEY = "summary"

# How many entries of each list, and how much of each text, are shown. The first that fits wins.
_ROOM = ((300, 6_000), (300, 1_200), (100, 300), (100, 0), (30, 0), (5, 0))


def summary_text(conversation: Conversation, standing: Standing, links: Mapping[str, str]) -> str:
    state, context = conversation.state, conversation.site.context
    log_path = f"{quote(context.log_branch)}/{file_of(state.topic)}"
    by_author = _author_may_command(conversation, standing)
    for entries, characters in _ROOM:
        text = render(
            "github/summary.md",
            standing=standing,
            report=standing.report,
            merge=state[Review].merge,
            spend=state[Ledger].spend,
            links=links,
            by_author=by_author,
            repository_url=context.url,
            log_url=f"{context.url}/blob/{log_path}",
            topic=state.topic,
            entries=entries,
            characters=characters,
        )
        if len(text) <= LONGEST_COMMENT:
            break
    return text


def _author_may_command(conversation: Conversation, standing: Standing) -> bool:
    """In doubt, a command is offered to maintainers, which is true whoever reads it."""
    try:
        return conversation.site.api.may_write(standing.pull.author.login)
    except GitHubError:
        return False


def is_missing(conversation: Conversation, standing: Standing) -> bool:
    """A pull request that nobody reviewed gets no comment."""
    return standing.verdict is not None and not conversation.find(KEY)


def publish_summary(conversation: Conversation, standing: Standing, text: str) -> None:
    if is_missing(conversation, standing):
        conversation.post(KEY, text)
    api, body = conversation.site.api, conversation.marked(KEY, text)
    for index, comment in enumerate(conversation.find(KEY)):
        if index:
            # Runs that could not reach the log had no way to agree on who posts.
            with conversation.site.console.optional("delete a second summary"):
                api.delete_comment(comment)
        elif comment.body != body:
            api.edit_comment(comment, body)
