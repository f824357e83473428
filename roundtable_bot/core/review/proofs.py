"""A finding's proof: the prover's attempts, and the rule that says which proves anything."""

import re
from dataclasses import dataclass, field
from typing import Literal

from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.text import Name

MOST_ATTEMPTS = 3
LONGEST_PATH = 200

Outcome = Literal["passed", "failed", "timed_out", "over_limit", "not_started"]


def is_test_path(path: str) -> bool:
    """Below the tree's top, in no hidden folder, and with nothing that a shell would read."""
    parts = (re.fullmatch(r"\w[\w.+@-]*", part, re.ASCII) for part in path.split("/"))
    return len(path) <= LONGEST_PATH and all(parts)


@dataclass(frozen=True, slots=True)
class ProofFile:
    path: str
    text: str


@dataclass(frozen=True, slots=True)
class ProofRun:
    outcome: Outcome
    exit_code: int | None
    output: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """One test by the prover, and its runs. Those that could change nothing are left out."""

    base: Name
    head: Name
    # None if the prover says that no test can show the finding.
    test: ProofFile | None
    # A like test that avoids the defect, for code that the base does not have.
    control: ProofFile | None = None
    command: str = ""
    on_head: tuple[ProofRun, ...] = ()
    on_base: ProofRun | None = None
    control_on_head: ProofRun | None = None
    # Why it was not run at all.
    refusal: str | None = None

    @property
    def fails_twice(self) -> bool:
        return [run.outcome for run in self.on_head] == ["failed", "failed"]

    @property
    def proves(self) -> bool:
        contrasts = (self.on_base, self.control and self.control_on_head)
        can_pass = any(run and run.outcome == "passed" for run in contrasts)
        return bool(self.test) and not self.refusal and self.fails_twice and can_pass


@dataclass
class Proof:
    """All that is known of one finding's proof. Copies of the finding share it."""

    attempts: list[Attempt] = field(default_factory=list)
    # The latest that proved it. Only another that does so takes its place.
    proved: Attempt | None = None
    # How many of the attempts came before a person asked for a new start.
    restarted_at: int = 0
    is_requested: bool = False
    # The seats that reject it in the latest vote, and whether they are a quorum.
    rejected_by: set[str] = field(default_factory=set)
    is_rejected: bool = False
    # The diffs on which it was proved, and on which it was last voted on.
    proved_on: str = ""
    voted_on: str = ""
    # The latest run of the test that proved it: its commit, `run_key`, result and command.
    last_head: str = ""
    last_key: str = ""
    last_run: ProofRun | None = None
    last_command: str = ""
    # Whether it passed when it last either passed or failed, and the diffs on which it failed.
    passes: bool = False
    failed_on: set[str] = field(default_factory=set)

    @property
    def accepted(self) -> Attempt | None:
        return None if self.is_rejected else self.proved

    @property
    def evidence(self) -> tuple[str, Outcome] | None:
        """What a vote is asked about. A rejection leaves it, so that the other votes go on."""
        test = self.proved and self.proved.test
        return (test.text, self.last_run.outcome) if test and self.last_run else None

    @property
    def tries_left(self) -> int:
        made = self.attempts[self.restarted_at :]
        is_over = any(attempt.proves or attempt.test is None for attempt in made)
        return 0 if is_over else MOST_ATTEMPTS - len(made)

    def request(self) -> None:
        """If the attempts are over, they start again."""
        self.is_requested = True
        if not self.tries_left:
            self.restarted_at = len(self.attempts)

    def add(self, attempt: Attempt, submission: Submission) -> None:
        self.attempts.append(attempt)
        if attempt.proves:
            self.proved, self.proved_on = attempt, submission.diff
            self.is_rejected, self.rejected_by = False, set()
            self.record(attempt.on_head[-1], attempt.command, submission)

    def outcome_on(self, submission: Submission) -> Outcome | None:
        """What its accepted test does on this head, if it has been run there."""
        is_current = self.accepted and self.last_key == submission.run_key
        return self.last_run.outcome if is_current and self.last_run else None

    def reconsider(self, submission: Submission) -> None:
        """Its finding is open on this diff. A rejection on the diff that it proved is for good.

        One on a later diff may only mean that the test did not fit that code, so it ends with it.
        """
        if self.is_rejected and self.voted_on not in (self.proved_on, submission.diff):
            self.is_rejected, self.rejected_by = False, set()

    def holds(self, submission: Submission) -> bool:
        """Whether it keeps its finding open. Only a pass ends that: a test that broke does not."""
        if not (submission.prover and submission.files and self.accepted):
            return False
        return not self.passes or submission.diff in self.failed_on

    def record(self, run: ProofRun, command: str, submission: Submission) -> None:
        self.last_command = command
        self.last_head, self.last_key, self.last_run = submission.head, submission.run_key, run
        if run.outcome == "passed":
            self.passes = True
            self.failed_on.discard(submission.diff)
        elif run.outcome == "failed":
            self.passes = False
            self.failed_on.add(submission.diff)
