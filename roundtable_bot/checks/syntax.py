"""The check `syntax`: Python, JSON, YAML and TOML files that the change breaks.

Data files are read as leniently as common tools read them.
"""

import json
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

import yaml

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks import conflicts, ruff_process
from roundtable_bot.checks.base import ReportKeys
from roundtable_bot.checks.edits import base_path
from roundtable_bot.checks.file_kinds import is_fixture, is_template, is_template_path, is_test
from roundtable_bot.core.reports import Place, Report, Severity

_LANGUAGES = {
    **dict.fromkeys(("json", "jsonc", "jsonl", "ndjson", "ipynb"), "JSON"),
    **dict.fromkeys(("yaml", "yml"), "YAML"),
    "toml": "TOML",
}
# IPython runs scripts with lines such as `%matplotlib inline` and `!pip install`.
_IPYTHON_MAGIC = re.compile(r"%%?(?:matplotlib|load_ext|autoreload|time|pip|run)|!(?:pip|wget) ")
_MAX_DEPTH = 200
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = re.compile(rf"({_JSON_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_JSON_STRING})|,(?=\s*+[\]}}])")
_SPACE = re.compile(r"[ \t\r\n]*")
_STRICT_JSON = re.compile(r"(?:^|/)(?:package|package-lock|composer)\.json$|\.ipynb$")
_RELAXED_JSON = re.compile(
    r"[tj]sconfig|\.vscode/|\.zed/|devcontainer|\.jsonc$|rc\.json$|settings[^/]*\.json$"
    r"|(?:^|/)(?:deno|bun|biome|turbo|nx|rush|typedoc|tslint|cspell|renovate|wrangler|launch|tasks"
    r"|keybindings|api-extractor|language-configuration|pyrightconfig|babel\.config)\.json$"
)
# What libyaml refuses although it is valid, and PyYAML's own slower parser reads.
_LIBYAML_LIMIT = re.compile(
    "where an indentation space is expected|unknown directive|incompatible YAML|unexpected ':'"
    "|invalid Unicode character escape"
)
# Valid YAML 1.2 that both parsers refuse, and a common spelling with the same line count.
_RARE_YAML = (
    (re.compile(r"(?m)^[ \t]++(?=#|\r?$)"), ""),  # Tabs on a line with no content.
    (re.compile(r"(?<=[^\t\n])\t++"), " "),  # Tabs that separate, rather than indent.
    (re.compile(r"(?m)^\t++(?=[\[\]{}])"), ""),
    (re.compile(r"([\[,{] *+|: ++):++(?=\w)"), r"\1"),  # Symbols, as in `[:day, :month]`.
    (re.compile(r"(?m)^\.\.\.(?=\s|\Z)"), "---"),  # A document with no start marker.
)


@dataclass(frozen=True, slots=True)
class ParseFailure:
    line: int | None
    message: str
    # False if some reader may accept the file.
    certain: bool = True


_TOO_DEEP = ParseFailure(None, "it nests too deeply to be checked", certain=False)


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
    parse = {"JSON": json_failure, "YAML": yaml_failure, "TOML": toml_failure}[language]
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
        or is_template(file, lines, language, line)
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


def json_failure(path: str, text: str) -> ParseFailure | None:
    failure = _json_values_failure(text)
    if failure is None or _STRICT_JSON.search(path.lower()):
        return failure
    plain = _JSON_COMMENT.sub(_blank, text)
    # A reader that takes comments takes trailing commas too.
    if plain != text or _RELAXED_JSON.search(path.lower()):
        return _json_values_failure(_TRAILING_COMMA.sub(_blank, plain))
    return failure


def _blank(match: re.Match[str]) -> str:
    if match[0].startswith("/*") and not match[0].endswith("*/"):
        return match[0]
    return match[1] or " " + "\n" * match[0].count("\n")


def _json_values_failure(text: str) -> ParseFailure | None:
    """Any number of values, each starting on a new line: so also JSON Lines and empty files."""
    decoder = json.JSONDecoder(parse_int=len, parse_float=len, object_pairs_hook=len)
    end = 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            if end and "\n" not in space[0]:
                raise json.JSONDecodeError("Extra data", text, end)
            _, end = decoder.raw_decode(text, space.end())
    except json.JSONDecodeError as error:
        return ParseFailure(error.lineno, error.msg.removesuffix(" at").removesuffix(" starting"))
    except RecursionError:
        return _TOO_DEEP
    return None


def yaml_failure(path: str, text: str) -> ParseFailure | None:
    failure = _yaml_failure(text)
    if failure is None or not failure.certain:
        return failure
    plain = text
    for spelling, common in _RARE_YAML:
        plain = spelling.sub(common, plain)
    if plain == text:
        return failure
    return _yaml_failure(plain) or replace(failure, certain=False)


def _yaml_failure(text: str, *, fast: bool = True) -> ParseFailure | None:
    # Events only: no tag is looked up and no alias expanded.
    loader = yaml.CBaseLoader if fast and yaml.__with_libyaml__ else yaml.BaseLoader
    anchors: set[str | None] = set()
    depth = 0
    try:
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                line = event.start_mark.line + 1 if event.start_mark else None
                return ParseFailure(line, "an alias has no anchor before it")
            if isinstance(event, yaml.NodeEvent):
                anchors.add(event.anchor)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                return _TOO_DEEP
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):
            return _TOO_DEEP
        if fast and _LIBYAML_LIMIT.search(error.problem or ""):
            return _yaml_failure(text, fast=False)
        # An unclosed quote or a missing colon is noticed only further down.
        scanning = (error.context or "").startswith("while scanning")
        mark = (scanning and error.context_mark) or error.problem_mark
        message = " ".join(filter(None, (error.problem, error.context)))
        # YAML 1.2 allows more in an anchor's name than this parser does.
        newer = mark and "an anchor" in message
        return ParseFailure(mark.line + 1 if mark else None, message, certain=not newer)
    except (ValueError, OverflowError):
        return ParseFailure(None, "an escape names no Unicode character")
    except yaml.YAMLError:
        return ParseFailure(None, "it holds a control character", certain=False)
    return None


def toml_failure(path: str, text: str) -> ParseFailure | None:
    # Imported here, as is tomlkit, since most changes have no TOML file.
    import tomllib

    # The parser's cost grows with the square of a dotted key's length.
    keys = re.findall(r"(?m)^[^=\n#,]{400,}", text)
    if any(key.count(".") > _MAX_DEPTH for key in keys):
        return _TOO_DEEP
    try:
        tomllib.loads(text)
    except RecursionError:
        return _TOO_DEEP
    except ValueError as error:
        if _is_newer_toml(text):
            return None
        message, _, where = str(error).partition(" (at ")
        line = re.search(r"\d+", where)
        return ParseFailure(int(line[0]) if line else text.count("\n") + 1, message)
    return None


def _is_newer_toml(text: str) -> bool:
    """tomlkit is slower than the standard library, but it reads TOML 1.1."""
    import tomlkit

    try:
        tomlkit.parse(text)
    except (tomlkit.exceptions.TOMLKitError, ValueError, RecursionError):
        return False
    return True
