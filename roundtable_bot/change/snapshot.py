"""Work that is not committed yet, as a commit that no ref points to.

Its first parent is what the work starts from: HEAD or, during a merge, git's own result.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import commit_index, git_with_index
from roundtable_bot.change.remerge import automatic_merge, merge_heads
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.errors import UsageError

# Fixed, so that the same work is the same commit.
_DATE = "@946684800 +0000"
_MESSAGE = "Work that is not committed yet"


def staged(repository: Repository) -> str:
    """What `git commit` would record."""
    with _copy_of_index(repository) as (index, head):
        if unmerged := git_with_index(repository, index, "ls-files", "--unmerged", "-z"):
            path = filenames.decode(unmerged.split(b"\0")[0].partition(b"\t")[2])
            raise UsageError(
                f"{path} has an unresolved conflict. Resolve it and `git add` it, "
                "or review the working tree with --uncommitted."
            )
        return _commit(repository, index, head)


def uncommitted(repository: Repository) -> str:
    """The working tree, with the untracked files that are not ignored."""
    with _copy_of_index(repository) as (index, head):
        git_with_index(repository, index, "add", "--update")
        others = git_with_index(
            repository, index, "ls-files", "--others", "--exclude-standard", "-z"
        )
        # A name that ends in a slash is another repository, not work in this one.
        files = [name + b"\0" for name in others.split(b"\0")[:-1] if not name.endswith(b"/")]
        add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        git_with_index(repository, index, *add, stdin=b"".join(files))
        return _commit(repository, index, head)


def has_edits(repository: Repository) -> bool:
    """Whether a tracked file differs from HEAD, staged or not."""
    if repository.top is None:
        return False
    status = ("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
    return bool(repository.git(*without_filters(repository), *status))


def without_filters(repository: Repository) -> list[str]:
    """Options for git. A filter may be a script in the working tree, which must not run."""
    keys = (key for key in repository.config() if key.startswith("filter."))
    return [word for key in keys for word in ("-c", f"{key}=")]


def _commit(repository: Repository, index: Path, head: str) -> str:
    others = merge_heads(repository)
    commit = commit_index(repository, index, [head, *others], _MESSAGE, _DATE)
    if others and (merged := automatic_merge(Tree(repository, commit), head, others, _DATE)):
        return commit_index(repository, index, [merged], _MESSAGE, _DATE)
    return commit


@contextmanager
def _copy_of_index(repository: Repository) -> Iterator[tuple[Path, str]]:
    if repository.top is None:
        raise UsageError("There is no working tree here. Run this in a checkout.")
    head = repository.resolve("HEAD")
    if head is None:
        raise UsageError(
            "This branch has no commit to compare with. "
            "Make one first, such as `git commit --allow-empty --only -m Start`."
        )
    original = repository.git_path("index")
    with TemporaryDirectory(prefix="roundtable-") as folder:
        index = Path(folder, "index")
        if original.exists():
            # With its time, by which git notices a file edited in the instant it was staged.
            shutil.copy2(original, index)
        yield index, head
