"""Grouping reports by the defect that they describe, and choosing the best one of a group."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import fsum

from roundtable_bot.core.matching.clusters import NEAR, Cluster, Span, agglomerate, neighbours
from roundtable_bot.core.matching.references import join_by_reference
from roundtable_bot.core.matching.similarity import APART, Wording, resemblance, similarity
from roundtable_bot.core.matching.words import cosine, plain
from roundtable_bot.core.reports import Report

# The least average score at which two groups of reports are one defect.
SAME_DEFECT = 0.32
# What sharing a line adds to a score, as a share of it. It fades with distance.
SAME_LINE_BONUS = 0.25
# The least `likeness` at which a precedent is worth showing.
ALIKE = 0.4
# A representative is judged against at most this many wordings.
MOST_COMPARED = 50

_PlacedWording = tuple[Span, Wording]
_Identity = tuple[str, float, float, str, str]


def group(
    reports: Sequence[Report],
    known: Sequence[Sequence[Report]] = (),
    *,
    threshold: float = SAME_DEFECT,
) -> list[list[int]]:
    """Sort new reports into defects, as lists of indexes into `reports`.

    `known` holds the wordings of existing findings. The first `len(known)` lists are the reports
    that join each of them, and may be empty; the rest are new defects, in order of first report.
    """
    repeats: defaultdict[_Identity, list[int]] = defaultdict(list)
    for index, report in enumerate(reports):
        repeats[_identity(report)].append(index)

    placed = [_known_wordings(wordings) for wordings in known]
    # A known finding's place is left to the scores: being near one of its wordings is enough.
    clusters = [Cluster([at], [], set(), Span(None), known=at) for at, v in enumerate(placed)]
    known_at = {_identity(r): at for at in reversed(range(len(known))) for r in known[at]}
    # Sorted, so that even ties do not depend on the order in which seats answered.
    for identity, indexes in sorted(repeats.items()):
        sources = {reports[index].source for index in indexes}
        if identity in known_at:
            clusters[known_at[identity]].reports += indexes
            clusters[known_at[identity]].sources |= sources
            continue
        report = reports[indexes[0]]
        span = Span.of(report.place)
        clusters.append(Cluster([len(placed)], indexes, sources, span))
        placed.append([(span, Wording(report))])

    @cache
    def score(ours: int, theirs: int) -> float:
        return max((_score(a, b) for a in placed[ours] for b in placed[theirs]), default=APART)

    owners = [at for at, each in enumerate(placed) for _ in each]
    pairs = neighbours([(span, wording.terms) for each in placed for span, wording in each])
    joined = agglomerate(clusters, {(owners[a], owners[b]) for a, b in pairs}, score, threshold)
    old = {each.known: sorted(each.reports) for each in joined if each.known is not None}
    unknown = sorted((each for each in joined if each.known is None), key=lambda c: min(c.members))
    new = sorted(map(sorted, join_by_reference(unknown, reports)))
    return [old[at] for at in range(len(known))] + new


def representative(wordings: Sequence[Report]) -> int:
    """The index of the wording that best represents all of them.

    That is the one most like the others, among those with the most exact place.
    """
    if len(wordings) == 1:
        return 0
    terms = [Wording(report).terms for report in wordings]

    def rank_of(at: int) -> tuple[int, float]:
        others = (other for index, other in enumerate(terms[:MOST_COMPARED]) if index != at)
        agreement = fsum(cosine(terms[at], other) for other in others)
        return _exactness(wordings[at]), round(agreement, 9)

    return max(range(len(wordings)), key=rank_of)


def likeness(report: Report, candidates: Sequence[Report]) -> list[float]:
    """How much each candidate's text resembles the report's, from 0 to 1, wherever they are."""
    ours = Wording(report)
    return [min(1.0, resemblance(ours, Wording(candidate))) for candidate in candidates]


def _identity(report: Report) -> _Identity:
    span = Span.of(report.place)
    title, body = (" ".join(plain(text).split()) for text in (report.title, report.body))
    return span.path or "", span.start, span.end, title, body


def _exactness(report: Report) -> int:
    span = Span.of(report.place)
    return (span.path is not None) + span.has_lines


def _known_wordings(wordings: Sequence[Report]) -> list[_PlacedWording]:
    """A finding's distinct wordings. One with a vague place borrows the finding's best."""
    if not wordings:
        return []
    best = max(wordings, key=_exactness)
    return [
        (Span.of((r if _exactness(r) == _exactness(best) else best).place), Wording(r))
        for r in {_identity(report): report for report in wordings}.values()
    ]


def _score(a: _PlacedWording, b: _PlacedWording) -> float:
    (here, ours), (there, theirs) = a, b
    gap = here.gap(there)
    if gap > NEAR:
        return APART
    if not (here.has_lines and there.has_lines):
        return similarity(ours, theirs, same_code=False)
    bonus = SAME_LINE_BONUS * (1 - gap / NEAR)
    return similarity(ours, theirs, same_code=True) * (1 + bonus)
