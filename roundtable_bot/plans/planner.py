"""The planner drafts, the panel reviews, and the planner revises until the panel approves."""

import re
from dataclasses import dataclass, replace
from typing import Any, Protocol

from roundtable_bot.change.commits import commit_files
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.drafts import Drafted, DraftRequested, Drafts
from roundtable_bot.core.engine import apply
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import State, Task
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.plans.drafts import PlannerFailed, draft, findings_json, planner_of
from roundtable_bot.render import render
from roundtable_bot.reviews.guidelines import read_guidelines, without_duplicates
from roundtable_bot.reviews.job import prepare_review
from roundtable_bot.reviews.plan_files import LONGEST_PLAN, checked_name, plan_path, plan_topic
from roundtable_bot.reviews.report import ReviewReport, report_of
from roundtable_bot.reviews.review import review
from roundtable_bot.runner.redaction import learn_text, learn_trusted_base
from roundtable_bot.runner.run import Run
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.base import Request
from roundtable_bot.seats.reply_model import ReplyModel, strict_schema

LONGEST_GOAL = 70_000
MOST_FILES_LISTED = 400

_TRAILER = "Roundtable-Request: "
_WHOLLY_FENCED = re.compile(r"(`{3,})(?:markdown|md)?\n(.*)\n\1", re.DOTALL)


@dataclass(frozen=True, slots=True)
class PlanTask:
    name: str
    # Empty to keep the goal that the plan already has.
    goal: str = ""
    guidance: str = ""
    # Distinguishes two tasks with the same words, such as two comments.
    id: str = ""

    @property
    def trailer(self) -> str:
        """The commit trailer which records that this task was carried out."""
        return _TRAILER + digest(self.goal, self.guidance, self.id)


class PlanReply(ReplyModel):
    text: str

    def plan(self) -> str:
        """The text as a file, without the code fence that models like to put round it."""
        if not (text := self.text.strip()) or len(self.text) > LONGEST_PLAN:
            raise ValueError(f"a plan has 1 to {LONGEST_PLAN:,} characters")
        fenced = _WHOLLY_FENCED.fullmatch(text)
        return (fenced[2] if fenced else text).replace("\0", "") + "\n"


class PlanBranch(Protocol):
    def tip(self) -> str | None: ...

    def advance(self, old: str | None, new: str) -> None:
        """Move the branch, or raise RoundtableError if it is no longer at `old`."""

    def topic(self) -> str:
        """Where the plan is reviewed. Called only once the branch has a plan."""


def name_for(goal: str) -> str:
    """A name from the goal's first words. Other scripts get a digest."""
    words = re.findall(r"[a-z0-9]+", goal.lower().replace("'", ""))
    name = "-".join(words[:6])[:48].strip("-")
    return name if name and goal.isascii() else f"{name or 'plan'}-{digest(goal)[:6]}"


def run_planner(
    store: Store, trusted: TrustedBase, run: Run, task: PlanTask, branch: PlanBranch
) -> ReviewReport:
    """Safe to repeat: the branch's commits record which tasks they carried out."""
    planner = _Planner(store, trusted, run, task, branch)
    tip, report, drafts = branch.tip(), None, 0
    planner.check_can_start(tip)
    try:
        if tip is None or planner.is_task_pending(tip):
            # The planner gets every blocking finding, so an existing plan is reviewed first.
            report = planner.review(tip) if tip else None
            tip, drafts = planner.write(tip, report, 1), 1
        report = planner.review(tip)
        while report.verdict == "changes_requested" and drafts < trusted.config.max_rounds:
            drafts += 1
            tip = planner.write(tip, report, drafts)
            report = planner.review(tip)
    except PlannerFailed as failure:
        report = report or _no_plan(task.name, trusted)
        reasons = [str(failure), *(report.reasons if report.verdict != "approved" else ())]
        report = replace(report, verdict="incomplete", reasons=reasons)
    else:
        if report.verdict == "changes_requested":
            limit = f"`max_rounds` ends a run at {drafts} drafts; guidance may help the planner"
            report = replace(report, reasons=[*report.reasons, limit])
    spent = run.budget.spent
    return replace(
        report,
        cost_usd=round(spent.usd, 6),
        tokens=spent.tokens,
        calls=spent.calls,
        unpriced_calls=spent.unpriced_calls,
    )


def _no_plan(name: str, trusted: TrustedBase) -> ReviewReport:
    """The report on a branch that has no plan yet."""
    submission = prepare_review(trusted, trusted.base.commit).submission
    report = report_of(apply(State(plan_topic(name)), ChangeSubmitted(submission), 0))
    return replace(report, phase=PLANNING, phases=[PLANNING])


class _Planner:
    def __init__(
        self, store: Store, trusted: TrustedBase, run: Run, task: PlanTask, branch: PlanBranch
    ) -> None:
        self.store, self.trusted, self.run = store, trusted, run
        self.task, self.branch = task, branch
        self.repository = trusted.base.repository
        self.path = plan_path(checked_name(task.name))
        self.seat = planner_of(trusted)
        learn_trusted_base(store.masker, trusted)
        learn_text(store.masker, f"{task.goal}\n{task.guidance}")
        self.journal = Journal(store, plan_topic(task.name))
        self.goal = store.masker.mask(task.goal.strip()) or self.journal.refresh()[Drafts].goal
        self.unchanged_drafts = 0

    def check_can_start(self, tip: str | None) -> None:
        if max(len(self.task.goal), len(self.task.guidance)) > LONGEST_GOAL:
            raise UsageError(f"A goal or guidance has at most {LONGEST_GOAL:,} characters.")
        if tip is None and not self.goal:
            raise UsageError("The goal is empty. Say what the plan should achieve.")
        merged = self.trusted.base.text(self.path)
        changed = read_change(self.repository, self.trusted.base.commit, tip).files if tip else {}
        if merged is not None and (not changed or merged == self._text(tip)):
            raise UsageError(
                f"The plan {self.task.name} is already merged. Give the new one another name, "
                f"or amend {self.path} in a change of its own."
            )
        if others := [path for path in changed if path != self.path]:
            raise UsageError(
                f"The plan's branch also changes {others[0]}, but a plan must stand alone. "
                "Move that work to another branch, or give the plan another name."
            )

    def is_task_pending(self, tip: str) -> bool:
        """A plan that a person wrote is reviewed as it is, unless there is guidance."""
        messages = "\n".join(self.repository.all_commit_messages(self.trusted.base.commit, tip))
        if self.task.trailer in messages:
            return False
        return bool(self.task.guidance or _TRAILER in messages or not self._text(tip))

    def review(self, tip: str) -> ReviewReport:
        job = prepare_review(self.trusted, tip, f"The goal: {self.goal}" if self.goal else "")
        return review(Journal(self.store, self.branch.topic()), job, self.run)

    def write(self, tip: str | None, report: ReviewReport | None, number: int) -> str:
        """Commit a draft on top of whatever is there, a person's commits included."""
        findings, current = report.blockers if report else [], self._text(tip)
        ids = tuple(finding.id for finding in findings)
        requested = DraftRequested(
            digest(self.task.trailer, tip, ids, self.unchanged_drafts),
            "plan",
            self.seat.name,
            number,
            self.goal,
            self.task.guidance,
            ids,
        )
        request = self._request(requested, current, findings_json(findings))
        text = draft(self.journal, self.trusted, self.run, requested, request).text
        if tip and text == current:
            self.unchanged_drafts += 1
            return tip
        self.unchanged_drafts = 0
        subject = f"{'Revise' if current else 'Propose'} the plan {self.task.name}"
        commit = commit_files(
            self.repository,
            tip or self.trusted.base.commit,
            {self.path: text.encode()},
            f"{subject}\n\n{self.task.trailer}",
        )
        self.branch.advance(tip, commit)
        return commit

    def _text(self, tip: str | None) -> str:
        return (Tree(self.repository, tip).text(self.path) or "") if tip else ""

    def _request(
        self, requested: DraftRequested, current: str, findings: list[dict[str, object]]
    ) -> Request[Drafted]:
        def parse(reply: dict[str, Any]) -> Drafted:
            return Drafted(requested.id, PlanReply.read(reply).plan())

        base, config = self.trusted.base, self.trusted.config
        paths = sorted(base.paths(), key=lambda path: path.count("/"))
        material = render(
            "planner/repository.md",
            guidelines=without_duplicates(read_guidelines(base, config.context_files, ())),
            paths=sorted(paths[:MOST_FILES_LISTED]),
            more=max(len(paths) - MOST_FILES_LISTED, 0),
        )
        instruction = render(
            "planner/plan.md",
            requested=requested,
            focus=self.seat.focus,
            current=current,
            findings=findings,
            delimiter=digest(requested.id, requested.goal, findings)[:16],
        )
        rules = render("planner/rules.md", language=config.language)
        schema, fields = strict_schema(PlanReply), {"findings": findings}
        return Request(
            Task.SPEAK, requested.round, rules, material, instruction, schema, parse, fields, base
        )
