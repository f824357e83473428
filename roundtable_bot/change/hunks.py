"""Reading and writing the hunks of a unified diff."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from roundtable_bot.change.lines import blocks, lines_of
from roundtable_bot.change.model import Hunk
from roundtable_bot.errors import RoundtableError

NO_NEWLINE = "\\ No newline at end of file"
_RANGE = r"([0-9]{1,12})(?:,([0-9]{1,12}))?"
_HUNK_LINE = re.compile(rf"@@ -{_RANGE} \+{_RANGE} @@(.*)\n")
_SIGNS = ("-", "+", " ")
# A no-newline marker belongs to the body, unless it follows another.
_END_OF_BODY = re.compile(r"\n(?![-+ \\])|\n\\.*\n(?=\\)")


class BadPatch(RoundtableError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f"The hunk at line {line} of a patch is malformed. "
            "Run `git fsck`; if the repository is sound, please report this."
        )


@dataclass(frozen=True, slots=True)
class HunkText:
    span: Hunk
    # What git prints after the numbers, such as the enclosing function.
    heading: str
    # Its lines are `text[start:end]`, so that a large patch is not copied.
    text: str
    start: int
    end: int

    @property
    def lines(self) -> Iterator[str]:
        """With their signs and without their LF. No-newline markers are among them."""
        return chain.from_iterable(map(lines_of, blocks(self.text, self.start, self.end)))

    @property
    def first_line(self) -> str:
        return _hunk_line(self.span, self.heading)

    def numbered(self) -> Iterator[tuple[int | None, str]]:
        """Each line with its number in the head, if it has one."""
        number = self.span.new_start
        for line in self.lines:
            if line[0] in "+ ":
                yield number, line
                number += 1
            else:
                yield None, line

    def __str__(self) -> str:
        return self.first_line + self.text[self.start : self.end]


def _hunk_line(span: Hunk, heading: str = "") -> str:
    old, new = _range(span.old_start, span.old_count), _range(span.new_start, span.new_count)
    return f"@@ -{old} +{new} @@{heading}\n"


def _range(start: int, count: int) -> str:
    return str(start) if count == 1 else f"{start},{count}"


def count_signs(patch: str, start: int, end: int) -> tuple[int, int, int]:
    """The removed, added and unchanged lines among those from `start`, which follows an LF."""
    at = start - 1
    return patch.count("\n-", at, end), patch.count("\n+", at, end), patch.count("\n ", at, end)


def parse(patch: str) -> tuple[str, list[HunkText]]:
    """One file's header and hunks. Lines are counted, so content cannot pose as structure."""
    if patch and not patch.endswith("\n"):
        patch += "\n"
    at = 0 if patch.startswith("@@") else patch.find("\n@@") + 1 or len(patch)
    header, hunks = patch[:at], []
    while at < len(patch):
        found = _HUNK_LINE.match(patch, at)
        if not found:
            raise BadPatch(patch.count("\n", 0, at) + 1)
        span = Hunk(*(int(number or 1) for number in found.groups()[:4]))
        start = found.end()
        after = _END_OF_BODY.search(patch, start - 1)
        assert after
        removed, added, same = count_signs(patch, start, after.end())
        counts = (removed + same, added + same)
        if counts != (span.old_count, span.new_count) or patch[start : start + 1] not in _SIGNS:
            raise BadPatch(patch.count("\n", 0, at) + 1)
        at = after.end()
        hunks.append(HunkText(span, found[5], patch, start, at))
    return header, hunks


def replacement(old: str, new: str) -> list[str]:
    """In parts, the hunk that removes all of one text and adds all of another."""
    parts: list[str] = []
    counts = []
    for sign, text in (("-", old), ("+", new)):
        unended = bool(text) and not text.endswith("\n")
        counts.append(text.count("\n") + unended)
        for block in blocks(text):
            parts += [sign, block.removesuffix("\n").replace("\n", f"\n{sign}"), "\n"]
        if unended:
            parts.append(f"{NO_NEWLINE}\n")
    removed, added = counts
    span = Hunk(min(removed, 1), removed, min(added, 1), added)
    return [_hunk_line(span), *parts] if parts else []
