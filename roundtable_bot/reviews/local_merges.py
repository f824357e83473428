"""Recording in the log that a plan or a reviewed branch was merged, once a local run sees it."""

from roundtable_bot.change.history import is_ancestor
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.people import RecordMerge
from roundtable_bot.core.review.state import Review
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.local import LocalChange
from roundtable_bot.reviews.plan_files import is_plan, plan_name, plan_path, plan_topic


def record_merges(store: Store, change: LocalChange) -> None:
    job, base = change.job, change.job.trusted.base
    # Record a plan's merge before an amendment replaces the plan in its topic.
    amended = map(plan_name, job.change.files) if is_plan(job.change) else ()
    for name in (job.plan and job.plan.name, *amended):
        if name and plan_path(name) in base.entries:
            _record_plan(Journal(store, plan_topic(name)), base, name)
    if (
        not job.change.files
        and change.topic.startswith("branch-")
        and _is_another_branch(base, change.against)
    ):
        _record_branch(change.journal, base, job.change.after.commit)


def _is_another_branch(base: Tree, against: str) -> bool:
    ref = base.repository.query("rev-parse", "--verify", "--quiet", "--symbolic-full-name", against)
    own = base.repository.current_branch()
    return bool(ref) and (ref or "").removeprefix("refs/heads/") != own


def _record_plan(journal: Journal, base: Tree, name: str) -> None:
    path, repository = plan_path(name), base.repository
    commit, by = _first_parent_log(base, "--max-count=1", base.commit, "--", path)[0]
    submitted = journal.refresh()[Review].submission
    approved = submitted and repository.read_object(f"{submitted.head}:{path}")
    same = bool(approved and approved.id == base.entries[path].id)
    journal.submit(RecordMerge(by, commit, as_reviewed=same))


def _record_branch(journal: Journal, base: Tree, head: str) -> None:
    submitted = journal.refresh()[Review].submission
    if (
        not submitted
        or not submitted.files
        or not is_ancestor(base.repository, submitted.head, base.commit)
    ):
        return
    later = _first_parent_log(base, "--merges", "--ancestry-path", f"{head}..{base.commit}", "--")
    commit, by = later[-1] if later else _first_parent_log(base, "--max-count=1", head, "--")[0]
    journal.submit(RecordMerge(by, commit, as_reviewed=submitted.head == head))


def _first_parent_log(base: Tree, *selection: str) -> list[tuple[str, str]]:
    """Ids and committers along the base branch's own line, newest first."""
    options = ("--first-parent", "--no-patch", "--no-show-signature", "--format=%H %cn")
    lines = base.repository.git("log", *options, *selection).decode(errors="replace").split("\n")
    # After a fast-forward the committer is the planner, but it was the user who merged.
    owner = base.repository.user_name() or "local"
    found = (line.partition(" ") for line in lines if line)
    return [(commit, owner if by == "roundtable-bot" else by) for commit, _, by in found]
