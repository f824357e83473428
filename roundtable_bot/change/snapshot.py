"""Work that is not committed yet, as a commit that no ref points to.

Its first parent is what the work starts from: HEAD or, during a merge, git's own result.
"""

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import TemporaryIndex, temporary_index
from roundtable_bot.change.process import GitFailed, config_options
from roundtable_bot.change.remerge import automatic_merge, merge_heads
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.errors import UsageError

# Fixed, so that the same work is the same commit.
_DATE = "@946684800 +0000"
_MESSAGE = "Work that is not committed yet"


def staged(repository: Repository) -> str:
    """What `git commit` would record."""
    head = _head(repository)
    with temporary_index(repository) as index:
        try:
            return _commit(index, head)
        except GitFailed:
            if not (unmerged := index.git("ls-files", "--unmerged", "-z")):
                raise
    path = filenames.decode(unmerged.split(b"\0")[0].partition(b"\t")[2])
    raise UsageError(
        f"{path} has an unresolved conflict. Resolve it and `git add` it, "
        "or review the working tree with --uncommitted."
    )


def uncommitted(repository: Repository) -> str:
    """The working tree, with the untracked files that are not ignored."""
    head = _head(repository)
    with temporary_index(repository) as index:
        index.git("add", "--update")
        others = index.git("ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1]
        # A name that ends in a slash is another repository, not work in this one.
        if files := b"".join(name + b"\0" for name in others if not name.endswith(b"/")):
            index.git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=files
            )
        return _commit(index, head)


def start_of(repository: Repository, commit: str) -> str | None:
    """What the work starts from, if `commit` is one that this module made."""
    found = repository.read_object(commit)
    is_snapshot = found and found.data.rstrip().endswith(f"\n\n{_MESSAGE}".encode())
    return repository.resolve(f"{commit}^") if is_snapshot else None


def is_snapshot_of(repository: Repository, commit: str, parent: str | None) -> bool:
    """Whether `commit` is work on top of `parent` that was not committed."""
    found = repository.read_object(commit)
    header, _, message = found.data.partition(b"\n\n") if found else (b"", b"", b"")
    return message.strip() == _MESSAGE.encode() and f"\nparent {parent}\n".encode() in header


def has_edits(repository: Repository) -> bool:
    """Whether a tracked file differs from HEAD, staged or not."""
    if repository.top is None:
        return False
    status = ("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
    return bool(repository.git(*without_filters(repository), *status))


def without_filters(repository: Repository) -> list[str]:
    """Options for git. A filter may be a script in the working tree, which must not run."""
    return config_options(f"{key}=" for key in repository.config() if key.startswith("filter."))


def _commit(index: TemporaryIndex, head: str) -> str:
    others = merge_heads(index.repository)
    commit = index.commit([head, *others], _MESSAGE, _DATE)
    if others and (merged := automatic_merge(Tree(index.repository, commit), head, others, _DATE)):
        return index.commit([merged], _MESSAGE, _DATE)
    return commit


def _head(repository: Repository) -> str:
    if repository.top is None:
        raise UsageError("There is no working tree here. Run this in a checkout.")
    if head := repository.resolve("HEAD"):
        return head
    raise UsageError(
        "This branch has no commit to compare with. "
        "Make one first, such as `git commit --allow-empty --only -m Start`."
    )
