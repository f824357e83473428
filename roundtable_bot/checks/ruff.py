"""The check `ruff`: bugs in Python code that ruff proves or strongly suspects, and no style."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks import ruff_process as ruff_process
from roundtable_bot.checks import syntax
from roundtable_bot.checks.base import ReportKeys
from roundtable_bot.checks.edits import LineEdits
from roundtable_bot.checks.path_kinds import is_excerpt_or_copy, is_fixture, is_test
from roundtable_bot.checks.ruff_process import DOUBTFUL, POINTLESS, RAISES, Diagnostic, Linted
from roundtable_bot.checks.templating import has_python_tag, is_template_path
from roundtable_bot.checks.undefined_names import UndefinedNames
from roundtable_bot.core.reports import Place, Report, Severity

_UNDEFINED_NAME = "F821"
_LINE_LENGTH = 500


def check(change: Change, files: Sequence[FileChange], enabled: Set[str]) -> Iterator[Report]:
    files = [file for file in files if not is_template_path(file.path)]
    for linted in ruff_process.lint(change, files):
        if not ruff_process.syntax_error(linted.after):
            yield from _reports(change, linted)
        elif "syntax" not in enabled:
            yield from syntax.python_reports("ruff", change, linted, enabled)


def _problem(found: Diagnostic) -> tuple[str, str]:
    return found.rule, re.sub(r"line \d+", "line", found.message)


def _introduced(change: Change, linted: Linted, lines: Sequence[str]) -> list[Diagnostic]:
    """Diagnostics that the base had neither at the same place nor on a line that only moved."""
    file, new = linted.file, list(linted.after)
    if not linted.before:
        return new
    if ruff_process.syntax_error(linted.before):
        return [found for found in new if found.line in file.added]
    edits, old = LineEdits(file), list(linted.before)
    old_lines = change.before.lines(file.old_path or "") or []
    # One more use of a name that was already undefined: something provides it.
    provided = {found.message for found in old if found.rule == _UNDEFINED_NAME}
    new = [found for found in new if found.message not in provided]
    old, new = _unpaired(
        [(found, edits.old_edit_start(found.line)) for found in old],
        [(found, edits.old_line(found.line)) for found in new],
    )
    return _unpaired(
        [(found, _line(old_lines, found).strip()) for found in old],
        [(found, _line(lines, found).strip()) for found in new],
    )[1]


def _unpaired(
    *sides: Sequence[tuple[Diagnostic, int | str]],
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """What is left of both sides once equal problems with equal marks cancel out."""
    counts = [Counter((_problem(found), mark) for found, mark in side) for side in sides]
    left: tuple[list[Diagnostic], list[Diagnostic]] = ([], [])
    for side, others, rest in zip(sides, reversed(counts), left, strict=True):
        for found, mark in side:
            others[_problem(found), mark] -= 1
            if others[_problem(found), mark] < 0:
                rest.append(found)
    return left


def _reports(change: Change, linted: Linted) -> Iterator[Report]:
    file, keys = linted.file, ReportKeys()
    lines = change.after.lines(file.path) or []
    names = UndefinedNames(file.path, lines)
    # A line that has the same problem twice gets one report.
    for found in dict.fromkeys(_introduced(change, linted, lines)):
        is_test_style = found.rule in POINTLESS.split() and is_test(file.path)
        if is_test_style or has_python_tag(_line(lines, found)):
            continue
        certain = found.rule != _UNDEFINED_NAME or names.lookup_fails(
            found.message.split("`")[1], found.line
        )
        severity = _severity(found.rule, file.path, certain)
        first, last = min(found.line, len(lines)), min(found.end_line, len(lines))
        yield Report(
            source="ruff",
            place=Place(file.path, first, last if last > first else None),
            severity=severity,
            title=found.message,
            body=_body(found, file),
            rule=found.rule,
            key=keys.next(file.path, *_problem(found), severity),
        )


def _line(lines: Sequence[str], found: Diagnostic) -> str:
    return "".join(lines[found.line - 1 : found.line])[:_LINE_LENGTH]


def _severity(rule: str, path: str, certain: bool) -> Severity:
    if is_fixture(path):
        return "low"
    doubtful = (
        rule in f"{DOUBTFUL} {POINTLESS}".split()
        or (rule in RAISES.split() and is_test(path))
        or is_excerpt_or_copy(path)
    )
    return "high" if certain and not doubtful else "medium"


def _body(found: Diagnostic, file: FileChange) -> str:
    body = f"ruff's rule {found.rule} reports this here, and did not before the change."
    if found.line not in file.added:
        body += " The line itself is untouched: an edit elsewhere in the file caused it."
    return f"{body} If it is intended, add `# noqa: {found.rule}` to the line."
