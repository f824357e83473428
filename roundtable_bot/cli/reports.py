"""Printing a review's report in the format that was asked for."""

import os
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator

import typer

from roundtable_bot.cli.options import ReportFormat
from roundtable_bot.cli.output import print_json
from roundtable_bot.core.text import counted
from roundtable_bot.log.shared import remote_option
from roundtable_bot.log.topics import is_pull_topic
from roundtable_bot.masking import Masker
from roundtable_bot.render import one_line, plain, render
from roundtable_bot.reviews.code_quality import code_quality_of
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.report import ReviewFinding, ReviewReport
from roundtable_bot.reviews.sarif import sarif_of
from roundtable_bot.runner.redaction import learn_trusted_base
from roundtable_bot.seats.seating import HOW_TO_SEAT

MOST_CODE_LINES = 8
MOST_OUTPUT_LINES = 20
MOST_LISTED = 20
_HEADLINES = {
    "approved": ("Approved", "green"),
    "changes_requested": ("Changes requested", "red"),
    "incomplete": ("Incomplete: the review could not finish", "yellow"),
    "waiting": ("Waiting for a plan", "yellow"),
}
_HOW_TO_RELEASE = (
    'Merge the plan into the base branch (`roundtable-bot plan "GOAL"` writes one), push that if '
    "it has a remote, and run again with --plan NAME. Unless `require_plan` covers the change, "
    "--plan none reviews it without a plan."
)
_HOW_TO_ANSWER = (
    "List the turns with `roundtable-bot turns`, reply with `roundtable-bot answer TURN`, "
    "and run again."
)
_COLOURS = {"approved": "green", "met": "green", "rejected": "red", "missed": "red"}


def print_report(
    report: ReviewReport,
    form: ReportFormat,
    job: ReviewJob | None = None,
    remote: str | None = None,
) -> None:
    """With the `job`, the text format also shows the code of each finding.

    `remote` is where the log is shared, which the commands that it suggests must name.
    """
    if form == "json":
        print_json(report.as_json())
    elif form == "sarif":
        print_json(sarif_of(report))
    elif form == "codequality":
        print_json(code_quality_of(report))
    elif form == "line":
        for finding in report.standing:
            print(_editor_line(report, finding))
    elif form == "markdown":
        print(render("review/report.md", report=report, remote=remote_option(remote)), end="")
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        typer.echo("\n".join(_lines(report, job, remote)), color=colour)
    if form in ("line", "codequality"):
        # These formats have no place for the verdict.
        typer.echo("\n".join(_verdict(report, remote)), err=True, color=False)


def _editor_line(report: ReviewReport, finding: ReviewFinding) -> str:
    place = f"{finding.path or report.first_path}:{finding.line or 1}"
    level = "error" if finding.blocks else "warning"
    label = f"{finding.id} {finding.severity}, {finding.status}"
    return one_line(f"{place}: {level}: {finding.title} [{label}]")


def _lines(report: ReviewReport, job: ReviewJob | None, remote: str | None) -> Iterator[str]:
    """The verdict comes last, where the eye lands."""
    if report.summary:
        yield from ("", *_wrapped(report.summary, ""))
    standing = report.standing
    mask = _mask_for_code(job) if job and standing else str
    for finding in standing:
        yield from _finding(finding, job, mask)
        yield from proof_lines(finding, report.topic, remote)
    if settled := [f for f in report.findings if not f.blocks and f.status != "advisory"]:
        yield ""
        for finding in settled:
            line = f"{finding.id} {finding.status}: {finding.title} ({_voices(finding)})"
            yield typer.style(one_line(line), dim=True)
            if finding.proof and finding.proof.state == "proved":
                yield typer.style(f"  {one_line(finding.proof.summary)}", dim=True)
    if report.plan and report.plan.criteria:
        yield from ("", f"Plan {report.plan.name}")
        for criterion in report.plan.criteria:
            yield f"  {_word(criterion.state)} {one_line(criterion.text)}"
    yield from _files(report)
    yield from _verdict(report, remote)


def _mask_for_code(job: ReviewJob) -> Callable[[str], str]:
    masker = Masker({})
    learn_trusted_base(masker, job.trusted, job.change)
    return masker.mask


def _finding(
    finding: ReviewFinding, job: ReviewJob | None, mask: Callable[[str], str]
) -> Iterator[str]:
    label = f"{finding.id} {finding.severity}, {finding.status}"
    yield ""
    yield typer.style(label, "red" if finding.blocks else "yellow", bold=True) + typer.style(
        f"  {one_line(finding.title)}", bold=True
    )
    yield typer.style(f"  {one_line(finding.where)}", "cyan")
    if job and finding.path and finding.line and finding.check != "secrets":
        lines = job.change.after.lines(finding.path) or []
        last = min(finding.end_line or finding.line, finding.line + MOST_CODE_LINES - 1)
        for number, line in enumerate(lines[finding.line - 1 : last], finding.line):
            yield typer.style(f"  {number:>5} | ", dim=True) + plain(mask(line).rstrip())[:200]
    yield from _wrapped(finding.body, "  ")
    for line in plain(finding.suggestion).splitlines() if finding.suggestion else ():
        yield typer.style(f"    fix | {line}", "green")
    yield typer.style(f"  {one_line(_voices(finding))}", dim=True)
    for precedent in finding.precedents:
        earlier = f"like {precedent.id}, which {precedent.by} dismissed: {precedent.reason}"
        yield from _wrapped(earlier, "    ")
    if finding.split:
        yield "  The panel split:"
    for opinion in finding.split:
        yield from _wrapped(f"{opinion.seat} {opinion.stance}: {one_line(opinion.reason)}", "    ")
    for vote in finding.votes:
        if vote.vote == "refute" and not finding.split:
            yield from _wrapped(f"{vote.seat}: {vote.reason}", "    ")


def proof_lines(finding: ReviewFinding, topic: str, remote: str | None) -> Iterator[str]:
    if (proof := finding.proof) is None:
        return
    if proof.state != "proved":
        yield from _wrapped(f"Not proved, which is no refutation. {proof.summary}", "  ")
        return
    yield typer.style("  Proved. ", bold=True) + one_line(proof.summary)
    files = [(proof.path, proof.text)]
    files += [(proof.control.path, proof.control.text)] if proof.control else []
    for label, (path, text) in zip(("The test", "Its control"), files, strict=False):
        yield typer.style(f"  {label}, {one_line(path or '')}:", "cyan")
        yield from (plain(f"    | {line}") for line in plain(text or "").splitlines())
    for run in proof.runs:
        yield typer.style(f"  {one_line(run.headline)}", "cyan")
        last = plain(run.output).splitlines()[-1 if run.exit_code == 0 else -MOST_OUTPUT_LINES :]
        yield from (typer.style(plain(f"    > {line}"), dim=True) for line in last)
    save = f"roundtable-bot prove {finding.id} --save --topic {topic}{remote_option(remote)}"
    yield f"  Repeat it: {one_line(f'{save} && {proof.command}')}"


def _voices(finding: ReviewFinding) -> str:
    if finding.dismissal:
        return f"dismissed by {finding.dismissal.by}: {finding.dismissal.text}"
    closed = finding.status in ("fixed", "cleared")
    if finding.check:
        return f"{'no longer seen' if closed else 'reported'} by {finding.check}"
    if closed and not finding.refuted_by:
        return "it no longer applies to this change"
    sides = (("upheld", finding.upheld_by), (finding.refuted_word, finding.refuted_by))
    return (
        "; ".join(f"{verb} by {', '.join(seats)}" for verb, seats in sides if seats) or "no votes"
    )


def _files(report: ReviewReport) -> Iterator[str]:
    if not report.files:
        return
    counts = Counter(file.status for file in report.files)
    yield from ("", "Files: " + ", ".join(f"{count} {word}" for word, count in counts.items()))
    notable = [file for file in report.files if file.status != "reviewed" or file.note]
    for file in notable[:MOST_LISTED]:
        note = f" ({file.note})" if file.note else ""
        yield f"  {file.status:<10} {one_line(file.path + note)}"
    if len(notable) > MOST_LISTED:
        yield f"  and {len(notable) - MOST_LISTED} more; --format json lists them all"


def _verdict(report: ReviewReport, remote: str | None) -> Iterator[str]:
    if report.seats:
        yield "Seats" + (f" in the {report.phase} phase:" if len(report.phases) > 1 else ":")
        yield from (f"  {_word(seat.word)} {one_line(seat.name)}" for seat in report.seats)
    if report.files:
        unpriced = f", {report.unpriced_calls} of unknown price" if report.unpriced_calls else ""
        yield f"Cost: ${report.cost_usd:.2f} for {counted(report.calls, 'call')}{unpriced}"
    headline, colour = _HEADLINES[report.verdict]
    if report.waiting_turns:
        headline = "Waiting for relay seats"
    if report.waits_for_people:
        headline = "Waiting for approval"
    is_unread = any(seat.status == "waiting" for seat in report.seats)
    if report.verdict == "incomplete" and is_unread:
        yield from ("", typer.style("Not finished", colour, bold=True))
        yield "A run is still reading, or was stopped. Run the review again to wait or to go on."
        return
    if report.nothing_to_review:
        yield from ("", typer.style("Nothing to review", colour, bold=True))
        return
    colour = "yellow" if report.caveat else colour
    yield from ("", typer.style(headline + report.headline_note, colour, bold=True))
    for reason in [*report.reasons, *report.warnings]:
        yield from _wrapped(reason, "  ")
    if report.waiting_turns:
        yield _HOW_TO_ANSWER
        return
    for finding in report.to_read:
        yield from _wrapped(f"{finding.id} does not block, but read it: {finding.title}", "  ")
    if report.blockers and not remote and is_pull_topic(report.topic):
        yield f"Fix what blocks and push, or get a patch: roundtable-bot fix {report.topic}"
        yield "If a finding is wrong, the pull request's summary says what you can do."
    elif report.blockers:
        dismiss = f'roundtable-bot dismiss {report.blockers[0].id} --reason "..."'
        if remote or not report.topic.startswith(("branch-", "commit-")):
            dismiss += f" --topic {report.topic}"
        dismiss += remote_option(remote)
        yield f"Fix what blocks and run again. If a finding is wrong: {dismiss}"
    if report.verdict == "waiting" and not report.waits_for_people:
        yield from _wrapped(_HOW_TO_RELEASE, "")
    elif report.files and not report.quorum.seats:
        yield from _wrapped(HOW_TO_SEAT, "")
    elif report.verdict == "incomplete":
        yield "Remove the cause and run again: only the turns that failed are paid for again,"
        yield "unless you change the panel or its rules."


def _word(status: str) -> str:
    return typer.style(f"{status:<10}", _COLOURS.get(status, "yellow"))


def _wrapped(text: str, indent: str) -> Iterator[str]:
    """Piped lines stay whole, so that they can be searched."""
    width = min(shutil.get_terminal_size().columns, 110) - len(indent)
    for line in plain(text).split("\n"):
        parts = textwrap.wrap(line, max(width, 20)) if sys.stdout.isatty() else [line]
        yield from (plain(indent + part) for part in parts or [""])
