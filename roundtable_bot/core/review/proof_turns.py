"""The turns that proofs need: the prover's attempts, and a rerun of each proof on a new head."""

from roundtable_bot.core.reports import rank
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Task, Turn
from roundtable_bot.core.text import digest

PROOF_TASKS = (Task.PROVE, Task.RERUN)
# A rerun calls no model, so it has this name in place of a seat's.
SANDBOX = "sandbox"
# How many findings of one head the prover takes on unasked.
MOST_UNASKED = 20


def may_run(review: Review) -> bool:
    """Whether the current head's code may be run at all."""
    submission = review.current
    if not submission.prover or not submission.files or submission.waiting:
        return False
    return not submission.prover.needs_command or review.runnable_head == submission.head


def proof_turns(review: Review, phase: str) -> tuple[list[Turn], list[Turn]]:
    """Those that voters wait for, and those that follow the vote, on what budget is left."""
    if not may_run(review):
        return [], []
    findings, submission = review.findings_in(phase), review.current
    before = [proof_turn(review, found) for found in findings if needs_rerun(review, found)]
    after: list[Turn] = []
    for finding in to_prove(review, findings)[0]:
        # A test that has stopped failing needs another only if the vote leaves the finding open.
        is_awaited = finding.on_ballot(submission) and not finding.proof.accepted
        (before if is_awaited else after).append(proof_turn(review, finding))
    return before, after


def proof_turn(review: Review, finding: Finding) -> Turn:
    """The finding's next one, whether it is due or not."""
    submission, about = review.current, (finding.id,)
    assert submission.prover
    phase, proof = submission.panel(finding.phase).phase, finding.proof
    turn_id = digest("proof", finding.id, submission.run_key, len(proof.attempts))
    if proof.accepted and not proof.outcome_on(submission):
        return Turn(turn_id, Task.RERUN, SANDBOX, 2, phase, about)
    turn_id = digest(turn_id, "another") if proof.proved else turn_id
    return Turn(turn_id, Task.PROVE, submission.prover.seat, 2, phase, about)


def needs_rerun(review: Review, finding: Finding) -> bool:
    """A closed finding's too, since a push may bring its defect back."""
    proof = finding.proof
    return bool(proof.accepted) and not (proof.outcome_on(review.current) or finding.dismissal)


def to_prove(review: Review, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those that the prover is to try, and the least severe that are over `MOST_UNASKED`."""
    head = review.current.head
    begun = {f.id for f in findings if f.proof.attempts and f.proof.attempts[-1].head == head}
    chosen: list[Finding] = []
    new: list[Finding] = []
    for finding in (found for found in findings if _wants_proof(review, found)):
        (chosen if finding.proof.is_requested or finding.id in begun else new).append(finding)
    new.sort(key=lambda found: -rank(found.severity))
    room = max(MOST_UNASKED - len(begun), 0)
    return chosen + new[:room], new[room:]


def _wants_proof(review: Review, finding: Finding) -> bool:
    submission = review.current
    # A check is its own proof: it runs again on every head.
    if finding.check or not finding.proof.tries_left:
        return False
    status = finding.status(submission)
    if finding.proof.accepted:
        has_stopped_failing = finding.proof.outcome_on(submission) not in (None, "failed")
        return has_stopped_failing and status in (*BLOCKING_STATUSES, "advisory")
    if finding.proof.is_requested:
        return status not in ("fixed", "dismissed")
    return status in BLOCKING_STATUSES or finding.is_advice_for_a_thread(submission)
