"""When a dismissal, a reading or a vote stays valid as the change is edited.

For a verdict see `Submission.binding`, and for what voters are shown see `batches.py`.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review.batches import fits_one_call
from roundtable_bot.core.review.findings import Finding
from roundtable_bot.core.review.submission import Submission


def dismissal_covers(dismissed: Finding, report: Report, submission: Submission) -> bool:
    """A dismissal covers its own lines alone, and dismissed advice covers no blocking report.

    It also ends when those lines change, which `ChangeSubmitted` records.
    """
    if report.key and report.key == dismissed.lead_report.key and not dismissed.check:
        # A waived criterion, whose severity only follows `block_on`.
        return True
    ours, theirs = dismissed.place, report.place
    was_advice = not dismissed.blocks(submission) or dismissed.is_lowered(submission)
    more_severe = was_advice and submission.can_block(report.severity, theirs.path)
    if more_severe or ours.path != theirs.path or dismissed.lead_report.rule != report.rule:
        return False
    if not (ours.line and theirs.line):
        return ours.line == theirs.line
    end, their_end = ours.end_line or ours.line, theirs.end_line or theirs.line
    if ours.line <= theirs.line and their_end <= end:
        return True
    # Seats give one defect different line ranges. Those already reported were dismissed with it.
    overlaps = ours.line <= their_end and theirs.line <= end
    return overlaps and any(_same_text(w.place, theirs) for w in dismissed.wordings)


def _same_text(one: Place, other: Place) -> bool:
    # An anchor starts with the digest of the lines themselves.
    return one.anchor.partition(".")[0] == other.anchor.partition(".")[0]


@dataclass(frozen=True)
class VersionChange:
    """The difference between two submissions of a change."""

    old: Submission
    new: Submission

    @cached_property
    def changed(self) -> set[str]:
        """The files whose patch differs, with those that were added or removed."""
        before, after = ({(f.path, f.version) for f in s.files} for s in (self.old, self.new))
        return {path for path, _ in before ^ after}

    def same_guidelines(self, path: str | None) -> bool:
        before, after = (
            {each.digest for each in (s.guidelines if path is None else s.guidelines_for(path))}
            for s in (self.old, self.new)
        )
        return before == after

    @cached_property
    def pieces_still_read(self) -> set[str]:
        """The pieces that need no new reading: the terms, patch and guidelines are the same.

        There are none once a file has left the change, since no reviewer would notice that.
        """
        old, new = self.old, self.new
        left = {file.path for file in old.files} - {file.path for file in new.files}
        if left or old.terms != new.terms or not old.readable.keys() <= new.readable.keys():
            return set()
        return {
            piece
            for path, file in old.readable.items()
            if path not in self.changed
            and len(new.readable[path].pieces) == len(file.pieces)
            and self.same_guidelines(path)
            for piece in file.piece_ids
        }

    @cached_property
    def is_read_whole(self) -> bool:
        """Whether each seat will read the whole change, in one call."""
        return not self.pieces_still_read and fits_one_call(self.new)

    def stays_closed(
        self, finding: Finding, changes: Mapping[str, Sequence[int]], *, lines_changed: bool
    ) -> bool:
        """Whether a closed finding stays closed without a new vote.

        It does if the terms, the guidelines and the files that may hold the reason are unchanged.
        Those are its own file, and the files that changed after `raised_at` up to `closed_at`.
        `changes` has the versions in which each file's patch changed.
        """
        if not self._same_rules(finding):
            return False
        # A full new reading replaces the vote on a false positive, and on lines that were
        # rewritten and stay so.
        if self.is_read_whole and (
            not finding.blocked_earlier or (finding.outdated and not lines_changed)
        ):
            return True
        return self._same_reasons(finding, changes)

    def stays_lowered(self, finding: Finding, changes: Mapping[str, Sequence[int]]) -> bool:
        """As `stays_closed`, but no reading replaces the vote, since the defect is real."""
        return self._same_rules(finding) and self._same_reasons(finding, changes)

    def _same_rules(self, finding: Finding) -> bool:
        own = finding.place.path
        before, after = (
            (s.terms, s.block_on_for(own), s.quorum_for(s.panel(finding.phase), own))
            for s in (self.old, self.new)
        )
        return before == after and self.same_guidelines(own)

    def _same_reasons(self, finding: Finding, changes: Mapping[str, Sequence[int]]) -> bool:
        assert finding.closed_at is not None
        return finding.place.path not in self.changed and not any(
            bisect_right(versions, finding.raised_at) < bisect_right(versions, finding.closed_at)
            for path in self.changed
            if (versions := changes.get(path))
        )
