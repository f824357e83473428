"""`verify`, `explain`, `stats` and `precedents`."""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.errors import LogError, UsageError

app = typer.Typer()
precedents = typer.Typer()
app.add_typer(precedents, name="precedents")


class Form(StrEnum):
    text = "text"
    json = "json"


Format = Annotated[Form, typer.Option("--format", case_sensitive=False, help="The output's form.")]


@app.command()
def verify(
    topic: Annotated[str | None, typer.Argument(help="A topic. By default, all of them.")] = None,
    commit: Annotated[
        str | None,
        typer.Option("--commit", metavar="SHA", help="Also require that its diff was approved."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="REF", help="The commit's target. By default, the default branch."
        ),
    ] = None,
    format: Format = Form.text,
) -> None:
    """Check the log, and work out every verdict again, with no model and no network.

    Exits 0 if the record holds, whatever the verdict, and 1 if it does not, or if the diff of
    --commit was not approved.
    """
    if base is not None and commit is None:
        raise UsageError("--base says where a commit's diff begins, so it needs --commit.")
    from roundtable_bot.audit import commits, outputs, verification
    from roundtable_bot.change.repository import Repository

    result, proof = verification.verify(Path.cwd(), topic), None
    if commit is not None and result.holds:
        repository = Repository.discover(Path.cwd())
        named = commits.commit_named(repository, commit)
        proof = commits.prove(repository, named, base, result.rulings)
    if format is Form.json:
        outputs.print_json(outputs.verification_json(result, proof))
    else:
        outputs.print_text("verify", result=result, proof=proof)
    raise typer.Exit(0 if result.holds and (proof is None or proof.approved) else 1)


@app.command()
def explain(
    topic: Annotated[
        str | None,
        typer.Argument(help="A topic, such as pr-7, or a branch. By default, this branch."),
    ] = None,
    finding: Annotated[str | None, typer.Argument(help="A finding's id, such as F3.")] = None,
) -> None:
    """Tell how a verdict or a finding came about: who raised what, each vote, what changed it."""
    from roundtable_bot.audit.outputs import print_text
    from roundtable_bot.audit.shelves import find_topic
    from roundtable_bot.audit.story import story_of
    from roundtable_bot.change.repository import Repository
    from roundtable_bot.log.store import Store
    from roundtable_bot.reviews.local import latest_topic

    if topic and finding is None and re.fullmatch(r"[Ff]\d+", topic):
        topic, finding = None, topic
    if topic is None:
        topic = latest_topic(Store(Repository.discover(Path.cwd())))
    story = story_of(find_topic(Path.cwd(), topic))
    print_text("explain", story=story if finding is None else story.about(finding))


@app.command()
def stats(format: Format = Form.text) -> None:
    """Show what each seat and model found, how often it failed or agreed, and what it cost.

    Exits 3 if a damaged topic had to be left out.
    """
    from roundtable_bot.audit import outputs
    from roundtable_bot.audit.shelves import shelves_in
    from roundtable_bot.audit.stats import stats_of

    figures = stats_of(shelves_in(Path.cwd()))
    if format is Form.json:
        outputs.print_json(figures.as_json())
    else:
        outputs.print_text("stats", stats=figures)
    if figures.damaged:
        raise LogError("\n".join(["These figures leave out what is damaged:", *figures.damaged]))


@precedents.callback(invoke_without_command=True)
def list_precedents(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Also list retired ones.")] = False,
    format: Format = Form.text,
) -> None:
    """List the dismissals that later panels are shown, or retire one."""
    if context.invoked_subcommand:
        return
    from roundtable_bot.audit import outputs
    from roundtable_bot.log.local import local_store
    from roundtable_bot.reviews.precedents import all_precedents

    known = all_precedents(local_store(Path.cwd()), os.environ)
    rows = [each.as_json() for each in known if everything or each.retired_by is None]
    if format is Form.json:
        outputs.print_json(rows)
    else:
        outputs.print_text("precedents", precedents=rows)


@precedents.command()
def retire(name: Annotated[str, typer.Argument(metavar="ID", help="Such as P3.")]) -> None:
    """Stop showing a precedent to panels. The dismissal that it came from stands."""
    from roundtable_bot.log.local import local_store
    from roundtable_bot.render import one_line
    from roundtable_bot.reviews import precedents as book

    if name.lower().startswith(book.FETCHED):
        raise UsageError(
            f"{name} is on GitHub's log, which only the action writes. Comment "
            f"`/roundtable retire {name[len(book.FETCHED) :].upper()}` on any pull request."
        )
    store = local_store(Path.cwd())
    retired = book.retire(store, name, store.repository.user_name() or "local")
    print(f"{one_line(name.upper())} {'is' if retired else 'was already'} retired.")
