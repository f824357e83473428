"""The read, list and search tools. They see one commit's files and nothing else."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from roundtable_bot.change.tree import MAX_MATCHES, Tree
from roundtable_bot.errors import RoundtableError, TurnError, UsageError
from roundtable_bot.render import render
from roundtable_bot.seats.api.conversation import ToolCall, ToolResult
from roundtable_bot.seats.untrusted import count, json_or_text

MAX_CALLS_PER_ROUND = 12
MAX_RESULT_CHARACTERS = 24_000
_LONGEST_LINE = 2_000
_MOST_PATHS = 300


@cache
def definitions() -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = json.loads(render("seats/tools.json"))
    return tools


def run_tools(tree: Tree | None, calls: Sequence[ToolCall]) -> list[ToolResult]:
    """A wrong call is the model's to correct, so it gets a message and the turn goes on."""
    results = []
    for index, call in enumerate(calls):
        try:
            if index >= MAX_CALLS_PER_ROUND:
                raise UsageError(f"Not run: at most {MAX_CALLS_PER_ROUND} calls at a time.")
            text, failed = _run(tree, call), False
        except UsageError as error:
            text, failed = str(error)[:_LONGEST_LINE], True
        except RoundtableError as error:
            raise TurnError(str(error)) from error
        results.append(ToolResult(call.id, text.encode(errors="replace").decode(), failed))
    return results


def _run(tree: Tree | None, call: ToolCall) -> str:
    if tree is None:
        raise UsageError("There are no tools for this request. Answer from what you have.")
    given = call.arguments or {}
    arguments = json_or_text(given) if isinstance(given, str) else given
    if not isinstance(arguments, dict):
        raise UsageError("The arguments must be one JSON object.")
    path = str(arguments.get("path") or "")
    if call.name == "read_file":
        return _read(tree, path, count(arguments.get("start")) or 1, count(arguments.get("end")))
    if call.name == "list_files":
        return _list(tree, path)
    if call.name == "search":
        return _search(tree, str(arguments.get("pattern") or ""), path)
    raise UsageError("There is no such tool. Use read_file, list_files or search.")


def _read(tree: Tree, path: str, start: int, end: int) -> str:
    lines = tree.lines(path)
    if lines is None:
        raise UsageError(f"There is no file {path!r}. Paths start at the repository's top folder.")
    numbers = range(start, min(end or len(lines), len(lines)) + 1)
    shown = _bounded(f"{number}\t{_clipped(lines[number - 1])}" for number in numbers)
    if len(shown) < len(numbers):
        shown.append(f"[{len(lines)} lines in all. Go on with start={start + len(shown)}.]")
    return "\n".join(shown) or f"No such lines: the file has {len(lines)}."


def _list(tree: Tree, folder: str) -> str:
    paths = tree.paths(folder)
    if not paths:
        raise UsageError(f"There is no folder {folder!r}. Leave `path` out for the top folder.")
    depth = max(path.count("/") for path in paths)
    while len(paths) > _MOST_PATHS and depth:
        folded = list(dict.fromkeys(_folded_to(depth, path) for path in paths))
        if len(folded) == 1:
            break
        paths, depth = folded, depth - 1
    shown = _bounded(paths)
    if len(shown) < len(paths):
        shown.append(f"[{len(paths) - len(shown)} more are left out.]")
    return "\n".join(shown)


def _folded_to(depth: int, path: str) -> str:
    parts = path.split("/", depth)
    return "/".join(parts[:depth]) + "/" if len(parts) > depth else path


def _search(tree: Tree, pattern: str, folder: str) -> str:
    if not tree.paths(folder):
        raise UsageError(f"There is no file or folder {folder!r}.")
    matches = tree.search(pattern, folder)
    shown = _bounded(f"{match.path}:{match.line}: {match.text}" for match in matches)
    if len(shown) < len(matches) or len(matches) == MAX_MATCHES:
        shown.append("[There may be more. Narrow the pattern or the path.]")
    return "\n".join(shown) or "No line matches."


def _clipped(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [line cut short]"


def _bounded(lines: Iterable[str]) -> list[str]:
    kept, size = [], 0
    for line in lines:
        size += len(line) + 1
        if size > MAX_RESULT_CHARACTERS:
            break
        kept.append(line)
    return kept
