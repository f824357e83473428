"""Merges: recording who made them, and finding the pull requests that they release."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from roundtable_bot.change.tree import Tree
from roundtable_bot.core.plan_choice import TopicPlan
from roundtable_bot.core.pulls import PullState
from roundtable_bot.core.review.people import RecordMerge
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import PLANNING, Submission
from roundtable_bot.core.state import State
from roundtable_bot.github.conversation import Conversation, topic_of
from roundtable_bot.github.records import Pull
from roundtable_bot.github.site import Site
from roundtable_bot.log.journal import Journal
from roundtable_bot.reviews.plan_files import Plan, find_plan, plan_path, plans_in

RECENTLY_CLOSED = 30


def record_merge(conversation: Conversation, pull: Pull) -> None:
    state = conversation.state
    if state[Review].merge:
        return
    submission = state[Review].submission
    as_reviewed = (
        submission is not None
        and (submission.head, state[PullState].allowed) == (pull.head, pull.scope)
        and _plans_are_as_read(conversation.site, pull, submission)
    )
    conversation.record(RecordMerge(pull.merged_by or "unknown", pull.merge_commit, as_reviewed))


def _plans_are_as_read(site: Site, pull: Pull, submission: Submission) -> bool:
    """A merge can blend a plan with another edit of it, into a text that nobody approved."""
    if submission.panels[0].phase != PLANNING:
        return True
    landed = pull.merge_commit or f"refs/heads/{pull.base}"
    merged, read = site.clone.fetch(landed, pull.head)
    return all(merged.read(file.path) == read.read(file.path) for file in submission.files)


def unrecorded_merges(site: Site) -> Iterator[int]:
    """Pull requests that we reviewed, and whose merge no run has seen."""
    closed = site.api.pulls("closed", sort="updated", direction="desc")
    for pull in islice(closed, RECENTLY_CLOSED):
        review = _state_of(site, pull)[Review] if pull.merged else None
        if review and review.submission and not review.merge:
            yield pull.number


def released_pulls(site: Site, pulls: list[Pull]) -> Iterator[int]:
    """Those whose plan is on their base, and has arrived or changed since they were reviewed."""
    base_of = cache(site.clone.branch)
    for pull in pulls:
        base = base_of(pull.base)
        if base is None or not plans_in(base):
            continue
        state = _state_of(site, pull)
        kept, submission = state[TopicPlan], state[Review].submission
        names = {pull.scope.plan, kept.name} - {None, *kept.set_aside}
        plans = (_plan_on(base, name) for name in names if name)
        digests = {plan.ref.digest for plan in plans if plan}
        if digests and not (submission and submission.plan and {submission.plan.digest} == digests):
            yield pull.number


def _plan_on(base: Tree, name: str) -> Plan | None:
    known = find_plan(name, plans_in(base))
    return Plan(known, (base.text(plan_path(known)) or "").replace("\r\n", "\n")) if known else None


def _state_of(site: Site, pull: Pull) -> State:
    journal = Journal(site.store, topic_of(pull.number))
    return journal.read()
