"""`LineIndex` finds lines again in a later version of their file, by the hashes in an `Anchor`."""

import hashlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

# In lines. Among identical lines, the one whose context matches most widely wins.
_CONTEXT_SIZES = (1, 3, 10, 40)
_MAX_NEARBY = 4
# Windows are indexed by the start of their hash, so that a huge file needs no object for each line.
_BUCKET_DIGITS = 4


@dataclass(frozen=True, slots=True)
class Anchor:
    """Hashes of some lines and of what surrounds them. It contains no source text."""

    whole: str
    first: str
    above: tuple[str, ...]
    below: tuple[str, ...]
    # How many lines of the file equalled the first, and how many of those came before it.
    copies: int
    rank: int

    def __str__(self) -> str:
        parts = (self.whole, self.first, *self.above, *self.below, self.copies, self.rank)
        return ".".join(map(str, parts))

    @classmethod
    def parse(cls, text: str) -> "Anchor | None":
        parts, count = text.split("."), len(_CONTEXT_SIZES)
        if len(parts) != 4 + 2 * count or not all(part.isdecimal() for part in parts[-2:]):
            return None
        whole, first, *around, copies, rank = parts
        return cls(
            whole, first, tuple(around[:count]), tuple(around[count:]), int(copies), int(rank)
        )


def _hash(lines: Sequence[str], size: int = 4) -> str:
    text = "\n".join([*lines, ""])
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()


class LineIndex:
    """Lines are counted from 0 here, and a range excludes its end."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self._buckets: dict[int, dict[str, array[int]]] = {}
        self._found: dict[tuple[int, str], Sequence[int]] = {}

    def anchor(self, start: int, end: int) -> Anchor:
        copies = self._starts(1, self._window(start, 1))
        return Anchor(
            whole=self._range_hash(start, end),
            first=_hash(self.lines[start : start + 1]),
            above=tuple(self._window(start - size, size) for size in _CONTEXT_SIZES),
            below=tuple(self._window(end, size) for size in _CONTEXT_SIZES),
            copies=len(copies),
            rank=bisect_left(copies, start),
        )

    def find(self, anchor: Anchor, old_start: int, length: int) -> int | None:
        """Where the anchored lines start now, if they are unchanged."""
        copies = self._starts(1, anchor.first)
        if not copies:
            return None

        def is_unchanged(at: int) -> bool:
            return self._range_hash(at, at + length) == anchor.whole

        if anchor.copies == len(copies) == 1:
            return copies[0] if is_unchanged(copies[0]) else None
        # Where the file repeats itself exactly, only the order tells the copies apart.
        same_copies = len(copies) == anchor.copies > anchor.rank
        expected = copies[anchor.rank] if same_copies else old_start
        starts = {*_around(copies, expected), *self._starts_by_context(anchor, expected, length)}
        scores = {at: self._context_score(anchor, at, length) for at in starts if at >= 0}
        if same_copies and is_unchanged(expected):
            # By order, it is this copy. Only one whose context matches on both sides, or a place
            # that scores higher on both, can overrule that.
            above, below = scores[expected]
            scores = {
                at: (up, down)
                for at, (up, down) in scores.items()
                if at == expected
                or (up > above and down > below)
                or (up and down and is_unchanged(at))
            }
        best = max(scores, key=lambda at: (sum(scores[at]), -abs(at - expected), at))
        # The best score decides, so that a copy is not mistaken for lines that were edited.
        if self._window(best, 1) != anchor.first or not is_unchanged(best):
            return None
        above, below = scores[best]
        if len(copies) < anchor.copies:
            # A copy is gone. It may be the anchored one, unless both sides match this one best.
            is_best = all(up <= above and down <= below for up, down in scores.values())
            return best if above and below and is_best else None
        return best if above or below or (same_copies and best == expected) else None

    def has_same_context(self, anchor: Anchor, start: int, length: int) -> bool:
        """Whether the surroundings, too, are much as they were."""
        above, below = self._context_score(anchor, start, length)
        return above > 0 and below > 0 and above + below >= 3

    def nearest(self, anchor: Anchor, old_start: int, length: int) -> int:
        """Where the anchored lines would be, going by their neighbours."""
        guesses = self._starts_by_context(anchor, old_start, length)
        if anchor.copies == 1 and len(own := self._starts(1, anchor.first)) == 1:
            guesses = list(own)

        def score(at: int) -> tuple[int, int, int, int]:
            above, below = self._context_score(anchor, at, length)
            return above + below, above, -abs(at - old_start), at

        return min(max(max(guesses, key=score, default=old_start), 0), len(self.lines) - 1)

    def _starts_by_context(self, anchor: Anchor, near: int, length: int) -> list[int]:
        """The starts that the lines above, or the lines below, point to."""
        found = set()
        for size, above, below in zip(_CONTEXT_SIZES, anchor.above, anchor.below, strict=True):
            found |= {at + size for at in _around(self._starts(size, above), near - size)}
            found |= {at - length for at in _around(self._starts(size, below), near + length)}
        return sorted(at for at in found if -length <= at <= len(self.lines))

    def _context_score(self, anchor: Anchor, start: int, length: int) -> tuple[int, int]:
        """How many of the context windows above, and below, are unchanged."""
        above = [self._window(start - size, size) for size in _CONTEXT_SIZES]
        below = [self._window(start + length, size) for size in _CONTEXT_SIZES]
        return sum(map(str.__eq__, above, anchor.above)), sum(map(str.__eq__, below, anchor.below))

    def _range_hash(self, start: int, end: int) -> str:
        return _hash(self.lines[start:end], size=10)

    def _window(self, start: int, size: int) -> str:
        return _hash(self.lines[max(start, 0) : max(start + size, 0)])

    def _starts(self, size: int, wanted: str) -> Sequence[int]:
        """Where windows with this hash start. Each size is indexed once, when first needed."""
        if size not in self._buckets:
            buckets: dict[str, array[int]] = defaultdict(lambda: array("i"))
            for start in range(-size, len(self.lines) + 1):
                buckets[self._window(start, size)[:_BUCKET_DIGITS]].append(start)
            self._buckets[size] = buckets
        if (size, wanted) not in self._found:
            bucket = self._buckets[size].get(wanted[:_BUCKET_DIGITS], ())
            matches = (start for start in bucket if self._window(start, size) == wanted)
            self._found[size, wanted] = array("i", matches)
        return self._found[size, wanted]


def _around(positions: Sequence[int], near: int) -> Sequence[int]:
    """The few positions closest to `near`, so that a repetitive file costs no more than another."""
    at = bisect_left(positions, near)
    return positions[max(at - _MAX_NEARBY, 0) : at + _MAX_NEARBY]
