"""The events of proofs: asking for one, an attempt, and a rerun."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field

from roundtable_bot.core.ledger import Ledger, TurnsReopened
from roundtable_bot.core.review.answers import TurnAnswer
from roundtable_bot.core.review.findings import Finding
from roundtable_bot.core.review.proof_turns import may_run, proof_turn
from roundtable_bot.core.review.proofs import Attempt, ProofRun, is_test_path
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.state import (
    OMIT_IF_DEFAULT,
    Command,
    Event,
    InvalidEvent,
    State,
    Task,
    Turn,
)
from roundtable_bot.core.text import Name
from roundtable_bot.errors import Refused


class ProofRequested(Event):
    """A person asked for a proof. That also lets a fork's code run, at this head alone."""

    finding: Name
    by: str
    head: Name

    def validate(self, state: State) -> None:
        review = state[Review]
        if self.head != review.current.head:
            raise InvalidEvent("allows code to run that was not before the panel")
        if refusal := why_not_provable(review, review.findings[self.finding]):
            raise InvalidEvent(f"asks for a proof that {self.finding} cannot have", refusal)

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        review.runnable_head = self.head
        review.findings[self.finding].proof.request()


def why_not_provable(review: Review, finding: Finding) -> str | None:
    submission = review.current
    if not submission.prover or not submission.files:
        return "This change has no code to run a test on."
    if submission.waiting:
        return "This change waits for its plan, so nothing is run yet."
    if finding.check:
        return f"{finding.id} is from the check {finding.check}, which needs no proof."
    status = finding.status(submission)
    if status in ("dismissed", "fixed") and not finding.proof.accepted:
        return f"{finding.id} is {status}, so there is nothing to prove."
    return None


class RequestProof(Command):
    """An accepted test that fails is kept, and attempts that are under way go on."""

    finding: str
    by: str
    # The head that the person saw.
    head: str
    # Do nothing where it would be refused, so that the commands stored with it are not lost.
    if_possible: bool = False

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        finding = review.finding(self.finding)
        proof, refusal = finding.proof, why_not_provable(review, finding)
        if self.head != review.current.head:
            refusal = "There is a newer commit since then. Ask again."
        if refusal and self.if_possible:
            return ()
        if refusal:
            raise Refused(refusal)
        turn = proof_turn(review, finding).id
        events: list[Event] = [TurnsReopened((turn,))] if turn in state[Ledger].failures else []
        fails = proof.outcome_on(review.current) == "failed"
        is_under_way = fails or (proof.is_requested and proof.tries_left)
        if not (is_under_way and may_run(review)):
            events.append(ProofRequested(finding.id, self.by, self.head))
        return events


class ProofAttempted(TurnAnswer):
    """It holds the runs and no verdict: `Attempt.proves` works that out."""

    noun = "an attempt at a proof"
    finding: Name
    attempt: Attempt

    def validate(self, state: State) -> None:
        submission, attempt = state[Review].current, self.attempt
        if (attempt.base, attempt.head) != (submission.base, submission.head):
            raise InvalidEvent("counts a test that was run on other commits")
        files = filter(None, (attempt.test, attempt.control))
        if attempt.on_head and not all(is_test_path(file.path) for file in files):
            raise InvalidEvent("ran a test at a path that no test may have")

    def answers(self, turn: Turn) -> bool:
        return (turn.task, turn.about) == (Task.PROVE, (self.finding,))

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        finding = review.findings[self.finding]
        with _voting_again(finding, review.current):
            finding.proof.add(self.attempt, review.current)


class ProofRerun(TurnAnswer):
    """A proof's run on a later head, or under another config."""

    noun = "a rerun of a proof"
    finding: Name
    head: Name
    run: ProofRun
    command: str = field(default="", metadata=OMIT_IF_DEFAULT)

    def validate(self, state: State) -> None:
        if self.head != state[Review].current.head:
            raise InvalidEvent("counts a test that was run on another commit")

    def answers(self, turn: Turn) -> bool:
        return (turn.task, turn.about) == (Task.RERUN, (self.finding,))

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        finding = review.findings[self.finding]
        with _voting_again(finding, review.current):
            finding.proof.record(self.run, self.command, review.current)


@contextmanager
def _voting_again(finding: Finding, submission: Submission) -> Iterator[None]:
    """Call a vote if the block makes the proof contradict the last one, or makes it pass."""
    status, held = finding.status(submission), finding.proof.holds(submission)
    yield
    holds = finding.proof.holds(submission)
    if not finding.blocks(submission):
        # Advice gets no vote.
        if holds:
            finding.closed, finding.closed_at, finding.needs_new_vote = None, None, False
    elif holds and (finding.closed or status in ("cleared", "fixed")):
        finding.reopen()
        finding.send_to_vote(submission)
    elif holds != held and not finding.closed:
        # If it blocks in spite of the refutations, voting again would only be a free appeal.
        is_settled = status == "confirmed" or (
            status == "disputed" and finding.is_fully_voted(submission)
        )
        if held or (finding.refuted_by(submission) and not is_settled):
            finding.send_to_vote(submission)
