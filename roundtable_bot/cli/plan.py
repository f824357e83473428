"""`plan` and `fix`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.local import announce
from roundtable_bot.cli.options import Base, ConfigFile, Format, LogRemote, PlanName, ReportFormat
from roundtable_bot.cli.output import print_json
from roundtable_bot.cli.progress import showing_progress
from roundtable_bot.cli.reports import print_report
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import find_topic, readable_stores
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_id
from roundtable_bot.plans.fixes import FIX_BRANCH, Fix, findings_to_fix, fix_job, write_fix
from roundtable_bot.plans.local_branches import LocalPlanBranch, place_fix
from roundtable_bot.plans.planner import PlanTask, name_for, run_planner
from roundtable_bot.plans.recorded_fixes import fix_recorded, how_to_take
from roundtable_bot.render import one_line
from roundtable_bot.reviews.job import prepare_review
from roundtable_bot.reviews.local import local_change, trusted_base_for
from roundtable_bot.reviews.plan_files import checked_name, plan_path
from roundtable_bot.reviews.renames import named_record
from roundtable_bot.reviews.review import review
from roundtable_bot.runner.redaction import learn_text, learn_trusted_base
from roundtable_bot.seats.variables import load_environment


def plan(
    goal: Annotated[str, typer.Argument(help="What the plan should achieve.")] = "",
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="By default, made from the goal.")
    ] = None,
    guidance: Annotated[
        str, typer.Option(help="Feedback for the planner on an existing plan.")
    ] = "",
    base: Base = None,
    config: ConfigFile = None,
    format: Format = "text",
) -> None:
    """Have a plan written, and revised until the panel approves it.

    It is committed alone on the branch roundtable/plan/NAME. Merge that to approve it. The report
    and the exit codes are those of `local`.
    """
    if not goal.strip() and name is None:
        raise UsageError('Give a goal, as in `roundtable-bot plan "Retry failed uploads"`.')

    repository = Repository.discover(Path.cwd())
    _, trusted = trusted_base_for(repository, base, load_environment(os.environ), config)
    store = Store(repository)
    learn_trusted_base(store.masker, trusted)
    learn_text(store.masker, goal)
    # The name goes into the log and a branch as it is.
    name = name_for(store.masker.mask(goal)) if name is None else checked_name(name)
    order = PlanTask(name, goal, guidance)
    branch = LocalPlanBranch(repository, order.name)
    with showing_progress() as progress:
        report = run_planner(store, trusted, trusted.run(progress), order, branch)
    print_report(report, format, prepare_review(trusted, report.head))
    if branch.tip():
        steps = [f"Read it:     git show {branch.name}:{plan_path(order.name)}"]
        if report.verdict == "approved":
            steps.append(f"Approve it:  git merge {branch.name}   (on the base branch)")
            steps.append(f"Build on it: roundtable-bot local --plan {order.name}")
        print("", *steps, sep="\n", file=sys.stderr)
    raise typer.Exit(report.exit_code)


def fix(
    findings: Annotated[
        list[str] | None, typer.Argument(help="Such as F3. By default, all that block the merge.")
    ] = None,
    guidance: Annotated[
        str, typer.Option(help="What to do differently from the last attempt.")
    ] = "",
    base: Base = None,
    config: ConfigFile = None,
    format: Format = "text",
    plan: PlanName = None,
    topic: Annotated[
        str | None,
        typer.Option(help="Fix the findings of this review in the log, such as pr-7."),
    ] = None,
    log_remote: LogRemote = None,
) -> None:
    """Have the planner answer this branch's findings with a patch.

    The patch goes on a branch of its own, and is reviewed like any other change. The report and
    the exit codes are those of that review. With a topic, as in `fix pr-7 F3`, only the planner
    is called: the patch is for the commit that was reviewed, and nothing is reviewed again. The
    JSON is then `{topic, fix}`, where `fix` is null or `{branch, commit, parent, findings,
    summary}`.
    """
    if topic is None and findings and re.fullmatch(r"[a-z]+-.+", findings[0]):
        topic, *findings = findings
    if topic is not None:
        if plan is not None or format not in ("text", "json"):
            raise UsageError(
                "With a topic there is no review, so no --plan, and only text or json."
            )
        _fix_recorded(topic, findings or [], guidance, base, config, format, log_remote)
        return
    if log_remote is not None:
        raise UsageError("--log-remote needs the review's topic, as in --topic mr-12.")
    repository = Repository.discover(Path.cwd())
    store, environ = Store(repository), load_environment(os.environ)
    change = local_change(repository, environ, base=base, config=config, plan=plan, store=store)
    announce(change)
    job, closing = change.job, "No finding stands, so there is nothing to fix."
    with showing_progress() as progress:
        run = job.trusted.run(progress)
        report = review(change.journal, job, run, change.joins)
        if report.verdict in ("waiting", "incomplete"):
            closing = "The review is not complete, so there is no finding to fix yet."
        if chosen := findings_to_fix(report, findings or ()):
            written = write_fix(store, change.topic, job, run, chosen, guidance=guidance)
            branch = place_fix(repository, change.topic, written)
            job = fix_job(job, written, chosen)
            fix_topic = topic_id("fix", branch.removeprefix(FIX_BRANCH))
            report = review(Journal(store, fix_topic), job, run)
            closing = _notes_on(written) + (
                f"The fix for {', '.join(written.findings)} is on {branch}; the verdict above is "
                f"on the fix alone.\nRead it: git diff HEAD {branch}\nTake it: git merge {branch}"
            )
    print_report(report, format, job)
    print(f"\n{closing}", file=sys.stderr)
    raise typer.Exit(report.exit_code)


def _fix_recorded(
    topic: str,
    named: list[str],
    guidance: str,
    base: str | None,
    config: Path | None,
    format: ReportFormat,
    remote: str | None,
) -> None:
    repository = Repository.discover(Path.cwd())
    stores = readable_stores(Path.cwd(), remote)
    state = find_topic(named_record(topic, stores), stores, only_reviews=True).read()
    _, trusted = trusted_base_for(repository, base, load_environment(os.environ), config)
    with showing_progress() as progress:
        written = fix_recorded(state, trusted, trusted.run(progress), named, guidance)
    branch = place_fix(repository, state.topic, written) if written else ""
    if format == "json":
        made = written and {
            "branch": branch,
            "commit": written.commit,
            "parent": written.change.before.commit,
            "findings": written.findings,
            "summary": written.summary,
        }
        print_json({"topic": state.topic, "fix": made})
    elif written:
        print(
            f"{_notes_on(written)}The fix for {', '.join(written.findings)} is on {branch}. "
            f"It has not been reviewed.\nRead it: git show {branch}\n"
            f"{how_to_take(repository, written, branch)}"
        )
    else:
        print(f"No finding of {state.topic} blocks the merge. To fix an advisory one, name it.")


def _notes_on(fix: Fix) -> str:
    """The patch may answer only some of the findings, and only its author says so."""
    said = [f"The planner says: {fix.summary}"] if fix.summary else []
    return "".join(f"{one_line(line)}\n" for line in (*said, *(p.text for p in fix.proofs)))
