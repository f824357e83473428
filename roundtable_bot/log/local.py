"""Opening the logs on this machine (the local one and GitHub's, if fetched) and finding a topic."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.review.state import Review
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.shared import SHARED_BRANCH, SharedStore
from roundtable_bot.log.store import Store, ref_exists
from roundtable_bot.log.topics import is_topic_id, topic_id
from roundtable_bot.masking import Masker

LOG_BRANCH = "roundtable/log"


def local_store(folder: Path) -> Store:
    """The log of the repository around `folder`, or else one in the user's data folder."""
    try:
        return Store(Repository.discover(folder))
    except UsageError:
        # A review always has a repository, so it need not pay for this import.
        from platformdirs import user_data_path

        return Store(Repository.create_bare(user_data_path("roundtable-bot") / "log.git"))


def log_branch(environ: Mapping[str, str]) -> str:
    branch = environ.get("ROUNDTABLE_LOG_BRANCH", "").strip() or LOG_BRANCH
    if branch.lower() == SHARED_BRANCH:
        raise UsageError(
            f"A host's log cannot be on {SHARED_BRANCH}, which any clone writes with --log-remote. "
            "Give ROUNDTABLE_LOG_BRANCH, or the input `log-branch`, another name."
        )
    return branch


def open_store(repository: Repository, remote: str | None, masker: Masker | None = None) -> Store:
    """The log to write: the one shared through `remote`, or else the repository's own."""
    if remote is None:
        return Store(repository, masker=masker)
    # It refuses a host's log that has the shared log's name.
    log_branch(os.environ)
    return SharedStore(repository, remote, masker)


def project_store(repository: Repository, environ: Mapping[str, str]) -> Store | None:
    """The copy of the GitHub log that a clone has fetched.

    Only the project's own remote counts: anyone can write a log in a fork.
    """
    branch = log_branch(environ)
    remotes = repository.remotes()
    own = [name for name in ("upstream", "origin") if name in remotes]
    trusted = own or (remotes if len(remotes) == 1 else [])
    refs = [*(f"refs/remotes/{name}/{branch}" for name in trusted), f"refs/heads/{branch}"]
    return next((Store(repository, ref) for ref in refs if ref_exists(repository, ref)), None)


def readable_stores(folder: Path, remote: str | None = None) -> list[Store]:
    """The log shared through `remote`, or else the local one and the project's, if fetched."""
    if remote is not None:
        return [open_store(Repository.discover(folder), remote)]
    return with_project_store(local_store(folder), os.environ)


def with_project_store(store: Store, environ: Mapping[str, str]) -> list[Store]:
    """`store`, and then the project's log if it is fetched."""
    fetched = project_store(store.repository, environ)
    return [store, fetched] if fetched else [store]


class NoSuchTopic(UsageError):
    def __init__(self, name: str, kind: str = "topic") -> None:
        super().__init__(
            f"There is no {kind} {name[:200]} here. `roundtable-bot log` lists them; for a pull "
            "request, run `git fetch` first (in a single-branch clone, after `git remote "
            f"set-branches --add origin {log_branch(os.environ)}`), and for a log that CI shares, "
            "give --log-remote."
        )


def find_topic(name: str, stores: Sequence[Store], *, only_reviews: bool = False) -> Journal:
    """The journal for a topic's id or a reviewed branch's name, in the first store that has it.

    Call `read` for its state. Raises NoSuchTopic.
    """
    for topic in filter(is_topic_id, (name, topic_id("branch", name))):
        for journal in (Journal(store, topic) for store in stores if store.has_topic(topic)):
            if not only_reviews or journal.read()[Review].submission:
                return journal
    raise NoSuchTopic(name, "review of" if only_reviews else "topic")
