"""What turns yield."""

from collections.abc import Sequence
from dataclasses import dataclass

from roundtable_bot.core.reports import Report
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.state import Assessment, Review
from roundtable_bot.core.state import Event, State


@dataclass(frozen=True)
class PatchesRead(Event):
    phase: str
    seat: str
    pieces: tuple[str, ...]
    reports: tuple[Report, ...]
    criteria: tuple[Assessment, ...] = ()

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        reading = review.readings[self.phase]
        reading.read.setdefault(self.seat, set()).update(self.pieces)
        review.add_reports(self.phase, self.reports, self.pieces)
        for seen in self.criteria:
            # A batch that does not touch a criterion takes nothing from the batch that does.
            if seen.state != "unclear":
                reading.criteria[self.seat, seen.criterion] = (seen.state, self.pieces)


@dataclass(frozen=True)
class ReportsSalvaged(Event):
    """The usable reports of a turn that failed. They count; its pieces stay unread."""

    phase: str
    seat: str
    pieces: tuple[str, ...]
    reports: tuple[Report, ...]

    def apply(self, state: State) -> None:
        state.edit(Review).add_reports(self.phase, self.reports, self.pieces)


@dataclass(frozen=True)
class CheckRan(Event):
    check: str
    key: str
    reports: tuple[Report, ...]

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.checked[self.check] = self.key
        review.last_scanned[self.check] = review.current.scan_key
        review.check_reports[self.check] = self.reports


@dataclass(frozen=True)
class Moderated(Event):
    phase: str
    summary: str
    # Labels of pending reports and ids of findings that the moderator holds to be one defect.
    joined: tuple[tuple[str, ...], ...] = ()

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        reading = review.readings[self.phase]
        reading.moderated_answers = reading.answers
        reading.joined = self.joined
        review.summary = self.summary or review.summary


@dataclass(frozen=True)
class Summarized(Event):
    summary: str

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.summary, review.summary_due = self.summary or review.summary, False


@dataclass(frozen=True)
class VotesCast(Event):
    seat: str
    votes: tuple[Vote, ...]

    def apply(self, state: State) -> None:
        due = state[Review].vote_turns
        review = state.edit(Review)
        review.voted = True
        for vote in self.votes:
            review.findings[vote.finding].votes[self.seat] = vote
        # Votes that answer exactly one turn leave the others as they were.
        voted_on = {vote.finding for vote in self.votes}
        for phase, turns in due.items():
            others = [t for t in turns if t.seat != self.seat or voted_on != set(t.about)]
            if len(others) < len(turns):
                review.vote_turns[phase] = others

    def if_late(self, state: State) -> Sequence[Event]:
        """A dismissal or a retry reshuffles the turns, but voids no vote on another finding."""
        review = state[Review]
        valid = tuple(vote for vote in self.votes if self._is_open(review, vote))
        return [VotesCast(self.seat, valid)] if valid else []

    def _is_open(self, review: Review, vote: Vote) -> bool:
        finding = review.findings.get(vote.finding)
        return (
            finding is not None
            and finding.ballot == vote.ballot
            and finding.on_ballot(review.current)
            and self.seat in review.current.panel(finding.phase).names
            and self.seat not in finding.votes
        )
