"""`/roundtable fix`: a pull request into the author's branch or, for a fork, suggestions."""

from collections.abc import Iterator

from roundtable_bot.change.hunks import parse
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import Refused
from roundtable_bot.plans.fixes import FIX_BRANCH, Fix, findings_to_fix, write_fix
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.discussion import Discussion, find_or_create_pull
from roundtable_bot.pulls.host import Account, Item, LineRange, LinesRejected, Pull
from roundtable_bot.pulls.result import CommandContext, PullResult
from roundtable_bot.pulls.threads import lines_in_diff, suggestion_block
from roundtable_bot.pulls.triggers import Trigger
from roundtable_bot.render import render


def fix(context: CommandContext, result: PullResult, command: SlashCommand) -> str:
    discussion, setup = context.discussion, context.setup
    host, pull, job, report = discussion.host, result.pull, result.job, result.report
    if not pull.is_open:
        raise Refused("This pull request is closed. Fix its findings in a new one.")
    if not job or not report or job.submission.waiting:
        raise Refused("A fix answers the findings of a review, and this commit has none yet.")
    if report.phase == PLANNING:
        raise Refused("This is a plan. Use `/roundtable revise <guidance>`.")
    named, guidance = command.findings_and_rest()
    findings = findings_to_fix(report, named)
    if not findings:
        raise Refused("No finding blocks the merge. To fix an advisory one, name it: `fix F3`.")
    run = setup.run(job.trusted)
    written = write_fix(
        discussion.store, discussion.state.topic, job, run, findings, command.id, guidance
    )
    if pull.from_fork:
        offered = _suggest(discussion, pull, job.change, written, f"fix:{command.id}")
        patch = discussion.masker.mask(
            "".join(file.patch for file in written.change.files.values())
        )
        shown = patch if len(patch) <= host.max_comment_length * 2 // 3 else None
        return render(
            "pulls/fix-for-fork.md", command=command, fix=written, patch=shown, all=offered
        )

    branch = f"{FIX_BRANCH}pr-{pull.number}-{command.id.removeprefix('comment-')}"
    # If the branch is there, an earlier run pushed this same fix.
    setup.clone.origin.push(written.commit, branch)
    title = f"Fix {', '.join(written.findings)} of {pull.reference}"
    body = render("pulls/fix-pull.md", fix=written, findings=findings, pull=pull)
    body = shortened(body, host.max_comment_length // 2)
    opened = find_or_create_pull(host, discussion.masker, branch, pull.branch, title, body)
    reviewed = context.reconcile(Trigger(Item(opened.number), for_command=command))
    status = reviewed.status(host)
    return render(
        "pulls/fix-answer.md", command=command, fix=written, result=reviewed, status=status
    )


def _suggest(discussion: Discussion, pull: Pull, change: Change, written: Fix, key: str) -> bool:
    """All of the fix or none, since half a fix can be worse than none. True if it is offered."""
    host, threads = discussion.host, []

    def body(key: str, block: str | None) -> str:
        text = render("pulls/fix-suggestion.md", fix=written, block=block)
        return discussion.comment_body(key, text)

    for file in written.change.files.values():
        edits = list(_replacements(file)) if file.kind == "modified" else []
        for lines, text in edits:
            block = suggestion_block(host, text, lines.last - lines.first + 1)
            in_diff = lines_in_diff(change, lines.path, lines.first, lines.last) == lines
            if not block or not in_diff or discussion.masker.mask(text) != text:
                return False
            threads.append((lines, body(key, block)))
        if not edits or len(threads) > host.max_threads:
            return False
    posted: set[str | None] = set()

    def fetch() -> None:
        posted.update(map(discussion.key_of, host.thread_comments(pull.number)))

    def create() -> Account:
        author = host.create_threads(pull, body("review", None), threads)
        posted.add(key)
        return author

    try:
        with discussion.claim(lambda: {key} - posted, fetch):
            discussion.create_once(create, lambda: key in posted, fetch)
    except LinesRejected:
        return False
    return True


def _replacements(file: FileChange) -> Iterator[tuple[LineRange, str]]:
    """For each hunk, the lines from its first change to its last, and what takes their place."""
    for hunk in parse(file.patch)[1]:
        lines = [line for line in hunk.lines if line[0] in " +-"]
        changed = [index for index, line in enumerate(lines) if line[0] != " "]
        start, end = changed[0], changed[-1] + 1
        kept = {line[0] for line in lines[start:end]}
        if kept == {"+"} or [line for line in lines[start:end] if line[0] != "-"] == ["+"]:
            # A suggestion replaces at least one line, and cannot be one blank line.
            start, end = (start - 1, end) if start else (start, end + 1)
        old = sum(line[0] != "+" for line in lines[start:end])
        first = hunk.span.old_start + start
        new = "".join(f"{line[1:]}\n" for line in lines[start:end] if line[0] != "-")
        yield LineRange(file.path, first, first + old - 1), new
