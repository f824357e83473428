"""Turns the config's `checks` into `Check`s: built-in ones, plugins and SARIF files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.base import BODY_LENGTH, TITLE_LENGTH, Check, ReportKeys
from roundtable_bot.config.checks import CHECKS, SarifCheck
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.text import digest, shortened
from roundtable_bot.errors import UsageError
from roundtable_bot.plugin_process import CHECKS_GROUP, HOW_TO_INSTALL, Plugin, find_plugin
from roundtable_bot.plugins import CheckedFile, CheckFinding


def configured_checks(
    entries: Sequence[str | SarifCheck], folder: Path, change: Change, environ: Mapping[str, str]
) -> list[Check]:
    """One check for each distinct entry. SARIF files are read now. Plugins get only `environ`."""
    names = frozenset(entry for entry in entries if isinstance(entry, str))
    top = change.after.repository.top
    folders = {
        e.sarif: _folder_of(e.sarif, folder, top) for e in entries if isinstance(e, SarifCheck)
    }
    outputs = {(place / file).resolve() for file, place in folders.items()}

    def check_for(entry: str | SarifCheck) -> Check:
        if isinstance(entry, SarifCheck):
            # Building SARIF's pydantic models is slow, and most runs have no such file.
            from roundtable_bot.checks.sarif.check import sarif_check

            return sarif_check(entry.sarif, folders[entry.sarif], outputs, change)
        if entry in CHECKS:
            return Check(entry, partial(_run_built_in, entry, names))
        plugin = _plugin(entry)
        return Check(entry, partial(_run_plugin, plugin, environ), digest(plugin.release))

    return [check_for(entry) for entry in dict.fromkeys(entries)]


def _folder_of(file: str, folder: Path, top: Path | None) -> Path:
    """The config names a file from the top, but the command may be run in any folder."""
    return top if top and not os.path.exists(folder / file) else folder


def import_errors(entries: Iterable[str | SarifCheck], environ: Mapping[str, str]) -> list[str]:
    """For `doctor`: a message for each plugin among these that cannot be imported."""
    names = [entry for entry in entries if isinstance(entry, str) and entry not in CHECKS]
    return [error for name in names if (error := _plugin(name).import_error(environ))]


def _plugin(name: str) -> Plugin:
    if plugin := find_plugin(CHECKS_GROUP, name):
        return plugin
    raise UsageError(f"There is no check `{name}`. {HOW_TO_INSTALL}.")


def _run_built_in(
    name: str, enabled: frozenset[str], change: Change, files: Sequence[FileChange]
) -> list[Report]:
    function = resolve_name(CHECKS[name].function)
    if CHECKS[name].takes_change:
        # A check learns which others run, so that one broken file is reported once.
        return list(function(change, _text_files(files), enabled))
    return _as_reports(name, function(_checked_files(change, files)))


def _run_plugin(
    plugin: Plugin, environ: Mapping[str, str], change: Change, files: Sequence[FileChange]
) -> list[Report]:
    message = {"files": [vars(file) for file in _checked_files(change, files)]}
    results = plugin.call(message, environ)
    findings = [CheckFinding(**result) for result in results]
    paths = {file.path for file in files}
    if stray := next((finding for finding in findings if finding.path not in paths), None):
        raise plugin.error(f"reported {stray.path!r}, which is not one of the files it was given")
    return _as_reports(plugin.name, findings)


def _text_files(files: Sequence[FileChange]) -> list[FileChange]:
    return [file for file in files if file.content == "text" and file.kind != "deleted"]


def _checked_files(change: Change, files: Sequence[FileChange]) -> list[CheckedFile]:
    return [
        CheckedFile(
            path=file.path,
            lines=[line.removesuffix("\r") for line in change.after.lines(file.path) or ()],
            added_lines=sorted(file.added),
        )
        for file in _text_files(files)
    ]


def _as_reports(name: str, findings: Iterable[CheckFinding]) -> list[Report]:
    keys, reports = ReportKeys(), []
    # Keys number equal findings in order, which must not depend on how the check found them.
    for found in sorted(findings, key=lambda found: (found.path, found.line or 0)):
        title = shortened(" ".join(found.title.split()), TITLE_LENGTH)
        body, place = shortened(found.body, BODY_LENGTH), Place(found.path, found.line)
        key = keys.next(found.path, found.rule, found.severity)
        reports.append(Report(name, place, found.severity, title, body, rule=found.rule, key=key))
    return reports
