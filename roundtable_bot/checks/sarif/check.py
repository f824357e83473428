"""The check `{sarif: FILE}`: reads the file, and fails unless it is a finished scan of the head."""

import hashlib
import os
from collections.abc import Sequence, Set
from functools import partial
from pathlib import Path

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.base import Check
from roundtable_bot.checks.sarif import commit, schema
from roundtable_bot.checks.sarif.failures import require_finished
from roundtable_bot.checks.sarif.results import reports
from roundtable_bot.core.reports import Report
from roundtable_bot.errors import TurnError

_MAX_BYTES = 100_000_000


def sarif_check(file: str, folder: Path, outputs: Set[Path], change: Change | None) -> Check:
    name, top = f"sarif:{file}", None
    try:
        data, written_ns = _read(folder / file, file)
    except TurnError as error:
        return Check(name, partial(_fail, error), scanned="")
    digest = hashlib.sha256(data).hexdigest()
    # A broken file names no commit, so it is judged by its checkout alone.
    runs: list[schema.SarifRun] = []
    problem = None
    try:
        runs = schema.read_runs(data, file)
        require_finished(runs, file)
    except TurnError as error:
        problem = error
    scanned = ""
    if change:
        with commit.workspace_of(folder / file, folder, change.after.repository) as workspace:
            top = workspace.top if workspace else None
            scan = commit.Scan(file, runs, written_ns, workspace, outputs)
            try:
                commit.require_scan_of_head(scan, change)
                scanned = change.after.commit
            except commit.OtherScan as error:
                problem, scanned = problem or error, error.commit
    if problem:
        return Check(name, partial(_fail, problem), digest, scanned)
    return Check(name, partial(reports, name, runs, top=top), digest, scanned)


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
