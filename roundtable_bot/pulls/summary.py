"""The summary: the one comment that shows a pull request's result, edited in place."""

from collections.abc import Mapping

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.state import Review
from roundtable_bot.log.topics import file_of
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Host, HostError
from roundtable_bot.pulls.result import PullResult
from roundtable_bot.render import render

KEY = "summary"

# How many entries of each list, and how much of each text, are shown. The first that fits wins.
_LIMITS = ((300, 6_000), (300, 1_200), (100, 300), (100, 0), (30, 0), (5, 0))


def summary_text(discussion: Discussion, result: PullResult, links: Mapping[str, str]) -> str:
    state, host = discussion.state, discussion.host
    by_author = _author_may_command(host, result)
    for entries, characters in _LIMITS:
        text = render(
            "pulls/summary.md",
            result=result,
            report=result.report,
            merge=state[Review].merge,
            spend=state[Ledger].spend,
            links=links,
            by_author=by_author,
            file_url=host.file_url,
            log_url=host.file_url(discussion.store.ref, file_of(state.topic)),
            entries=entries,
            characters=characters,
        )
        if len(text) <= host.max_comment_length:
            break
    return text


def _author_may_command(host: Host, result: PullResult) -> bool:
    """In doubt, a command is offered to maintainers, which is true whoever reads it."""
    try:
        return host.may_write(result.pull.author.login)
    except HostError:
        return False


def summary_url(discussion: Discussion) -> str | None:
    return next((comment.url for comment in discussion.find(KEY)), None)


def is_missing(discussion: Discussion, result: PullResult) -> bool:
    """A pull request that nobody reviewed gets no comment."""
    return result.verdict is not None and not discussion.find(KEY)


def publish_summary(discussion: Discussion, result: PullResult, text: str) -> None:
    if is_missing(discussion, result):
        discussion.post(KEY, text)
    host, body = discussion.host, discussion.comment_body(KEY, text)
    for index, comment in enumerate(discussion.find(KEY)):
        if index:
            # Runs that could not reach the log had no way to agree on who posts.
            with discussion.console.optional("delete a second summary"):
                host.delete_comment(discussion.item, comment)
        elif comment.body != body:
            host.edit_comment(discussion.item, comment, body)
