"""Record merges in the log, and find the pull requests that a merged plan releases."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from roundtable_bot.change.history import merge_base
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.pulls import PullState
from roundtable_bot.core.review.people import RecordMerge
from roundtable_bot.core.review.plan_choice import TopicPlan
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import PLANNING, Submission
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Host, Item, Pull, Status
from roundtable_bot.pulls.setup import Clone
from roundtable_bot.reviews.plan_files import Plan, find_plan, plan_path, plans_in
from roundtable_bot.reviews.review import Superseded

RECENTLY_CLOSED = 30


class RequireUnmerged(Command):
    """A change that is submitted after its merge was recorded would take that record's place."""

    # Those in the log when the host said that the pull request is open.
    known_merges: frozenset[str]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if state[Review].merge_commits - self.known_merges:
            raise Superseded(state.topic)
        return ()


def record_merge(
    discussion: Discussion, clone: Clone, pull: Pull, status: Status | None = None
) -> None:
    """`status` is the one that it was merged under, for when the log has moved on since."""
    state = discussion.state
    if state[Review].merge:
        return
    submission = state[Review].submission
    as_reviewed = (
        submission is not None
        and (submission.head, state[PullState].allowed) == (pull.head, pull.scope)
        and _merged_plans_match(clone, pull, submission)
    )
    by, shown = pull.merged_by or "unknown", status.state if status else None
    discussion.record(
        RecordMerge(by, pull.merge_commit, as_reviewed, None if shown == "success" else shown)
    )


def base_before_merge(clone: Clone, pull: Pull) -> Tree:
    """The base branch without the change. Its tip now holds it, with its own guidelines."""
    # After a fast-forward, only the host knows where the pull request's commits start.
    is_new_commit = pull.merge_commit not in ("", pull.head)
    commit = _before(clone, pull) if is_new_commit else pull.base_commit
    if commit:
        base, _ = clone.fetch_related(commit, pull.head)
        if merge_base(clone.repository, base.commit, pull.head) != pull.head:
            return base
    raise UsageError(
        "Cannot tell where the base branch was before this merge. In a clone, check out the "
        "pull request's head and run `roundtable-bot local --base COMMIT`."
    )


def _before(clone: Clone, pull: Pull) -> str | None:
    repository, merged = clone.repository, pull.merge_commit
    clone.fetch_related(merged, pull.head)
    if repository.resolve(f"{merged}^2"):
        return repository.resolve(f"{merged}^")
    # A squash looks like a rebase, so go back as many commits as a rebase would have added.
    fork = merge_base(repository, merged, pull.head)
    count = int(repository.git("rev-list", "--count", "--no-merges", f"{fork}..{pull.head}"))
    since = repository.git("rev-list", "--first-parent", f"{fork}..{merged}").decode().split()
    return since[count] if count < len(since) else fork


def _merged_plans_match(clone: Clone, pull: Pull, submission: Submission) -> bool:
    """A merge can blend a plan with another edit of it, into a text that nobody approved."""
    if submission.panels[0].phase != PLANNING:
        return True
    landed = pull.merge_commit or f"refs/heads/{pull.base}"
    merged, read = clone.fetch(landed, pull.head)
    return all(merged.read(file.path) == read.read(file.path) for file in submission.files)


def unrecorded_merges(host: Host, store: Store) -> Iterator[Item]:
    """Pull requests that we reviewed, and whose merge no run has seen."""
    for pull in islice(host.recent_pulls(is_open=False), RECENTLY_CLOSED):
        item = Item(pull.number)
        review = Journal(store, item.topic).read()[Review] if pull.merged else None
        if review and review.submission and not review.merge:
            yield item


def released_pulls(host: Host, clone: Clone, store: Store) -> Iterator[Item]:
    """Open pull requests whose plan has reached their base, or changed, since their review."""
    base_of = cache(clone.branch)
    for pull in list(host.open_pulls()):
        item, base = Item(pull.number), base_of(pull.base)
        if base is None or not plans_in(base):
            continue
        state = Journal(store, item.topic).read()
        kept, submission = state[TopicPlan], state[Review].submission
        names = {pull.scope.plan, kept.name} - {None, *kept.set_aside}
        plans = (_plan_on(base, name) for name in names if name)
        digests = {plan.ref.digest for plan in plans if plan}
        if digests and not (submission and submission.plan and {submission.plan.digest} == digests):
            yield item


def _plan_on(base: Tree, name: str) -> Plan | None:
    known = find_plan(name, plans_in(base))
    return Plan(known, (base.text(plan_path(known)) or "").replace("\r\n", "\n")) if known else None
