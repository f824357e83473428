"""Which reports are close enough, in place and in words, to be worth comparing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from roundtable_bot.core.matching.words import Terms
from roundtable_bot.core.reports import Place

# Reports more than this many lines apart are about different code.
NEAR = 6
# A longer range counts as its first lines only.
LONGEST_RANGE = 100
# Bounds on the work for one report: how many others it meets in one area, and how many index
# entries are read to choose them.
CANDIDATES = 24
LOOKUPS = 200

Area = tuple[str | int | None, ...]


@dataclass(frozen=True, slots=True)
class Span:
    """What some places have in common: their file, their last start and their first end."""

    path: str | None
    start: float = -inf
    end: float = inf

    @classmethod
    def of(cls, place: Place) -> "Span":
        if place.path is None or place.line is None:
            return cls(place.path)
        end = max(place.line, place.end_line or place.line)
        return cls(place.path, place.line, min(end, place.line + LONGEST_RANGE))

    @property
    def has_lines(self) -> bool:
        return self.end != inf

    def gap(self, other: "Span") -> float:
        """The greatest distance in lines between a place here and a place there."""
        if None not in (self.path, other.path) and self.path != other.path:
            return inf
        return max(0, self.start - other.end, other.start - self.end)

    def meet(self, other: "Span") -> "Span":
        return Span(self.path or other.path, max(self.start, other.start), min(self.end, other.end))

    def areas(self, margin: int = 0) -> list[Area]:
        """The smallest areas that cover this span: everywhere, a file, or blocks of its lines."""
        if not self.has_lines:
            return [()] if self.path is None else [(self.path,)]
        first, last = int(self.start - margin) // NEAR, int(self.end + margin) // NEAR
        return [(self.path, block) for block in range(first, last + 1)]


class _Residents:
    def __init__(self) -> None:
        self.terms: dict[int, Terms] = {}

    @cached_property
    def index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for resident, terms in self.terms.items():
            for term in terms:
                index[term].append(resident)
        return index

    def like(self, terms: Terms) -> Iterable[int]:
        """Everyone, or in a crowd those who share the rarest terms."""
        if len(self.terms) <= CANDIDATES:
            return self.terms
        hits: Counter[int] = Counter()
        left = LOOKUPS
        for holders in sorted((self.index[t] for t in terms if t in self.index), key=len):
            for resident in holders[:left]:
                hits[resident] += LOOKUPS // len(holders) + 1
            left -= len(holders)
            if left <= 0:
                break
        return [resident for resident, _ in hits.most_common(CANDIDATES)]


def neighbours(entries: Sequence[tuple[Span, Terms]]) -> set[tuple[int, int]]:
    """The pairs to compare, lower index first. Their number grows in step with the entries."""
    areas: defaultdict[Area, _Residents] = defaultdict(_Residents)
    for index, (span, terms) in enumerate(entries):
        for area in {(), (span.path,), *span.areas()}:
            areas[area].terms[index] = terms
    return {
        (min(index, other), max(index, other))
        for index, (span, terms) in enumerate(entries)
        for area in span.areas(NEAR)
        for other in areas[area].like(terms)
        if other != index
    }
