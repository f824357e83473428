"""Average-linkage clustering that compares only reports which are close in place and words."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum, inf

from roundtable_bot.core.matching.words import Terms
from roundtable_bot.core.reports import Place

# Reports more than this many lines apart are about different code.
NEAR = 6
# A longer range counts as its first lines only.
LONGEST_RANGE = 100
# Bounds on the work for one report: how many it is compared with in one area, and how many index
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


class _AreaIndex:
    def __init__(self) -> None:
        self.terms: dict[int, Terms] = {}

    @cached_property
    def index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for entry, terms in self.terms.items():
            for term in terms:
                index[term].append(entry)
        return index

    def like(self, terms: Terms) -> Iterable[int]:
        """All entries if there are few, or else those that share the rarest terms."""
        if len(self.terms) <= CANDIDATES:
            return self.terms
        hits: Counter[int] = Counter()
        left = LOOKUPS
        for entries_with_term in sorted((self.index[t] for t in terms if t in self.index), key=len):
            for entry in entries_with_term[:left]:
                hits[entry] += LOOKUPS // len(entries_with_term) + 1
            left -= len(entries_with_term)
            if left <= 0:
                break
        return [entry for entry, _ in hits.most_common(CANDIDATES)]


def neighbours(entries: Sequence[tuple[Span, Terms]]) -> set[tuple[int, int]]:
    """The pairs to compare, lower index first. Their number grows in step with the entries."""
    areas: defaultdict[Area, _AreaIndex] = defaultdict(_AreaIndex)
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


@dataclass(slots=True)
class Cluster:
    """Reports taken to be one defect. `members` are the items that scores are asked about."""

    members: list[int]
    reports: list[int]
    sources: set[str]
    span: Span
    known: int | None = None

    def may_join(self, other: "Cluster") -> bool:
        return (
            (self.known is None or other.known is None)
            and self.sources.isdisjoint(other.sources)
            and self.span.gap(other.span) <= NEAR
        )

    def join(self, other: "Cluster") -> "Cluster":
        return Cluster(
            self.members + other.members,
            self.reports + other.reports,
            self.sources | other.sources,
            self.span.meet(other.span),
            other.known if self.known is None else self.known,
        )


def agglomerate(
    clusters: Sequence[Cluster],
    pairs: Iterable[tuple[int, int]],
    score: Callable[[int, int], float],
    threshold: float,
) -> list[Cluster]:
    """Keep joining the two clusters with the best average score, while it reaches the threshold."""
    remaining = dict(enumerate(clusters))
    links: dict[int, set[int]] = {at: set() for at in remaining}
    heap: list[tuple[float, int, int]] = []

    def push_pair(a: int, b: int) -> None:
        if a == b or not remaining[a].may_join(remaining[b]):
            return
        scores = [
            score(min(x, y), max(x, y)) for x in remaining[a].members for y in remaining[b].members
        ]
        average = fsum(scores) / len(scores)
        if average >= threshold:
            heapq.heappush(heap, (-average, a, b))
            links[a].add(b)
            links[b].add(a)

    for a, b in pairs:
        push_pair(a, b)
    joined = len(clusters)
    while heap:
        _, a, b = heapq.heappop(heap)
        if a in remaining and b in remaining:
            remaining[joined] = remaining.pop(a).join(remaining.pop(b))
            links[joined] = set()
            # An average cannot reach the threshold unless one of its parts did.
            for other in links.pop(a) | links.pop(b):
                if other in remaining:
                    push_pair(other, joined)
            joined += 1
    return list(remaining.values())
