"""The checkout in which an analyser ran, and whether its files are those of a commit."""

import os
import shutil
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import git_with_index
from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.snapshot import without_filters
from roundtable_bot.change.tree import SUBMODULE
from roundtable_bot.errors import UsageError


@contextmanager
def workspace_of(file: Path, folder: Path, reviewed: Repository) -> Iterator[Repository | None]:
    """The checkout under review. A host's job has none: there, the one that holds the file."""
    if reviewed.top:
        yield reviewed
        return
    found = _discover(file.parent) or _discover(folder)
    try:
        yield found if found and found.top else None
    finally:
        if found:
            found.close()


def _discover(folder: Path) -> Repository | None:
    with suppress(UsageError):
        return Repository.discover(folder)
    return None


def differing_files(workspace: Repository, tree: str) -> list[str]:
    """The files of a tree that are missing from the disk, or have other content there."""
    with TemporaryDirectory(prefix="roundtable-") as folder:
        index, original = Path(folder, "index"), workspace.git_path("index")
        if original.exists():
            # Its times save git from reading the files that have not changed.
            shutil.copy2(original, index)
        options = (*without_filters(workspace), "-c", "core.fileMode=false")
        git_with_index(workspace, index, *options, "read-tree", "--reset", tree)
        diff = ("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv")
        listing = git_with_index(workspace, index, *options, *diff, "--ignore-submodules")
    if not listing:
        return []
    # Only a filter could compare these with what is stored, and none is run.
    fields = workspace.git("check-attr", "-z", "--stdin", "filter", stdin=listing).split(b"\0")
    return [
        filenames.decode(path)
        for path, value in zip(fields[:-1:3], fields[2::3], strict=True)
        if value in (b"unspecified", b"unset")
    ]


def written_after(top: Path, change: Change, time_ns: int, skipped: Set[str]) -> str | None:
    """A file of the head that was written on the disk after that time."""
    for path, entry in change.after.entries.items():
        if entry.mode == SUBMODULE or path in skipped:
            continue
        # A sparse checkout lacks some.
        with suppress(OSError):
            status = os.lstat(top / filenames.as_argument(path))
            # Moving a file keeps its modification time.
            moved = path in change.files and change.files[path].kind == "renamed"
            if (status.st_ctime_ns if moved else status.st_mtime_ns) > time_ns:
                return path
    return None
