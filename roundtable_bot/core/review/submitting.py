"""Submitting a new diff, config or plan: what is kept, read again or voted on again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from roundtable_bot.core.reports import Place
from roundtable_bot.core.review.appeals import Appeals
from roundtable_bot.core.review.bindings import VersionChange
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.gate import VerdictReached
from roundtable_bot.core.review.merging import merge
from roundtable_bot.core.review.plan_choice import TopicPlan, note_submission, require_plan
from roundtable_bot.core.review.state import BlindRound, EarlierDiff, LastReview, Review
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.review.turns import plan_batches
from roundtable_bot.core.state import OMIT_IF_DEFAULT, Command, Event, InvalidEvent, State
from roundtable_bot.core.text import Name


@dataclass(frozen=True, slots=True)
class Move:
    """A finding's place in the new change."""

    finding: Name
    place: Place
    lines_changed: bool


class ChangeSubmitted(Event):
    """A change and the terms of its review. `moves` says where earlier findings now are."""

    submission: Submission
    moves: tuple[Move, ...] = ()

    def validate(self, state: State) -> None:
        review, new = state[Review], self.submission
        if review.unmerged:
            raise InvalidEvent("submits a change before the reports on the last one were counted")
        if review.submission and new.format < review.submission.format:
            raise InvalidEvent("goes back to the rules of an older log format")
        if not new.panels or any(len({*panel.names}) < len(panel.names) for panel in new.panels):
            raise InvalidEvent("submits a change to no panel, or to one that counts a seat twice")
        if not all(file.pieces for file in new.readable.values()):
            raise InvalidEvent("submits a file with no patch to read")
        require_plan(state[TopicPlan], new)

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        old, new = review.submission, self.submission
        change = VersionChange(old or replace(new, files=()), new)
        is_new_diff = old is None or old.binding != new.binding
        if old and old.head != new.head and _was_finished(review, old):
            statuses = {name: found.status(old) for name, found in review.findings.items()}
            review.last_review = LastReview(old, statuses)
        if old and old.files and is_new_diff:
            _archive_diff(review, old, diff_changed=old.diff != new.diff)
        advice = _open_advice(review) if new.files and new.format > 1 else []
        review.submission = new
        note_submission(state, new)
        for move in self.moves:
            _move(review.findings[move.finding], move, new)
        for finding in advice:
            # Pushes call no vote on advice, so it may have been fixed since it was raised.
            if finding.blocks(new) and not finding.closed:
                finding.send_to_vote(new)
                finding.blocked_earlier = True
        if is_new_diff:
            kept = change.pieces_still_read if old else set()
            review.readings = {p.phase: _keep_readings(review, p.phase, kept) for p in new.panels}
            if earlier := review.earlier.pop(new.binding, None):
                _restore(review, earlier)
            _start_round(review)
            review.merge = None if new.files and not new.after_merge else review.merge
        if new.files:
            if not (old and old.files):
                # A submission without files is no version, so compare with the last that was.
                change = VersionChange(review.last_version or change.old, new)
            _next_version(review, change, {m.finding for m in self.moves if m.lines_changed})
        if old and old.files and new.files and bool(old.prover) != bool(new.prover):
            _vote_on_proved_findings(review, old)
        for check in (check for check in new.checks if check.name in review.last_scanned):
            if new.scan_counts(check) and review.checked.get(check.name) != new.check_key(check):
                # A newer scan of this head takes the older one's place, even if it fails.
                del review.last_scanned[check.name]
        checks = {check.name for check in new.checks}
        for finding in review.findings.values():
            if new.files and not finding.closed:
                finding.proof.reconsider(new)
            if finding.check and finding.check not in checks:
                finding.closed = finding.closed or ("cleared" if new.format > 1 else "fixed")


def _open_advice(review: Review) -> list[Finding]:
    """The reviewers' findings that nobody rated high enough to block the last version."""
    last = review.last_version
    return [
        finding
        for finding in review.findings.values()
        if last and not (finding.check or finding.closed or finding.blocks(last))
    ]


def _vote_on_proved_findings(review: Review, old: Submission) -> None:
    """Turning proofs on or off changes what a refutation counts for, but not the binding."""
    new = review.current
    for finding in review.findings.values():
        if finding.proof.holds(old) != finding.proof.holds(new) and finding.blocks(new):
            if finding.closed:
                finding.reopen()
            finding.send_to_vote(new)


def _was_finished(review: Review, submission: Submission) -> bool:
    reached = review.last_verdict
    return (
        isinstance(reached, VerdictReached)
        and reached.head == submission.head
        and reached.verdict != "incomplete"
        and bool(submission.files)
        and not submission.waiting
    )


def _next_version(review: Review, change: VersionChange, lines_changed: set[str]) -> None:
    """Record which files changed, and call a vote on what was closed or lowered for their sake."""
    new = review.current
    for finding in review.findings.values():
        if finding.check or not (finding.closed or (finding.lowered and not finding.dismissal)):
            continue
        if finding.closed_at is None:
            finding.closed_at = review.version
            # Unless a push fixed it, the reason may have been in the change from the start.
            finding.raised_at = finding.raised_at if finding.closed == "fixed" else 0
        rewritten = finding.id in lines_changed
        if not finding.closed:
            if rewritten or not change.stays_lowered(finding, review.changes):
                finding.send_to_vote(change.old)
            continue
        if not change.stays_closed(finding, review.changes, lines_changed=rewritten):
            finding.needs_new_vote = True
        elif change.is_read_whole:
            # That reading may find the reason in any file that has just changed.
            finding.closed_at = review.version + 1
        if finding.needs_new_vote and finding.blocks(new) and new.format > 1:
            if finding.closed == "cleared":
                # So that a false positive is not counted as fixed when it is refuted again.
                finding.upheld_blob = finding.place.blob
            finding.reopen()
            finding.send_to_vote(new)
    review.version, review.last_version = review.version + 1, new
    for path in change.changed:
        review.changes.setdefault(path, []).append(review.version)


def _archive_diff(review: Review, old: Submission, *, diff_changed: bool) -> None:
    still_open = []
    for finding in review.findings.values():
        status = finding.status(old)
        if status == "cleared" or status == "fixed":
            finding.closed = status
            continue
        if finding.is_lowered(old):
            finding.lowered, finding.upheld_blob = True, finding.place.blob
            finding.blocked_earlier = finding.blocked_earlier or diff_changed
            if not finding.dismissal:
                # It is not restored, so that going back undoes no later vote to block.
                continue
        still_open.append(finding.copy())
        if status in BLOCKING_STATUSES:
            finding.send_to_vote(old)
            finding.blocked_earlier = finding.blocked_earlier or diff_changed
    review.earlier[old.binding] = EarlierDiff(review.readings, still_open)
    review.checked.clear()
    review.last_scanned.clear()


def _move(finding: Finding, move: Move, submission: Submission) -> None:
    finding.place = move.place
    if not move.lines_changed:
        return
    finding.outdated = True
    if finding.dismissal:
        finding.dismissal = None
        finding.send_to_vote(submission)
        finding.blocked_earlier = True
    if move.place.path and not finding.blocks(submission):
        # Advice gets no vote. Its lines are read again, and it reopens if it is raised again.
        finding.closed = finding.closed or finding.obsolete_status(submission)


def _keep_readings(review: Review, phase: str, unchanged: set[str]) -> BlindRound:
    """A new round in which the `unchanged` pieces still count as read."""
    if not unchanged:
        return BlindRound()
    before = review.readings[phase]
    read = {seat: pieces & unchanged for seat, pieces in before.read.items()}
    criteria = {
        key: assessment
        for key, assessment in before.criteria.items()
        if unchanged >= {*assessment[1]}
    }
    return BlindRound(read, criteria=criteria)


def _restore(review: Review, earlier: EarlierDiff) -> None:
    """Returning to an earlier diff restores its findings and votes, so it earns no new try."""
    for phase, reading in earlier.readings.items():
        review.readings[phase].criteria.update(reading.criteria)
        for seat, pieces in reading.read.items():
            review.readings[phase].mark_read(seat, pieces)
    for saved in earlier.findings:
        now = review.findings[saved.id]
        # Where the finding is now is known, unless its lines were changed on the way.
        saved.place = saved.place if now.outdated else now.place
        saved.wordings = list(dict.fromkeys([*saved.wordings, *now.wordings]))
        saved.replies, saved.ballot = now.replies, now.ballot + 1
        saved.dismissal = now.dismissal or saved.dismissal
        review.findings[saved.id] = saved


def _start_round(review: Review) -> None:
    review.epoch += 1
    review.voted = False
    for panel in review.current.panels:
        reading = review.readings[panel.phase]
        reading.batches = plan_batches(review, panel)
        reading.open_batches = list(reading.batches.values())
    to_read = any(reading.batches for reading in review.readings.values())
    review.summary_due = to_read and review.current.format > 1


class CloseRound(Command):
    """Merge the reports of an interrupted round before `following` replaces it."""

    following: Submission | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        if not review.unmerged or review.submission == self.following:
            return ()
        return merge(review, review.current.panels)


class Submit(Command):
    submission: Submission
    # Where a place is in the new change, and whether its lines changed.
    relocate: Callable[[Place], tuple[Place, bool]]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        # Also when nothing is written: the plan may have changed since this was last submitted.
        require_plan(state[TopicPlan], self.submission)
        if review.submission == self.submission:
            return ()
        moves = map(self.move, review.findings.values())
        changed = [
            m for m in moves if m.lines_changed or m.place != review.findings[m.finding].place
        ]
        return [ChangeSubmitted(self.submission, tuple(changed))]

    def move(self, finding: Finding) -> Move:
        place, lines_changed = self.relocate(finding.place)
        if not self.submission.files:
            # It keeps its place and its dismissal, in case the change comes back.
            return Move(finding.id, replace(finding.place, blob=place.blob), lines_changed=False)
        first = finding.lead_report.place
        if finding.outdated and first.line and not (finding.dismissal or finding.check):
            # The lines on which it was raised were changed or removed, and may be back.
            back, missing = self.relocate(replace(first, path=place.path or first.path))
            if not missing and (back.path, back.line) != (place.path, place.line):
                return Move(finding.id, back, lines_changed=True)
        return Move(finding.id, place, lines_changed)


def submit(
    submission: Submission, relocate: Callable[[Place], tuple[Place, bool]]
) -> list[Command]:
    return [CloseRound(submission), Submit(submission, relocate)]


class RereadRequested(Event):
    """Everything is to be read again."""

    by: str
    # The author's request spends their appeals, and calls no vote where they had none left.
    by_author: bool = field(default=False, metadata=OMIT_IF_DEFAULT)
    # A change of the base branch asked for it. The author can do that at will, so it calls no vote.
    new_base: bool = field(default=False, metadata=OMIT_IF_DEFAULT)

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        for finding in review.findings.values():
            status = finding.status(review.current)
            if status in BLOCKING_STATUSES:
                if self._calls_vote(state, finding):
                    finding.send_to_vote(review.current)
            elif status == "cleared" or status == "fixed":
                finding.closed = status
        # Reports that were not merged yet stay, so that asking again loses nothing.
        review.readings = {
            phase: BlindRound(pending=reading.pending, read_in=reading.read_in)
            for phase, reading in review.readings.items()
        }
        # Going back to an earlier diff still brings back its findings, but not its readings.
        review.earlier = {
            key: EarlierDiff({}, saved.findings) for key, saved in review.earlier.items()
        }
        _start_round(review)

    def _calls_vote(self, state: State, finding: Finding) -> bool:
        review = state[Review]
        if self.new_base:
            return False
        if review.current.no_dismissals:
            # Whoever asks may be the author, under any name.
            return state.edit(Appeals).spend(review, finding, by="")
        return not self.by_author or state.edit(Appeals).spend(review, finding, self.by)


class Reread(Command):
    """Read everything again. A blocking finding is still closed only by a vote."""

    by: str
    by_author: bool = False
    new_base: bool = False

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        was_read = review.submission and (review.submission.files or review.earlier)
        return [RereadRequested(self.by, self.by_author, self.new_base)] if was_read else []
