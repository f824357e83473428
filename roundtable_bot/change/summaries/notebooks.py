"""Leaves a Jupyter notebook's images and long outputs out of its patch, and keeps its cells."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from roundtable_bot.change.hunks import HunkText, parse
from roundtable_bot.change.model import FileChange, Hunk
from roundtable_bot.change.summaries.values import MALFORMED
from roundtable_bot.change.tree import Tree

# Base64 that opens with the signature of a PNG, JPEG or GIF.
_IMAGE = re.compile(
    r'("image/(?:png|jpeg|gif)": ?")((?:iVBORw0KGg|/9j/|R0lGOD)[A-Za-z0-9+/=\\]{1000,})(?=")'
)
_IMAGES_NOTE = "Its embedded images were left out of the review."
_OUTPUTS_NOTE = "Its long cell outputs were summarised."
_LONGEST_SHOWN = 600
_KIND = re.compile(r'"(?:(\w+/[\w.+-]{1,60})":|(?:ename|name)": "(\w{1,60})")')
_SPACE = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def abridge_notebook(file: FileChange, before: Tree, after: Tree) -> FileChange:
    # Only in valid JSON can it be told what is no part of a cell's source.
    try:
        old = _output_lines(before.text(file.old_path) if file.old_path else None)
    except MALFORMED:
        old = []
    with suppress(*MALFORMED):
        new = _output_lines(after.text(file.path) if file.kind != "deleted" else None)
        plain = _IMAGE.sub(
            lambda found: f"{found[1]}[an image of {len(found[2])} characters, left out]",
            file.patch,
        )
        header, hunks = parse(plain)
        short = header + "".join(str(part) for each in hunks for part in _parts(each, old, new))
        notes = [_IMAGES_NOTE] * (plain != file.patch) + [_OUTPUTS_NOTE] * (short != plain)
        if notes:
            return replace(file, abridged=short, note=" ".join(filter(None, [file.note, *notes])))
    return file


def _output_lines(text: str | None) -> list[int]:
    """Where each run of lines with nothing but output starts and ends, in one sorted list."""
    if text is None:
        return []
    if not isinstance(json.loads(text)["cells"], list):
        raise TypeError("not a notebook")
    edges, line, position = [], 1, 0
    for cells in (start for key, start, _ in _members(text, text.index("{")) if key == "cells"):
        for _, cell, _ in _members(text, cells):
            for key, start, end in _members(text, cell):
                if key == "outputs":
                    first = line + text.count("\n", position, start)
                    line, position = first + text.count("\n", start, end), end
                    # The lines of its brackets may hold other things too.
                    edges += [first + 1, line] if line > first + 1 else []
    return edges


def _members(text: str, opening: int) -> Iterator[tuple[str | None, int, int]]:
    """The key, start and end of each value in the object or array that opens there."""
    at = _skip(text, opening + 1)
    while text[opening] in "{[" and text[at] not in "}]":
        key = None
        if text[opening] == "{":
            key, at = _DECODER.raw_decode(text, at)
        start = _skip(text, at)
        end = _DECODER.raw_decode(text, start)[1]
        yield key, start, end
        at = _skip(text, end)


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    assert space
    return space.end()


def _parts(hunk: HunkText, old_edges: list[int], new_edges: list[int]) -> Iterator[HunkText]:
    """One line stands for each long run of output. A new hunk follows, so numbers stay true."""
    # An empty range is numbered by the line before it.
    old = hunk.span.old_start + (not hunk.span.old_count)
    new = hunk.span.new_start + (not hunk.span.new_count)
    rows = []
    for line in hunk.lines:
        sign = line[0]
        in_old, in_new = bisect_right(old_edges, old) % 2, bisect_right(new_edges, new) % 2
        is_output = {"-": in_old, "+": in_new, " ": in_old and in_new}.get(sign, False)
        rows.append((bool(is_output), old, new, line))
        old, new = old + (sign in "- "), new + (sign in "+ ")
    kept: list[tuple[bool, int, int, str]] = []
    has_cut = False
    for is_output, group in groupby(rows, key=lambda row: row[0]):
        run = list(group)
        lines = [row[3] for row in run]
        if not is_output or sum(map(len, lines)) <= _LONGEST_SHOWN:
            kept += run
            continue
        has_cut = True
        yield _hunk([*kept, (*run[0][:3], _placeholder(lines))], hunk.heading)
        kept = []
    if kept:
        yield _hunk(kept, hunk.heading) if has_cut else hunk


def _placeholder(lines: list[str]) -> str:
    added, removed = (sum(line[0] == sign for line in lines) for sign in "+-")
    kinds = dict.fromkeys(a or b for line in lines for a, b in _KIND.findall(line[:200]))
    about = f" ({', '.join(list(kinds)[:10])})" if kinds else ""
    sign = "+" if added else "-" if removed else " "
    return f"{sign}[cell output{about}, left out: {added} lines added, {removed} removed]"


def _hunk(rows: list[tuple[bool, int, int, str]], heading: str) -> HunkText:
    (_, old, new, _), lines = rows[0], [row[3] for row in rows]
    old_count, new_count = (sum(line[0] in signs for line in lines) for signs in ("- ", "+ "))
    span = Hunk(old - (not old_count), old_count, new - (not new_count), new_count)
    text = "".join(f"{line}\n" for line in lines)
    return HunkText(span, heading, text, 0, len(text))
