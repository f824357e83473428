"""Average-linkage clustering that looks only at neighbouring pairs."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum

from roundtable_bot.core.matching.neighbours import NEAR, Span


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
    live = dict(enumerate(clusters))
    links: dict[int, set[int]] = {at: set() for at in live}
    offers: list[tuple[float, int, int]] = []

    def offer(a: int, b: int) -> None:
        if a == b or not live[a].may_join(live[b]):
            return
        scores = [score(min(x, y), max(x, y)) for x in live[a].members for y in live[b].members]
        average = fsum(scores) / len(scores)
        if average >= threshold:
            heapq.heappush(offers, (-average, a, b))
            links[a].add(b)
            links[b].add(a)

    for a, b in pairs:
        offer(a, b)
    joined = len(clusters)
    while offers:
        _, a, b = heapq.heappop(offers)
        if a in live and b in live:
            live[joined] = live.pop(a).join(live.pop(b))
            links[joined] = set()
            # An average cannot reach the threshold unless one of its parts did.
            for other in links.pop(a) | links.pop(b):
                if other in live:
                    offer(other, joined)
            joined += 1
    return list(live.values())
