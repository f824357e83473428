"""What a page says of a topic that its log does not: its branch, its run, and its plan's merge."""

import time
from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.change.history import default_branch
from roundtable_bot.change.repository import BranchRef, Repository
from roundtable_bot.change.snapshot import is_snapshot_of
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.state import State
from roundtable_bot.errors import UsageError
from roundtable_bot.log.topics import topic_name
from roundtable_bot.reviews.plan_files import plan_name
from roundtable_bot.runner.activity import Activity, activity_of

BRANCH_CHECK_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Situation:
    name: str
    activity: Activity
    # The log learns of a local plan's merge only when a later review uses the plan.
    plan_is_merged: bool
    # Its branch is no longer at the commit that was reviewed.
    is_outdated: bool


def plan_paths(review: Review) -> list[str]:
    """Empty unless the change proposes plans and nothing else."""
    submission = review.submission
    if not submission or submission.panels[0].phase != PLANNING:
        return []
    if not all(plan_name(file.path) for file in submission.files):
        return []
    return [file.path for file in submission.files if file.status == "readable"]


class Checkout:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._branches: dict[str, BranchRef] = {}
        self._default_tips: list[str] = []
        self._names: dict[str, str] = {}
        self._merged: dict[tuple[str, str], bool] = {}
        self._checked_at = -float("inf")

    def situation(self, state: State) -> Situation:
        name, review = self._name(state.topic), state[Review]
        activity = activity_of(state, self.repository.git_dir)
        is_branch = state.topic.startswith("branch-")
        is_outdated = is_branch and self._has_moved(self.branch_of(state.topic), review)
        return Situation(name, activity, self._is_merged(review), is_outdated)

    def branch_of(self, topic: str) -> str:
        name = self._name(topic)
        return name.removeprefix("branch-") if name == topic else name

    def _name(self, topic: str) -> str:
        self._read_branches()
        if topic not in self._names:
            self._names[topic] = topic_name(topic, self._branches)
        return self._names[topic]

    def _has_moved(self, name: str, review: Review) -> bool:
        branch, submission = self._branches.get(f"refs/heads/{name}"), review.submission
        if not branch or not submission or review.merge or branch.commit == submission.head:
            return False
        # The list of branches may be older than the review.
        tip = self.repository.resolve(f"refs/heads/{name}")
        return tip != submission.head and not is_snapshot_of(self.repository, submission.head, tip)

    def _read_branches(self) -> None:
        if time.monotonic() - self._checked_at < BRANCH_CHECK_SECONDS:
            return
        self._checked_at, branches = time.monotonic(), self.repository.branches()
        if branches != self._branches:
            self._branches, self._names, self._default_tips = branches, {}, []
            self._merged = {}
            with suppress(UsageError):
                name = default_branch(self.repository)
                # A plan counts from its merge into the local copy, before any push.
                refs = (name, f"refs/heads/{name.partition('/')[2]}")
                self._default_tips = list(filter(None, map(self.repository.resolve, refs)))

    def _is_merged(self, review: Review) -> bool:
        if review.merge or not (paths := plan_paths(review)):
            return False
        base, head = review.current.base, review.current.head
        if (base, head) not in self._merged:
            self._merged[base, head] = all(self._was_merged(base, head, path) for path in paths)
        return self._merged[base, head]

    def _was_merged(self, base: str, head: str, path: str) -> bool:
        """Whether the default branch has had this text since `base`. It may be gone again."""
        plan = self.repository.read_object(f"{head}:{path}")
        if not plan:
            return False
        now = (self.repository.read_object(f"{tip}:{path}") for tip in self._default_tips)
        if any(each and each.id == plan.id for each in now):
            return True
        if not (self._default_tips and self.repository.resolve(base)):
            return False
        search = ("-1", "--format=%H", "--no-show-signature", f"--find-object={plan.id}")
        commits = (*self._default_tips, f"^{base}")
        return bool(self.repository.query("log", *search, *commits, "--", f":(top,literal){path}"))
