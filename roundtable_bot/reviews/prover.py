"""Takes a review's proof turns: asks the prover for a test and runs it, or reruns a proof."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

from roundtable_bot.change.filenames import parents
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.findings import Finding
from roundtable_bot.core.review.proofs import (
    LONGEST_PATH,
    MOST_ATTEMPTS,
    Attempt,
    Proof,
    ProofFile,
    ProofRun,
    is_test_path,
)
from roundtable_bot.core.review.proving import ProofAttempted, ProofRerun
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Event, Task, Turn
from roundtable_bot.core.text import digest
from roundtable_bot.log.journal import Journal
from roundtable_bot.render import render
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.prompts import Prompts
from roundtable_bot.reviews.proof_report import RESULTS, runs_of, summary_of
from roundtable_bot.reviews.replies import ProofFileEntry, ProofReply
from roundtable_bot.runner.run import Outcome
from roundtable_bot.sandbox.runner import ProofRunner, SetupFailed
from roundtable_bot.seats.base import Meter, Request
from roundtable_bot.seats.reply_model import strict_schema

_Result = TypeVar("_Result")
AskSeat = Callable[[Turn, Request[Event], Meter], Awaitable[Outcome]]


class ProofTurns:
    def __init__(self, journal: Journal, job: ReviewJob, prompts: Prompts, ask: AskSeat) -> None:
        trusted, submission = job.trusted, job.submission
        assert trusted.config.prove
        self.journal, self.job, self.prompts, self._ask = journal, job, prompts, ask
        self.runner = ProofRunner(
            trusted.config.prove, trusted.environ, journal.store, journal.topic
        )
        repository = job.change.after.repository
        self.base, self.head = Tree(repository, submission.base), Tree(repository, submission.head)
        # Runs take turns anyway, and waiting ones must not fill the loop's pool of threads.
        self._lock = asyncio.Lock()

    async def take(self, turn: Turn, meter: Meter) -> Outcome:
        finding = self.journal.state[Review].findings[turn.about[0]]
        if turn.task == Task.RERUN:
            accepted = finding.proof.proved
            assert accepted and accepted.test
            run = await self._in_sandbox(partial(self.runner.run, self.head, accepted.test), meter)
            meter.show_progress(f"the proof of {finding.id} {RESULTS[run.outcome]}")
            command = self.runner.config.command_for(accepted.test.path)
            return Outcome([ProofRerun(finding.id, self.head.commit, run, command)])
        request = self._request(turn, finding)
        # First, so that no test is paid for that cannot be run.
        await self._in_sandbox(partial(self.runner.prepare, self.head), meter)
        outcome = await self._ask(turn, request, meter)
        (event,) = outcome.events
        if not isinstance(event, ProofAttempted):
            return outcome
        attempt = event.attempt
        if attempt.test and not attempt.refusal:
            work = partial(_run_attempt, self.runner, self.base, self.head, attempt)
            attempt = await self._in_sandbox(work, meter)
        meter.show_progress(f"{'proved' if attempt.proves else 'did not prove'} {finding.id}")
        return replace(outcome, events=[ProofAttempted(finding.id, attempt)])

    async def _in_sandbox(self, work: Callable[[], _Result], meter: Meter) -> _Result:
        with meter.timer_paused():
            async with self._lock:
                return await asyncio.to_thread(work)

    def _request(self, turn: Turn, finding: Finding) -> Request[Event]:
        prompts, report, place = self.prompts, finding.lead_report, finding.place
        pieces, proof = prompts.pieces_near([place]), finding.proof
        shown = {"id": finding.id, "path": place.path, "line": place.line}
        shown |= {"severity": finding.severity, "title": report.title, "body": report.body}
        attempts = [_attempt_json(each, proof) for each in proof.attempts[-MOST_ATTEMPTS:]]
        fields = {"findings": [shown], "attempts": attempts, "run": self.runner.config.run}
        instruction = render(
            "prover/prove.md",
            **fields,
            excerpt=prompts.excerpt(place),
            # The output of a test is in it, which the change's own delimiter does not cover.
            delimiter=digest(prompts.delimiter, fields)[:16],
            tries_left=proof.tries_left,
            config=self.runner.config,
        )

        def parse(reply: dict[str, Any]) -> Event:
            return ProofAttempted(finding.id, self._attempt(ProofReply.read(reply)))

        return Request(
            Task.PROVE,
            turn.round,
            render("prover/rules.md"),
            prompts.material(pieces),
            instruction,
            strict_schema(ProofReply),
            parse,
            {"phase": turn.phase, "files": prompts.files(pieces), **fields},
            self.job.change.after,
            change=self.job.change,
        )

    def _attempt(self, reply: ProofReply) -> Attempt:
        test, control = self._file(reply), self._file(reply.control)
        if test is None:
            return Attempt(self.base.commit, self.head.commit, None)
        refusal = next(filter(None, (self._refusal(f.path) for f in (test, control) if f)), None)
        command = "" if refusal else self.runner.config.command_for(test.path)
        return Attempt(self.base.commit, self.head.commit, test, control, command, refusal=refusal)

    def _file(self, entry: ProofFileEntry | None) -> ProofFile | None:
        if entry is None or not entry.text.strip():
            return None
        # Masked before it runs, so that the log holds the very test that gave the result.
        mask = self.journal.mask
        return ProofFile(mask(entry.path.strip().removeprefix("./")), mask(entry.text))

    def _refusal(self, path: str) -> str | None:
        if not is_test_path(path):
            return (
                f"its path must be below the repository's top and in no hidden folder, with at "
                f"most {LONGEST_PATH} letters, digits and `_.+@-/`"
            )
        for tree in (self.head, self.base):
            if tree.paths(path) or any(parent in tree.entries for parent in parents(path)):
                return f"{path} would replace a file of the repository"
        return None


def _run_attempt(runner: ProofRunner, base: Tree, head: Tree, written: Attempt) -> Attempt:
    """Run the prover's files until the result is decided."""
    test, control = written.test, written.control
    assert test
    on_head = [runner.run(head, test)]
    if on_head[0].outcome == "failed":
        on_head.append(runner.run(head, test))
    attempt = replace(written, on_head=tuple(on_head))
    if not attempt.fails_twice:
        return attempt
    try:
        attempt = replace(attempt, on_base=runner.run(base, test))
    except SetupFailed as error:
        # A control can still prove it.
        attempt = replace(attempt, on_base=ProofRun("not_started", None, str(error)))
    if control and not attempt.proves:
        return replace(attempt, control_on_head=runner.run(head, control))
    return attempt


def _attempt_json(attempt: Attempt, proof: Proof) -> dict[str, Any]:
    result = summary_of(attempt)
    if attempt is proof.accepted and proof.last_run:
        result += f" On the code as it is now, it {RESULTS[proof.last_run.outcome]}."
    elif attempt is proof.proved:
        result += " The panel voted that it does not show the finding."
    return {
        **asdict(attempt.test or ProofFile("", "")),
        "control": asdict(attempt.control) if attempt.control else None,
        "result": result,
        "runs": list(map(asdict, runs_of(attempt))),
    }
