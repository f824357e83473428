"""Python, JSON, YAML and TOML files that the change leaves unable to parse."""

import re
from collections.abc import Iterator, Sequence, Set

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks import conflicts, python
from roundtable_bot.checks.edits import base_path
from roundtable_bot.checks.keys import Keys
from roundtable_bot.checks.parsers import Fault, json_fault, toml_fault, yaml_fault
from roundtable_bot.checks.roles import is_fixture, is_test
from roundtable_bot.checks.templating import is_template, is_template_path
from roundtable_bot.core.reports import Place, Report, Severity

_PARSERS = {"JSON": json_fault, "YAML": yaml_fault, "TOML": toml_fault}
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
    for linted in python.lint(change, files, rules=()):
        yield from python_reports("syntax", change, linted, enabled)


def python_reports(
    source: str, change: Change, linted: python.Linted, enabled: Set[str]
) -> Iterator[Report]:
    error = python.syntax_error(linted.after)
    if error and not python.syntax_error(linted.before):
        lines = change.after.lines(linted.file.path) or []
        magic = _IPYTHON_MAGIC.match("".join(lines[error.line - 1 : error.line]))
        fault = Fault(error.line, error.message, certain=not magic)
        yield from _reports(source, change, linted.file, "Python", fault, enabled)


def _language(path: str | None) -> str | None:
    _, dot, extension = (path or "").rpartition(".")
    return _LANGUAGES.get(extension.lower()) if dot else None


def _data_reports(change: Change, file: FileChange, enabled: Set[str]) -> Iterator[Report]:
    language = _language(file.path)
    if language is None:
        return
    parse = _PARSERS[language]
    fault = parse(file.path, change.after.text(file.path) or "")
    if fault is None:
        return
    old = base_path(change, file)
    if old and _language(old) == language and parse(old, change.before.text(old) or ""):
        return
    yield from _reports("syntax", change, file, language, fault, enabled)


def _reports(
    source: str, change: Change, file: FileChange, language: str, fault: Fault, enabled: Set[str]
) -> Iterator[Report]:
    lines = change.after.lines(file.path) or []
    line = min(fault.line, len(lines)) if fault.line and lines else None
    if (
        file.filtered
        or is_template_path(file.path)
        or conflicts.explains_breakage(change, file, line or 0, enabled)
        or is_template(file, lines, language, line, parsed_before=file.old_path is not None)
    ):
        return
    severity: Severity = "high" if fault.certain else "medium"
    body = f"The file does not parse: {fault.message.rstrip('.')}."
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
        title=f"{language} syntax error" if fault.certain else f"{language} that may not parse",
        body=body,
        rule=rule,
        key=Keys().next(file.path, rule, severity),
    )
