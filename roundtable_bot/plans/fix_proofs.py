"""Runs a planner's patch against the proofs of the findings that it answers."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.proof_turns import may_run
from roundtable_bot.core.review.proofs import ProofRun
from roundtable_bot.core.review.state import Review
from roundtable_bot.errors import TurnError
from roundtable_bot.log.journal import Journal
from roundtable_bot.reviews.proof_report import RESULTS
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.sandbox.runner import ProofRunner


@dataclass(frozen=True, slots=True)
class ProofCheck:
    finding: str
    # Its run with the patch, or else why there was none.
    run: ProofRun | None
    why_not_run: str = ""
    passed_before: bool = False

    @property
    def still_holds(self) -> bool:
        return self.run is not None and self.run.outcome != "passed"

    @property
    def text(self) -> str:
        if self.run is None:
            return f"The proof of {self.finding} was not run on the fix. {self.why_not_run}"
        same = ", as it does without it" if self.passed_before and not self.still_holds else ""
        return f"With the fix, the proof of {self.finding} {RESULTS[self.run.outcome]}{same}."


def check_proofs(
    journal: Journal, review: Review, trusted: TrustedBase, fixed: Tree, findings: Sequence[str]
) -> tuple[ProofCheck, ...]:
    config = trusted.config.prove
    attempts = {name: review.findings[name].proof.accepted for name in findings}
    tests = {name: attempt.test for name, attempt in attempts.items() if attempt and attempt.test}
    if not (config and tests):
        return ()
    if not may_run(review):
        why = "A fork's code runs only after `/roundtable prove` on this commit."
        return tuple(ProofCheck(name, None, why) for name in tests)
    checks = []
    with closing(ProofRunner(config, trusted.environ, journal.store, journal.topic)) as runner:
        for name, test in tests.items():
            passed = review.findings[name].proof.outcome_on(review.current) == "passed"
            try:
                checks.append(ProofCheck(name, runner.run(fixed, test), passed_before=passed))
            except TurnError as error:
                checks.append(ProofCheck(name, None, str(error)))
    return tuple(checks)
