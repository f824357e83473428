"""Printing a review's report in the form that was asked for."""

import shlex
import sys

from roundtable_bot.change.snapshot import has_edits
from roundtable_bot.cli.options import ReportFormat
from roundtable_bot.config.model import CONFIG_PATH
from roundtable_bot.core.text import counted
from roundtable_bot.log.codec import json_text
from roundtable_bot.render import one_line, render
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.local import LocalChange
from roundtable_bot.reviews.report import ReviewReport
from roundtable_bot.reviews.sarif import sarif_of
from roundtable_bot.seats.seating import HOW_TO_SEAT

_OTHER_WORK = {
    "committed": "To review other work, give --base REF, --staged or --uncommitted.",
    "staged": "For unstaged edits give --uncommitted. For the branch's commits, drop --staged.",
    "uncommitted": "For the branch's commits, drop --uncommitted.",
}


def announce(change: LocalChange) -> None:
    """Say what is about to be reviewed, and what a newcomer may not expect."""
    trusted, submission = change.job.trusted, change.job.submission
    files = counted(len(submission.files), "changed file")
    lines = [f"Reviewing {change.topic} against {change.against}: {files}.", *change.notes]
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
    print(*map(one_line, lines), sep="\n", file=sys.stderr, flush=True)


def print_report(report: ReviewReport, form: ReportFormat, job: ReviewJob) -> None:
    if form is ReportFormat.json:
        print(json_text(report.as_json(), indent=2))
    elif form is ReportFormat.sarif:
        print(json_text(sarif_of(report), indent=2))
    elif form is ReportFormat.markdown:
        print(render("review/report.md", report=report), end="")
    else:
        from roundtable_bot.cli.text_report import print_text

        print_text(report, job)
