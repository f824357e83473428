"""Whatever the engine does, in whatever order, `verify` must find valid."""

from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.core.engine import Finish, Retry, Settle, Validator, apply, next_turns
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.precedents import Precedent
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review.answers import CheckRan, Moderated, PatchesRead, VotesCast
from roundtable_bot.core.review.citing import CiteForOpenVotes, WithCitations
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.people import Dismiss, RecordMerge
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import (
    ChangedFile,
    CheckInput,
    Panel,
    Reviewer,
    Submission,
)
from roundtable_bot.core.review.submitting import Reread, submit
from roundtable_bot.core.state import State
from roundtable_bot.errors import Refused

TITLES = ["Session token never expires", "SQL injection in search", "Socket leaks on timeout"]
STEPS = ["turn"] * 12 + [
    "late",
    "late",
    "late",
    "dismiss",
    "fail",
    "push",
    "push",
    "dismiss",
    "reread",
    "retry",
    "merge",
]


def submission(random):
    version, seats = random.choice("abc"), random.choice([("r1", "r2"), ("r1", "r2", "r3")])
    phases = random.choice([("code",), ("code", "security")])
    files = tuple(ChangedFile(path, version, "readable", (10,)) for path in ("a.py", "b.py"))
    return Submission(
        *("base", version + random.choice("12"), version, "config"),
        files if random.random() < 0.9 else (),
        tuple(Panel(p, tuple(Reviewer(s, "command") for s in seats), "majority") for p in phases),
        *("high", random.choice([10, 100]), random.choice([None, "moderator"])),
        checks=random.choice([(), (CheckInput("syntax"),)]),
    )


def report(source, title, severity="high", key=None):
    return Report(source, Place("a.py", 1 + 50 * TITLES.index(title)), severity, title, "", key=key)


def answer(turn, random, state):
    titles = random.sample(TITLES, random.randint(0, 2))
    if turn.task == "review":
        reports = (report(turn.seat, title, random.choice(["low", "high"])) for title in titles)
        return PatchesRead(turn.phase, turn.seat, turn.about, tuple(reports))
    if turn.task == "check":
        return CheckRan(turn.seat, turn.id, tuple(report(turn.seat, t, key=t) for t in titles))
    if turn.task == "merge":
        return Moderated(turn.phase, "", (("F1", "R1", "R2", "R3", "R4"),))
    votes = (
        Vote(name, random.choice(["uphold", "refute"]), "", state[Review].findings[name].ballot)
        for name in turn.about
    )
    return VotesCast(turn.seat, tuple(votes))


@settings(max_examples=80)
@given(random=st.randoms(use_true_random=True))
def test_every_log_that_the_engine_writes_obeys_the_rules(random):
    state, rules, started = State("pr-1"), Validator(), []

    def precedents():
        return [Precedent("P1", "pr-0", "F1", report("r1", TITLES[0]), "Maintainer", "It is fine.")]

    def run(*commands):
        for command in commands:
            for event in WithCitations(command, precedents).decide(state, 0):
                rules.check(state, event)
                apply(state, event, 0)

    def finish(turn, said, error=None):
        ended = TurnEnded(turn.id, turn.task, turn.seat, "command", Spend(), error)
        run(Finish(ended, [] if error else [said]))

    for step in ["push", *random.choices(STEPS, k=80)]:
        due = next_turns(state)
        if step == "push":
            run(*submit(submission(random), lambda place: (place, random.random() < 0.3)))
            run(CiteForOpenVotes(precedents))
        elif step in ("turn", "fail") and due:
            started = [(turn, answer(turn, random, state)) for turn in due]
            finish(*random.choice(started), "It failed." if step == "fail" else None)
        elif step == "late" and started:
            finish(*random.choice(started))
        elif step == "dismiss":
            try:
                run(Dismiss(f"F{random.randint(1, 3)}", "Maintainer", "It is fine."))
            except Refused:
                continue
        elif step == "merge" and random.random() < 0.1:
            run(RecordMerge("Maintainer", "commit", as_reviewed=True))
        elif step in ("reread", "retry"):
            run(Reread("Maintainer") if step == "reread" else Retry())
        run(Settle(), RecordVerdict())
    rules.check_end()
    assert state[Review].last_verdict
