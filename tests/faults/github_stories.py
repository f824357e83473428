"""The stories on the fake GitHub: pull requests with pushes and commands, a fix, and a plan."""

import json
import math
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.faults import oracle
from tests.faults.model import version_in
from tests.faults.schedule import PUSH_DURING_RUN
from tests.faults.story import PLAN, Story
from tests.support.github.faults import PUSH, WRITE
from tests.support.github.site import FakeGitHub

# Where a fault may strike, and how many such requests a run can be expected to make.
TARGETS = (("", 40), (WRITE, 8), (PUSH, 4), ("^POST .*/(comments|reviews|replies|pulls)$", 2))


@dataclass
class Job:
    """A run, as the fake tells other runs about it."""

    id: str
    event: object
    process: object


class PullRequest(Story):
    log_ref = "refs/heads/roundtable/log"

    def __init__(self, schedule, stage):
        super().__init__(schedule, stage)
        self.github = FakeGitHub(stage.folder / "github", stage.env)
        self.github.published, self.github.deliveries = None, lambda event: 0
        self.heads.append(self.github.commit(self.config()))
        self.branches["refs/heads/main"] = self.heads[0]
        self.repo, self.pull = self.github.remote, None
        self._shown_green = []

    def push(self, version):
        if self.pull:
            self.pull.push(self.files_of(version))
        else:
            self.pull = self.github.open_pr(self.files_of(version), fork=self.schedule.fork)
            # No event tells of this command, so some other run must find it.
            self.pull.add_comment("/roundtable status", "maintainer")
        self.heads.append(self.pull.head)
        self.branches[self.pull.ref] = self.pull.head

    def start_next(self):
        return self._start_job(self.github.events[-1], ())

    def dismiss(self, faults):
        self.pull.comment("/roundtable dismiss F1 It is meant so.")
        self.attempt(faults)

    def attempt(self, faults):
        github, first = self.github, len(self.runs)
        github.faults.clear()
        github.faults.hook(self._note_status, None)
        event = github.events[-1]
        for fault in faults:
            if fault.kind == "event late" and len(github.events) > 1:
                self.fired(fault.kind)
                event = github.events[0]
            elif fault.kind == PUSH_DURING_RUN and fault.seed % 2:
                # It comes now or at a model's call, whichever is first.
                match, most = fault.dice().choice((("", 30), ("^POST .*/statuses/", 3)))
                push = partial(self.push_during_run, may_wait=False)
                github.faults.hook(match, push, nth=fault.dice().randint(1, most))
            elif "GitHub" in fault.kind:
                self._arm_github(fault, lambda: list(self.runs.values())[first].kill())
        return self.deliver(faults, lambda traps: self._start_job(event, traps))

    def heal(self):
        self.github.schedule()
        run = self.run_until_paid_for(self.attempt)
        self.check_step()
        green = self.should_end_green()
        self.require(run.poll() == 0, oracle.UNHEALED, f"exit {run.poll()}")
        self._require_shown(self.pull, green)
        self._require_answers(self.pull)

    def check_step(self):
        super().check_step()
        while self._shown_green:
            sha, at = self._shown_green.pop()
            self.greens.append((version_in(self.repo.read(sha, self.path)), at))
        posts = [("pull request", pull.branch) for pull in self.github.pulls()]
        for item in self.github.issues.values():
            posts += [(item.number, _first_line(comment)) for comment in item.bot_comments()]
        for pull in self.github.pulls():
            posts += [(review.commit, review.body) for review in pull.reviews if review.body]
            for thread in pull.threads:
                posts.append((pull.number, _first_line(thread)))
                posts += [(thread.id, reply.body) for reply in thread.replies]
        self.require(not oracle.repeated(posts), oracle.DOUBLED, str(oracle.repeated(posts)))
        self.require(not self.github.violations, oracle.CRASHED, str(self.github.violations))

    def close(self):
        super().close()
        self.github.violations.clear()
        self.github.__exit__()

    def _require_shown(self, pull, green):
        state, wanted = pull.status() and pull.status().state, "success" if green else "failure"
        self.require(state == wanted, oracle.UNHEALED, f"the status is {state}, not {wanted}")
        summaries = [c for c in pull.bot_comments() if "roundtable:summary" in _first_line(c)]
        right = summaries and ("approved" in summaries[0].body.split("\n")[1].lower()) == green
        self.require(right, oracle.UNHEALED, "the summary is missing or out of date")
        right = bool(pull.open_threads()) != green
        self.require(right, oracle.UNHEALED, f"{len(pull.open_threads())} threads are open")
        right = ("roundtable:approved" in pull.labels()) == green
        self.require(right, oracle.UNHEALED, f"the labels are {pull.labels()}")

    def _require_answers(self, item):
        """A command is carried out, or its author is told why not."""
        for comment in item.comments:
            if comment.user == "maintainer":
                answered = any(str(comment.id) in _first_line(c) for c in item.bot_comments())
                done = "dismiss" in comment.body and self.is_dismissed()
                # A review's answer is the summary.
                logged = any(f"comment-{comment.id}".encode() in line for line in self.lines)
                done |= "review" in comment.body and logged
                self.require(answered or done, oracle.LOST, comment.body)

    def _note_status(self, request):
        posted = request.method == "POST" and "/statuses/" in request.path
        if posted and json.loads(request.body)["state"] == "success":
            self._shown_green.append((request.path.rpartition("/")[2], time.monotonic()))
        return False

    def _arm_github(self, fault, kill):
        faults, dice = self.github.faults, fault.dice()
        match, most = dice.choice(TARGETS)
        when = {"nth": dice.randint(1, most)}
        either = dice.random() < 0.5
        faults.hook(match, lambda: self.fired(fault.kind), **when)
        match fault.kind:
            case "kill before GitHub acts":
                faults.hook(match, kill, **when)
                faults.hang_up(match, **when)
            case "kill after GitHub acts":
                faults.hook(match, kill, after=True, **when)
            case "GitHub error" | "GitHub loses its answer":
                fail = faults.fail if either else faults.hang_up
                fail(match, after=fault.kind != "GitHub error", **when)
            case "GitHub rate limit":
                faults.rate_limit(match, status=429, **when)
            case "GitHub stalls":
                faults.stall(match, 1.5, after=either, **when)
            case "GitHub outage":
                faults.fail(match, 503, times=math.inf, after=either, **when)

    def _start_job(self, event, traps):
        folder = Path(tempfile.mkdtemp(dir=self.stage.folder))
        (folder / "event.json").write_text(json.dumps(event.payload))
        self.scan(folder)
        env = event.variables() | {
            "GITHUB_TOKEN": event.token,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_WORKSPACE": str(folder),
            "RUNNER_TEMP": str(self.stage.disk),
        }
        run = self.start("action", faults=traps, cwd=folder, env=env)
        self.github.runs.append(Job(env["GITHUB_RUN_ID"], event, run))
        return run


class Fork(PullRequest):
    """A stranger's versions are reviewed only once a maintainer asks."""

    def __init__(self, schedule, stage):
        super().__init__(schedule, stage)
        self._asked_at = {}

    def begin(self, version):
        super().begin(version)
        if version < len(self.schedule.runs) or self.schedule.asks_for_last:
            self._ask()

    def push(self, version):
        # GitHub's clock counts whole seconds, and it must tell a push from the command before it.
        last_asked = max(self._asked_at.values(), default=-math.inf)
        time.sleep(max(last_asked + 1 - time.monotonic(), 0))
        super().push(version)

    def heal(self):
        if self.version not in self._asked_at:
            self.github.schedule()
            self.attempt(())
            state = self.pull.status() and self.pull.status().state
            self.require(state == "pending", oracle.UNHEALED, f"unasked, the status is {state}")
            self._ask()
        super().heal()

    def check_step(self):
        super().check_step()
        for bill in self.model.bills:
            asked = self._asked_at.get(bill.version, math.inf) < bill.at
            self.require(asked, oracle.UNASKED, f"version {bill.version}")

    def _ask(self):
        self.pull.comment("/roundtable review")
        self._asked_at[self.version] = time.monotonic()


class FixRequest(PullRequest):
    """The planner's patch makes the second version: a pull request or, for a fork, a suggestion."""

    def push(self, version):
        super().push(version)
        self.pull.comment("/roundtable fix")

    def heal(self):
        """A command that was answered with a failure is over, so its author gives it again."""
        answered = str(self.pull.comments[1].id) in "".join(map(_first_line, self.pull.comments))
        self.github.schedule()
        self.attempt(())
        if answered and not self._fixes():
            self.outcome.tally["commands given again"] += 1
            self.model.commands += 1
            self.pull.comment("/roundtable fix")
            self.attempt(())
        self.check_step()
        self._require_answers(self.pull)
        self._require_shown(self.pull, green=False)
        self.require(self._fixes(), oracle.UNHEALED, "no fix was offered")
        self.require(len(self._fixes()) < 2, oracle.DOUBLED, "the fix was offered twice")
        for fix in self.github.pulls()[1:]:
            self.require(fix.base == self.pull.branch, oracle.UNHEALED, f"a fix into {fix.base}")
            self._require_shown(fix, self.should_end_green())

    def why_not_green(self, replies, version, at):
        """The fix is a change of its own."""
        return super().why_not_green([r for r in replies if r.version == version], version, at)

    def _fixes(self):
        if self.schedule.fork:
            return [thread for thread in self.pull.threads if version_in(thread.body) == 2]
        pulls = self.github.pulls()
        return [pull for pull in pulls if version_in(self.repo.read(pull.head, self.path)) == 2]


class PlanRequest(PullRequest):
    path = PLAN

    def push(self, version):
        self.issue = self.github.open_issue("Retry")
        self.issue.comment("/roundtable plan")

    def heal(self):
        """A command that was answered with a failure is over, so its author gives it again."""
        answered = bool(self.issue.bot_comments())
        self.github.schedule()
        self.attempt(())
        self._require_answers(self.issue)
        if answered and not any(p.status().state == "success" for p in self.github.pulls()):
            self.outcome.tally["commands given again"] += 1
            self.model.commands += 1
            self.issue.comment("/roundtable plan")
            self.attempt(())
        self.require(self.github.pulls(), oracle.UNHEALED, "the plan has no pull request")
        for pull in self.github.pulls():
            self._require_shown(pull, green=True)


def _first_line(comment):
    return comment.body.partition("\n")[0]
