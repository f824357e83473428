"""Any order of pushes, answers, failures and retries, checked against a record kept apart."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.core.engine import Retry, apply
from roundtable_bot.core.review.answers import CheckRan, Moderated, PatchesRead, Summarized
from roundtable_bot.core.review.findings import BLOCKING_STATUSES
from roundtable_bot.core.review.merging import ReportsMerged
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.review.turns import SUMMARY
from roundtable_bot.core.state import State
from roundtable_bot.log.codec import ChainEnd, decode, encode
from tests.support.rules import Bench

TITLES = ("overflow", "injection", "deadlock")
QUORUMS = {
    "all": lambda seats: seats,
    "majority": lambda seats: seats // 2 + 1,
    "any_one": lambda seats: 1,
}


class Story:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.seats, quorum = "abcde"[: rng.randint(1, 5)], rng.choice(list(QUORUMS))
        self.needed = QUORUMS[quorum](len(self.seats))
        extras = {"checks": rng.choice([(), ["lint"]]), "moderator": rng.choice([None, "m"])}
        self.bench = Bench(self.seats, quorum, **extras)
        # What each seat was really given to read, and answers that are still on their way.
        self.seen, self.in_flight = set(), []
        self.push()

    def push(self):
        files = {p: self.random.randint(1, 2) for p in "xy" if self.random.random() < 0.85}
        config = self.random.choice(["one", "one", "one", "two"])
        self.bench.push(files, pieces=(60, 30), config=config)

    def begin(self):
        if turns := self.bench.due():
            turn = self.random.choice(turns)
            shown = self.pieces(turn.seat, turn.about) if turn.task == "review" else set()
            self.in_flight.append((turn, self.answer(turn), shown))

    def land(self):
        if self.in_flight:
            turn, answer, shown = self.in_flight.pop(self.random.randrange(len(self.in_flight)))
            self.bench.finish(turn, answer)
            self.seen |= shown

    def take(self):
        self.begin()
        self.land()

    def fail(self):
        if turns := self.bench.due():
            held = self.holding()
            stopped = self.random.random() < 0.2
            self.bench.finish(self.random.choice(turns), error="down", stopped=stopped)
            # A check that ran earlier is counted once the round ends, however it ends.
            assert {f for f in held if not self.bench.review.findings[f].check} <= self.holding()

    def retry(self):
        self.bench.do(Retry())

    def reread(self):
        held = self.holding()
        self.bench.do(Reread("maintainer"))
        assert held <= self.holding()

    def dismiss(self):
        if held := sorted(self.holding()):
            self.bench.do(Dismiss(self.random.choice(held), "maintainer", "Intended."))

    def answer(self, turn):
        rng, bench = self.random, self.bench
        titles = [title for title in TITLES if rng.random() < 0.1]
        if turn.about == SUMMARY:
            return Summarized("A summary.")
        if turn.task == "review":
            severity = rng.choice(["low", "high"])
            reports = tuple(bench.report(turn.seat, t, severity=severity) for t in titles)
            return PatchesRead(turn.phase, turn.seat, turn.about, reports)
        if turn.task == "check":
            return CheckRan("lint", turn.id, tuple(bench.report("lint", t, key=t) for t in titles))
        if turn.task == "merge":
            names = [*bench.review.findings, *bench.review.readings[turn.phase].pending, "F99"]
            return Moderated(turn.phase, "", (tuple(rng.choices(names, k=3)),))
        return bench.votes(turn, lambda: rng.choice(["uphold", "low", "low", "refute", "refute"]))

    def pieces(self, seat, ids):
        config = self.bench.terms["config"]
        return {(seat, config, piece, self.bench.files[piece[2:]]) for piece in ids}

    def holding(self):
        pairs = zip(self.bench.review.findings, self.bench.statuses, strict=True)
        return {name for name, status in pairs if status in BLOCKING_STATUSES}

    def steps(self, count):
        actions = [self.take, self.begin, self.land, self.fail, self.retry]
        actions += [self.push, self.reread, self.dismiss]
        for action in self.random.choices(actions, [60, 6, 6, 6, 4, 4, 1, 2], k=count):
            before = self.holding()
            action()
            yield action, before


stories = st.builds(Story, st.integers(0, 2**32))


@given(stories)
@settings(max_examples=150)
def test_approved_means_that_a_quorum_read_every_current_patch(story):
    for _ in story.steps(120):
        if story.bench.verdict == "approved" and story.bench.files:
            current = [f"{index}:{path}" for path in story.bench.files for index in (0, 1)]
            readers = [s for s in story.seats if story.pieces(s, current) <= story.seen]
            assert len(readers) >= story.needed
            assert not story.holding()
            assert all(turn.about == SUMMARY for turn in story.bench.due())


@given(stories)
@settings(max_examples=100)
def test_a_push_alone_clears_nothing_that_a_seat_raised(story):
    for action, before in story.steps(120):
        if action == story.push and story.bench.files:
            for name in before - story.holding():
                finding = story.bench.review.findings[name]
                assert finding.dismissal or finding.check


@given(stories)
@settings(max_examples=50)
def test_a_clean_run_always_reaches_a_verdict_and_loses_no_report(story):
    list(story.steps(60))
    story.retry()
    for _ in range(500):
        story.take()
    assert story.bench.verdict in ("approved", "changes_requested")
    events = story.bench.events
    raised = sum(len(event.reports) for event in events if isinstance(event, PatchesRead))
    merges = [event for event in events if isinstance(event, ReportsMerged)]
    merged = [label for merge in merges for group in merge.groups for label in group.reports]
    assert sorted(merged) == sorted(f"R{number + 1}" for number in range(raised))


@given(stories)
@settings(max_examples=30)
def test_a_replay_of_the_stored_lines_gives_the_same_state(story):
    list(story.steps(100))
    state, link = State("topic"), ChainEnd.start("topic")
    for event in story.bench.events:
        record = decode(encode(event, 0, link, str), link, "here")
        apply(state, record.event, record.at)
        link = record.end
    assert state == story.bench.state


@given(stories)
@settings(max_examples=60)
def test_the_turns_that_are_due_do_not_depend_on_having_asked_before(story):
    for _ in story.steps(100):
        remembered = story.bench.due()
        story.bench.review.clear_cache()
        assert story.bench.due() == remembered
