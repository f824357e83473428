"""The `Host` protocol, with its records and errors: all that we ask of a code hosting service."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from roundtable_bot.core.pulls import Scope
from roundtable_bot.core.review.approvals import PersonReview
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.remote import Origin
from roundtable_bot.reviews.background import Background
from roundtable_bot.reviews.plan_lines import named_in, names_in

STATUS_NAME = "roundtable/quorum"

StatusState = Literal["pending", "success", "failure", "error"]
Right = Literal["comment", "set_status", "open_pull"]


class HostError(RoundtableError):
    """A request to the host failed. Any method of a `Host` may raise this or a subclass."""


class Unanswered(HostError):
    """The request may or may not have taken effect."""


class Rejected(HostError):
    """The host understood the request and did not carry it out. Repeating it will not help."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TokenRejected(Rejected, UsageError):
    """The token is not valid, or lacks a permission. The message has the remedy."""


class LinesRejected(Rejected):
    """The host does not take comments on these lines, and opened none of the threads."""


class MayNotOpenPull(Rejected, UsageError):
    """The token may not open pull requests. A person can open this one at `link`."""

    def __init__(self, message: str, link: str) -> None:
        super().__init__(message)
        self.link = link


@contextmanager
def suppress_status(status: int) -> Iterator[None]:
    """Go on after the block if the host rejects a request with this HTTP status."""
    try:
        yield
    except Rejected as error:
        if error.status != status:
            raise


@dataclass(frozen=True, slots=True)
class Item:
    """A pull request or an issue. Some hosts number the two separately."""

    number: int
    is_pull: bool = True

    @property
    def topic(self) -> str:
        return f"{'pr' if self.is_pull else 'issue'}-{self.number}"


@dataclass(frozen=True, slots=True)
class Account:
    # Empty for a deleted account.
    login: str
    is_bot: bool = False


@dataclass(frozen=True, slots=True)
class Comment:
    # Later comments have higher ids.
    id: int
    author: Account
    body: str
    url: str
    created_at: datetime
    edited: bool = False
    # In a thread: the id of its first comment.
    reply_to: int | None = None
    # Ids are unique among the comments in threads, and among the others, but not across the two.
    in_thread: bool = False

    @property
    def key(self) -> str:
        return f"{'thread' if self.in_thread else 'comment'}-{self.id}"


@dataclass(frozen=True, slots=True)
class Issue:
    # How a comment links to it, such as "#7".
    reference: str
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class Pull:
    number: int
    # How a comment links to it, such as "#7".
    reference: str
    title: str
    body: str
    author: Account
    url: str
    # The commit, the branch that it is on, and the branch that it is to be merged into.
    head: str
    branch: str
    base: str
    is_open: bool = True
    draft: bool = False
    from_fork: bool = False
    labels: tuple[str, ...] = ()
    merged: bool = False
    # Both may be empty in a listing.
    merge_commit: str = ""
    merged_by: str = ""
    # A commit of the base branch from before the merge, if the host keeps one.
    base_commit: str = ""
    # False if the host says that there are none, which saves listing them.
    may_have_threads: bool = True
    # In a stack of pull requests: the branch that the whole stack is merged into.
    trunk: str = ""

    @property
    def description(self) -> str:
        # The title is a heading, so that nothing in it can open a block around the body.
        return f"# Title: {self.title}\n\n{self.body.lstrip(chr(0xFEFF))}"

    @property
    def scope(self) -> Scope:
        try:
            # `Plan: none` can drop a plan, which no line at all does not.
            plan = named_in(self.description) or next(iter(names_in(self.description)), None)
        except UsageError:
            # The review itself says what is wrong with the line.
            plan = "?"
        return Scope(self.head, self.base, plan)

    def is_by(self, login: str) -> bool:
        return login.lower() == self.author.login.lower()

    def is_same_change(self, other: "Pull") -> bool:
        """Whether a verdict on one is a verdict on the other."""
        return (self.scope, self.is_open, self.draft) == (other.scope, other.is_open, other.draft)


@dataclass(frozen=True, slots=True)
class Status:
    state: StatusState
    description: str


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    # Six hex digits.
    color: str
    description: str


@dataclass(frozen=True, slots=True)
class LineRange:
    """Lines of a file at the pull request's head, all within one hunk of its diff."""

    path: str
    first: int
    last: int


class Host(Protocol):
    """One repository on a host, as one run sees it. Subclass it to inherit the defaults.

    A method that creates something sends it once, and raises `Unanswered` if the outcome is
    unknown: the caller looks for it before it tries again. The others may retry by themselves.
    """

    # The account that our comments come from.
    bot_login: str
    # The name of this run's claims in the log: unique to the process, and at most 100 letters,
    # digits, `-` and `_`. Then the run's web page.
    run_name: str
    run_url: str
    max_comment_length: int
    # Completes "Add the secret ANTHROPIC_API_KEY ...": where, on this host.
    where_to_add_secrets: str
    # Where earlier steps of the CI job left their SARIF files.
    workspace: Path = Path()
    # Where the scratch repositories go. None for the system's temporary folder.
    temp_dir: str | None = None
    # Every append to the log is a push, so a result waits this long for the others.
    gather_seconds: float = 120
    poll_seconds: float = 2
    # On a host with no required statuses, where a failed job is what blocks the merge.
    exit_code_is_gate: bool = False

    def git_remote(self, folder: Path) -> Origin:
        """A new scratch repository in `folder`, which fetches from the host and pushes to it."""

    def default_branch(self) -> str:
        """Like `may_write`, this is called often, and may be cached for the run."""

    def check_rights(self, item: Item, rights: Collection[Right]) -> None:
        """Raise a `UsageError` with the remedy if the token lacks one of these, changing nothing.

        Called before any model call. The right to push needs no check, since a turn is claimed in
        the log before it is paid for.
        """

    def may_write(self, login: str) -> bool:
        """Whether this person may push to the repository. False for an unknown or empty login.

        If that cannot be looked up, it is an error, never a guess.
        """

    def file_url(self, ref: str, path: str, line: int | None = None) -> str:
        """The web page of a file at a commit or on a branch."""

    def issue(self, number: int) -> Issue: ...

    def pull(self, number: int) -> Pull:
        """As it is now, never from a cache: this is how a push during a review is noticed."""

    def open_pulls(self) -> Iterable[Pull]: ...

    def recent_pulls(self, *, is_open: bool) -> Iterable[Pull]:
        """Most recently updated first. Callers read only the first few."""

    def pull_from(self, branch: str) -> Pull | None:
        """The open pull request from this branch of the repository itself, not of a fork."""

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """May raise `MayNotOpenPull`."""

    def comments(self, item: Item) -> list[Comment]:
        """Those outside threads, oldest first."""

    def create_comment(self, item: Item, body: str) -> Comment: ...

    def edit_comment(self, item: Item, comment: Comment, body: str) -> None: ...

    def delete_comment(self, item: Item, comment: Comment) -> None: ...

    def status(self, commit: str) -> Status | None:
        """Our status on a commit, if it has one."""

    def set_status(self, commit: str, status: Status, url: str) -> None: ...

    def status_text(self, text: str) -> str:
        """One line of text as a status would store it, which on most hosts is shorter."""
        return text

    def posted_text(self, text: str) -> str:
        """A comment as the host is sent it, if some of its Markdown would do more than be shown."""
        return text

    def reviews(self, number: int) -> list[PersonReview]:
        """People's reviews, as they are now. Called if the config names people, or a run fails."""

    def team_members(self, team: str) -> Collection[str]:
        """The logins, in lower case, in a team such as "@acme/payments". It may be cached.

        A team that cannot be read is an error that names the remedy, never an empty team.
        """

    # The rest is optional. A host that lacks a feature keeps the default, and this is what
    # happens then. None of it changes a verdict or the status.

    # Without threads, the summary shows each finding in full, and a fork's fix is only a patch.
    max_threads: int = 0

    def thread_comments(self, number: int) -> list[Comment]:
        return []

    def create_threads(
        self, pull: Pull, body: str, threads: Sequence[tuple[LineRange, str]]
    ) -> Account:
        """Open all or none, under the text `body`, and return who posted them."""
        raise LinesRejected("This host has no threads.")

    def edit_thread_comment(self, number: int, comment: Comment, body: str) -> None:
        raise Rejected("This host has no threads.")

    def create_reply(self, number: int, first_id: int, body: str) -> Comment:
        """A host with threads and no replies posts a new comment on the same line."""
        raise Rejected("This host has no threads.")

    def resolve_threads(self, number: int, resolved: Mapping[int, bool]) -> None:
        """Threads are named by their first comment's id. Without this, they stay open."""
        return

    def suggestion(self, text: str, line_count: int) -> str | None:
        """Markdown that offers `text` in place of a thread's lines, to commit with a click.

        Without this, a thread shows the text as a code block, and a fork's fix is only a patch.
        """
        return None

    def change_labels(self, number: int, add: Sequence[Label], remove: Sequence[str]) -> None:
        """Other labels stay. Without this, only the status and the summary show the state."""
        return

    def acknowledge(self, item: Item, comment: Comment) -> None:
        """React to a command. Without this, its answer is the first sign that it was seen."""
        return

    def background(self, pull: Pull) -> Background:
        """The issues that it closes and the failed CI checks of its head, with notes on any gap.

        Leave out our own results, and an issue that some reader of the pull request may not read.
        Without this, seats are shown neither.
        """
        return Background()

    def first_seen(self, commit: str) -> datetime | None:
        """When the host first saw a commit. Its own dates will not do, since they can be forged.

        Without this, a maintainer's command on a stranger's pull request pays for the head that
        the run finds, even one that was pushed after the command.
        """
        return None

    def last_force_push(self, number: int) -> datetime | None:
        """Needed only where `first_seen` misses that a commit has come back as the head."""
        return None

    def has_ended(self, run_name: str) -> bool:
        """Whether another run is known to be over. Without this, a dead run's claims expire."""
        return False
