"""Splitting a file's patch into pieces that fit a prompt, and numbering its lines for a model."""

from collections.abc import Iterator
from dataclasses import dataclass

from roundtable_bot.change.hunks import HunkText, count_signs, parse
from roundtable_bot.change.model import FileChange, Hunk

# Charged for each `@@` line whatever its length, since a rebase changes its numbers and heading.
_HUNK_LINE_CHARACTERS = 120
# The parts of a long line overlap, so that any statement this short is whole in one of them.
_MAX_OVERLAP = 500
_MIN_LINE_PART = 320


@dataclass(frozen=True, slots=True)
class _LinePart(HunkText):
    """Some characters of one line that is longer than a piece."""

    sign: str
    # The no-newline marker, if the line has one and this is its last part.
    marker: str

    def __str__(self) -> str:
        return f"{self.first_line}{self.sign}{self.text[self.start : self.end]}\n{self.marker}"


@dataclass(frozen=True, slots=True)
class Piece:
    header: str
    hunks: tuple[HunkText, ...]
    # The head's lines that it spans. A piece that only removes names the line before; 0 if none.
    first_line: int
    last_line: int

    @property
    def patch(self) -> str:
        """Made on demand: kept, the pieces would be a second copy of the change."""
        return self.header + "".join(map(str, self.hunks))

    @property
    def splits_a_line(self) -> bool:
        return any(isinstance(hunk, _LinePart) for hunk in self.hunks)

    @property
    def size(self) -> int:
        return len(self.patch)


def split_patch(file: FileChange, limit: int) -> list[Piece]:
    """Whole unified diffs of about `limit` characters at most. A longer line is split."""
    header, hunks = parse(file.abridged or file.patch)
    if not hunks:
        return [Piece(header, (), 0, 0)]
    room = max(limit - len(header), limit // 2)
    if file.summary is not None:
        return [Piece(header + part, (), 0, 0) for part in _summary_parts(file.summary, room)]
    groups: list[list[HunkText]] = []
    used = 0
    for hunk in hunks:
        for part in _parts(hunk, room - _HUNK_LINE_CHARACTERS):
            size = _HUNK_LINE_CHARACTERS + part.end - part.start
            if isinstance(part, _LinePart):
                size += len(part.marker) + 2
            if not groups or used + size > room:
                groups.append([])
                used = 0
            groups[-1].append(part)
            used += size
    return [_piece(header, group) for group in groups]


def with_line_numbers(patch: str) -> str:
    """One file's patch with the head's line number in front of each added and context line."""
    header, hunks = parse(patch)
    width = len(
        str(max((hunk.span.new_start + hunk.span.new_count - 1 for hunk in hunks), default=0))
    )
    shown = [header]
    for hunk in hunks:
        shown.append(hunk.first_line)
        shown += [f"{str(at or '').rjust(width)} {line}\n" for at, line in hunk.numbered()]
    return "".join(shown)


def _summary_parts(summary: str, room: int) -> Iterator[str]:
    """Each part repeats the heading that its first line is under. Other lines are indented."""
    part = heading = ""
    for whole in summary.splitlines():
        is_heading, step = not whole.startswith(" "), room // 2
        for start in range(0, len(whole), step):
            line = f"{'    ' * bool(start)}{whole[start : start + step]}\n"
            if part and len(part) + len(line) > room:
                yield part
                part = "" if is_heading else heading
            part += line
        heading = f"{whole[: room // 4]}\n" if is_heading else heading
    yield part


def _piece(header: str, hunks: list[HunkText]) -> Piece:
    spans = [hunk.span for hunk in hunks if hunk.span.new_count] or [hunks[0].span]
    last_line = spans[-1].new_start + max(spans[-1].new_count - 1, 0)
    return Piece(header, tuple(hunks), spans[0].new_start, last_line)


def _parts(hunk: HunkText, room: int) -> Iterator[HunkText]:
    text = hunk.text
    # An empty range is numbered by the line before it; these count the lines before.
    old = hunk.span.old_start - bool(hunk.span.old_count)
    new = hunk.span.new_start - bool(hunk.span.new_count)
    for start, end in _runs(hunk, room):
        removed, added, same = count_signs(text, start, end)
        old_count, new_count = removed + same, added + same
        # A part with only context lines is no valid hunk, and has nothing to review.
        if removed or added:
            span = Hunk(old + bool(old_count), old_count, new + bool(new_count), new_count)
            part = HunkText(span, hunk.heading, text, start, end)
            longest = max(room, _MIN_LINE_PART)
            too_long = text.index("\n", start) - start >= longest
            yield from _split_line(part, longest) if too_long else [part]
        old, new = old + old_count, new + new_count


def _runs(hunk: HunkText, room: int) -> Iterator[tuple[int, int]]:
    """Where each run of lines that fits starts and ends. A longer line is a run of its own."""
    text, start = hunk.text, hunk.start
    while start < hunk.end:
        fitting = text.rfind("\n", start, min(start + max(room, 0), hunk.end))
        end = (fitting if fitting >= 0 else text.index("\n", start)) + 1
        # A no-newline marker stays with its line.
        if text.startswith("\\", end):
            end = text.index("\n", end) + 1
        yield start, end
        start = end


def _split_line(line: HunkText, room: int) -> Iterator[_LinePart]:
    """Each part is a hunk on that same line, whose heading says which characters it has."""
    text, first = line.text, line.start + 1
    last = text.index("\n", first)
    marker = text[last + 1 : line.end]
    length = room - len(marker) - 2
    overlap = min(length // 4, _MAX_OVERLAP)
    for start in range(first, last - overlap, length - overlap):
        end = min(start + length, last)
        heading = f" one long line: characters {start - first + 1}-{end - first} of {last - first}"
        sign, ending = text[line.start], marker if end == last else ""
        yield _LinePart(line.span, heading, text, start, end, sign, ending)
