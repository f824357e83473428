"""`prove`: has a finding proved, shows its proof, and saves it in the working tree."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot import api
from roundtable_bot.change.filenames import parents
from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.local import announce
from roundtable_bot.cli.options import Base, ConfigFile, LogRemote, PlainFormat
from roundtable_bot.cli.output import print_json
from roundtable_bot.cli.progress import showing_progress
from roundtable_bot.cli.reports import proof_lines
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.proofs import is_test_path
from roundtable_bot.core.review.proving import RequestProof
from roundtable_bot.core.review.state import Review
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.render import one_line
from roundtable_bot.reviews.local import Work, local_change
from roundtable_bot.reviews.proof_report import HOW_TO_TURN_ON, ReviewProof, proof_failure
from roundtable_bot.reviews.report import ReviewReport
from roundtable_bot.reviews.review import review
from roundtable_bot.seats.variables import load_environment


def prove(
    finding: Annotated[str, typer.Argument(help="The finding's id, such as F3.")],
    save: Annotated[
        bool, typer.Option("--save", help="Write the test into the working tree.")
    ] = False,
    topic: Annotated[
        str | None,
        typer.Option(help="Only read the proof from this topic, such as pr-7. Nothing is run."),
    ] = None,
    base: Base = None,
    config: ConfigFile = None,
    staged: Annotated[bool, typer.Option("--staged", help="As for `local`.")] = False,
    uncommitted: Annotated[bool, typer.Option("--uncommitted", help="As for `local`.")] = False,
    format: PlainFormat = "text",
    log_remote: LogRemote = None,
) -> None:
    """Have the prover write a test that fails because of a finding, and run it in the sandbox.

    The branch must have a review, which is first brought up to date. A finding keeps a test that
    still fails. Exits 0 if it is proved, 1 if it is not or a reply is awaited, and 3 if no test
    could be run.
    """
    if staged and uncommitted:
        raise UsageError("Give --staged or --uncommitted, not both.")
    if log_remote is not None and topic is None:
        raise UsageError("With --log-remote a proof is only read, so name its --topic.")

    repository, name = Repository.discover(Path.cwd()), finding.strip().upper()
    work: Work = "staged" if staged else "uncommitted" if uncommitted else "committed"
    if topic is None:
        report = _request(repository, name, base, config, work)
    else:
        report = api.findings(Path.cwd(), topic, log_remote=log_remote)
    found = next((each for each in report.findings if each.id == name), None)
    if found is None:
        raise UsageError(f"{report.topic} has no finding {one_line(name[:20])}.")
    if format == "json":
        print_json(asdict(found))
    else:
        print(one_line(f"{found.id} {found.severity}, {found.status}: {found.title}"))
        lines = list(proof_lines(found, report.topic, log_remote)) or ["  It has no proof."]
        typer.echo("\n".join(lines), color=False)
    if report.waiting_turns:
        print("A reply is awaited: see `roundtable-bot turns`, then run again.", file=sys.stderr)
    if not found.proof or found.proof.state != "proved":
        if save:
            print("Nothing was saved.", file=sys.stderr)
        raise typer.Exit(1)
    if save:
        _save(repository, found.proof)
        said = f"Saved {found.proof.path}. Run it with: {found.proof.command}"
        print(one_line(said), file=sys.stderr)


def _request(
    repository: Repository, name: str, base: str | None, config: Path | None, work: Work
) -> ReviewReport:
    environ = load_environment(os.environ)
    change = local_change(repository, environ, base=base, config=config, work=work)
    job = change.job
    if not job.trusted.config.prove:
        raise UsageError(HOW_TO_TURN_ON)
    journal = change.journal
    request = RequestProof(name, repository.user_name() or "local", job.submission.head)
    if journal.read()[Review].submission is None:
        raise UsageError(f"{change.topic} has not been reviewed. Run `roundtable-bot local` first.")
    announce(change)
    with showing_progress() as progress:
        commands = [*change.joins, request]
        report = review(journal, job, job.trusted.run(progress), commands)
    state = journal.read()
    if error := proof_failure(state[Review], state[Ledger], state[Review].finding(name)):
        raise RoundtableError(f"No test was run for {name}: {error}")
    return report


def _save(repository: Repository, proof: ReviewProof) -> None:
    top, path, data = repository.top, proof.path or "", (proof.text or "").encode()
    if top is None:
        raise UsageError("There is no working tree here. Run this in a checkout.")
    if not is_test_path(path) or any((top / part).is_symlink() for part in (*parents(path), path)):
        raise UsageError(f"{path} is not a plain path in the working tree, so it was not written.")
    target = top / path
    if target.is_file() and target.read_bytes() == data:
        return
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(data)
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"Another file is in the way of {path}. Move it and run again.") from None
    if data.startswith(b"#!"):
        target.chmod(0o755)
