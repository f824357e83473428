"""Which turns a phase still needs."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from roundtable_bot.core.digests import digest
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.bindings import scan_counts
from roundtable_bot.core.review.findings import Finding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import CheckInput, Panel, Reviewer, Submission
from roundtable_bot.core.state import Turn

FINDINGS_PER_VOTE = 25

Item = TypeVar("Item")


def pack(items: Iterable[Item], size: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Cut items into runs that fit the limit. One that is larger stands alone."""
    batch: list[Item] = []
    used = 0
    for item in items:
        if batch and used + size(item) > limit:
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += size(item)
    if batch:
        yield batch


def plan_batches(review: Review, panel: Panel) -> dict[str, Turn]:
    """Turns that cover all that each reviewer has not read.

    They are fixed when a change is submitted, so that every runner sees the same ones.
    """
    turns = []
    for reviewer in panel.reviewers:
        read = review.readings[panel.phase].read.get(reviewer.name, set())
        unread = _unread(review.current, reviewer, read)
        for index, batch in enumerate(pack(unread, lambda u: u[1], review.current.batch_size)):
            pieces = tuple(piece for ids, _ in batch for piece in ids)
            turn_id = digest("review", review.epoch, panel.phase, reviewer.name, pieces)
            turns.append((index, Turn(turn_id, "review", reviewer.name, 1, panel.phase, pieces)))
    # Seats that read the same batch go together, while its prompt is still cached.
    return {turn.id: turn for _, turn in sorted(turns, key=lambda entry: entry[0])}


def _unread(
    submission: Submission, reviewer: Reviewer, read: set[str]
) -> Iterator[tuple[list[str], int]]:
    for file in submission.readable.values():
        if not reviewer.whole_files:
            pieces = zip(file.piece_ids, file.pieces, strict=True)
            yield from (([piece], size) for piece, size in pieces if piece not in read)
        elif not read.issuperset(file.piece_ids):
            yield file.piece_ids, sum(file.pieces)


def blind_turns(review: Review, ledger: Ledger, panel: Panel) -> list[Turn]:
    """Checks and readings, and the moderator once they are over."""
    submission, reading = review.current, review.readings[panel.phase]
    turns = [
        turn
        for turn in reading.batches.values()
        if not reading.read.get(turn.seat, set()).issuperset(turn.about)
    ]
    if panel is submission.panels[0]:
        turns += [
            Turn(submission.check_key(check), "check", check.name, 1, panel.phase)
            for check in submission.checks
            if not _has_run(review, check)
        ]
    unmoderated = reading.answers > reading.moderated_answers
    if submission.moderator and unmoderated and not ledger.unfailed(turns):
        turn_id = digest("merge", review.epoch, panel.phase, reading.answers)
        turns.append(Turn(turn_id, "merge", submission.moderator, 1, panel.phase, optional=True))
    return turns


def _has_run(review: Review, check: CheckInput) -> bool:
    if scan_counts(check, review.current):
        return review.checked.get(check.name) == review.current.check_key(check)
    # A scan of another commit takes nothing from an earlier scan of this one.
    return review.checked_on.get(check.name) == review.current.scan_key


def owed_in(review: Review, ledger: Ledger, panel: Panel) -> list[Turn]:
    if review.current.waiting or not review.current.files:
        return []
    turns = blind_turns(review, ledger, panel)
    if ledger.unfailed(turns) or review.readings[panel.phase].pending:
        return turns
    if panel.phase not in review.vote_turns:
        review.vote_turns[panel.phase] = _vote_turns(review, panel)
    return turns + review.vote_turns[panel.phase]


def _vote_turns(review: Review, panel: Panel) -> list[Turn]:
    turns = []
    for ballot in _ballots(review, panel):
        for seat in panel.names:
            if unvoted := [finding for finding in ballot if seat not in finding.votes]:
                ids = tuple(finding.id for finding in unvoted)
                turn_id = digest("vote", review.epoch, seat, ids, [f.ballot for f in unvoted])
                turns.append(Turn(turn_id, "vote", seat, 2, panel.phase, ids))
    return turns


def _ballots(review: Review, panel: Panel) -> Iterator[list[Finding]]:
    """The findings to vote on, in lots whose files fit one prompt."""
    submission = review.current
    by_path: dict[str, list[Finding]] = {}
    for finding in review.findings_in(panel.phase):
        if finding.on_ballot(submission):
            by_path.setdefault(finding.place.path or "", []).append(finding)

    def patch_size(path: str) -> int:
        return sum(submission.readable[path].pieces) if path in submission.readable else 0

    for paths in pack(sorted(by_path), patch_size, submission.batch_size):
        findings = (finding for path in paths for finding in by_path[path])
        yield from pack(findings, lambda _: 1, FINDINGS_PER_VOTE)
