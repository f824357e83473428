"""The events that hold the answer to a review's turn: reports, summaries and votes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from roundtable_bot.core.reports import Report
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.state import Assessment, Review
from roundtable_bot.core.review.turns import SUMMARY
from roundtable_bot.core.state import OMIT_IF_DEFAULT, Event, InvalidEvent, State, Task, Turn
from roundtable_bot.core.text import Name


class TurnAnswer(Event):
    # What error messages call it.
    noun: ClassVar[str]

    def answers(self, turn: Turn) -> bool:
        """Whether it is exactly what the turn asked for."""
        raise NotImplementedError

    def _require_seated(self, state: State, seat: str) -> None:
        if not any(seat in panel.names for panel in state[Review].current.panels):
            raise InvalidEvent(f"is {self.noun} by {seat}, which is not on the panel")


class _ReviewerAnswer(TurnAnswer):
    noun = "a reading"
    phase: Name
    seat: Name
    pieces: tuple[Name, ...]
    reports: tuple[Report, ...]

    def validate(self, state: State) -> None:
        self._require_seated(state, self.seat)

    def answers(self, turn: Turn) -> bool:
        asked = (turn.task, turn.phase, turn.seat, turn.about)
        own = all(report.source == self.seat for report in self.reports)
        return own and asked == (Task.REVIEW, self.phase, self.seat, self.pieces)


class PatchesRead(_ReviewerAnswer):
    """A reviewer's answer. Reports are labelled R1, R2 and so on, in the log's order."""

    criteria: tuple[Assessment, ...] = ()

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        reading = review.readings[self.phase]
        reading.mark_read(self.seat, self.pieces)
        review.add_reports(self.phase, self.reports, self.pieces)
        for seen in self.criteria:
            # An unrelated batch's "unclear" must not overwrite another batch's assessment.
            if seen.state != "unclear":
                reading.criteria[self.seat, seen.criterion] = (seen.state, self.pieces)


class ReportsSalvaged(_ReviewerAnswer):
    """The usable reports of a turn that failed. They count; its pieces stay unread."""

    def apply(self, state: State) -> None:
        state.edit(Review).add_reports(self.phase, self.reports, self.pieces)


class CheckRan(TurnAnswer):
    """A check's answer."""

    noun = "a check's result"
    check: Name
    key: Name
    reports: tuple[Report, ...]

    def validate(self, state: State) -> None:
        submission = state[Review].current
        if not all(submission.scan_counts(c) for c in submission.checks if c.name == self.check):
            raise InvalidEvent("counts a scan of another commit")

    def answers(self, turn: Turn) -> bool:
        return (turn.task, turn.seat, turn.id) == (Task.CHECK, self.check, self.key)

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.checked[self.check] = self.key
        review.last_scanned[self.check] = review.current.scan_key
        review.check_reports[self.check] = self.reports


class Moderated(TurnAnswer):
    """The reports that the moderator holds to be one defect. In format 1, the summary too."""

    noun = "a moderator's answer"
    phase: Name
    summary: str
    # Labels of pending reports and ids of findings that the moderator says are one defect.
    joined: tuple[tuple[str, ...], ...] = ()

    def answers(self, turn: Turn) -> bool:
        return (turn.task, turn.phase, turn.about) == (Task.MERGE, self.phase, ())

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        reading = review.readings[self.phase]
        reading.moderated_answers = reading.answers
        reading.joined = self.joined
        review.summary = self.summary or review.summary


@dataclass(frozen=True, slots=True)
class FileSummary:
    path: str
    summary: str


class Summarized(TurnAnswer):
    """The moderator's account of the change."""

    noun = "a summary"
    summary: str
    walkthrough: tuple[FileSummary, ...] = field(default=(), metadata=OMIT_IF_DEFAULT)

    def answers(self, turn: Turn) -> bool:
        return (turn.task, turn.about) == (Task.MERGE, SUMMARY)

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.summary, review.summary_due = self.summary or review.summary, False
        for each in self.walkthrough:
            if file := review.current.readable.get(each.path):
                review.file_summaries[file.path, file.digest] = each.summary


class VotesCast(TurnAnswer):
    """One seat's votes, each with its reason."""

    noun = "a vote"
    seat: Name
    votes: tuple[Vote, ...]

    def validate(self, state: State) -> None:
        self._require_seated(state, self.seat)

    def answers(self, turn: Turn) -> bool:
        voted = sorted(vote.finding for vote in self.votes)
        return (turn.task, turn.seat, sorted(turn.about)) == (Task.VOTE, self.seat, voted)

    def apply(self, state: State) -> None:
        due = state[Review].vote_turns
        review = state.edit(Review)
        review.voted = True
        for vote in self.votes:
            review.findings[vote.finding].count_vote(self.seat, vote, review.current)
        # Votes that answer exactly one turn leave the others as they were.
        voted_on = {vote.finding for vote in self.votes}
        for phase, turns in due.items():
            others = [t for t in turns if t.seat != self.seat or voted_on != set(t.about)]
            if len(others) < len(turns):
                review.vote_turns[phase] = others

    def if_late(self, state: State) -> Sequence[Event]:
        """A dismissal or a retry regroups the turns, but votes on open ballots still count."""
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
