"""The checks that a config can name. Each imports its code and its library when it first runs."""

import hashlib
import os
from collections.abc import Sequence, Set
from functools import partial
from importlib import import_module
from pathlib import Path

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.base import Check
from roundtable_bot.config.model import SarifCheck
from roundtable_bot.core.reports import Report
from roundtable_bot.errors import TurnError

_SARIF_MAX_BYTES = 100_000_000


def configured_checks(
    entries: Sequence[str | SarifCheck], folder: Path, change: Change | None = None
) -> list[Check]:
    """One check for each distinct entry. SARIF files are read now, from `folder`.

    Without `change`, a SARIF file is a scan of no known commit.
    """
    names = frozenset(entry for entry in entries if isinstance(entry, str))
    outputs = {(folder / e.sarif).resolve() for e in entries if isinstance(e, SarifCheck)}
    return [
        Check(entry, partial(_run_built_in, entry, names))
        if isinstance(entry, str)
        else _sarif_check(entry.sarif, folder, outputs, change)
        for entry in dict.fromkeys(entries)
    ]


def _run_built_in(
    name: str, enabled: frozenset[str], change: Change, files: Sequence[FileChange]
) -> list[Report]:
    # A check learns which others run, so that one broken file is reported once.
    readable = [file for file in files if file.content == "text" and file.kind != "deleted"]
    module = import_module(f"roundtable_bot.checks.{name}")
    return list(module.check(change, readable, enabled))


def _sarif_check(file: str, folder: Path, outputs: Set[Path], change: Change | None) -> Check:
    from roundtable_bot.checks.sarif import commit as sarif_commit
    from roundtable_bot.checks.sarif import failures as sarif_failures
    from roundtable_bot.checks.sarif import results as sarif
    from roundtable_bot.checks.sarif import schema as sarif_format
    from roundtable_bot.checks.sarif.commit import workspace_of

    name, top = f"sarif:{file}", None
    try:
        data, written_ns = _read(folder / file, file)
    except TurnError as error:
        return Check(name, partial(_fail, error), scanned="")
    digest = hashlib.sha256(data).hexdigest()
    # A broken file names no commit, so it is judged by its checkout alone.
    runs: list[sarif_format.SarifRun] = []
    problem = None
    try:
        runs = sarif_format.read_runs(data, file)
        sarif_failures.require_finished(runs, file)
    except TurnError as error:
        problem = error
    scanned = ""
    if change:
        with workspace_of(folder / file, folder, change.after.repository) as workspace:
            top = workspace.top if workspace else None
            scan = sarif_commit.Scan(file, runs, written_ns, workspace, outputs)
            try:
                sarif_commit.require_scan_of_head(scan, change)
                scanned = change.after.commit
            except sarif_commit.OtherScan as error:
                problem, scanned = problem or error, error.commit
    if problem:
        return Check(name, partial(_fail, problem), digest, scanned)
    return Check(name, partial(sarif.reports, name, runs, top=top), digest, scanned)


def _read(path: Path, file: str) -> tuple[bytes, int]:
    """The file's content, and when it was written."""
    try:
        with path.open("rb") as stream:
            data, status = stream.read(_SARIF_MAX_BYTES + 1), os.fstat(stream.fileno())
    except OSError as error:
        raise TurnError(
            f"Cannot read {file}: {error.strerror}. Run its analyser before the review."
        ) from error
    if len(data) > _SARIF_MAX_BYTES:
        raise TurnError(
            f"{file} is over {_SARIF_MAX_BYTES // 10**6} MB. Analyse fewer files or rules."
        )
    return data, status.st_mtime_ns


def _fail(error: TurnError, change: Change, files: Sequence[FileChange]) -> list[Report]:
    raise error
