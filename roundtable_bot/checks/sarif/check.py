"""The check `{sarif: FILE}`: reads the file, and fails unless it is a finished scan of the head."""

import hashlib
import os
import re
from collections.abc import Sequence, Set
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial
from pathlib import Path

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import temporary_index
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.snapshot import without_filters
from roundtable_bot.change.tree import SUBMODULE
from roundtable_bot.checks.base import Check
from roundtable_bot.checks.sarif import schema
from roundtable_bot.checks.sarif.failures import require_finished
from roundtable_bot.checks.sarif.results import reports
from roundtable_bot.checks.sarif.schema import SarifRun
from roundtable_bot.core.reports import Report
from roundtable_bot.errors import TurnError, UsageError

_MAX_BYTES = 100_000_000
_COMMIT_ID = re.compile("[0-9a-f]{7,64}")


def sarif_check(file: str, folder: Path, outputs: Set[Path], change: Change) -> Check:
    name = f"sarif:{file}"
    try:
        data, written_ns = _read(folder / file, file)
    except TurnError as error:
        return Check(name, partial(_fail, error), scanned="")
    # A broken file names no commit, so it is judged by its checkout alone.
    runs: list[SarifRun] = []
    problem = None
    try:
        runs = schema.read_runs(data, file)
        require_finished(runs, file)
    except TurnError as error:
        problem = error
    with workspace_of(folder / file, folder, change.after.repository) as workspace:
        try:
            _require_scan_of_head(file, runs, change, workspace, outputs, written_ns)
            scanned = change.after.commit
        except OtherScan as error:
            problem, scanned = problem or error, error.commit
    top = workspace.top if workspace else None
    judge = partial(_fail, problem) if problem else partial(reports, name, runs, top)
    return Check(name, judge, hashlib.sha256(data).hexdigest(), scanned)


def _read(path: Path, file: str) -> tuple[bytes, int]:
    """The file's content, and when it was written."""
    try:
        with path.open("rb") as stream:
            data, status = stream.read(_MAX_BYTES + 1), os.fstat(stream.fileno())
    except OSError as error:
        raise TurnError(
            f"Cannot read {file}: {error.strerror}. Run its analyser before the review."
        ) from error
    if len(data) > _MAX_BYTES:
        raise TurnError(f"{file} is over {_MAX_BYTES // 10**6} MB. Analyse fewer files or rules.")
    return data, status.st_mtime_ns


def _fail(error: TurnError, change: Change, files: Sequence[FileChange]) -> list[Report]:
    raise error


class OtherScan(TurnError):
    """The scan is not of the head. `commit` is empty if it is of no known commit."""

    def __init__(self, message: str, commit: str = "") -> None:
        super().__init__(message)
        self.commit = commit


def _require_scan_of_head(
    file: str,
    runs: Sequence[SarifRun],
    change: Change,
    workspace: Repository | None,
    outputs: Set[Path],
    written_ns: int,
) -> None:
    """A run's `revisionId` decides. If it has none, or names the checkout, the checkout does."""
    head = change.after.commit
    repositories = [change.after.repository, *([workspace] if workspace else [])]
    tree = _tree_of(head, repositories)
    checkout = workspace.resolve("HEAD") if workspace else None
    in_checkout = False
    for named in dict.fromkeys(map(_revisions, runs)) or [()]:
        if not named or (checkout and checkout.startswith(named)):
            in_checkout = True
        elif not any(_tree_of(commit, repositories) == tree for commit in named):
            message = _other_commit(file, "its `revisionId`", named[0], head)
            raise OtherScan(message, named[0] if _COMMIT_ID.fullmatch(named[0]) else "")
    if not in_checkout:
        return
    if not (workspace and workspace.top and checkout and tree):
        raise OtherScan(
            f"Nothing says which commit {file} is a scan of. Scan a checkout of {head[:12]} "
            "in this job, or put that commit in the file's `versionControlProvenance`."
        )
    # Staged and uncommitted work is in no commit that could be checked out.
    if workspace is not change.after.repository and _tree_of(checkout, [workspace]) != tree:
        raise OtherScan(_other_commit(file, "the workspace", checkout, head), checkout)

    top = workspace.top
    # The SARIF files may be tracked, and yet are rewritten by each scan.
    skipped = {p.relative_to(top).as_posix() for p in outputs if p.is_relative_to(top)}
    if edited := [path for path in _differing_files(workspace, tree) if path not in skipped]:
        raise OtherScan(
            f"{file} is a scan of the working tree, where {edited[0]} differs from what is "
            f"under review ({head[:12]}). Scan exactly that: commit, stage or stash other edits."
        )
    if newer := _written_after(top, change, written_ns, skipped):
        raise OtherScan(f"{file} is older than {newer}. Run its analyser again.")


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


def workspace_of(
    file: Path, folder: Path, reviewed: Repository
) -> AbstractContextManager[Repository | None]:
    """The checkout under review. A host's job has none: there, the one that holds the file."""
    if reviewed.top:
        return nullcontext(reviewed)
    for place in (file.parent, folder):
        with suppress(UsageError):
            if (found := Repository.discover(place)).top:
                return closing(found)
    return nullcontext()


def _differing_files(workspace: Repository, tree: str) -> list[str]:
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


def _written_after(top: Path, change: Change, time_ns: int, skipped: Set[str]) -> str | None:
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
