"""The rules driven by hand, with no git, seats or files."""

from dataclasses import replace
from functools import partial

from roundtable_bot.core.engine import Finish, Settle, Validator, apply, decide, next_turns
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.reports import SEVERITIES, Place, Report
from roundtable_bot.core.review.answers import (
    CheckRan,
    Moderated,
    PatchesRead,
    Summarized,
    VotesCast,
)
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import (
    ChangedFile,
    CheckInput,
    Panel,
    Reviewer,
    Submission,
)
from roundtable_bot.core.review.submitting import submit
from roundtable_bot.core.review.turns import SUMMARY
from roundtable_bot.core.state import FORMAT, State
from roundtable_bot.core.text import digest


def panel_of(seats="abc", quorum="majority", phase="implementation"):
    return Panel(phase, tuple(Reviewer(name, "scripted") for name in seats), quorum)


def _vote(finding, word):
    if word in SEVERITIES:
        return Vote(finding.id, "uphold", "so", finding.ballot, severity=word)
    return Vote(finding.id, word, "so", finding.ballot)


class Topic:
    """A log in memory."""

    def __init__(self, name="topic"):
        self.state, self.events = State(name), []

    def do(self, *commands, now=0):
        stored = []
        validator = Validator()
        for command in commands:
            for event in decide(self.state, command, now):
                validator.check(self.state, event)
                apply(self.state, event, now)
                stored.append(event)
        self.events += stored
        return stored

    def due(self, task=None, seat=None):
        turns = next_turns(self.state)
        return [t for t in turns if task in (None, t.task) and seat in (None, t.seat)]

    def finish(self, turn, *outcome, error=None, stopped=False, settle=True):
        ended = TurnEnded(
            turn.id, turn.task, turn.seat, "scripted", Spend(calls=1), error, stopped, turn.optional
        )
        stored = self.do(Finish(ended, outcome))
        while settle and self.do(Settle()):
            pass
        return stored

    def fail(self, *seats, stopped=False):
        for seat in seats:
            for turn in self.due(seat=seat):
                self.finish(turn, error="down", stopped=stopped)
        return self


class Bench(Topic):
    """Files are `{path: version}`. A finding's lines change whenever its file's version does."""

    def __init__(self, seats="abc", quorum="majority", checks=(), **terms):
        super().__init__()
        self.files = {}
        self.terms = {
            "config": "config",
            "panels": (panel_of(seats, quorum),),
            "block_on": "high",
            "batch_size": 100,
            "format": FORMAT,
            "checks": tuple(map(CheckInput, checks)),
            **terms,
        }

    def push(self, files, head=None, pieces=(10,), shift=0, **terms):
        """`shift` moves every finding down by so many lines."""
        self.files = dict(files)
        self.terms.update(terms)
        changed = tuple(
            ChangedFile(path, str(version), "readable", pieces)
            for path, version in sorted(files.items())
        )
        diff = digest(files)
        submission = Submission("base", head or diff, diff, files=changed, **self.terms)
        self.do(*submit(submission, partial(self._relocate, shift)))
        return self

    def amend(self, **fields):
        """Submit the same again, but for these fields."""
        self.do(*submit(replace(self.review.current, **fields), partial(self._relocate, 0)))
        return self

    def _relocate(self, shift, place):
        anchor = str(self.files.get(place.path))
        moved = replace(place, anchor=anchor, blob=anchor, line=place.line and place.line + shift)
        return moved, anchor != place.anchor

    def report(
        self, source, title="overflow", path="x", severity="high", line=1, key=None, end=None
    ):
        place = Place(path, line, end, *[str(self.files.get(path))] * 2)
        return Report(source, place, severity, title, f"{title} happens", key=key)

    def read(self, seats="abc", *titles, **report):
        for seat in seats:
            for turn in self.due("review", seat):
                reports = tuple(self.report(seat, title, **report) for title in titles)
                self.finish(turn, PatchesRead(turn.phase, seat, turn.about, reports))
        return self

    def say(self, seat, *reports, criteria=()):
        """Answer the seat's next reading with exactly these reports."""
        turn = self.due("review", seat)[0]
        self.finish(turn, PatchesRead(turn.phase, seat, turn.about, reports, criteria))
        return self

    def vote(self, seats, vote):
        """The vote is `refute`, `uphold`, or the severity to uphold at."""
        for seat in seats:
            for turn in self.due("vote", seat):
                self.finish(turn, self.votes(turn, lambda: vote))
        return self

    def votes(self, turn, choose):
        findings = [self.review.findings[name] for name in turn.about]
        return VotesCast(turn.seat, tuple(_vote(finding, choose()) for finding in findings))

    def check(self, *keys, severity="high"):
        for turn in self.due("check"):
            reports = tuple(self.report(turn.seat, k, severity=severity, key=k) for k in keys)
            self.finish(turn, CheckRan(turn.seat, turn.id, reports))
        return self

    def moderate(self, *joined):
        """Take whichever of the moderator's turns are due."""
        for turn in self.due("merge"):
            joins = Moderated(turn.phase, "", joined)
            self.finish(turn, Summarized("A summary.") if turn.about == SUMMARY else joins)
        return self

    @property
    def review(self):
        return self.state[Review]

    @property
    def first(self):
        return self.review.findings["F1"]

    @property
    def gate(self):
        return gate(self.state)

    @property
    def verdict(self):
        return self.gate.verdict

    @property
    def statuses(self):
        return [f.status(self.review.current) for f in self.review.findings.values()]
