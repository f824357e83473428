"""`local`: reviews the current branch."""

import codecs
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot import api
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.snapshot import has_edits
from roundtable_bot.cli.options import Base, ConfigFile, Format, LogRemote, PlanName
from roundtable_bot.cli.output import note
from roundtable_bot.cli.progress import showing_progress
from roundtable_bot.cli.reports import print_report
from roundtable_bot.config.model import CONFIG_PATH
from roundtable_bot.core.text import counted
from roundtable_bot.errors import UsageError
from roundtable_bot.log.topics import topic_name
from roundtable_bot.reviews.local import LocalChange, Work
from roundtable_bot.seats.seating import HOW_TO_SEAT

MOST_DESCRIPTION_BYTES = 1_000_000
_OTHER_WORK = {
    "committed": "To review other work, give --base REF, --staged or --uncommitted.",
    "staged": "For unstaged edits give --uncommitted. For the branch's commits, drop --staged.",
    "uncommitted": "For the branch's commits, drop --uncommitted.",
}


def local(
    base: Base = None,
    config: ConfigFile = None,
    format: Format = "text",
    staged: Annotated[bool, typer.Option("--staged", help="Review what is staged.")] = False,
    uncommitted: Annotated[
        bool, typer.Option("--uncommitted", help="Review the working tree, new files included.")
    ] = False,
    plan: PlanName = None,
    full: Annotated[
        bool, typer.Option("--full", help="Read everything again, and vote on standing findings.")
    ] = False,
    topic: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The record, such as mr-12. By default, the branch's."),
    ] = None,
    log_remote: LogRemote = None,
    description_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The change's description. Its `Plan:` line counts."),
    ] = None,
    opens: Annotated[
        bool, typer.Option("--open", help="Then show the review in your browser.")
    ] = False,
) -> None:
    """Review the current branch.

    Exits 0 if approved, 1 if changes are requested or a plan or reply is awaited, 2 for a wrong
    call or config (no model was called), and 3 if the review is incomplete. If it is interrupted
    (130) or its output is closed (141), finished work is kept.

    With --staged or --uncommitted and no --base, only the work since HEAD is reviewed; during a
    merge, only what differs from git's own result, which needs git 2.39.
    """
    if staged and uncommitted:
        raise UsageError("Give --staged or --uncommitted, not both.")

    work: Work = "staged" if staged else "uncommitted" if uncommitted else "committed"
    description = _read_description(description_file) if description_file else ""
    with showing_progress() as progress:
        repository = Repository.discover(Path.cwd(), cached=True)
        terminal = _Terminal(progress=progress, repository=repository)
        report = api.review(
            Path.cwd(),
            base,
            config,
            work=work,
            plan=plan,
            full=full,
            topic=topic,
            log_remote=log_remote,
            description=description,
            _frontend=terminal,
        )
    print_report(report, format, terminal.change.job, log_remote)
    if opens:
        # The web server is slow to import, and only this flag needs it.
        from roundtable_bot.cli.open_page import open_page

        open_page(report.topic, terminal.environ, config, log_remote)
    raise typer.Exit(report.exit_code)


def _read_description(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_DESCRIPTION_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read the description in {path}: {error.strerror}. Check --description-file."
        ) from None
    if len(data) > MOST_DESCRIPTION_BYTES:
        raise UsageError(f"{path} is over 1 MB, which is too long for a description. Shorten it.")
    # Windows PowerShell writes UTF-16.
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "\n".join(data.decode("utf-16" if is_wide else "utf-8-sig", "replace").splitlines())


class _Terminal(api.Frontend):
    change: LocalChange

    def on_start(self, change: LocalChange) -> Sequence[str]:
        self.change = change
        announce(change)
        return ()


def announce(change: LocalChange) -> None:
    """Say what is about to be reviewed, and what a newcomer may not expect."""
    trusted, submission = change.job.trusted, change.job.submission
    files = counted(len(submission.files), "changed file")
    name = topic_name(change.topic, trusted.base.repository.branches())
    lines = [f"Reviewing {name} against {change.against}: {files}.", *change.notes]
    if not submission.files:
        lines.append(_OTHER_WORK[change.work])
    elif not trusted.config.seats and not any(panel.reviewers for panel in submission.panels):
        lines.append(f"No model was found, so only the checks run. {HOW_TO_SEAT}")
    if change.work == "committed" and has_edits(trusted.base.repository):
        lines.append(
            "Your uncommitted edits are left out. Commit them, or review them too with "
            f"`roundtable-bot local --uncommitted --base {shlex.quote(change.against)}`."
        )
    on_disk = (trusted.base.repository.top or trusted.folder) / CONFIG_PATH
    if trusted.config_tree and on_disk.is_file():
        in_use = trusted.config_tree.read(CONFIG_PATH, follow=True) or b""
        if on_disk.read_bytes().split() != in_use.split():
            lines.append(
                f"The config comes from the base branch, not from your copy of {CONFIG_PATH}. "
                f"To try yours, add --config {CONFIG_PATH}."
            )
    note(*lines)
