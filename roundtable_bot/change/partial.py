"""A partial clone fetches each missing blob as it is read. This fetches many in one request."""

import hashlib
from collections.abc import Iterable

from roundtable_bot.change import names
from roundtable_bot.change.repository import Repository

_FETCH_SECONDS = 900


def prefetch(
    repository: Repository, commit: str, since: str | None = None, paths: Iterable[str] = ()
) -> None:
    """Fetch a commit's blobs, or both sides of those that changed `since`. `paths` narrows it."""
    if not any((repository.git_dir / "objects/pack").glob("*.promisor")):
        return
    empty_tree = hashlib.new("sha256" if len(commit) == 64 else "sha1", b"tree 0\0").hexdigest()
    # Git fetches all that a diff needs at once. With this threshold, it then compares nothing.
    repository.git(
        *("-c", "core.bigFileThreshold=1", "diff-tree", "-r", "--shortstat", "--no-renames"),
        *(since or empty_tree, commit, "--"),
        *(f":(literal){names.argument(path)}" for path in paths),
        timeout=_FETCH_SECONDS,
    )
