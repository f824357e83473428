"""A review's state: its submission, the progress of each phase, and its findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from roundtable_bot.core.reports import Report
from roundtable_bot.core.review.findings import Finding, Status
from roundtable_bot.core.review.submission import Panel, Submission, split_piece_id
from roundtable_bot.core.state import Event, Part, TopicKind, Turn
from roundtable_bot.errors import Refused

Verdict = Literal["approved", "changes_requested", "incomplete", "waiting"]


@dataclass(frozen=True, slots=True)
class Assessment:
    """One reviewer's view of one acceptance criterion, numbered from 1."""

    criterion: int
    state: Literal["met", "missed", "unclear"]


@dataclass
class BlindRound:
    """One phase's first round, in which reviewers read without seeing each other's reports."""

    # The pieces that each reviewer has read, and the turns that would read the rest.
    read: dict[str, set[str]] = field(default_factory=dict)
    batches: dict[str, Turn] = field(default_factory=dict)
    # Those of the turns that still have a piece to read.
    open_batches: list[Turn] = field(default_factory=list)
    # Reports that wait for the merge, by label (R1, R2...), and those that the moderator joined.
    pending: dict[str, Report] = field(default_factory=dict)
    joined: tuple[tuple[str, ...], ...] = ()
    # The pieces from which each pending report came.
    read_in: dict[str, tuple[str, ...]] = field(default_factory=dict)
    answers: int = 0
    moderated_answers: int = 0
    # By seat and criterion: its state, and the pieces from which that was judged.
    criteria: dict[tuple[str, int], tuple[str, tuple[str, ...]]] = field(default_factory=dict)

    @property
    def uncounted_seats(self) -> set[str]:
        """Those whose reports wait for the merge. Until then nobody knows whether they approve."""
        return {report.source for report in self.pending.values()}

    def mark_read(self, seat: str, pieces: Iterable[str]) -> None:
        read = self.read.setdefault(seat, set())
        read.update(pieces)
        self.open_batches = [
            turn
            for turn in self.open_batches
            if turn.seat != seat or not read.issuperset(turn.about)
        ]

    def unread_files(self, seat: str, submission: Submission) -> set[str]:
        """The paths of which a seat has yet to read a piece."""
        read = self.read.get(seat, ())
        return {split_piece_id(piece)[0] for piece in submission.piece_ids if piece not in read}


@dataclass(frozen=True, slots=True)
class EarlierDiff:
    """The readings and findings of a replaced diff, kept in case that diff comes back."""

    readings: dict[str, BlindRound]
    findings: list[Finding]


@dataclass(frozen=True, slots=True)
class LastReview:
    """An earlier commit whose review was finished, with its findings' statuses at that time."""

    submission: Submission
    statuses: dict[str, Status]


@dataclass(frozen=True, slots=True)
class Merge:
    by: str
    commit: str
    # Why this merge went past the gate, if it did.
    bypass: str | None = None


class Review(Part):
    kind = TopicKind.REVIEW

    submission: Submission | None = None
    # Incremented whenever the turns in progress become obsolete. It is part of their ids.
    epoch: int = 0
    # The submissions that had files are the change's versions, numbered from 1.
    version: int = 0
    last_version: Submission | None = None
    # The versions in which each file's patch changed.
    changes: dict[str, list[int]] = field(default_factory=dict)
    readings: dict[str, BlindRound] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)
    # How many reports there have been, which numbers their labels.
    reports: int = 0
    # Each check's key and `scan_key` when it last ran, and its reports until they are merged.
    checked: dict[str, str] = field(default_factory=dict)
    last_scanned: dict[str, str] = field(default_factory=dict)
    check_reports: dict[str, tuple[Report, ...]] = field(default_factory=dict)
    voted: bool = False
    summary: str = ""
    summary_due: bool = False
    # The moderator's line on each file, by its path and the digest of the patch that it describes.
    file_summaries: dict[tuple[str, str], str] = field(default_factory=dict)
    last_review: LastReview | None = None
    earlier: dict[str, EarlierDiff] = field(default_factory=dict)
    last_verdict: Event | None = None
    # The one head of a fork whose code a maintainer has allowed to run.
    runnable_head: str | None = None
    merge: Merge | None = None
    merge_commits: set[str] = field(default_factory=set)
    # A cache, by phase. Computing them after every turn would cost turns times findings.
    vote_turns: dict[str, list[Turn]] = field(default_factory=dict, compare=False, repr=False)

    def clear_cache(self) -> None:
        self.vote_turns = {}

    @property
    def current(self) -> Submission:
        if self.submission is None:
            raise Refused("Nothing has been reviewed here yet. Run a review first.")
        return self.submission

    @property
    def unmerged(self) -> bool:
        return bool(self.check_reports) or any(r.pending for r in self.readings.values())

    def unmerged_in(self, panel: Panel) -> bool:
        checks = self.check_reports if panel is self.current.panels[0] else None
        return bool(checks or self.readings[panel.phase].pending)

    def add_reports(self, phase: str, reports: Sequence[Report], pieces: tuple[str, ...]) -> None:
        reading = self.readings[phase]
        reading.answers += 1
        for report in reports:
            self.reports += 1
            reading.pending[f"R{self.reports}"] = report
            reading.read_in[f"R{self.reports}"] = pieces

    def finding(self, finding_id: str) -> Finding:
        if finding := self.findings.get(finding_id.strip().upper()):
            return finding
        known = f"Its findings are F1 to F{len(self.findings)}" if self.findings else "It has none"
        raise Refused(f"This review has no finding {finding_id}. {known}.")

    def findings_in(self, phase: str) -> list[Finding]:
        panel = self.current.panel
        return [found for found in self.findings.values() if panel(found.phase).phase == phase]
