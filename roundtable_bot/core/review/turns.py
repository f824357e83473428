"""The turns that a phase still needs: checks, readings, the moderator, proofs and votes."""

from collections.abc import Iterator

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.batches import ballots, batches
from roundtable_bot.core.review.proof_turns import proof_turns
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import CheckInput, Panel, Submission
from roundtable_bot.core.state import Task, Turn
from roundtable_bot.core.text import digest

# What the moderator's turn is about when it only describes the change.
SUMMARY = ("summary",)


def plan_batches(review: Review, panel: Panel) -> dict[str, Turn]:
    """Turns that cover all that each reviewer has not read.

    They are fixed when a change is submitted, so that every runner sees the same ones.
    """
    turns = []
    # Seats that have the same pieces left get the same batches.
    left: dict[tuple[frozenset[str], bool], list[tuple[str, ...]]] = {}
    for reviewer in panel.reviewers:
        read = frozenset(review.readings[panel.phase].read.get(reviewer.name, ()))
        if (key := (read, reviewer.whole_files)) not in left:
            left[key] = list(batches(review.current, _unread(review.current, *key)))
        for index, pieces in enumerate(left[key]):
            turn_id = digest("review", review.epoch, panel.phase, reviewer.name, pieces)
            turns.append((index, Turn(turn_id, Task.REVIEW, reviewer.name, 1, panel.phase, pieces)))
    # Seats that read the same batch go together, while its prompt is still cached.
    return {turn.id: turn for _, turn in sorted(turns, key=lambda entry: entry[0])}


def _unread(submission: Submission, read: frozenset[str], whole_files: bool) -> Iterator[list[str]]:
    for file in submission.readable.values():
        if file.long_line or not whole_files:
            yield from ([piece] for piece in file.piece_ids if piece not in read)
        elif not read.issuperset(file.piece_ids):
            yield file.piece_ids


def summary_turns(review: Review) -> list[Turn]:
    """The moderator describes the change while the reviewers read. Nothing waits for that."""
    submission = review.current
    if not (submission.moderator and review.summary_due) or submission.waiting:
        return []
    turn_id, phase = digest("summary", review.epoch), submission.panels[0].phase
    return [Turn(turn_id, Task.MERGE, submission.moderator, 1, phase, SUMMARY, optional=True)]


def blind_turns(review: Review, ledger: Ledger, panel: Panel) -> list[Turn]:
    """Checks and readings, and then the moderator if there are reports to compare."""
    submission, turns = review.current, [*review.readings[panel.phase].open_batches]
    if panel is submission.panels[0]:
        turns += [
            Turn(submission.check_key(check), Task.CHECK, check.name, 1, panel.phase)
            for check in submission.checks
            if not has_run(review, check)
        ]
    if (
        submission.moderator
        and not ledger.without_failed(turns)
        and _needs_moderator(review, panel)
    ):
        turn_id = _merge_turn_id(review, panel.phase)
        turns.append(Turn(turn_id, Task.MERGE, submission.moderator, 1, panel.phase, optional=True))
    return turns


def _merge_turn_id(review: Review, phase: str) -> str:
    return digest("merge", review.epoch, phase, review.readings[phase].answers)


def moderator_failures(review: Review, ledger: Ledger) -> list[str]:
    """The moderator's errors. They block nothing, so the gate does not list them."""
    ids = [turn.id for turn in summary_turns(review)]
    ids += [_merge_turn_id(review, phase) for phase in review.readings]
    failed = (ledger.failures[turn_id] for turn_id in ids if turn_id in ledger.failures)
    return list(dict.fromkeys(f"{ended.seat} failed: {ended.error}" for ended in failed))


def _needs_moderator(review: Review, panel: Panel) -> bool:
    reading = review.readings[panel.phase]
    if reading.answers <= reading.moderated_answers:
        return False
    if review.current.format == 1:
        return True
    reports = sum(report.key is None for report in reading.pending.values())
    return reports > 1 or (reports == 1 and any(not f.check for f in review.findings.values()))


def has_run(review: Review, check: CheckInput) -> bool:
    if review.current.scan_counts(check):
        return review.checked.get(check.name) == review.current.check_key(check)
    # A scan of another commit does not replace an earlier scan of this one.
    return review.last_scanned.get(check.name) == review.current.scan_key


def open_turns_in(review: Review, ledger: Ledger, panel: Panel) -> list[Turn]:
    if review.current.waiting or not review.current.files:
        return []
    turns = blind_turns(review, ledger, panel)
    if ledger.without_failed(turns) or review.readings[panel.phase].pending:
        return turns
    before_vote, after_vote = proof_turns(review, panel.phase)
    turns += before_vote
    if ledger.without_failed(before_vote):
        return turns
    if panel.phase not in review.vote_turns:
        review.vote_turns[panel.phase] = _vote_turns(review, panel)
    turns += review.vote_turns[panel.phase]
    return turns if after_vote and ledger.without_failed(turns) else turns + after_vote


def _vote_turns(review: Review, panel: Panel) -> list[Turn]:
    turns = []
    for ballot in ballots(review, panel):
        for seat in panel.names:
            if unvoted := [finding for finding in ballot if seat not in finding.votes]:
                ids = tuple(finding.id for finding in unvoted)
                proofs = filter(None, (finding.proof.evidence for finding in unvoted))
                numbers = [finding.ballot for finding in unvoted]
                turn_id = digest("vote", review.epoch, seat, ids, numbers, *proofs)
                turns.append(Turn(turn_id, Task.VOTE, seat, 2, panel.phase, ids))
    return turns
