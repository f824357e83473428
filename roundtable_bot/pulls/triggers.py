"""What a host's events are translated into. They say where to look, never what is true there."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from roundtable_bot.pulls.commands import SlashCommand, commands_in
from roundtable_bot.pulls.host import Account, Comment, Host, Item, Pull


@dataclass(frozen=True, slots=True)
class Trigger:
    """A reason to reconcile one pull request or issue."""

    item: Item
    # Whether a pull request that was never reviewed may be, with no command.
    may_start: bool = True
    # Whether failed turns are paid for again. Called only if there are any.
    may_retry: Callable[[], bool] = lambda: False
    # The event's own comment. The host may not list it yet, or it may have been edited since.
    comment: Comment | None = None
    # The event's own head. It gets an error status if the pull request cannot even be read.
    head: str | None = None
    # Set if a command elsewhere made this pull request. It allows the review; no others are read.
    for_command: SlashCommand | None = None


class Search(Enum):
    """Pull requests for which something has changed, with no event of their own to say so."""

    # They were reviewed and merged, and no run has recorded the merge.
    UNRECORDED_MERGES = auto()
    # Their plan has been merged, or has changed, since they were reviewed.
    RELEASED_PULLS = auto()


@dataclass(frozen=True, slots=True)
class QueueEntry:
    """A merge queue wants a pull request's status again, on a commit of its own."""

    # None if the host does not tell. `base` is then the name of the queue's own branch.
    number: int | None
    base: str
    commit: str


AnyTrigger = Trigger | Search | QueueEntry


def pull_trigger(host: Host, pull: Pull, actor: Account) -> Trigger:
    """`actor` opened, changed or closed the pull request."""

    def may_retry() -> bool:
        # Anyone can install an app of their own on a fork.
        return (actor.is_bot and not pull.from_fork) or host.may_write(actor.login)

    return Trigger(Item(pull.number), may_retry=may_retry, head=pull.head if pull.is_open else None)


def review_trigger(number: int) -> Trigger:
    """A person reviewed the pull request, or a review was dismissed. That retries no seat."""
    return Trigger(Item(number), may_start=False)


def comment_trigger(host: Host, item: Item, comment: Comment) -> Trigger | None:
    """None if the comment is no reply in a thread, and cannot contain a command."""
    if comment.author.is_bot or not (comment.reply_to or "/roundtable" in comment.body.lower()):
        return None

    def may_retry() -> bool:
        asks = any(command.verb == "review" for command in commands_in(comment))
        return asks and host.may_write(comment.author.login)

    # Even a stranger's comment can have displaced a waiting run, whose work this one takes over.
    return Trigger(item, may_start=False, may_retry=may_retry, comment=comment)
