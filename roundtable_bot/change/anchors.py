"""Turning a model's path and line into a `Place`, and finding that place again after a push."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from roundtable_bot.change.line_index import Anchor, LineIndex
from roundtable_bot.change.model import Change
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.reports import Place

_DIGEST_CHARACTERS = 20
_MAX_MOVE_CANDIDATES = 50
# Shorter lines, such as `return None`, turn up anywhere.
_MIN_DISTINCTIVE_CHARACTERS = 16


def place_of(change: Change, path: object, line: object, end_line: object) -> Place:
    """The lines that a model named if they exist, or else their file, or else the whole change."""
    known = _known_path(change, path) if isinstance(path, str) else None
    if known is None:
        return _whole_change(change)
    first, last = _number(line), _number(end_line)
    index = _line_index(change, known) if first else None
    if not first or index is None or first > len(index.lines):
        return _whole_file(change, known)
    last = last if last and first <= last <= len(index.lines) else None
    return _lines(change, known, index, first, last)


def relocate(change: Change, place: Place) -> tuple[Place, bool]:
    """Where a place from an earlier head is now, and whether what it is about has changed."""
    path = None if place.path is None else _present_path(change, place.path)
    whole = _whole_change(change) if path is None else _whole_file(change, path)
    if place.path is None or place.line is None:
        return whole, whole.anchor != place.anchor
    anchor = Anchor.parse(place.anchor)
    index = None if path is None else _line_index(change, path)
    old_start, length = place.line - 1, (place.end_line or place.line) - place.line + 1

    def starting_at(path: str, index: LineIndex, start: int) -> Place:
        end = place.end_line and min(start + length, len(index.lines))
        return _lines(change, path, index, start + 1, end)

    def matches(paths: Iterable[str]) -> Iterator[tuple[str, LineIndex, int]]:
        for each in paths:
            other = _line_index(change, each) if anchor else None
            if anchor and other and (start := other.find(anchor, old_start, length)) is not None:
                yield each, other, start

    candidates = partial(_move_candidates, change, place.path)
    for each, other, start in matches([path] if path and index else candidates()):
        # In another file, the same line alone proves nothing.
        if each == path or (anchor and other.has_same_context(anchor, start, length)):
            return starting_at(each, other, start), False
    # If the change adds the very same lines to another file, voters must see them there.
    for each, other, start in matches(each for each in candidates() if each != place.path):
        size = sum(len(line.strip()) for line in other.lines[start : start + length])
        if start + 1 in change.files[each].added and size >= _MIN_DISTINCTIVE_CHARACTERS:
            return starting_at(each, other, start), True
    if path is None or index is None:
        return whole, True
    start = index.nearest(anchor, old_start, length) if anchor else old_start
    return starting_at(path, index, min(start, len(index.lines) - 1)), True


def _whole_change(change: Change) -> Place:
    tree = change.after.repository.read_object(f"{change.after.commit}^{{tree}}")
    blob = tree.id[:_DIGEST_CHARACTERS] if tree else ""
    return Place(anchor=change.digest[:_DIGEST_CHARACTERS], blob=blob)


def _whole_file(change: Change, path: str) -> Place:
    # A file outside the diff has no patch, so its blob id is used.
    digest = change.files[path].digest if path in change.files else change.after.entries[path].id
    return Place(path, anchor=digest[:_DIGEST_CHARACTERS], blob=_blob(change, path))


def _lines(change: Change, path: str, index: LineIndex, first: int, last: int | None) -> Place:
    anchor = index.anchor(first - 1, last or first)
    return Place(path, first, last, str(anchor), _blob(change, path))


def _blob(change: Change, path: str) -> str:
    entry = change.after.entries.get(path)
    return entry.id[:_DIGEST_CHARACTERS] if entry else "deleted"


def _number(value: object) -> int | None:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}", value.strip()):
        value = int(value)
    return value if type(value) is int and value > 0 else None


def _known_path(change: Change, given: str) -> str | None:
    # The path as given comes first: a repository may have a folder named `a`.
    plain = given.strip().removeprefix("./")
    forms = (given, plain, re.sub(r"^[ab]/", "", plain))
    return next((path for form in forms if (path := _present_path(change, form))), None)


def _present_path(change: Change, path: str) -> str | None:
    if path in change.files or path in change.after.entries:
        return path
    if path not in change.before.entries:
        return None
    return next((file.path for file in change.files.values() if file.old_path == path), None)


def _move_candidates(change: Change, old_path: str) -> list[str]:
    """Where a file may have gone that the branch itself had added or renamed.

    No rename shows for those, since the diff knows only the merge base and the head.
    """
    name = old_path.rpartition("/")[2]
    suffix = name.rpartition(".")[2]
    paths = [file.path for file in change.files.values() if file.kind != "deleted"]
    paths.sort(
        key=lambda path: (
            path.rpartition("/")[2] != name,
            change.files[path].kind == "modified",
            not path.endswith(suffix),
        )
    )
    return paths[:_MAX_MOVE_CANDIDATES]


def _line_index(change: Change, path: str) -> LineIndex | None:
    """None if the head has no lines there."""
    if path in change.files and change.files[path].content == "binary":
        return None
    return _cached_index(change.after, path)


@lru_cache(maxsize=64)
def _cached_index(tree: Tree, path: str) -> LineIndex | None:
    lines = tree.lines(path)
    return LineIndex(lines) if lines else None
