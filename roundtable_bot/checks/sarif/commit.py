"""Verifies that a SARIF file is a scan of the head, by its `revisionId` or by the checkout."""

import os
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import temporary_index
from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.snapshot import without_filters
from roundtable_bot.change.tree import SUBMODULE
from roundtable_bot.checks.sarif.schema import SarifRun
from roundtable_bot.errors import TurnError, UsageError

_COMMIT_ID = re.compile("[0-9a-f]{7,64}")


class OtherScan(TurnError):
    """The scan is not of the head. `commit` is empty if it is of no known commit."""

    def __init__(self, message: str, commit: str = "") -> None:
        super().__init__(message)
        self.commit = commit


@dataclass(frozen=True, slots=True)
class Scan:
    file: str
    runs: Sequence[SarifRun]
    written_ns: int
    workspace: Repository | None
    # All the SARIF files, which may be tracked and yet are rewritten by each scan.
    outputs: Set[Path]


def require_scan_of_head(scan: Scan, change: Change) -> None:
    """A run's `revisionId` decides. If it has none, or names the checkout, the checkout does."""
    head, workspace = change.after.commit, scan.workspace
    repositories = [change.after.repository, *([workspace] if workspace else [])]
    tree = _tree_of(head, repositories)
    checkout = workspace.resolve("HEAD") if workspace else None
    in_checkout = False
    for named in dict.fromkeys(map(_revisions, scan.runs)) or [()]:
        if not named or (checkout and checkout.startswith(named)):
            in_checkout = True
        elif not any(_tree_of(commit, repositories) == tree for commit in named):
            message = _other_commit(scan.file, "its `revisionId`", named[0], head)
            raise OtherScan(message, named[0] if _COMMIT_ID.fullmatch(named[0]) else "")
    if not in_checkout:
        return
    if not (workspace and workspace.top and checkout and tree):
        raise OtherScan(
            f"Nothing says which commit {scan.file} is a scan of. Scan a checkout of {head[:12]} "
            "in this job, or put that commit in the file's `versionControlProvenance`."
        )
    # Staged and uncommitted work is in no commit that could be checked out.
    if workspace is not change.after.repository and _tree_of(checkout, [workspace]) != tree:
        raise OtherScan(_other_commit(scan.file, "the workspace", checkout, head), checkout)

    top = workspace.top
    skipped = {p.relative_to(top).as_posix() for p in scan.outputs if p.is_relative_to(top)}
    if edited := [path for path in differing_files(workspace, tree) if path not in skipped]:
        raise OtherScan(
            f"{scan.file} is a scan of the working tree, where {edited[0]} differs from what is "
            f"under review ({head[:12]}). Scan exactly that: commit, stage or stash other edits."
        )
    if newer := written_after(top, change, scan.written_ns, skipped):
        raise OtherScan(f"{scan.file} is older than {newer}. Run its analyser again.")


def _revisions(run: SarifRun) -> tuple[str, ...]:
    """There is one for each repository that was scanned, submodules included."""
    named = ((each.revision_id or "").strip().lower() for each in run.version_control_provenance)
    return tuple(filter(None, named))


def _tree_of(commit: str, repositories: Sequence[Repository]) -> str | None:
    # A branch's name says nothing of where it pointed at the time.
    for repository in repositories if _COMMIT_ID.fullmatch(commit) else ():
        full = repository.resolve(commit)
        if full and full.startswith(commit) and (found := repository.read_object(full)):
            return found.data.partition(b"\n")[0].removeprefix(b"tree ").decode()
    return None


def _other_commit(file: str, evidence: str, commit: str, head: str) -> str:
    return (
        f"{file} is a scan of {commit[:12]}, going by {evidence}, but the head is {head[:12]}. "
        "Check out the head itself, not the default branch or a merge commit, and scan again."
    )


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
    # The times in the copied index save git from reading the files that have not changed.
    with temporary_index(workspace) as index:
        options = (*without_filters(workspace), "-c", "core.fileMode=false")
        index.git(*options, "read-tree", "--reset", tree)
        diff = ("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv")
        listing = index.git(*options, *diff, "--ignore-submodules")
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
