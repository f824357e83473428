"""Dismisses and reopens findings, and prepares the masker for text added to a stored review."""

from collections.abc import Mapping
from contextlib import suppress

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.engine import Once
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.people import Dismiss, FindingDismissed, Reopen
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.masking import Masker
from roundtable_bot.reviews.hook_dismissals import reopen_at_hooks
from roundtable_bot.reviews.precedents import set_precedents
from roundtable_bot.runner.redaction import learn_change, learn_checkout


def dismiss(
    journal: Journal,
    finding: str,
    by: str,
    reason: str,
    command_id: str | None = None,
    *,
    by_author: bool | None = None,
) -> bool:
    """Record the dismissal, the verdict that follows and the precedent. False for a repeat.

    The caller has made sure that `by` may dismiss. Raises Refused, with nothing stored, for
    an unknown or fixed finding or an empty reason.
    """
    command = Dismiss(finding, by, reason, by_author)
    events = journal.submit(Once(command_id, command) if command_id else command, RecordVerdict())
    set_precedents(journal)
    return any(isinstance(event, FindingDismissed) for event in events)


def reopen(journal: Journal, finding: str, by: str, command_id: str | None = None) -> None:
    """Undo a dismissal and retire its precedent. Raises Refused if the finding has none."""
    command = Reopen(finding, by)
    journal.submit(Once(command_id, command) if command_id else command, RecordVerdict())
    reopen_at_hooks(journal, journal.state[Review].finding(finding).id, by)
    set_precedents(journal)


def learn_submission(
    masker: Masker, environ: Mapping[str, str], repository: Repository, submission: Submission
) -> None:
    """Tell the masker of the seats' keys and of the secrets in a stored submission's diff."""
    masker.learn_variables(environ, submission.key_variables)
    # Git may have dropped the commits, and a finding can still be answered then.
    if repository.resolve(submission.base) and repository.resolve(submission.head):
        with suppress(UsageError):
            learn_change(masker, read_change(repository, submission.base, submission.head))


def learn_local_review(journal: Journal, environ: Mapping[str, str]) -> None:
    """Call this before adding text, such as a reason, to a review from an earlier run."""
    masker, repository = journal.store.masker, journal.store.repository
    learn_checkout(masker, environ, repository)
    if submission := journal.refresh()[Review].submission:
        learn_submission(masker, environ, repository, submission)
