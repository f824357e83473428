"""Showing precedents to voters. A citation sends a finding to a vote, and never closes it."""

from collections.abc import Callable, Iterator, Sequence

from roundtable_bot.core.matching.groups import ALIKE, likeness
from roundtable_bot.core.precedents import Precedent
from roundtable_bot.core.reports import Report
from roundtable_bot.core.review.findings import Citation
from roundtable_bot.core.review.merging import ReportsMerged
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, InvalidEvent, State
from roundtable_bot.core.text import Name

MOST_CITED = 3

# The live precedents, oldest first. It is called only when a finding needs them.
Lookup = Callable[[], Sequence[Precedent]]


class PrecedentsCited(Event):
    """These replace any that were cited for the finding before."""

    finding: Name
    precedents: tuple[Citation, ...]

    def validate(self, state: State) -> None:
        review = state[Review]
        finding = review.findings[self.finding]
        if finding.check or not finding.blocks(review.current):
            raise InvalidEvent(f"cites a precedent for {finding.id}, on which there can be no vote")

    def apply(self, state: State) -> None:
        state.edit(Review).findings[self.finding].precedents = self.precedents


class WithCitations(Command):
    """Decide `command`, and cite precedents for the findings that it makes blocking.

    A finding that already blocks is left alone, so that a verdict gets no second try.
    """

    command: Command
    lookup: Lookup

    def decide(self, state: State, now: float) -> Sequence[Event]:
        events = list(self.command.decide(state, now))
        merges = [event for event in events if isinstance(event, ReportsMerged)]
        return events + [cited for merge in merges for cited in self._after(state[Review], merge)]

    def _after(self, review: Review, merge: ReportsMerged) -> Iterator[Event]:
        pending, submission = review.readings[merge.phase].pending, review.current
        for group in merge.groups:
            assert group.finding
            wordings = [pending[label] for label in group.reports]
            cited: tuple[Citation, ...] = ()
            path = wordings[0].place.path
            if known := review.findings.get(group.finding):
                status, cited = known.status(submission), known.precedents
                # One that reopens loses its old wordings.
                if status not in ("cleared", "fixed"):
                    if status != "advisory" and not known.awaits_vote(submission):
                        continue
                    wordings += known.wordings
                    path = path if known.outdated else known.place.path
            if any(submission.can_block(wording.severity, path) for wording in wordings):
                yield from _cite(group.finding, wordings, cited, self.lookup())


class CiteForOpenVotes(Command):
    """Bring the citations up to date for votes that are due anyway and have not begun."""

    lookup: Lookup

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        return [
            event
            for found in review.findings.values()
            if found.awaits_vote(review.current)
            for event in _cite(found.id, found.wordings, found.precedents, self.lookup())
        ]


def _cite(
    finding: str, wordings: Sequence[Report], cited: Sequence[Citation], live: Sequence[Precedent]
) -> Iterator[Event]:
    # Missed criteria all sound alike, so only a waiver of the very same one counts.
    key = wordings[0].key
    live = [each for each in live if key is None or each.report.key == key]
    reports = [each.report for each in live]
    distinct = {(wording.title, wording.body): wording for wording in wordings}.values()
    scores = map(max, zip(*(likeness(wording, reports) for wording in distinct), strict=True))
    closest = sorted((score, at) for at, score in enumerate(scores) if score >= ALIKE)
    alike = tuple(_citation(live[at]) for _, at in reversed(closest[-MOST_CITED:]))
    if [each.id for each in alike] != [each.id for each in cited]:
        yield PrecedentsCited(finding, alike)


def _citation(precedent: Precedent) -> Citation:
    report = precedent.report
    return Citation(
        id=precedent.id,
        topic=precedent.topic,
        finding=precedent.finding,
        path=report.place.path,
        title=report.title,
        body=report.body,
        by=precedent.by,
        reason=precedent.reason,
    )
