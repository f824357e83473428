"""Joining groups that lie apart in one file, where one's text points at the other's lines.

Seats often report one defect at its cause and at its effect. Like text alone cannot join those,
since it also fits the same mistake made twice.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from math import fsum

from roundtable_bot.core.matching.clusters import CANDIDATES, NEAR, Area, Cluster, Span
from roundtable_bot.core.matching.similarity import Wording, resemblance
from roundtable_bot.core.reports import Place, Report

# The least average resemblance at which a reference means the same defect.
REFERRED = 0.48
_MOST_REFERENCES = 20
# As in "app.py:12", "line 12" and "lines 12-15".
_REFERENCE = re.compile(r"(?::|\b[Ll]ines? )(\d{1,9})(?:[-–](\d{1,9}))?")


def join_by_reference(clusters: Sequence[Cluster], reports: Sequence[Report]) -> list[list[int]]:
    """The reports of each group. `clusters` must be in an order that does not depend on theirs."""
    by_area: defaultdict[Area, list[int]] = defaultdict(list)
    for at, cluster in enumerate(clusters):
        for area in {area for index in cluster.reports for area in _span(reports[index]).areas()}:
            by_area[area].append(at)

    pairs = {
        (min(at, other), max(at, other))
        for at, cluster in enumerate(clusters)
        for index in cluster.reports[:CANDIDATES]
        for cited in _references(reports[index])
        for area in cited.areas(2)
        for other in by_area[area][:CANDIDATES]
        if cluster.span.gap(clusters[other].span) > NEAR
        and cluster.sources.isdisjoint(clusters[other].sources)
        and any(cited.gap(_span(reports[i])) <= 2 for i in clusters[other].reports[:CANDIDATES])
    }

    def score(pair: tuple[int, int]) -> float:
        compared = (clusters[at].reports[:CANDIDATES] for at in pair)
        ours, theirs = ([Wording(reports[index]) for index in each] for each in compared)
        return fsum(resemblance(a, b) for a in ours for b in theirs) / (len(ours) * len(theirs))

    left = dict(enumerate(clusters))
    groups = []
    for negated, (a, b) in sorted((-score(pair), pair) for pair in pairs):
        # Each joins once, so that references do not chain.
        if -negated >= REFERRED and a in left and b in left:
            groups.append(left.pop(a).reports + left.pop(b).reports)
    return [*groups, *(cluster.reports for cluster in left.values())]


def _span(report: Report) -> Span:
    return Span.of(report.place)


def _references(report: Report) -> list[Span]:
    if not _span(report).has_lines:
        return []
    found = islice(_REFERENCE.finditer(report.body), _MOST_REFERENCES)
    return [Span.of(Place(report.place.path, int(m[1]), int(m[2] or m[1]))) for m in found]
