"""`findings`, `explain`, `dismiss`, `reopen` and `precedents`: commands about a past review."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot import api
from roundtable_bot.audit.timeline import timeline_of
from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.options import Format, LogRemote, PlainFormat
from roundtable_bot.cli.output import note, print_json, print_text, say
from roundtable_bot.cli.reports import print_report
from roundtable_bot.core.review.gate import gate
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import local_store, open_store
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_name
from roundtable_bot.reviews import dismissal, precedents
from roundtable_bot.reviews.dismissal import learn_local_review
from roundtable_bot.reviews.local import latest_topic, topic_to_edit
from roundtable_bot.reviews.precedents import all_precedents
from roundtable_bot.reviews.shared import refuse_restricted_dismissal
from roundtable_bot.seats.variables import load_environment

precedents_app = typer.Typer(name="precedents")

FindingId = Annotated[str, typer.Argument(help="The finding's id, such as F3.")]
Topic = Annotated[
    str | None, typer.Argument(help="A topic, such as pr-7, or a branch. By default, this branch.")
]
TopicOption = Annotated[
    str | None, typer.Option(help="A topic or a branch. By default, this branch's last review.")
]


def findings(
    topic: Topic = None,
    format: Format = "text",
    log_remote: LogRemote = None,
) -> None:
    """Print the report of a review in the log. No model is called.

    The report and the exit codes are those of `local`, for the commit that was reviewed.
    """
    report = api.findings(Path.cwd(), topic, log_remote=log_remote)
    name = topic_name(report.topic, Repository.discover(Path.cwd()).branches())
    note(f"{name} was last reviewed at {report.head[:12]}.")
    print_report(report, format, remote=log_remote)
    raise typer.Exit(report.exit_code)


def explain(
    topic: Topic = None,
    finding: Annotated[str | None, typer.Argument(help="A finding's id, such as F3.")] = None,
    log_remote: LogRemote = None,
) -> None:
    """Tell how a verdict or a finding came about: who raised what, each vote, what changed it."""
    if topic and finding is None and re.fullmatch(r"[Ff]\d+", topic):
        topic, finding = None, topic
    name = latest_topic(_store(log_remote)) if topic is None else topic
    timeline = timeline_of(Path.cwd(), name, log_remote)
    print_text("explain", timeline=timeline if finding is None else timeline.about(finding))


def dismiss(
    finding: FindingId,
    reason: Annotated[str, typer.Option(help="Why it does not apply.")],
    topic: TopicOption = None,
    log_remote: LogRemote = None,
) -> None:
    """Set a finding aside, on the record, until its lines change.

    The reason becomes a precedent, which later panels see when a like finding comes up.
    """
    journal, user = _open_review(topic, f"dismiss {finding.upper()[:20]} <reason>", log_remote)
    if log_remote:
        refuse_restricted_dismissal(journal.store)
    stored = dismissal.dismiss(journal, finding, user, reason)
    _print_outcome(journal, finding, "is dismissed" if stored else "was already dismissed")


def reopen(finding: FindingId, topic: TopicOption = None, log_remote: LogRemote = None) -> None:
    """Undo a finding's dismissal, and retire its precedent."""
    journal, user = _open_review(topic, f"reopen {finding.upper()[:20]}", log_remote)
    dismissal.reopen(journal, finding, user)
    _print_outcome(journal, finding, "is reopened")


def _open_review(topic: str | None, command: str, remote: str | None) -> tuple[Journal, str]:
    """A local review to add to, and the user's name. `command` does the same on a pull request."""
    repository = Repository.discover(Path.cwd())
    store = open_store(repository, remote)
    journal = Journal(store, topic_to_edit(store, topic, command, os.environ))
    learn_local_review(journal, load_environment(os.environ))
    return journal, repository.user_name() or "local"


def _print_outcome(journal: Journal, finding: str, said: str) -> None:
    verdict = gate(journal.state).verdict.replace("_", " ")
    name = topic_name(journal.topic, journal.store.repository.branches())
    say(f"{finding.upper()} {said}. The verdict on {name} is now: {verdict}.")


def _store(remote: str | None) -> Store:
    folder = Path.cwd()
    return (
        local_store(folder) if remote is None else open_store(Repository.discover(folder), remote)
    )


@precedents_app.callback(invoke_without_command=True)
def list_precedents(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Also list retired ones.")] = False,
    format: PlainFormat = "text",
    log_remote: LogRemote = None,
) -> None:
    """List the dismissals that later panels are shown, or retire one."""
    if context.invoked_subcommand:
        return

    known = all_precedents(_store(log_remote), os.environ)
    rows = [each.as_json() for each in known if everything or each.retired_by is None]
    if format == "json":
        print_json(rows)
    else:
        print_text("precedents", precedents=rows)


@precedents_app.command()
def retire(
    name: Annotated[str, typer.Argument(metavar="ID", help="Such as P3.")],
    log_remote: LogRemote = None,
) -> None:
    """Stop showing a precedent to panels. The dismissal that it came from stands."""
    if name.lower().startswith(precedents.FETCHED):
        raise UsageError(
            f"{name} is on GitHub's log, which only the action writes. Comment "
            f"`/roundtable retire {name[len(precedents.FETCHED) :].upper()}` on any pull request."
        )
    store = _store(log_remote)
    retired = precedents.retire(store, name, store.repository.user_name() or "local")
    say(f"{name.upper()} {'is' if retired else 'was already'} retired.")
