"""A finding's proof as reports and voters get it, and warnings about proofs that did not run."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.proof_turns import (
    MOST_UNASKED,
    may_run,
    needs_rerun,
    proof_turn,
    to_prove,
)
from roundtable_bot.core.review.proofs import Attempt, Outcome, ProofFile, ProofRun
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.text import counted, shortened_in_middle

HOW_TO_TURN_ON = (
    "Proofs are off, so nothing under review is run. To turn them on, add `prove` with its `run` "
    "command to the config on the base branch: see docs/proofs.md."
)
RESULTS: dict[Outcome, str] = {
    "passed": "passes",
    "failed": "fails",
    "timed_out": "times out",
    "over_limit": "goes over a limit",
    "not_started": "cannot start",
}


@dataclass(frozen=True, slots=True)
class ReviewRun:
    # The test on the head or the base, the control on the head, or the test on a later head.
    on: Literal["head", "base", "control", "later"]
    commit: str
    outcome: Outcome
    exit_code: int | None
    output: str

    @property
    def headline(self) -> str:
        where = f"the base, {self.commit[:7]}" if self.on == "base" else self.commit[:7]
        subject = "control" if self.on == "control" else "test"
        return f"The {subject} {RESULTS[self.outcome]} on {where}"


@dataclass(frozen=True, slots=True)
class ReviewProof:
    """The test that proved a finding, or else the last attempt."""

    state: Literal["proved", "unproved"]
    path: str | None
    text: str | None
    control: ProofFile | None
    command: str
    runs: list[ReviewRun]
    summary: str
    attempts: int
    # It keeps the finding from being fixed or cleared.
    holds: bool
    rejected_by: list[str]


def proof_of(review: Review, finding: Finding) -> ReviewProof | None:
    proof = finding.proof
    if not proof.attempts:
        return None
    attempt = proof.accepted or proof.attempts[-1]
    runs, summary = list(runs_of(attempt)), summary_of(attempt)
    holds = proof.holds(review.current) and not finding.dismissal
    if attempt.proves and not proof.accepted:
        summary = f"{summary} The reviewers voted that it does not show this finding."
    elif (
        proof.accepted
        and proof.last_run
        and (proof.last_head != attempt.head or proof.last_run.outcome != "failed")
    ):
        runs.append(_run("later", proof.last_head, proof.last_run))
        summary += f" On {proof.last_head[:7]} it {RESULTS[proof.last_run.outcome]}."
    if proof.accepted and proof.last_head != review.current.head:
        summary += f" It has not been run on {review.current.head[:7]}."
    # A test that passes does not show what is still wrong.
    stands = finding.status(review.current) in (*BLOCKING_STATUSES, "advisory")
    is_outlived = stands and proof.passes and not holds
    return ReviewProof(
        state="proved" if proof.accepted and not is_outlived else "unproved",
        path=attempt.test.path if attempt.test else None,
        text=attempt.test.text if attempt.test else None,
        control=attempt.control if attempt.control_on_head else None,
        command=(proof.last_command if proof.accepted else "") or attempt.command,
        runs=runs,
        summary=summary,
        attempts=len(proof.attempts),
        holds=holds,
        rejected_by=sorted(proof.rejected_by) if attempt.proves else [],
    )


def proof_for_voters(review: Review, finding: Finding) -> dict[str, Any] | None:
    """Only an accepted one: an attempt that failed is no evidence either way."""
    proof = proof_of(review, finding) if finding.proof.accepted else None
    if proof is None or not review.current.prover:
        return None
    runs = [
        replace(run, output=shortened_in_middle(run.output, 400)) if run.exit_code == 0 else run
        for run in proof.runs
    ]
    return asdict(replace(proof, runs=runs, rejected_by=[]))


def runs_of(attempt: Attempt) -> Iterator[ReviewRun]:
    """Of two runs on the head, only the second."""
    if attempt.on_head:
        yield _run("head", attempt.head, attempt.on_head[-1])
    if attempt.on_base:
        yield _run("base", attempt.base, attempt.on_base)
    if attempt.control_on_head:
        yield _run("control", attempt.head, attempt.control_on_head)


def summary_of(attempt: Attempt) -> str:
    if attempt.refusal:
        return f"The test was refused: {attempt.refusal}."
    if not attempt.on_head:
        return "The prover found no way to test it."
    head, base, control = attempt.head[:7], attempt.on_base, attempt.control_on_head
    if not attempt.fails_twice:
        results = " once and then ".join(RESULTS[run.outcome] for run in attempt.on_head)
        return f"The test {results} on {head}, which proves nothing."
    if attempt.proves:
        contrast = "its control passes there" if control else "passes on the base"
        return f"The test fails twice on {head}, and {contrast}."
    on_base = RESULTS[base.outcome] if base else "was not run"
    other = f"its control {RESULTS[control.outcome]}" if control else "it has no control"
    return f"The test fails on {head}, but on the base it {on_base} and {other}."


def proof_warnings(review: Review, ledger: Ledger) -> list[str]:
    if not review.current.prover or not review.current.files or review.current.waiting:
        return []
    findings = list(review.findings.values())
    chosen, left = to_prove(review, findings)
    due = [*(found for found in findings if needs_rerun(review, found)), *chosen]
    if due and not may_run(review):
        return [
            "No test was run, since this commit is from a fork. Someone with write access can "
            f"allow that, for this commit, with `/roundtable prove {due[0].id}`."
        ]
    by_error: dict[str, list[str]] = {}
    for finding in due:
        if error := proof_failure(review, ledger, finding):
            by_error.setdefault(error, []).append(finding.id)
    warnings = [f"No test was run for {', '.join(ids)}: {why}" for why, ids in by_error.items()]
    if left:
        warnings.append(
            f"The prover takes on {MOST_UNASKED} findings unasked, so it left "
            f"{counted(len(left), 'finding')}. Ask with `prove {left[0].id}`."
        )
    return warnings


def proof_failure(review: Review, ledger: Ledger, finding: Finding) -> str | None:
    """Why the finding's next attempt or rerun could not be made."""
    ended = ledger.failures.get(proof_turn(review, finding).id) if review.current.prover else None
    return ended.error if ended else None


def _run(on: Literal["head", "base", "control", "later"], commit: str, run: ProofRun) -> ReviewRun:
    return ReviewRun(on, commit, run.outcome, run.exit_code, run.output)
