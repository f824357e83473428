"""What every story shares: starting runs under faults, keeping the evidence, and judging it."""

import math
import random
import secrets
import signal
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.faults import checks, disk, oracle
from tests.faults.model import MOST_OUTPUT_TOKENS, SEATS, Model, ModelServer, text_of
from tests.faults.runs import Hung, Run
from tests.faults.schedule import EVENT_FAULTS, PUSH_DURING_RUN, SCAN_FAULTS, Schedule
from tests.support.hosts.remote import Remote
from tests.support.hosts.scenes import CONFIG

KEY = "SCRIPTED_MODEL_KEY"
PLAN = ".roundtable/plans/retry.md"
RACERS = 8
MOST_RUNS_ON_A_BUDGET = 12


@dataclass(frozen=True)
class Stage:
    env: dict
    server: ModelServer
    folder: Path
    # All that the product writes lies here.
    disk: Path
    plant: str | None


@dataclass
class Outcome:
    schedule: Schedule
    # Each is an invariant and what broke it.
    violations: list = field(default_factory=list)
    fired: Counter = field(default_factory=Counter)
    paid_again: Counter = field(default_factory=Counter)
    tally: Counter = field(default_factory=Counter)
    transcript: str = ""


class Story:
    """A subclass has `repo`, which holds the log, and `push`, `attempt` and `heal`.

    One that can meet a push during a run also has `start_next`, which starts that push's run.
    """

    path, log_ref = "app.py", "refs/roundtable/local"

    def __init__(self, schedule, stage):
        self.schedule, self.stage, self.outcome = schedule, stage, Outcome(schedule)
        self.model = Model(schedule.opinions, self.path, self.fired)
        self.runs, self.lines = {}, []
        # Each green that was shown, as its version and its moment.
        self.greens, self.dismissed_at = [], float("inf")
        # The commits of the author's branch, from its base on, and when each was first scanned.
        self.heads, self.scanned_at = [], {}
        # The branches that only people may move, with their commits.
        self.branches = {}
        self._fired, self._scan_fault = set(), None
        self._pushing, self._push_fault, self._next_run = threading.RLock(), None, None

    @property
    def version(self):
        return len(self.heads) - 1

    def begin(self, version):
        if self.version < version:
            self.push(version)

    def finish(self, run):
        run.wait()

    def play(self):
        try:
            for version, runs in enumerate(self.schedule.runs, 1):
                self.begin(version)
                for faults in runs:
                    self._run_step(faults, self.attempt)
            if self.schedule.dismissal and oracle.events(self.lines, "VerdictReached"):
                self.dismissed_at = time.monotonic()
                self._run_step(self.schedule.dismissal, self.dismiss)
            self._run_step((), lambda _: self.heal())
            self._judge()
        except Hung as hang:
            self.require(False, oracle.CRASHED, str(hang))
        finally:
            self.close()
        return self.outcome

    def close(self):
        for key, run in self.runs.items():
            run.kill()
            said = f"--- {' '.join(run.args)}: exit {run.wait()}\n{run.stderr}"
            self.outcome.transcript += said
            run.stdout.close()
            del self.stage.server.callers[key]

    def require(self, holds, invariant, otherwise):
        if not holds and (invariant, otherwise) not in self.outcome.violations:
            self.outcome.violations.append((invariant, otherwise))

    def fired(self, kind):
        self._fired.add(kind)

    def config(self):
        def seat(name):
            place = {"base_url": self.stage.server.url, "api_key_env": KEY}
            limit = {"max_tokens": MOST_OUTPUT_TOKENS}
            return {"name": name, "model": f"openai:{name}", **place, **limit}

        config = {
            "seats": [seat(name) for name in SEATS],
            "planner": seat("planner"),
            "quorum": self.schedule.quorum,
            "checks": checks.CONFIGURED if self.schedule.flaws else [],
            "budget_tokens": self.schedule.budget,
        }
        return {CONFIG: yaml.safe_dump(config)}

    def files_of(self, version):
        flawed = {checks.PATH: checks.FLAWS[self._flaw(version)]} if self.schedule.flaws else {}
        return {self.path: text_of(version), **flawed}

    def scan(self, folder):
        """Leave there what a scanner makes of the head, under this step's faults."""
        if not self.schedule.flaws:
            return
        with self._pushing:
            *_, before, head = self.heads
            checks.write_scan(folder, self._flaw(self.version), head, before, self._scan_fault)
            if self._scan_fault:
                self.fired(self._scan_fault)
            else:
                self.scanned_at.setdefault(self.version, time.monotonic())

    def push_during_run(self, *, may_wait):
        """Push the next version now, if this step is to meet a push and has not yet."""
        with self._pushing:
            fault, self._push_fault = self._push_fault, None
            if not fault:
                return
            self.fired(fault.kind)
            self.push(self.version + 1)
            then = fault.dice().choice(("no run", "a run beside it", "a run that ends first"))
            self._next_run = run = None if then == "no run" else self.start_next()
        if may_wait and then == "a run that ends first":
            run.wait()

    def run_until_paid_for(self, attempt):
        """Clean runs: one, or as many as the budget needs, provided that each gets further."""
        for _ in range(MOST_RUNS_ON_A_BUDGET):
            replies, stops = len(self.model.replies), self._budget_stops()
            (run,) = attempt(())
            # The exit code does not tell: a finding that awaits its vote blocks meanwhile.
            if self._budget_stops() == stops or len(self.model.replies) == replies:
                break
            self.outcome.tally["clean runs that the budget stopped"] += 1
        return run

    def local_repo(self):
        repo = Remote(self.stage.disk / "repo", self.stage.env)
        repo.path.mkdir()
        repo.git("init", "-q", "--template=", "-b", "main")
        base = repo.add_commit("refs/heads/main", None, self.config(), "Start", "author")
        self.heads.append(base)
        self.branches["refs/heads/main"] = base
        return repo

    def start(self, *args, faults=(), cwd=None, env=None):
        stage, key = self.stage, secrets.token_hex(16)
        env = {**stage.env, "TMPDIR": str(stage.disk), KEY: key, **(env or {})}
        with stage.server.lock:
            run = Run(args, cwd or self.repo.path, env, faults, stage.disk, stage.plant)
            stage.server.callers[key] = self.model, run
        self.runs[key] = run
        return run

    def deliver(self, faults, start, finish=Run.wait):
        """Start as many runs as the faults of delivery call for. One of them gets the traps."""
        kinds = {fault.kind for fault in faults}
        if "event dropped" in kinds:
            self.fired("event dropped")
            return []
        self._fired |= kinds & EVENT_FAULTS.keys()
        # A stall can meet any run, and must end for it too.
        shared = [fault for fault in faults if fault.kind == "model stalls"]
        others = RACERS - 1 if "race of eight" in kinds else 0
        runs = [start(faults), *(start(shared) for _ in range(others))]
        for run in runs:
            finish(run)
        if "event doubled" in kinds:
            runs.append(start(shared))
            finish(runs[-1])
        return runs

    def check_step(self):
        """Check what must hold after every step."""
        before, self.lines = self.lines, oracle.lines_of(self.repo, self.log_ref)
        self.require(set(before) <= set(self.lines), oracle.LOST, "a line left the log")
        listed = self.repo.git("for-each-ref", "--format=%(refname) %(objectname)")
        refs = dict(map(str.split, listed.splitlines()))
        moved = [ref for ref, commit in self.branches.items() if refs.get(ref) != commit]
        self.require(not moved, oracle.MOVED, str(moved))

    def is_dismissed(self):
        return bool(oracle.events(self.lines, "FindingDismissed"))

    def should_end_green(self):
        last = self.schedule.opinions[-1]
        approved = oracle.deserves_green(last, self.schedule.quorum) or self.is_dismissed()
        return approved and self._flaw(self.version) == "no flaw"

    def why_not_green(self, replies, version, at):
        dismissed = self.dismissed_at < at
        # An answer that a push overtook may have come too late to count against the next version.
        replies = [
            r for r in replies if r.version == version or r.version != r.run.overtaken_version
        ]
        return oracle.why_not_green(replies, version, self.schedule.quorum, dismissed=dismissed)

    def _budget_stops(self):
        ended = oracle.events(oracle.lines_of(self.repo, self.log_ref), "TurnEnded")
        return sum(turn.get("stopped_by_budget", False) for turn in ended)

    def _flaw(self, version):
        return self.schedule.flaws[version - 1] if self.schedule.flaws else "no flaw"

    def _arm(self, faults):
        self._scan_fault = next((f.kind for f in faults if f.kind in SCAN_FAULTS), None)
        self._push_fault = push = next((f for f in faults if f.kind == PUSH_DURING_RUN), None)
        nth = push and random.Random(push.seed + 1).randint(1, 4)
        self.model.arm(faults, lambda call: call == nth and self.push_during_run(may_wait=True))

    def _run_step(self, faults, act):
        first, version, self._fired = len(self.runs), self.version, set()
        self._arm(faults)
        act(faults)
        with self._pushing:
            next_run, self._next_run, self._push_fault = self._next_run, None, None
        if next_run:
            self.finish(next_run)
        runs = list(self.runs.values())[first:]
        self._fired.update(kind for run in runs for kind in run.fired_traps())
        for run in runs:
            harms = {
                "a kill": run.poll() == -signal.SIGKILL,
                "a full disk": "disk full" in self._fired or "file size limit" in run.fired_traps(),
                "an outage of GitHub": "GitHub outage" in self._fired,
                "a time-out": any(fault.kind == "model stalls" for fault in faults),
            }
            run.harms |= {harm for harm, happened in harms.items() if happened}
            run.overtaken_version = version if PUSH_DURING_RUN in self._fired else None
            self.require("Traceback" not in run.stderr, oracle.CRASHED, "a traceback")
        self.outcome.fired.update(self._fired)
        disk.make_room(self.stage.disk)
        self.check_step()

    def _judge(self):
        replies, stored = self.model.replies, oracle.stored_serials(self.lines)
        # What a fault destroyed counts neither for a change nor against it.
        heard = [r for r in replies if r.serial in stored or not r.run.harms]
        for version, at in self.greens:
            why_not = self.why_not_green([r for r in heard if r.at < at], version, at)
            self.require(not why_not, oracle.GREEN, why_not)
            if self.schedule.flaws:
                scanned_at = self.scanned_at.get(version, math.inf)
                why_not = oracle.why_not_green_by_checks(self._flaw(version), scanned_at, at)
                self.require(not why_not, oracle.UNCHECKED, why_not)
        spent, budget = oracle.most_spent(self.model.bills), self.schedule.budget or math.inf
        self.require(spent <= budget, oracle.OVERSPENT, f"a run took {spent} of {budget} tokens")
        for reply in heard:
            self.require(reply.serial in stored, oracle.LOST, f"the reply to {reply.question}")
        unexcused, self.outcome.paid_again = oracle.repayments(replies, stored)
        self.require(not unexcused, oracle.PAID, str(unexcused))
        self.outcome.tally.update(
            runs=len(self.runs), replies=len(replies), greens=len(self.greens)
        )
        verify = self.start("verify")
        self.require(
            verify.wait() == 0, oracle.UNHEALED, f"verify: {verify.stdout.read().decode()}"
        )
