"""Histories of one pull request, on the in-memory host: people argue, overrule and approve.

`Model` is the oracle. It knows who did what, and of the product only the status.
"""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.differential.oracle import Failure
from tests.differential.play import Result
from tests.support.hosts.scenes import configure
from tests.support.memory.host import MemoryHost
from tests.support.panel import Panel
from tests.support.repos import scrubbed_environment

WRITERS = ("author", "maintainer", "lead")
PEOPLE = (*WRITERS, "passer-by", "helper[bot]")
TEAM = "@acme/leads"
SETTINGS = {
    "dismiss": ({}, {"by_author": False}, {"by": [TEAM]}, {"by": ["author"], "by_author": False}),
    "rules": ([], *([{"paths": "*.py", "approvers": who}] for who in (["lead", "author"], TEAM))),
    "stand_ins": ([], ["lead", "author"], [TEAM]),
}
# Each history dwells on one theme, since a rule shows only where its steps meet several times.
THEMES = {
    "appeals": ("argue", "argue", "argue", "thank", "full"),
    "dismissals": ("dismiss", "dismiss", "reopen"),
    "approvers": ("approve", "approve", "request changes", "withdraw approval", "retarget"),
    "stand-ins": ("approve", "approve", "withdraw approval", "full"),
}
KINDS = sorted({"push", "rebase", "outage"}.union(*THEMES.values()))


@dataclass(frozen=True)
class Step:
    kind: str
    by: str
    # In a push: that the bug is there. In a vote: that the seats would let it go. In a review: that
    # its event is lost.
    flag: bool


def conversation(seed):
    chance = random.Random(seed)
    settings = {key: chance.choice(options) for key, options in SETTINGS.items()}
    theme = list(THEMES)[seed % len(THEMES)]
    is_about_findings = theme in ("appeals", "dismissals")
    if theme == "approvers":
        settings["rules"] = chance.choice(SETTINGS["rules"][1:])
    elif chance.random() < 0.8:
        settings["rules"] = []
    kinds = [*THEMES[theme], *chance.sample(KINDS, 2)]
    people = [*PEOPLE, *["author" if is_about_findings else "lead"] * 4]
    steps = [Step("outage", "author", True)] * (theme == "stand-ins")
    steps.append(Step("open", "author", is_about_findings or chance.random() < 0.2))
    for _ in range(12):
        steps.append(Step(chance.choice(kinds), chance.choice(people), chance.random() < 0.35))
    return settings, steps


class Model:
    def __init__(self, settings):
        self.settings, self.is_open = settings, False
        self.is_down = self.has_bug = self.is_read = False
        # None, "blocks", "dismissed", or "excused" by a vote that someone had the right to call.
        self.finding = None
        # It may block or not: the promises leave it open.
        self.is_unsure = False
        self.appealed = set()
        # Who approves this head and base, and whether they did so after the seats had failed.
        self.approvals = {}

    def take(self, step):
        kind, by = step.kind, step.by
        self.is_unsure |= self.finding == "excused" and kind in ("full", "retarget", "push")
        if kind in ("open", "push"):
            self.is_open, self.has_bug, self.is_read = True, step.flag, False
            self.appealed, self.approvals = set(), {}
            self.finding = self.finding and "blocks"
        elif kind in ("rebase", "retarget"):
            self.approvals = {}
            self.is_read &= kind == "rebase"
        elif kind == "outage":
            self.is_down = not self.is_down
        elif kind in ("argue", "full") and by in WRITERS:
            self._call_vote(step)
        elif kind == "dismiss" and self.finding == "blocks" and self._may_dismiss(by):
            self.finding = "dismissed"
        elif kind == "dismiss" and self.finding == "excused":
            self.is_unsure = True
        elif kind == "reopen" and self.finding == "dismissed" and by in WRITERS:
            self.finding = "blocks"
        elif kind == "approve":
            self.approvals[by] = not self.is_read
        elif kind in ("request changes", "withdraw approval"):
            self.approvals.pop(by, None)
        if self.is_open and not self.is_down:
            self._read(step)

    def _call_vote(self, step):
        has_right = step.by not in self.appealed or (step.kind == "full" and step.by != "author")
        if self.finding == "blocks" and has_right:
            if step.kind == "argue" or step.by == "author":
                self.appealed.add(step.by)
            if step.flag and not self.is_down:
                self.finding = "excused"
        if step.kind == "full":
            self.is_read = False
            self.approvals = dict.fromkeys(self.approvals, False)

    def _read(self, step):
        if not self.has_bug:
            self.finding, self.is_unsure = None, False
        elif not self.is_read and not self.finding:
            self.finding = "blocks"
        self.is_read = True

    def _may_dismiss(self, by):
        rule = self.settings["dismiss"]
        is_named = by in rule.get("by", WRITERS) or (by == "lead" and TEAM in rule.get("by", ()))
        return is_named and (by != "author" or rule.get("by_author", True))

    def why_not_green(self):
        """Only `lead` can ever count, since the other person who is named is the author."""
        if self.finding == "blocks" and not self.is_unsure:
            return "a finding stands"
        if not self.is_read and not (self.settings["stand_ins"] and self.approvals.get("lead")):
            return "nobody read it"
        if self.settings["rules"] and "lead" not in self.approvals:
            return "an approver is missing"
        return None


def play_conversation(seed):
    settings, steps = conversation(seed)
    model, result = Model(settings), Result(story=[f"     config: {settings}"])
    with TemporaryDirectory(prefix="differential-") as scratch:
        folder = Path(scratch)
        with MemoryHost(folder / "host", scrubbed_environment(folder)) as host:
            people = _People(host, Panel(folder / "panel"), settings)
            for number, step in enumerate(steps, 1):
                if not people.can(step):
                    continue
                is_delivered = people.take(step)
                model.take(step)
                state = people.pr.status().state if is_delivered else None
                result.story.append(f"{number:3}. {step} -> {state}")
                result.verdicts += filter(None, [state])
                if state and (failure := _judge(model, state)):
                    result.failures.setdefault(failure.kind, (failure, number))
    return result


def _judge(model, state):
    why = model.why_not_green()
    if state == "success":
        return why and Failure(f"green although {why}", "")
    return None if why or model.is_unsure else Failure("not green although all is in order", state)


class _People:
    """Carries out the steps."""

    def __init__(self, host, panel, settings):
        self.host, self.panel, self.pr, self.is_down, self.edits = host, panel, None, False, 0
        host.roles["lead"], host.teams[TEAM], host.may_skip_transport = "write", ["lead"], True
        configure(host, panel, **settings)
        host.commit({"release.txt": "1\n"}, branch="release")
        panel.flags("TTL = 0")

    def can(self, step):
        if step.kind in ("argue", "thank", "dismiss", "reopen"):
            return bool(self.pr.threads)
        return step.kind != "withdraw approval" or bool(self._approvals(step.by))

    def _approvals(self, by):
        verdicts = [r for r in self.pr.reviews if r.user == by and r.state != "COMMENTED"]
        return [review for review in verdicts[-1:] if review.state == "APPROVED"]

    def take(self, step):
        """False if no run follows."""
        pr, self.edits = self.pr, self.edits + 1
        files = {"auth.py": f"TTL = {0 if step.flag else 60}  # Edit {self.edits}.\n"}
        match step.kind:
            case "open":
                self.pr = self.host.open_pr(files)
            case "push":
                pr.push(files)
            case "rebase":
                # On both branches, so that a new base brings no other commit into the change.
                self.host.commit({"other.txt": f"{self.edits}\n"})
                self.host.remote.set_ref("refs/heads/release", self.host.default_tip())
                pr.rebase()
            case "retarget":
                pr.edit(base="main" if pr.base == "release" else "release")
            case "outage":
                self.is_down = not self.is_down
                self.panel.set(fails=self.is_down)
                return pr and self.host.run_manually(pr)
            case "argue" | "thank" | "full":
                self._call_vote(replace(step, flag=step.flag or step.kind == "thank"))
                return not step.by.endswith("[bot]")
            case "dismiss" | "reopen":
                pr.reply(pr.threads[0], f"/roundtable {step.kind} It is meant.", step.by)
                return not step.by.endswith("[bot]")
            case _:
                return self._review(step)
        return True

    def _call_vote(self, step):
        self.panel.set(votes="refute" if step.flag else None, undisputed=step.kind == "thank")
        if step.kind == "full":
            self.pr.comment("/roundtable review full", step.by)
        else:
            self.pr.reply(self.pr.threads[0], "Let me think about that.", step.by)
        self.panel.set(votes=None, undisputed=False)

    def _review(self, step):
        self.host.deliveries = lambda event: int(not step.flag)
        if step.kind == "withdraw approval":
            self.pr.dismiss_review(*self._approvals(step.by))
        else:
            self.pr.review(step.by, "APPROVED" if step.kind == "approve" else "CHANGES_REQUESTED")
        self.host.deliveries = lambda event: 1
        return not step.flag
