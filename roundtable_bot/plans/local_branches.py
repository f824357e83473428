"""Moves the local branches for plans and fixes, without overwriting a person's commits."""

from dataclasses import dataclass
from functools import partial

from roundtable_bot.change.repository import GitFailed, Repository, wait_for_ref_lock
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.plans.fixes import FIX_BRANCH, Fix
from roundtable_bot.reviews.plan_files import PLAN_BRANCH, plan_topic


@dataclass(frozen=True, slots=True)
class LocalPlanBranch:
    repository: Repository
    plan: str

    @property
    def name(self) -> str:
        return PLAN_BRANCH + self.plan

    def tip(self) -> str | None:
        return self.repository.resolve(f"refs/heads/{self.name}")

    def advance(self, old: str | None, new: str) -> None:
        if _is_checked_out(self.repository, self.name):
            raise UsageError(
                f"{self.name} is checked out, and a commit would leave its files behind. "
                "Switch to another branch and run again: the draft is kept."
            )
        _move(self.repository, self.name, old, new)

    def topic(self) -> str:
        return plan_topic(self.plan)


def place_fix(repository: Repository, topic: str, fix: Fix) -> str:
    """Put the fix on a branch that is free, or that has only an earlier fix. Returns its name."""
    stem = FIX_BRANCH + topic.removeprefix("branch-").replace("..", "-").removesuffix(".lock")
    for name in (stem, f"{stem}-{fix.commit[:7]}"):
        old = repository.resolve(f"refs/heads/{name}")
        if old == fix.commit:
            return name
        if old is None or _may_replace(repository, name, old, fix.commit):
            _move(repository, name, old, fix.commit)
            return name
    raise UsageError(f"{name} holds other work. The fix is the commit {fix.commit}: merge that.")


def _may_replace(repository: Repository, name: str, old: str, new: str) -> bool:
    committers = repository.git("log", "--no-show-signature", "--format=%cn", f"{new}..{old}", "--")
    only_ours = set(committers.splitlines()) <= {b"roundtable-bot"}
    return only_ours and not _is_checked_out(repository, name)


def _is_checked_out(repository: Repository, name: str) -> bool:
    worktrees = repository.git("worktree", "list", "--porcelain").splitlines()
    return f"branch refs/heads/{name}".encode() in worktrees


def _move(repository: Repository, name: str, old: str | None, new: str) -> None:
    ref = f"refs/heads/{name}"
    move = partial(repository.git, "update-ref", "-m", "roundtable-bot", ref, new, old or "")
    try:
        try:
            move()
        except GitFailed as failure:
            if not wait_for_ref_lock(repository, ref, failure):
                raise
            move()
    except GitFailed as failure:
        raise RoundtableError(
            f"The branch {name} could not be moved, and was left as it is: {failure.stderr}. "
            "Run again once that is settled."
        ) from None
