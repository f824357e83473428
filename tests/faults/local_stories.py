"""The stories in a local repository: a review with pushes, a fix, and a plan."""

import json
import time

from tests.faults import oracle
from tests.faults.model import version_in
from tests.faults.story import PLAN, Story

WORK = "refs/heads/work"


class Review(Story):
    command = ("local", "--base", "main")

    def __init__(self, schedule, stage):
        super().__init__(schedule, stage)
        self.repo = self.local_repo()
        self._verdicts, self._dismissal_confirmed = set(), False

    def push(self, version):
        head = self.repo.add_commit(WORK, self.heads[-1], self.files_of(version), "Work", "author")
        self.heads.append(head)
        self.branches[WORK] = head
        self.repo.git("symbolic-ref", "HEAD", WORK)
        if self.schedule.flaws:
            # A scan counts only if the working tree is the head's.
            self.repo.git("reset", "-q", "--hard")

    def attempt(self, faults):
        self.scan(self.repo.path)
        return self.deliver(faults, self._start_command, self.finish)

    def start_next(self):
        self.scan(self.repo.path)
        return self._start_command(())

    def dismiss(self, faults):
        def start(traps):
            return self.start("dismiss", "F1", "--reason", "It is meant so.", faults=traps)

        self._dismissal_confirmed = any(run.poll() == 0 for run in self.deliver(faults, start))

    def heal(self):
        run = self.run_until_paid_for(self.attempt)
        wanted = 0 if self.should_end_green() else 1
        self.require(run.poll() == wanted, oracle.UNHEALED, f"exit {run.poll()}, not {wanted}")

    def check_step(self):
        super().check_step()
        logged = {data["verdict"] for data in oracle.events(self.lines, "VerdictReached")}
        self.require(self._verdicts <= logged, oracle.LOST, "a verdict that was printed")
        self.require(
            self.is_dismissed() or not self._dismissal_confirmed, oracle.LOST, "a dismissal"
        )

    def finish(self, run):
        code, at = run.wait(), time.monotonic()
        printed = run.stdout.read()
        report = json.loads(printed) if printed.endswith(b"}\n") else {}
        if report.get("verdict") in ("approved", "changes_requested"):
            self._verdicts.add(report["verdict"])
        if code == 0 or report.get("verdict") == "approved":
            self.greens.append((version_in(self.repo.read(report.get("head"), self.path)), at))

    def _start_command(self, traps):
        return self.start(*self.command, "--format", "json", faults=traps)


class Fix(Review):
    """The author's version has a bug, and the planner's patch makes the second."""

    command = ("fix", "--base", "main")

    def heal(self):
        super().heal()
        fixes = [name for name in self.repo.branches() if name.startswith("roundtable/fix/")]
        versions = [version_in(self.repo.read(name, self.path)) for name in fixes]
        self.require(set(versions) == {2}, oracle.UNHEALED, f"the fixes hold versions {versions}")
        self.require(len(fixes) < 2, oracle.DOUBLED, str(fixes))

    def why_not_green(self, replies, version, at):
        """The fix is a change of its own."""
        return super().why_not_green([r for r in replies if r.version == version], version, at)


class Plan(Review):
    command, path = ("plan", "Retry", "--base", "main"), PLAN

    def push(self, version):
        """The planner writes each version."""

    def should_end_green(self):
        return True
