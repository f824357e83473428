"""Build the `ReviewJob` for a pull request, and work out which plan it must follow."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice

from roundtable_bot.core.review.plan_choice import NO_PLAN, ChoosePlan, TopicPlan
from roundtable_bot.log.journal import Journal
from roundtable_bot.plans.fixes import FIX_BRANCH
from roundtable_bot.pulls.approvals import with_people
from roundtable_bot.pulls.host import Host, HostError, Pull
from roundtable_bot.pulls.permissions import who_may_dismiss, why_may_not_dismiss
from roundtable_bot.pulls.setup import Clone
from roundtable_bot.reviews.background import Background
from roundtable_bot.reviews.job import ReviewJob, prepare_review
from roundtable_bot.reviews.plan_files import PLAN_BRANCH, find_plan, name_meant, plans_in
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.reviews.plan_selection import PlanRequest
from roundtable_bot.runner.redaction import learn_change
from roundtable_bot.runner.trusted import TrustedBase

MOST_PULLS_SEARCHED = 100
MOST_NOTES = 5

_FIX = re.compile(rf"{FIX_BRANCH}pr-(\d{{1,9}})-")


def job_for(
    host: Host, clone: Clone, journal: Journal, pull: Pull, trusted: TrustedBase
) -> ReviewJob:
    job = job_without_background(host, clone, journal, pull, trusted)
    return replace(job, background=_background(host, pull, trusted).for_seats(journal.mask))


def job_without_background(
    host: Host, clone: Clone, journal: Journal, pull: Pull, trusted: TrustedBase
) -> ReviewJob:
    """Enough to tell what there is to read, without asking the host for issues and CI checks."""
    if trusted.config.require_plan and _is_fix_for_open_pull(host, pull):
        # The pull request that it goes into needs a plan for both.
        trusted = replace(trusted, config=trusted.config.model_copy(update={"require_plan": ()}))
    request = _plan_request(host, pull, trusted, journal.state[TopicPlan])
    if pull.is_open:
        request = replace(request, proposed=partial(_proposed_plans, host, clone, pull))
    else:
        # Whatever has become of such a plan since, the base did not have it.
        named = [name_meant(word, []) for word in request.written]
        request = replace(request, proposed=partial(list, named))
    job = prepare_review(
        trusted, pull.head, pull.description, request=request, from_fork=pull.from_fork
    )
    job = with_people(job) if pull.is_open else _after_merge(with_people(job), request.kept)
    learn_change(journal.store.masker, job.change)
    return job


def _after_merge(job: ReviewJob, kept: TopicPlan) -> ReviewJob:
    """Nothing is held up any more: nobody stands in for a seat, and no plan is waited for.

    `approvers` still count.
    """
    submission, notes = replace(job.submission, after_merge=True, stand_ins=()), job.plan_notes
    if submission.waiting:
        chosen = (each.choice.name for each in job.plan_commands if isinstance(each, ChoosePlan))
        if not (name := next(chosen, kept.name)):
            notes += (f"It was merged with no plan, although {submission.waiting}.",)
        submission = replace(submission, waiting=None, missing_plan=name)
    return replace(job, submission=submission, plan_notes=notes)


def _background(host: Host, pull: Pull, trusted: TrustedBase) -> Background:
    try:
        found = host.background(pull)
    except HostError:
        # The host's own words may hold part of its answer, such as a private issue.
        note = "Reviewers are not shown linked issues or CI checks, since the request failed."
        found = Background(notes=(note,))
    messages = trusted.base.repository.commit_messages(trusted.base.commit, pull.head)
    # A host fills in the description from a lone commit.
    is_new = any(line not in pull.description for line in messages.splitlines())
    return replace(found, commit_messages=messages if is_new else "")


def _plan_request(host: Host, pull: Pull, trusted: TrustedBase, kept: TopicPlan) -> PlanRequest:
    """The description decides. If it has no `Plan:` line, a commit may name a merged plan."""
    merged = plans_in(trusted.base)
    written, notes = names_in(pull.description), []
    remedy = "To go without a plan, remove the line from the description."
    if not written and not _FIX.match(pull.branch):
        messages = trusted.base.repository.all_commit_messages(trusted.base.commit, pull.head)
        named = {name_meant(word, merged) for text in messages for word in names_in(text)}
        written = sorted(named.intersection(merged))
        notes = [
            f"A commit's line 'Plan: {name}' is set aside, since it names no merged plan."
            for name in sorted(named - {NO_PLAN, *merged})[:MOST_NOTES]
        ]
        remedy = "A line `Plan: NAME` or `Plan: none` in the description overrides the commits."
    if not written and kept.name and not kept.merged and not find_plan(kept.name, merged):
        # Removing the line is enough to stop waiting for a plan.
        written = [NO_PLAN]
    # Only the author and people with write access can edit a description.
    may_drop = kept.name is not None and not why_may_not_dismiss(
        host, trusted.config.dismiss, pull, pull.author.login
    )
    return PlanRequest(
        written=written,
        kept=kept,
        by=f"an edit of {pull.author.login}'s pull request" if may_drop else None,
        remedy=remedy,
        how_to_drop=f"To drop it, {who_may_dismiss(trusted.config.dismiss, pull)} can comment "
        "/roundtable drop-plan.",
        notes=tuple(notes),
    )


def _is_fix_for_open_pull(host: Host, pull: Pull) -> bool:
    found = _FIX.match(pull.branch)
    if not found or pull.from_fork or pull.base == host.default_branch():
        return False
    target = host.pull(int(found[1]))
    return target.is_open and not target.from_fork and target.branch == pull.base


def _proposed_plans(host: Host, clone: Clone, waiting: Pull) -> set[str]:
    """The plan on the planner's branch, or else those in recent open pull requests."""
    name = waiting.scope.plan
    if name and clone.branch(PLAN_BRANCH + name):
        return {name}
    recent = islice(host.recent_pulls(is_open=True), MOST_PULLS_SEARCHED)
    heads = [pull.head for pull in recent]
    return {plan for tree in (clone.fetch(*heads) if heads else ()) for plan in plans_in(tree)}
