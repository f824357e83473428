"""The check `ruff`: bugs in Python code that ruff proves or strongly suspects, and no style."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks import ruff_process, syntax
from roundtable_bot.checks.base import ReportKeys
from roundtable_bot.checks.edits import LineEdits
from roundtable_bot.checks.file_kinds import (
    has_python_tag,
    is_excerpt_or_copy,
    is_fixture,
    is_template_path,
    is_test,
    without_strings,
)
from roundtable_bot.checks.ruff_process import DOUBTFUL, POINTLESS, RAISES, Diagnostic, Linted
from roundtable_bot.core.reports import Place, Report, Severity

_UNDEFINED_NAME = "F821"
_LINE_LENGTH = 500
# Names that a host program, a translation library or Python 2 provides.
_PROVIDED_NAME = re.compile(
    r"_|__\w+__|N_|ngettext|get_ipython|get_config|display|dbutils|spark|snakemake|reveal_type"
    r"|unicode|basestring|long|xrange|unichr|raw_input|execfile|WindowsError"
)
_HOSTED_FILE = re.compile(r"(?:^|/)(?:conf|\w+_config|\.ycm_extra_conf)\.py$|SCons")
_MAKES_NAMES = re.compile(
    r"\b(?:globals|locals|vars)\(\)(?:\.update|\.setdefault|\[[^\n]{0,200}?\] ?=[^=])"
    r"|(?<![\w.])exec\(|\bsetattr\((?:builtins|sys\.modules)|\bbuiltins\.\w+ = |= globals\(\)"
    r"|global_enum|\._convert_\("
)

_ANNOTATION = re.compile(r"->[^:]*|(?:^|[(,])\s{0,80}\**[\w.]+ ?:[^=]*")
_OPEN_ANNOTATION = re.compile(r"(?:^[\w.]+:|->) [^=]*\[$")
_LONGEST_ANNOTATION = 50
_LOOP = re.compile(r"(?:async for|for|while)\b")
_TARGETS = re.compile(r"([\w, ]+?)(?::[^=]*)? = ")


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
        [(found, _line(old_lines, found.line).strip()) for found in old],
        [(found, _line(lines, found.line).strip()) for found in new],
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
    names = _UndefinedNames(file.path, lines)
    # A line that has the same problem twice gets one report.
    for found in dict.fromkeys(_introduced(change, linted, lines)):
        is_test_style = found.rule in POINTLESS.split() and is_test(file.path)
        if is_test_style or has_python_tag(_line(lines, found.line)):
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


def _line(lines: Sequence[str], number: int) -> str:
    return "".join(lines[number - 1 : number])[:_LINE_LENGTH]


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


class _UndefinedNames:
    """Whether a name that ruff finds undefined really fails when the code runs."""

    def __init__(self, path: str, lines: Sequence[str]) -> None:
        source = "\n".join(lines)
        self._makes_names = bool(_HOSTED_FILE.search(path) or _MAKES_NAMES.search(source))
        self._lazy_annotations = "from __future__ import annotations" in source
        # ruff reads annotations after the whole module, as the newest Python does.
        self._deleted = set(re.findall(r"(?m)^del (\w+)", source))
        self._lines = lines
        self._set_in_loop = _set_in_loop(lines)

    def lookup_fails(self, name: str, number: int) -> bool:
        # An earlier pass of the loop may have set it.
        if self._set_in_loop.get(number, {}).get(name, 0) > number:
            return False
        line = _line(self._lines, number)
        if self._makes_names or _PROVIDED_NAME.fullmatch(name):
            return False
        # Braces may be an f-string's, or a dictionary's that looks like an annotation.
        if "{" in line or name not in line:
            return True
        code = without_strings(line)
        if self._lazy_annotations or name in self._deleted:
            code = "" if self._continues_annotation(number) else _ANNOTATION.sub("", code)
        return name in re.findall(r"\w+", code)

    def _continues_annotation(self, number: int) -> bool:
        """Whether the line is indented inside the brackets of an annotation that starts above."""
        indent = _indent(self._lines[number - 1])
        for line in reversed(self._lines[max(number - _LONGEST_ANNOTATION, 0) : number - 1]):
            if line.strip() and _indent(line) < indent:
                code, indent = without_strings(line[:_LINE_LENGTH]).strip(), _indent(line)
                if _OPEN_ANNOTATION.search(code):
                    return True
                if not code.endswith("["):
                    break
        return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _set_in_loop(lines: Sequence[str]) -> dict[int, dict[str, int]]:
    """For each line in a loop, the last line on which the outermost loop assigns each name."""
    loops = {}
    loop_indent: int | None = None
    assigned: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        code = line.strip()[:_LINE_LENGTH]
        if not code or code[0] in "#)]}":
            continue
        indent = _indent(line)
        if loop_indent is None or indent <= loop_indent:
            loop_indent, assigned = indent if _LOOP.match(code) else None, {}
        else:
            loops[number] = assigned
            if targets := _TARGETS.match(code):
                assigned.update(dict.fromkeys(re.findall(r"\w+", targets[1]), number))
    return loops
