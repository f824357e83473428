"""The tools of a seat of any kind. They read git objects, and none that is later than the head."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from roundtable_bot.change.line_history import LineEdit, line_history
from roundtable_bot.change.model import Change
from roundtable_bot.change.pieces import with_line_numbers
from roundtable_bot.change.symbols import find_symbol
from roundtable_bot.change.tree import MAX_MATCHES, SearchMatch, Tree, normalise
from roundtable_bot.errors import UsageError
from roundtable_bot.masking import Masker
from roundtable_bot.render import render
from roundtable_bot.seats.untrusted import count

MAX_RESULT_CHARACTERS = 24_000
# These read every file, so a partial clone should first fetch them in one go.
SEARCHING_TOOLS = ("search", "find_symbol")
_LONGEST_LINE = 2_000
_MOST_PATHS = 300
_MOST_DEFINITIONS = 30
_MOST_USES = 100
_MOST_COMMITS = 8
_LONGEST_MESSAGE = 800
_LONGEST_EDIT = 2_000


@dataclass(frozen=True, slots=True)
class Tools:
    """With no change, there are only the tools that read, list and search one commit."""

    tree: Tree
    change: Change | None = None

    def definitions(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `description` and `parameters`, which is a JSON schema."""
        more = _definitions("seats/review-tools.json") if self.change else []
        return [*_definitions("seats/tools.json"), *more]

    def run(self, name: str, arguments: Mapping[str, Any]) -> str:
        """A wrong call raises UsageError, with a message that lets the model correct it."""
        path = str(arguments.get("path") or "")
        start, end = count(arguments.get("start")) or 1, count(arguments.get("end"))
        match name, self.change:
            case "read_file", _:
                return _read(self.tree, path, start, end)
            case "list_files", _:
                return _list(self.tree, path)
            case "search", _:
                return _search(self.tree, str(arguments.get("pattern") or ""), path)
            case "find_symbol", Change():
                return _symbol(self.tree, str(arguments.get("name") or ""), path)
            case "read_base_file", Change() as change:
                return _read(change.before, _base_path(change, path), start, end)
            case "read_diff", Change() as change:
                return _diff(change, path, start)
            case "line_history", Change() as change:
                if str(arguments.get("base")).lower() == "true":
                    return _history(change.before, _base_path(change, path), start, end)
                return _history(self.tree, path, start, end)
        names = ", ".join(tool["name"] for tool in self.definitions())
        raise UsageError(f"There is no such tool. Use one of {names}.")


@cache
def _definitions(template: str) -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = json.loads(render(template))
    return tools


def _base_path(change: Change, path: str) -> str:
    file = change.files.get(normalise(path))
    if file and file.old_path is None:
        raise UsageError(f"The change adds {path!r}, so the base has no version of it.")
    return file.old_path if file and file.old_path else path


def _diff(change: Change, path: str, start: int) -> str:
    if not path:
        return _page([f"{file.path} ({file.kind})" for file in change.files.values()], start)
    path = normalise(path)
    renamed = (file for file in change.files.values() if file.old_path == path)
    if not (file := change.files.get(path) or next(renamed, None)):
        raise UsageError(f"The change does not touch {path!r}. Leave `path` out to list its files.")
    lines = with_line_numbers(file.abridged or file.patch).removesuffix("\n").split("\n")
    return _page([f"[{file.note}]", *lines] if file.note else lines, start)


def _page(lines: list[str], start: int) -> str:
    shown = _bounded(map(_clipped, lines[start - 1 :]))
    if (following := start + len(shown)) <= len(lines):
        shown.append(f"[{len(lines)} lines in all. Go on with start={following}.]")
    return "\n".join(shown) or f"No such lines: there are {len(lines)}."


def _history(tree: Tree, path: str, start: int, end: int) -> str:
    length = len(_lines(tree, path))
    if start > length:
        raise UsageError(f"No such lines: the file has {length}.")
    last = min(max(start, end), length)
    edits = line_history(tree, normalise(path), start, last, _MOST_COMMITS + 1)
    shown = [_edit(edit) for edit in edits[:_MOST_COMMITS]]
    if len(edits) > _MOST_COMMITS:
        shown.append("[Older commits are left out.]")
    return "\n\n".join(shown) or "Git shows no commit for these lines."


def _edit(edit: LineEdit) -> str:
    if edit.is_cut_off:
        return (
            f"[This clone is shallow: its history ends at {edit.commit[:12]} of {edit.date}. "
            "The lines were already there, or came with that commit.]"
        )
    # The log's masker knows the secrets of the diff, but not those that were removed long ago.
    mask = Masker({}).mask
    message = _cut(mask(edit.message), _LONGEST_MESSAGE)
    patch = _cut(mask(edit.patch), _LONGEST_EDIT)
    return f"commit {edit.commit[:12]} of {edit.date}\n{message}\n\n{patch}"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]} [cut short]"


def _symbol(tree: Tree, name: str, folder: str) -> str:
    _require_folder(tree, folder)
    symbol = find_symbol(tree, name, folder)
    if not (symbol.definitions or symbol.uses):
        return "No line has this name."
    lines = [
        "Likely definitions:" if symbol.definitions else "No line looks like its definition.",
        *map(_match, symbol.definitions[:_MOST_DEFINITIONS]),
        "Other lines with this name:" if symbol.uses else "No other line has this name.",
        *map(_match, symbol.uses[:_MOST_USES]),
    ]
    rest = [*symbol.definitions[_MOST_DEFINITIONS:], *symbol.uses[_MOST_USES:]]
    counts = Counter(match.path for match in rest)
    lines += [f"[{more} more in {path}]" for path, more in counts.items()]
    shown = _bounded(lines)
    if len(shown) < len(lines) or symbol.is_cut:
        shown.append("[There may be more. Narrow the path.]")
    return "\n".join(shown)


def _match(match: SearchMatch) -> str:
    return f"{match.path}:{match.line}: {match.text}"


def _require_folder(tree: Tree, folder: str) -> None:
    if not tree.paths(folder):
        raise UsageError(f"There is no file or folder {folder!r}.")


def _lines(tree: Tree, path: str) -> Sequence[str]:
    if (lines := tree.lines(path)) is None:
        raise UsageError(f"There is no file {path!r}. Paths start at the repository's top folder.")
    return lines


def _read(tree: Tree, path: str, start: int, end: int) -> str:
    lines = _lines(tree, path)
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
    _require_folder(tree, folder)
    matches = tree.search(pattern, folder)
    shown = _bounded(map(_match, matches))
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
