"""What proves a finding, and what a proof does to its votes."""

import random
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.core.engine import Retry, apply
from roundtable_bot.core.review.answers import VotesCast
from roundtable_bot.core.review.appeals import AppealFinding
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.joining import JoinRecord
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.proof_turns import MOST_UNASKED
from roundtable_bot.core.review.proofs import Attempt, ProofFile, ProofRun, is_test_path
from roundtable_bot.core.review.proving import ProofAttempted, ProofRerun, RequestProof
from roundtable_bot.core.review.submission import Prover
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import InvalidEvent, State
from roundtable_bot.log.codec import ChainEnd, decode, encode
from tests.support.rules import Bench

OUTCOMES = ("passed", "failed", "timed_out", "over_limit", "not_started")
TEST = ProofFile("test_x.py", "assert x")


def run(outcome):
    return outcome and ProofRun(outcome, None, "")


def attempt(head, on_head=("failed", "failed"), base="passed", control=None):
    runs = (tuple(map(run, on_head)), run(base), run(control))
    return Attempt("base", head, TEST, control and TEST, "run", *runs)


class Proving(Bench):
    def __init__(self, seats="abc", quorum="majority", fork=False):
        super().__init__(seats, quorum, prover=Prover("prover", "config", fork))

    @property
    def head(self):
        return self.review.current.head

    def prove(self, **results):
        (turn,) = self.due("prove")
        self.finish(turn, ProofAttempted(*turn.about, attempt(self.head, **results)))
        return self

    def rerun(self, outcome):
        (turn,) = self.due("rerun")
        self.finish(turn, ProofRerun(*turn.about, self.head, run(outcome)))
        return self

    def reject(self, seats):
        for seat in seats:
            (turn,) = self.due("vote", seat)
            vote = Vote("F1", "refute", "so", self.first.ballot, rejects_proof=True)
            self.finish(turn, VotesCast(seat, (vote,)))
        return self

    def ask(self):
        self.do(RequestProof("F1", "maintainer", self.head))
        return self


def lone(**terms):
    return Proving(**terms).push({"x": 1}).read("a", "overflow").read("bc")


def test_a_finding_that_is_joined_to_another_record_keeps_its_proof():
    old, new = lone().prove(), Proving().push({"x": 1}).read("abc")
    new.do(JoinRecord(old.state, "rename", lambda place: (place, False)))
    new.rerun("failed").vote("abc", "refute")
    assert new.verdict == "changes_requested"


def test_only_two_failures_and_a_pass_prove():
    maybe = (*OUTCOMES, None)
    for first, second, base, control in product(OUTCOMES, maybe, maybe, maybe):
        made = attempt("head", filter(None, (first, second)), base, control)
        assert made.proves == (first == second == "failed" and "passed" in (base, control))


@pytest.mark.parametrize(
    "path", ["", "/a", "../a", "a/../b", ".git/x", "a//b", "-a", "a b", "a;b", "$(a)", "a\n", "a/"]
)
def test_a_path_that_leaves_the_tree_or_that_a_shell_would_read_is_no_tests(path):
    assert is_test_path("tests/__tests__/a-b.test.js") and not is_test_path(path)


def test_voters_wait_for_three_attempts_and_no_proof_is_no_refutation():
    bench = lone()
    for _ in range(3):
        assert not bench.due("vote")
        bench.prove(on_head=["passed"])
    assert not bench.due("prove")
    assert bench.vote("abc", "uphold").statuses == ["confirmed"]
    assert bench.ask().prove().first.proof.accepted


@pytest.mark.parametrize(
    ("votes", "status"),
    [
        (("refute", "refute", "refute"), "disputed"),
        (("refute", "low", "uphold"), "disputed"),
        (("refute", "low", "low"), "advisory"),
        (("refute", "uphold", "uphold"), "confirmed"),
    ],
)
def test_a_proof_settles_that_it_is_real_and_not_how_much_it_matters(votes, status):
    bench = lone().prove()
    for seat, vote in zip("abc", votes, strict=True):
        bench.vote(seat, vote)
    assert bench.statuses == [status]


def test_only_a_quorum_rejects_a_proof_and_then_for_good():
    assert lone().prove().reject("a").vote("bc", "refute").statuses == ["disputed"]
    bench = lone().prove().reject("ab").vote("c", "refute")
    assert bench.verdict == "approved"
    assert not bench.push({"x": 2}).read().due("rerun")


def test_a_fix_needs_the_proof_to_pass_and_then_a_vote_and_a_relapse_reopens_it():
    bench = Proving().push({"x": 1}).read("abc", "overflow").prove()
    for version, outcome in enumerate(("failed", "not_started", "timed_out"), 2):
        bench.push({"x": version}).read().rerun(outcome).vote("abc", "refute")
        assert bench.statuses == ["disputed"]
    assert bench.push({"x": 5}).read().rerun("passed").verdict == "changes_requested"
    assert bench.vote("abc", "refute").statuses == ["fixed"]
    assert bench.push({"x": 5}, head="rebased").verdict == "incomplete"
    assert bench.rerun("failed").vote("abc", "refute").statuses == ["disputed"]


def test_a_prover_that_fails_costs_no_verdict_and_advice_is_proved_last():
    bench = lone().fail("prover", stopped=True).vote("abc", "refute")
    assert bench.verdict == "approved"
    assert bench.ask().prove().statuses == ["disputed"] and len(bench.due("vote")) == 3

    bench = Proving().push({"x": 1})
    for seat in "abc":
        advice = [("deadlock", "x", "medium", 9), ("injection", "x", "low", 30)]
        lone_one = [bench.report(seat)] if seat == "a" else []
        bench.say(seat, *lone_one, *(bench.report(seat, *each) for each in advice))
    bench.prove()
    assert not bench.due("prove")
    assert [turn.about for turn in bench.vote("abc", "uphold").due("prove")] == [("F2",)]


def test_a_forks_code_runs_only_on_a_command_and_for_one_head():
    bench = lone(fork=True)
    assert not bench.due("prove") and bench.due("vote")
    bench.ask().prove().vote("abc", "refute").push({"x": 2}).read()
    assert not bench.due("rerun")
    assert bench.vote("abc", "refute").statuses == ["disputed"]
    assert bench.ask().rerun("passed").vote("abc", "refute").verdict == "approved"
    # Back at the diff on which it failed, it holds without being run.
    assert bench.push({"x": 1}, head="back").read().vote("abc", "refute").statuses == ["disputed"]


def test_the_prover_takes_on_only_so_many_unasked():
    bench = Proving("a").push({f"f{n}": 1 for n in range(30)}, pieces=(1,))
    bench.say("a", *(bench.report("a", f"fault{n}", path=f"f{n}") for n in range(30)))
    while turns := bench.due("prove"):
        bench.finish(turns[0], ProofAttempted(*turns[0].about, attempt(bench.head)))
    assert sum(bool(f.proof.accepted) for f in bench.review.findings.values()) == MOST_UNASKED


def test_a_run_of_another_commit_or_without_a_turn_is_invalid():
    bench = lone()
    (turn,) = bench.due("prove")
    with pytest.raises(InvalidEvent, match="other commits"):
        bench.finish(turn, ProofAttempted("F1", attempt("another")))
    bench = lone()
    with pytest.raises(InvalidEvent, match="did not ask for"):
        bench.finish(turn, ProofRerun("F1", bench.head, run("passed")))


class Story:
    """Any order of events, against a record of the proofs that is kept apart from the rules."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.seats, self.is_fork = "abcd"[: rng.randint(1, 4)], rng.random() < 0.3
        self.bench = Proving(self.seats, fork=self.is_fork)
        self.failing, self.rejections, self.allowed = set(), {}, set()
        self.push()

    def push(self):
        files = {path: self.rng.randint(1, 2) for path in "xy"}
        self.bench.push(files, head=f"head-{len(self.bench.events)}")

    def take(self):
        rng, bench = self.rng, self.bench
        if not (turns := bench.due()):
            return
        turn = rng.choice(turns)
        if turn.task == "review":
            severity = rng.choice(["medium", "high", "high"])
            titles = [title for title in ("overflow", "deadlock") if rng.random() < 0.25]
            bench.say(turn.seat, *(bench.report(turn.seat, t, severity=severity) for t in titles))
        elif turn.task == "vote":
            bench.finish(
                turn, VotesCast(turn.seat, tuple(self.vote(turn.seat, n) for n in turn.about))
            )
        else:
            assert not self.is_fork or bench.head in self.allowed
            bench.finish(turn, self.run(turn.task, *turn.about))

    def run(self, task, name):
        outcome = self.rng.choice(["failed", "failed", "passed", "not_started"])
        if outcome == "failed":
            self.failing.add(name)
        if task == "prove":
            if outcome == "failed":
                self.rejections[name] = set()
            return ProofAttempted(name, attempt(self.bench.head, [outcome] * 2))
        if outcome == "passed":
            self.failing.discard(name)
        return ProofRerun(name, self.bench.head, run(outcome))

    def vote(self, seat, name):
        rejects, seats = self.rng.random() < 0.15, self.rejections.setdefault(name, set())
        (seats.add if rejects else seats.discard)(seat)
        if 2 * len(seats) > len(self.seats):
            self.failing.discard(name)
        word = self.rng.choice(["refute", "refute", "refute", "uphold"])
        return Vote(
            name, word, "so", self.bench.review.findings[name].ballot, rejects_proof=rejects
        )

    def fail(self):
        if turns := self.bench.due():
            self.bench.finish(self.rng.choice(turns), error="down")

    def command(self):
        bench, rng = self.bench, self.rng
        name = rng.choice([*bench.review.findings] or [None])
        if name and rng.random() < 0.7:
            bench.do(RequestProof(name, "maintainer", bench.head, if_possible=True))
            self.allowed.add(bench.head)
        elif name and name in self.failing and rng.random() < 0.3:
            bench.do(Dismiss(name, "maintainer", "Intended."))
        else:
            bench.do(rng.choice([Retry(), Reread("maintainer")]))


@given(st.integers(0, 2**32))
@settings(max_examples=200)
def test_no_order_of_events_gets_a_finding_past_its_failing_proof(seed):
    story = Story(seed)
    bench, steps = story.bench, [story.take, story.push, story.fail, story.command]
    for step in story.rng.choices(steps, [30, 3, 1, 3], k=100):
        step()
        for name in story.failing:
            finding = bench.review.findings[name]
            status = finding.status(bench.review.current)
            assert status not in ("fixed", "cleared")
            # No vote here rates anything lower.
            assert status != "advisory" or not finding.blocks(bench.review.current)
        assert all(0 <= each.proof.tries_left <= 3 for each in bench.review.findings.values())

    replayed, end = State("topic"), ChainEnd.start("topic")
    for event in bench.events:
        apply(replayed, decode(encode(event, 0, end, str), end, None).event, 0)
    assert replayed == bench.state


def test_a_vote_that_is_undone_rejects_no_proof():
    bench = Proving().push({"x": 1}).read("a", "overflow").read("bc").prove().vote("abc", "refute")
    bench.do(AppealFinding("F1", "author"))
    for turn in bench.due("vote"):
        (vote,) = bench.votes(turn, lambda: "refute").votes
        cast = replace(vote, rejects_proof=True, undisputed=True)
        bench.finish(turn, VotesCast(turn.seat, (cast,)))
    assert (bench.statuses, bool(bench.first.proof.accepted)) == (["disputed"], True)
