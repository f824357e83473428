"""What a pull request's author may do next, so that no comment suggests a step that is refused."""

from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.config.model import Config
from roundtable_bot.core.review.appeals import why_no_appeal
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State
from roundtable_bot.errors import RoundtableError
from roundtable_bot.pulls.host import Host, Pull
from roundtable_bot.pulls.permissions import who_may_dismiss
from roundtable_bot.pulls.replies import may_call_vote


@dataclass(frozen=True, slots=True)
class AuthorRights:
    may_command: bool
    # The findings on which the author's reply would call a vote.
    may_appeal: frozenset[str]
    who_may_dismiss: str


def author_rights(host: Host, state: State, config: Config, pull: Pull) -> AuthorRights:
    # In doubt, a step is offered to maintainers, which is true whoever reads it.
    login, is_writer = pull.author.login, False
    with suppress(RoundtableError):
        is_writer = host.may_write(login)
    findings = state[Review].findings.values() if may_call_vote(config, is_writer) else ()
    return AuthorRights(
        is_writer,
        frozenset(found.id for found in findings if not why_no_appeal(state, found, login)),
        who_may_dismiss(config.dismiss, pull, author_may_write=is_writer),
    )
