"""One thread for each finding that holds the gate, and a reply when that changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from roundtable_bot.change.model import Change
from roundtable_bot.core.engine import HandledCommands, Once
from roundtable_bot.core.review.people import AnswerFinding
from roundtable_bot.core.review.state import Review
from roundtable_bot.github.client import Rejected
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.records import Account, Comment, Pull
from roundtable_bot.github.resolving import set_resolved
from roundtable_bot.github.standing import Standing
from roundtable_bot.render import fence, plain, render
from roundtable_bot.reviews.report import ReviewFinding

MOST_THREADS = 50


@dataclass(frozen=True, slots=True)
class Anchor:
    path: str
    first: int
    last: int

    def fields(self) -> dict[str, object]:
        start = {"start_line": self.first, "start_side": "RIGHT"} if self.first < self.last else {}
        return {"path": self.path, "line": self.last, "side": "RIGHT", **start}


def anchor_in(
    change: Change, path: str | None, first: int | None, last: int | None
) -> Anchor | None:
    """The part of these lines that lies in one hunk. GitHub refuses a review with any other."""
    if path is None or first is None or path not in change.files:
        return None
    for hunk in change.files[path].hunks:
        start = max(first, hunk.new_start)
        end = min(last or first, hunk.new_start + hunk.new_count - 1)
        if start <= end:
            return Anchor(path, start, end)
    return None


def suggestion_block(text: str | None) -> str | None:
    """One click commits this text, so it is offered only if it needs no defusing."""
    text = text and text.replace("\r\n", "\n")
    if text is None or plain(text) != text or "<!-- roundtable" in text:
        return None
    # An empty block deletes the lines, where one with a blank line would leave that behind.
    return fence(text, "suggestion") if text else "```suggestion\n```"


class Threads:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._api = conversation, conversation.site.api
        self._marked = conversation.marked
        # Each finding's comments, oldest first.
        self._threads: dict[str, list[Comment]] = {}

    def look(self) -> None:
        conversation, self._threads = self._conversation, {}
        if not conversation.state[Review].findings:
            return
        by_first: dict[int | None, list[Comment]] = {}
        for comment in sorted(self._api.thread_comments(conversation.number), key=lambda c: c.id):
            kind, _, finding = (conversation.key_of(comment) or "").partition(":")
            if comment.reply_to in by_first:
                by_first[comment.reply_to].append(comment)
            elif kind == "finding" and comment.reply_to is None:
                by_first[comment.id] = self._threads.setdefault(finding, [comment])

    def links(self) -> dict[str, str]:
        return {finding: comments[0].url for finding, comments in self._threads.items()}

    def replies(self, pull: Pull) -> Iterator[Once]:
        """What the author and maintainers said that the log lacks. Passers-by sway no vote."""
        state = self._conversation.state
        for finding in self._threads.keys() & state[Review].findings.keys():
            for comment in self._threads[finding][1:]:
                key, login = f"reply-{comment.id}", comment.author.login
                by_person = not comment.author.is_bot and not self._conversation.key_of(comment)
                if key not in state[HandledCommands].ids and by_person:
                    heard = login == pull.author.login or self._api.may_write(login)
                    yield Once(key, AnswerFinding(finding, login, comment.body) if heard else None)

    def missing(self, standing: Standing) -> set[str]:
        opening = {f"finding:{finding.id}" for finding, _ in self._unopened(standing)}
        return opening | {key for _, key in self._unannounced(standing)}

    def publish(self, standing: Standing) -> None:
        self._open(standing)
        reopened = [finding for finding, _ in self._unannounced(standing) if finding.blocks]
        console = self._conversation.site.console
        for finding, key in self._unannounced(standing):
            with console.optional(f"reply in the thread of {finding.id}"):
                self._announce(standing, finding, key)
        # Once a person has spoken after us, whether it stays resolved is their affair.
        wanted = {
            comments[0].id: not finding.blocks
            for finding, comments in self._threaded(standing)
            if finding in reopened
            or (not finding.blocks and self._conversation.key_of(comments[-1]))
        }
        with console.optional("resolve the threads"):
            set_resolved(self._conversation.site, self._conversation.number, wanted)
        with console.optional("update a thread"):
            for finding, comments in self._threaded(standing):
                self._update(finding, comments[0])

    def _threaded(self, standing: Standing) -> list[tuple[ReviewFinding, list[Comment]]]:
        findings = standing.report.findings if standing.report else ()
        return [(f, self._threads[f.id]) for f in findings if f.id in self._threads]

    def _unopened(self, standing: Standing) -> list[tuple[ReviewFinding, Anchor]]:
        if not standing.job or not standing.report or standing.kind == "waiting":
            return []
        change = standing.job.change
        anchored = [
            (finding, anchor)
            for finding in standing.report.blockers
            if (anchor := anchor_in(change, finding.path, finding.line, finding.end_line))
        ]
        return [entry for entry in anchored[:MOST_THREADS] if entry[0].id not in self._threads]

    def _unannounced(self, standing: Standing) -> list[tuple[ReviewFinding, str]]:
        """Findings whose thread last said something else, each with its next reply's key."""
        found = []
        for finding, comments in self._threaded(standing):
            keys = map(self._conversation.key_of, comments[1:])
            said = [key.rpartition(":")[2] for key in keys if key and key.startswith("state:")]
            now = "open" if finding.blocks else finding.status
            if now != (said[-1] if said else "open"):
                found.append((finding, f"state:{finding.id}:{len(said) + 1}:{now}"))
        return found

    def _open(self, standing: Standing) -> None:
        def create() -> Account:
            entries = self._unopened(standing)
            comments = [
                {**anchor.fields(), "body": self._opening(f, anchor)} for f, anchor in entries
            ]
            body = render("github/review.md", findings=[finding for finding, _ in entries])
            pull = standing.pull
            return self._api.review(pull.number, pull.head, self._marked("review", body), comments)

        if not self._unopened(standing):
            return
        try:
            self._conversation.send(create, lambda: not self._unopened(standing), self.look)
        except Rejected as refusal:
            if refusal.status != 422:
                raise
            note = f"The findings are in the summary, not in threads. {refusal}"
            self._conversation.site.console.annotate("warning", note)
        self.look()

    def _announce(self, standing: Standing, finding: ReviewFinding, key: str) -> None:
        def create() -> Account:
            comments = self._threads[finding.id]
            body = self._marked(
                key, render("github/thread-reply.md", f=finding, report=standing.report)
            )
            comments.append(self._api.reply_in_thread(standing.pull.number, comments[0], body))
            return comments[-1].author

        self._conversation.send(create, partial(self._is_said, standing, key), self.look)

    def _is_said(self, standing: Standing, key: str) -> bool:
        return all(key != due for _, due in self._unannounced(standing))

    def _update(self, finding: ReviewFinding, first: Comment) -> None:
        """A new suggestion may not fit the lines that the thread was opened on."""
        block = suggestion_block(finding.suggestion)
        body = self._body(finding, block if block and block in first.body else None)
        if finding.blocks and body != first.body:
            self._api.edit_thread_comment(first, body)

    def _opening(self, finding: ReviewFinding, anchor: Anchor) -> str:
        whole = (anchor.first, anchor.last) == (finding.line, finding.end_line or finding.line)
        return self._body(finding, suggestion_block(finding.suggestion) if whole else None)

    def _body(self, finding: ReviewFinding, suggestion: str | None) -> str:
        # A suggestion that was cut short would still apply.
        fits = suggestion if suggestion and len(suggestion) < 20_000 else None
        text = render("github/thread.md", f=finding, suggestion=fits)
        return self._marked(f"finding:{finding.id}", text)
