"""Time `stats` on a small log and on one ten times as large: python benchmarks/stats.py

Each topic is a review by three seats, with one finding that goes to a vote.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.core.engine import Finish, Settle, apply, next_turns
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.core.review.answers import PatchesRead, VotesCast
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.submission import ChangedFile, Panel, Reviewer, Submission
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import Event, State
from roundtable_bot.log.codec import ChainEnd, decode, encode
from roundtable_bot.log.store import COMMITTER, LOCAL_REF
from roundtable_bot.log.topics import file_of

SEATS = ("correctness", "security", "tests")


def one_review() -> list[Event]:
    state, events = State("pr-1"), []

    def add(new):
        for event in new:
            events.append(event)
            apply(state, event, 0)

    panel = Panel("implementation", tuple(Reviewer(seat, "command") for seat in SEATS), "majority")
    files = tuple(ChangedFile(f"app/{n}.py", "f" * 64, "readable", (900,)) for n in range(5))
    change = Submission("a" * 40, "b" * 40, "d" * 64, "c" * 32, files, (panel,), "high", 10**5)
    add([ChangeSubmitted(change)])
    report = Report(SEATS[0], Place("app/0.py", 3), "high", "Token never expires", "Why. " * 60)
    while turns := next_turns(state):
        turn = turns[0]
        if turn.task == "review":
            reports = (report,) if turn.seat == report.source else ()
            answer = PatchesRead(turn.phase, turn.seat, turn.about, reports)
        else:
            answer = VotesCast(turn.seat, (Vote("F1", "refute", "Because. " * 20),))
        ended = TurnEnded(turn.id, turn.task, turn.seat, "command", Spend(0.02, 9000, 400, 1))
        add(Finish(ended, [answer]).decide(state, 0))
        add(Settle().decide(state, 0))
    add(RecordVerdict().decide(state, 0))
    return events


def write_log(folder: Path, topics: int, env: dict[str, str]) -> None:
    events = one_review()
    script = [f"commit {LOCAL_REF}\ncommitter {COMMITTER} 0 +0000\ndata 0\n".encode()]
    for topic in (f"pr-{number}" for number in range(topics)):
        link, content = ChainEnd.start(topic), b""
        for event in events:
            line = encode(event, time.time(), link, str)
            link, content = decode(line, link, topic).end, content + line + b"\n"
        script += [f"M 100644 inline {file_of(topic)}\ndata {len(content)}\n".encode(), content]
    subprocess.run(["git", "init", "-q", folder], env=env, check=True)
    importing = ["git", "-C", folder, "fast-import", "--quiet"]
    subprocess.run(importing, input=b"".join(script), env=env, check=True)


def time_stats(folder: Path, topics: int, env: dict[str, str]) -> tuple[float, float]:
    """Seconds on the clock and on the processor, start-up included."""

    def processor() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    command = [sys.executable, "-m", "roundtable_bot", "stats", "--format", "json"]
    started, used = time.perf_counter(), processor()
    done = subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    taken = time.perf_counter() - started, processor() - used
    if json.loads(done.stdout)["verdicts"] != {"approved": topics}:
        raise SystemExit(f"stats did not count {topics} approved topics")
    return taken


def main(topics: int = 1000, runs: int = 3) -> None:
    sizes = (topics, 10 * topics)
    with TemporaryDirectory() as scratch:
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "GIT_CONFIG_NOSYSTEM": "1"}
        for size in sizes:
            write_log(Path(scratch, str(size)), size, env)
        # Taking turns, so that a busy moment does not fall on one size alone.
        rounds = [[time_stats(Path(scratch, str(n)), n, env) for n in sizes] for _ in range(runs)]
    print(f"stats on topics of {len(one_review())} events, best of {runs}")
    for index, measure in enumerate(("clock", "processor")):
        small, large = (min(each[at][index] for each in rounds) for at in (0, 1))
        print(
            f"  {measure}: {sizes[0]:,} in {small:.2f} s, {sizes[1]:,} in {large:.2f} s: "
            f"{large / small:.1f} times (the limit is 10)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topics", type=int, default=1000, help="the size of the small log")
    parser.add_argument("--runs", type=int, default=3)
    main(**vars(parser.parse_args()))
