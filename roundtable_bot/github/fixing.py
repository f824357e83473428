"""`/roundtable fix`: a pull request into the author's branch or, for a fork, suggestions."""

from collections.abc import Callable, Iterator

from roundtable_bot.change.hunks import parse
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import Refused
from roundtable_bot.github.client import Rejected
from roundtable_bot.github.commands import Order
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.own_pulls import MayNotOpen, pull_for
from roundtable_bot.github.records import Account, Pull
from roundtable_bot.github.standing import Standing
from roundtable_bot.github.threads import MOST_THREADS, Anchor, anchor_in, suggestion_block
from roundtable_bot.github.triggers import Concern
from roundtable_bot.plans.fixes import FIX_BRANCH, Fix, findings_to_fix, write_fix
from roundtable_bot.render import render

LONGEST_PATCH_SHOWN = 40_000


def fix(
    conversation: Conversation,
    standing: Standing,
    order: Order,
    visit: Callable[[Concern], Standing],
) -> str:
    site, pull, job, report = conversation.site, standing.pull, standing.job, standing.report
    if not job or not report or standing.kind == "waiting":
        raise Refused("A fix answers the findings of a review, and this commit has none yet.")
    if report.phase == PLANNING:
        raise Refused("This is a plan. Use `/roundtable revise <guidance>`.")
    named, guidance = order.findings_and_rest()
    findings = findings_to_fix(report, named)
    if not findings:
        raise Refused("No finding holds the gate. To fix an advisory one, name it: `fix F3`.")
    run = site.run(job.trusted)
    written = write_fix(
        site.store, conversation.state.topic, job, run, findings, order.id, guidance
    )
    if pull.from_fork:
        mask = site.masker.mask
        offered = _suggest(conversation, pull, job.change, written, order, mask)
        patch = mask("".join(file.patch for file in written.change.files.values()))
        shown = patch if len(patch) <= LONGEST_PATCH_SHOWN else None
        return render("github/fix-for-fork.md", order=order, fix=written, patch=shown, all=offered)

    branch = f"{FIX_BRANCH}pr-{pull.number}-{order.id.removeprefix('comment-')}"
    # If the branch is there, an earlier run pushed this same fix.
    site.clone.origin.push(written.commit, branch)
    title = f"Fix {', '.join(written.findings)} of #{pull.number}"
    body = render("github/fix-pull.md", fix=written, findings=findings, pull=pull)
    try:
        opened = pull_for(site, branch, pull.branch, title, shortened(body, 30_000))
    except MayNotOpen as refusal:
        site.failures.append(refusal)
        return render("github/may-not-open.md", order=order, refusal=refusal)
    reviewed = visit(Concern(opened.number, for_order=order))
    return render("github/fix-answer.md", order=order, fix=written, standing=reviewed)


def _suggest(
    conversation: Conversation,
    pull: Pull,
    change: Change,
    written: Fix,
    order: Order,
    mask: Callable[[str], str],
) -> bool:
    """All of the fix or none, since half a fix can be worse than none. True if it is offered."""
    api, key = conversation.site.api, f"fix:{order.id}"
    comments = []
    for file in written.change.files.values():
        edits = list(_replacements(file)) if file.kind == "modified" else []
        for anchor, text in edits:
            block = suggestion_block(text) if mask(text) == text and len(text) < 20_000 else None
            if not block or anchor_in(change, anchor.path, anchor.first, anchor.last) != anchor:
                return False
            body = conversation.marked(
                key, render("github/fix-suggestion.md", fix=written, block=block)
            )
            comments.append({**anchor.fields(), "body": body})
        if not edits or len(comments) > MOST_THREADS:
            return False
    keys: set[str | None] = set()

    def look() -> None:
        keys.update(map(conversation.key_of, api.thread_comments(pull.number)))

    def create() -> Account:
        body = conversation.marked(
            "review", render("github/fix-suggestion.md", fix=written, block=None)
        )
        author = api.review(pull.number, pull.head, body, comments)
        keys.add(key)
        return author

    try:
        with conversation.posting(lambda: {key} - keys, look):
            conversation.send(create, lambda: key in keys, look)
    except Rejected as refusal:
        if refusal.status != 422:
            raise
        return False
    return True


def _replacements(file: FileChange) -> Iterator[tuple[Anchor, str]]:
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
        yield Anchor(file.path, first, first + old - 1), new
