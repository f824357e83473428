"""The check `syntax`: Python, JSON, YAML and TOML files that the change breaks."""

import re
from collections.abc import Iterator, Sequence, Set

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks import conflicts
from roundtable_bot.checks import ruff_process as ruff_process
from roundtable_bot.checks.base import ReportKeys
from roundtable_bot.checks.edits import base_path
from roundtable_bot.checks.parsers import ParseFailure, json_failure, toml_failure, yaml_failure
from roundtable_bot.checks.path_kinds import is_fixture, is_test
from roundtable_bot.checks.templating import is_template, is_template_path
from roundtable_bot.core.reports import Place, Report, Severity

_PARSERS = {"JSON": json_failure, "YAML": yaml_failure, "TOML": toml_failure}
_LANGUAGES = {
    **dict.fromkeys(("json", "jsonc", "jsonl", "ndjson", "ipynb"), "JSON"),
    **dict.fromkeys(("yaml", "yml"), "YAML"),
    "toml": "TOML",
}
# IPython runs scripts with lines such as `%matplotlib inline` and `!pip install`.
_IPYTHON_MAGIC = re.compile(r"%%?(?:matplotlib|load_ext|autoreload|time|pip|run)|!(?:pip|wget) ")


def check(change: Change, files: Sequence[FileChange], enabled: Set[str]) -> Iterator[Report]:
    for file in files:
        yield from _data_reports(change, file, enabled)
    for linted in ruff_process.lint(change, files):
        yield from python_reports("syntax", change, linted, enabled)


def python_reports(
    source: str, change: Change, linted: ruff_process.Linted, enabled: Set[str]
) -> Iterator[Report]:
    error = ruff_process.syntax_error(linted.after)
    if error and not ruff_process.syntax_error(linted.before):
        lines = change.after.lines(linted.file.path) or []
        magic = _IPYTHON_MAGIC.match("".join(lines[error.line - 1 : error.line]))
        failure = ParseFailure(error.line, error.message, certain=not magic)
        yield from _reports(source, change, linted.file, "Python", failure, enabled)


def _language(path: str | None) -> str | None:
    _, dot, extension = (path or "").rpartition(".")
    return _LANGUAGES.get(extension.lower()) if dot else None


def _data_reports(change: Change, file: FileChange, enabled: Set[str]) -> Iterator[Report]:
    language = _language(file.path)
    if language is None:
        return
    parse = _PARSERS[language]
    failure = parse(file.path, change.after.text(file.path) or "")
    if failure is None:
        return
    old = base_path(change, file)
    if old and _language(old) == language and parse(old, change.before.text(old) or ""):
        return
    yield from _reports("syntax", change, file, language, failure, enabled)


def _reports(
    source: str,
    change: Change,
    file: FileChange,
    language: str,
    failure: ParseFailure,
    enabled: Set[str],
) -> Iterator[Report]:
    lines = change.after.lines(file.path) or []
    line = min(failure.line, len(lines)) if failure.line and lines else None
    if (
        file.filtered
        or is_template_path(file.path)
        or conflicts.explains_breakage(change, file, line or 0, enabled)
        or is_template(file, lines, language, line, parsed_before=file.old_path is not None)
    ):
        return
    severity: Severity = "high" if failure.certain else "medium"
    body = f"The file does not parse: {failure.message.rstrip('.')}."
    new_test_data = language != "Python" and file.old_path is None and is_test(file.path)
    if is_fixture(file.path) or new_test_data:
        severity = "low" if file.old_path is None else "medium"
        body += " It looks like a test's input, which may be broken on purpose."
    rule = f"{language.lower()}-syntax"
    yield Report(
        source=source,
        # The parser stopped here, so a dismissal must not cover later edits further down.
        place=Place(file.path, line, len(lines) if line and line < len(lines) else None),
        severity=severity,
        title=f"{language} syntax error" if failure.certain else f"{language} that may not parse",
        body=body,
        rule=rule,
        key=ReportKeys().next(file.path, rule, severity),
    )
