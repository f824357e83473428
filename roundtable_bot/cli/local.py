"""`local` and `dismiss`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.cli.options import Base, ConfigFile, Format, PlanName, ReportFormat
from roundtable_bot.errors import UsageError

app = typer.Typer()


@app.command()
def local(
    base: Base = None,
    config: ConfigFile = None,
    format: Format = ReportFormat.text,
    staged: Annotated[bool, typer.Option("--staged", help="Review what is staged.")] = False,
    uncommitted: Annotated[
        bool, typer.Option("--uncommitted", help="Review the working tree, new files included.")
    ] = False,
    plan: PlanName = None,
    full: Annotated[
        bool, typer.Option("--full", help="Read everything again, and vote on standing findings.")
    ] = False,
) -> None:
    """Review the current branch.

    Exits 0 if approved, 1 if changes are requested or a plan is awaited, 2 for a wrong call or
    config, and 3 if the review is incomplete. With --staged or --uncommitted and no --base, only
    the work since HEAD is reviewed; during a merge, only what differs from git's own result.
    """
    if staged and uncommitted:
        raise UsageError("Give --staged or --uncommitted, not both.")
    from roundtable_bot.change.repository import Repository
    from roundtable_bot.cli.progress import showing_progress
    from roundtable_bot.cli.reports import announce, print_report
    from roundtable_bot.core.review.submitting import Reread
    from roundtable_bot.log.store import Store
    from roundtable_bot.reviews.local import Work, local_change
    from roundtable_bot.reviews.local_merges import record_merges
    from roundtable_bot.reviews.review import review
    from roundtable_bot.seats.variables import load_environment

    repository = Repository.discover(Path.cwd())
    work: Work = "staged" if staged else "uncommitted" if uncommitted else "committed"
    change = local_change(
        repository, load_environment(os.environ), base=base, config=config, work=work, plan=plan
    )
    announce(change)
    commands = [Reread(repository.user_name() or "local")] if full else []
    store = Store(repository)
    record_merges(store, change)
    with showing_progress() as progress:
        run = change.job.trusted.run(progress)
        report = review(store, change.topic, change.job, run, commands)
    print_report(report, format, change.job)
    raise typer.Exit(report.exit_code)


@app.command()
def dismiss(
    finding: Annotated[str, typer.Argument(help="The finding's id, such as F3.")],
    reason: Annotated[str, typer.Option("--reason", help="Why it does not apply.")],
    topic: Annotated[
        str | None,
        typer.Option("--topic", help="A topic or a branch. By default, this branch's last review."),
    ] = None,
) -> None:
    """Set a finding aside, on the record, until its lines change.

    The reason becomes a precedent, which later panels see when a like finding comes up.
    """
    from roundtable_bot.change.repository import Repository
    from roundtable_bot.core.review.gate import gate
    from roundtable_bot.log.journal import Journal
    from roundtable_bot.log.store import Store
    from roundtable_bot.render import one_line
    from roundtable_bot.reviews import dismissal
    from roundtable_bot.reviews.dismissal import learn_local_review
    from roundtable_bot.reviews.local import topic_to_dismiss_in
    from roundtable_bot.seats.variables import load_environment

    repository = Repository.discover(Path.cwd())
    store = Store(repository)
    journal = Journal(store, topic_to_dismiss_in(store, topic, finding, os.environ))
    learn_local_review(journal, load_environment(os.environ))
    stored = dismissal.dismiss(journal, finding, repository.user_name() or "local", reason)
    said = "is dismissed" if stored else "was already dismissed"
    verdict = gate(journal.state).verdict.replace("_", " ")
    print(f"{one_line(finding.upper())} {said}. The verdict on {journal.topic} is now: {verdict}.")
