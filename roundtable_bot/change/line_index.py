"""A file's lines as hashes, by which some of them are recognised in a later version."""

import hashlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

# Neighbourhoods, in lines. Among identical lines, the one that matches most widely wins.
_REACHES = (1, 3, 10, 40)
_NEAREST = 4
# Windows are indexed by the start of their hash, so that a huge file needs no object for each line.
_BUCKET_DIGITS = 4


@dataclass(frozen=True, slots=True)
class Anchor:
    """Hashes of some lines and of what surrounds them. It holds no source text."""

    whole: str
    first: str
    above: tuple[str, ...]
    below: tuple[str, ...]
    # How many lines of the file equalled the first, and how many of those came before it.
    twins: int
    rank: int

    def __str__(self) -> str:
        return ".".join(
            map(str, (self.whole, self.first, *self.above, *self.below, self.twins, self.rank))
        )

    @classmethod
    def read(cls, text: str) -> "Anchor | None":
        parts, reaches = text.split("."), len(_REACHES)
        if len(parts) != 4 + 2 * reaches or not all(part.isdecimal() for part in parts[-2:]):
            return None
        whole, first, *around, twins, rank = parts
        return cls(
            whole, first, tuple(around[:reaches]), tuple(around[reaches:]), int(twins), int(rank)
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
        twins = self._starts(1, self._window(start, 1))
        return Anchor(
            whole=self._whole(start, end),
            first=_hash(self.lines[start : start + 1]),
            above=tuple(self._window(start - reach, reach) for reach in _REACHES),
            below=tuple(self._window(end, reach) for reach in _REACHES),
            twins=len(twins),
            rank=bisect_left(twins, start),
        )

    def find(self, anchor: Anchor, was: int, length: int) -> int | None:
        """Where the anchored lines start now, if they are unchanged."""
        twins = self._starts(1, anchor.first)
        if not twins:
            return None
        alone = anchor.twins == 1 and len(twins) == 1
        if alone:
            return twins[0] if self._whole(twins[0], twins[0] + length) == anchor.whole else None
        # Where the file repeats itself exactly, only the order tells the copies apart.
        same_twins = len(twins) == anchor.twins > anchor.rank
        expected = twins[anchor.rank] if same_twins else was
        candidates = {*_around(twins, expected), *self._beside_neighbours(anchor, expected, length)}
        fits = {start: self._fit(anchor, start, length) for start in candidates if start >= 0}
        if same_twins and self._whole(expected, expected + length) == anchor.whole:
            # Order speaks for this copy. Only a twin with neighbours on both sides, or a place
            # that fits better on both, can overrule it.
            above, below = fits[expected]
            fits = {
                at: (up, down)
                for at, (up, down) in fits.items()
                if at == expected
                or (up > above and down > below)
                or (up and down and self._whole(at, at + length) == anchor.whole)
            }
        best = max(fits, key=lambda at: (sum(fits[at]), -abs(at - expected), at))
        # The place that fits best decides, so a twin cannot stand in for lines that were edited.
        if (
            self._window(best, 1) != anchor.first
            or self._whole(best, best + length) != anchor.whole
        ):
            return None
        above, below = fits[best]
        if len(twins) < anchor.twins:
            # One of them is gone. It may be this one, unless both sides speak for the other.
            surest = all(up <= above and down <= below for up, down in fits.values())
            return best if above and below and surest else None
        return best if above or below or (same_twins and best == expected) else None

    def is_familiar(self, anchor: Anchor, start: int, length: int) -> bool:
        """Whether the surroundings, too, are much as they were."""
        above, below = self._fit(anchor, start, length)
        return above > 0 and below > 0 and above + below >= 3

    def nearest(self, anchor: Anchor, was: int, length: int) -> int:
        """Where the anchored lines would be, going by their neighbours."""
        guesses = self._beside_neighbours(anchor, was, length)
        if anchor.twins == 1 and len(own := self._starts(1, anchor.first)) == 1:
            guesses = list(own)

        def merit(at: int) -> tuple[int, int, int, int]:
            above, below = self._fit(anchor, at, length)
            return above + below, above, -abs(at - was), at

        return min(max(max(guesses, key=merit, default=was), 0), len(self.lines) - 1)

    def _beside_neighbours(self, anchor: Anchor, near: int, length: int) -> list[int]:
        """The starts that the lines above, or the lines below, point to."""
        found = set()
        for reach, above, below in zip(_REACHES, anchor.above, anchor.below, strict=True):
            found |= {at + reach for at in _around(self._starts(reach, above), near - reach)}
            found |= {at - length for at in _around(self._starts(reach, below), near + length)}
        return sorted(at for at in found if -length <= at <= len(self.lines))

    def _fit(self, anchor: Anchor, start: int, length: int) -> tuple[int, int]:
        """How many of the neighbourhoods above, and below, are as they were."""
        above = [self._window(start - reach, reach) for reach in _REACHES]
        below = [self._window(start + length, reach) for reach in _REACHES]
        return sum(map(str.__eq__, above, anchor.above)), sum(map(str.__eq__, below, anchor.below))

    def _whole(self, start: int, end: int) -> str:
        return _hash(self.lines[start:end], size=10)

    def _window(self, start: int, reach: int) -> str:
        return _hash(self.lines[max(start, 0) : max(start + reach, 0)])

    def _starts(self, reach: int, wanted: str) -> Sequence[int]:
        """Where windows with this hash start. Each size is indexed once, when first needed."""
        if reach not in self._buckets:
            buckets: dict[str, array[int]] = defaultdict(lambda: array("i"))
            for start in range(-reach, len(self.lines) + 1):
                buckets[self._window(start, reach)[:_BUCKET_DIGITS]].append(start)
            self._buckets[reach] = buckets
        if (reach, wanted) not in self._found:
            bucket = self._buckets[reach].get(wanted[:_BUCKET_DIGITS], ())
            matches = (start for start in bucket if self._window(start, reach) == wanted)
            self._found[reach, wanted] = array("i", matches)
        return self._found[reach, wanted]


def _around(positions: Sequence[int], near: int) -> Sequence[int]:
    """The few positions closest to `near`, so that a repetitive file costs no more than another."""
    at = bisect_left(positions, near)
    return positions[max(at - _NEAREST, 0) : at + _NEAREST]
