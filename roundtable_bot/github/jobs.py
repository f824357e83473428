"""A pull request, made ready for the panel."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice

from roundtable_bot.github.records import Pull
from roundtable_bot.github.site import Site
from roundtable_bot.runner.fixing import FIX_BRANCH
from roundtable_bot.runner.job import Job, prepare
from roundtable_bot.runner.plans import PLAN_BRANCH, plans_in
from roundtable_bot.runner.redaction import learn_change
from roundtable_bot.runner.setting import Setting

MOST_PULLS_SEARCHED = 100

_FIX = re.compile(rf"{FIX_BRANCH}pr-(\d{{1,9}})-")


def job_for(site: Site, pull: Pull, setting: Setting) -> Job:
    if setting.config.require_plan and _mends_another(site, pull):
        # The pull request that it goes into holds them both to a plan.
        setting = replace(setting, config=setting.config.model_copy(update={"require_plan": ()}))
    proposed = partial(_proposed_plans, site, pull)
    job = prepare(setting, pull.head, pull.description, proposed_plans=proposed)
    learn_change(site.masker, job.change)
    return job


def _mends_another(site: Site, pull: Pull) -> bool:
    found = _FIX.match(pull.branch)
    if not found or pull.from_fork or pull.base == site.default_branch:
        return False
    mended = site.api.pull(int(found[1]))
    return mended.is_open and not mended.from_fork and mended.branch == pull.base


def _proposed_plans(site: Site, waiting: Pull) -> set[str]:
    """The plan on the planner's branch, or else those in recent open pull requests."""
    name = waiting.scope.plan
    if name and site.clone.branch(PLAN_BRANCH + name):
        return {name}
    recent = islice(site.api.pulls(sort="updated", direction="desc"), MOST_PULLS_SEARCHED)
    heads = [pull.head for pull in recent]
    return {plan for tree in (site.clone.fetch(*heads) if heads else ()) for plan in plans_in(tree)}
