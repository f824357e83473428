"""Advice gets no vote. It falls when its file is read again and nobody raises it."""

from collections.abc import Iterator
from dataclasses import dataclass

from roundtable_bot.core.quorum import needed
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Panel
from roundtable_bot.core.state import Event, State


@dataclass(frozen=True)
class AdviceDropped(Event):
    findings: tuple[str, ...]

    def apply(self, state: State) -> None:
        for name in self.findings:
            state.edit(Review).findings[name].closed = "cleared"


def drop_stale_advice(review: Review) -> list[Event]:
    if review.submission is None or review.current.format == 1 or review.unmerged:
        return []
    names = tuple(name for panel in review.current.panels for name in _not_repeated(review, panel))
    return [AdviceDropped(names)] if names else []


def _not_repeated(review: Review, panel: Panel) -> Iterator[str]:
    submission, reading = review.current, review.readings[panel.phase]
    advice = [
        found
        for found in review.findings_in(panel.phase)
        if found.epoch < review.epoch and not found.check and found.status(submission) == "advisory"
    ]
    if not advice or not submission.readable:
        return
    # What each seat has read in this round, not what it still counts as having read.
    fresh: dict[str, set[str]] = {seat: set() for seat in panel.names}
    for turn in reading.batches.values():
        if reading.read.get(turn.seat, set()).issuperset(turn.about):
            fresh[turn.seat].update(turn.about)
    for finding in advice:
        file = submission.readable.get(finding.place.path or "")
        pieces = file.piece_ids if file else submission.piece_ids
        readers = {seat for seat, read in fresh.items() if read.issuperset(pieces)}
        quorate = len(readers) >= needed(panel.quorum, len(fresh))
        if quorate and readers >= finding.raised_by & fresh.keys():
            yield finding.id
