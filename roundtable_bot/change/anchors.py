"""Places in a change: taking them from a model, and finding them again after a push."""

import re
from functools import lru_cache

from roundtable_bot.change.line_index import Anchor, LineIndex
from roundtable_bot.change.model import Change
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.reports import Place

_DIGEST_CHARACTERS = 20
_MAX_NEW_HOMES = 50
# Shorter lines, such as `return None`, turn up anywhere.
_TELLING_CHARACTERS = 16


def place_of(change: Change, path: object, line: object, end_line: object) -> Place:
    """The nearest thing to what was said that is really there."""
    known = _known_path(change, path) if isinstance(path, str) else None
    if known is None:
        return _whole_change(change)
    first, last = _number(line), _number(end_line)
    outline = _outline(change, known) if first else None
    if not first or outline is None or first > len(outline.lines):
        return _whole_file(change, known)
    return _lines(
        change,
        known,
        outline,
        first,
        last if last and first <= last <= len(outline.lines) else None,
    )


def relocate(change: Change, place: Place) -> tuple[Place, bool]:
    """Where a place from an earlier head is now, and whether what it is about has changed."""
    path = None if place.path is None else _present_path(change, place.path)
    whole = _whole_change(change) if path is None else _whole_file(change, path)
    if place.path is None or place.line is None:
        return whole, whole.anchor != place.anchor
    anchor = Anchor.read(place.anchor)
    outline = None if path is None else _outline(change, path)
    was, length = place.line - 1, (place.end_line or place.line) - place.line + 1
    if anchor:
        for home in [path] if path and outline else _new_homes(change, place.path):
            there = _outline(change, home)
            start = there.find(anchor, was, length) if there else None
            # In another file, the same line alone proves nothing.
            if (
                there
                and start is not None
                and (home == path or there.is_familiar(anchor, start, length))
            ):
                return _lines(
                    change, home, there, start + 1, place.end_line and start + length
                ), False
        if moved := _moved_to_another_file(change, place, anchor, length):
            return moved, True
    if path is None or outline is None:
        return whole, True
    start = outline.nearest(anchor, was, length) if anchor else min(was, len(outline.lines) - 1)
    end = place.end_line and min(start + length, len(outline.lines))
    return _lines(change, path, outline, start + 1, end), True


def _moved_to_another_file(
    change: Change, place: Place, anchor: Anchor, length: int
) -> Place | None:
    """Where the change has added the very same lines. Voters must see them there."""
    for home in _new_homes(change, place.path or ""):
        there = _outline(change, home) if home != place.path else None
        start = there.find(anchor, (place.line or 1) - 1, length) if there else None
        if there and start is not None and start + 1 in change.files[home].added:
            text = "".join(line.strip() for line in there.lines[start : start + length])
            if len(text) >= _TELLING_CHARACTERS:
                return _lines(change, home, there, start + 1, place.end_line and start + length)
    return None


def _whole_change(change: Change) -> Place:
    tree = change.after.repository.read_object(f"{change.after.commit}^{{tree}}")
    blob = tree.id[:_DIGEST_CHARACTERS] if tree else ""
    return Place(anchor=change.digest[:_DIGEST_CHARACTERS], blob=blob)


def _whole_file(change: Change, path: str) -> Place:
    # A file outside the diff has no patch, so its content stands in.
    digest = change.files[path].digest if path in change.files else change.after.entries[path].id
    return Place(path, anchor=digest[:_DIGEST_CHARACTERS], blob=_blob(change, path))


def _lines(change: Change, path: str, outline: LineIndex, first: int, last: int | None) -> Place:
    anchor = outline.anchor(first - 1, last or first)
    return Place(path, first, last, str(anchor), _blob(change, path))


def _blob(change: Change, path: str) -> str:
    entry = change.after.entries.get(path)
    return entry.id[:_DIGEST_CHARACTERS] if entry else "deleted"


def _number(value: object) -> int | None:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}", value.strip()):
        value = int(value)
    return value if type(value) is int and value > 0 else None


def _known_path(change: Change, said: str) -> str | None:
    # The path as given comes first: a repository may have a folder named `a`.
    plain = said.strip().removeprefix("./")
    forms = (said, plain, re.sub(r"^[ab]/", "", plain))
    return next((path for form in forms if (path := _present_path(change, form))), None)


def _present_path(change: Change, path: str) -> str | None:
    if path in change.files or path in change.after.entries:
        return path
    if path not in change.before.entries:
        return None
    return next((file.path for file in change.files.values() if file.old_path == path), None)


def _new_homes(change: Change, lost: str) -> list[str]:
    """Where a file may have gone that the branch itself had added or renamed.

    No rename shows for those, since the diff knows only the merge base and the head.
    """
    name = lost.rpartition("/")[2]
    suffix = name.rpartition(".")[2]
    paths = [file.path for file in change.files.values() if file.kind != "deleted"]
    paths.sort(
        key=lambda path: (
            path.rpartition("/")[2] != name,
            change.files[path].kind == "modified",
            not path.endswith(suffix),
        )
    )
    return paths[:_MAX_NEW_HOMES]


def _outline(change: Change, path: str) -> LineIndex | None:
    """None if the head has no lines there."""
    if path in change.files and change.files[path].content == "binary":
        return None
    return _outline_in(change.after, path)


@lru_cache(maxsize=64)
def _outline_in(tree: Tree, path: str) -> LineIndex | None:
    lines = tree.lines(path)
    return LineIndex(lines) if lines else None
