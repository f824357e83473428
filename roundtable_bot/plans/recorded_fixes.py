"""A fix for the findings of a review in the log, such as a pull request's. Nothing is reviewed."""

from collections.abc import Sequence

from roundtable_bot.change.history import is_ancestor
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.state import State
from roundtable_bot.errors import Refused, UsageError
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_id
from roundtable_bot.plans.fixes import Fix, findings_to_fix, write_fix
from roundtable_bot.reviews.job import prepare_review
from roundtable_bot.reviews.report import report_of
from roundtable_bot.runner.run import Run
from roundtable_bot.runner.trusted import TrustedBase


def fix_recorded(
    state: State, trusted: TrustedBase, run: Run, named: Sequence[str], guidance: str
) -> Fix | None:
    """The patch is for the commit that was reviewed, whatever is checked out.

    None if the review was finished and nothing blocks.
    """
    report, repository = report_of(state), trusted.base.repository
    if report.phase == PLANNING:
        raise Refused(f"{state.topic} is a plan. Use `plan --guidance`, or `/roundtable revise`.")
    if not (findings := findings_to_fix(report, named)):
        if report.verdict == "approved" or report.waits_for_people:
            return None
        raise Refused(f"The review of {state.topic} is not complete, so it has nothing to fix yet.")
    if not all(map(repository.resolve, (report.head, report.base))):
        raise UsageError(
            f"This clone lacks the commits on which {state.topic} was reviewed. Run "
            f"`git fetch origin {report.head}`, with --unshallow if the clone is shallow."
        )
    job = prepare_review(trusted, report.head, base=report.base)
    # Under the review's own name, this record would hide the fetched one.
    drafts = topic_id("fix", state.topic)
    return write_fix(
        Store(repository), drafts, job, run, findings, guidance=guidance, review=state[Review]
    )


def how_to_take(repository: Repository, fix: Fix, branch: str) -> str:
    """Merging it into other work would bring the whole reviewed change along."""
    reviewed, here = fix.change.before.commit, repository.resolve("HEAD")
    if here == reviewed:
        return f"Take it: git merge {branch}"
    if here and is_ancestor(repository, reviewed, here):
        return (
            f"You have commits after {reviewed[:12]}, so check that the fix is still needed.\n"
            f"Take it: git cherry-pick {branch}"
        )
    return (
        f"The reviewed commit, {reviewed[:12]}, is not checked out.\n"
        f"Take it: switch to the reviewed branch, then git cherry-pick {branch}"
    )
