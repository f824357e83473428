"""Whether a JSON, YAML or TOML file parses, read as leniently as common tools do."""

import json
import re
from dataclasses import dataclass, replace

import yaml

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
