"""One thread for each blocking finding, and a reply in it when the finding's state changes."""

from collections.abc import Iterator

from roundtable_bot.change.model import Change
from roundtable_bot.core.engine import HandledCommands, Once
from roundtable_bot.core.review.people import AnswerFinding
from roundtable_bot.core.review.state import Review
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Account, Comment, Host, LineRange, LinesRejected, Pull
from roundtable_bot.pulls.result import PullResult
from roundtable_bot.render import plain, render
from roundtable_bot.reviews.report import ReviewFinding


def lines_in_diff(
    change: Change, path: str | None, first: int | None, last: int | None
) -> LineRange | None:
    """The part of these lines that lies in one hunk. A host may refuse a thread on any other."""
    if path is None or first is None or path not in change.files:
        return None
    for hunk in change.files[path].hunks:
        start = max(first, hunk.new_start)
        end = min(last or first, hunk.new_start + hunk.new_count - 1)
        if start <= end:
            return LineRange(path, start, end)
    return None


def suggestion_block(host: Host, text: str | None, line_count: int) -> str | None:
    """One click commits this text, so it is offered only if it needs no escaping and no cut."""
    text = text and text.replace("\r\n", "\n")
    if text is None or plain(text) != text or "<!-- roundtable" in text:
        return None
    block = host.suggestion(text, line_count)
    return block if block and len(block) < host.max_comment_length // 3 else None


class Threads:
    def __init__(self, discussion: Discussion) -> None:
        self._discussion, self._host = discussion, discussion.host
        self._number = discussion.item.number
        # Each finding's comments, oldest first.
        self._threads: dict[str, list[Comment]] = {}

    def fetch(self) -> None:
        self._threads = {}
        if not self._discussion.state[Review].findings:
            return
        by_first: dict[int | None, list[Comment]] = {}
        for comment in sorted(self._host.thread_comments(self._number), key=lambda c: c.id):
            kind, _, finding = (self._discussion.key_of(comment) or "").partition(":")
            if comment.reply_to in by_first:
                by_first[comment.reply_to].append(comment)
            elif kind == "finding" and comment.reply_to is None:
                by_first[comment.id] = self._threads.setdefault(finding, [comment])

    def links(self) -> dict[str, str]:
        return {finding: comments[0].url for finding, comments in self._threads.items()}

    def new_replies(self, pull: Pull) -> Iterator[Once]:
        """Replies that the log lacks. Voters see only those of the author and of maintainers."""
        state = self._discussion.state
        for finding in self._threads.keys() & state[Review].findings.keys():
            for comment in self._threads[finding][1:]:
                key, login = f"reply-{comment.id}", comment.author.login
                by_person = not comment.author.is_bot and not self._discussion.key_of(comment)
                if key not in state[HandledCommands].ids and by_person:
                    counts = login == pull.author.login or self._host.may_write(login)
                    yield Once(key, AnswerFinding(finding, login, comment.body) if counts else None)

    def missing(self, result: PullResult) -> set[str]:
        """The keys of the comments that `publish` would create."""
        opening = {f"finding:{finding.id}" for finding, _ in self._threads_due(result)}
        return opening | {key for _, key in self._replies_due(result)}

    def publish(self, result: PullResult) -> None:
        self._open(result)
        reopened = [finding for finding, _ in self._replies_due(result) if finding.blocks]
        if not self._host.can_reply and result.report:
            # No reply records that a finding was ever closed, so any of these may have come back.
            reopened = list(result.report.blockers)
        console = self._discussion.console
        for finding, key in self._replies_due(result):
            with console.optional(f"reply in the thread of {finding.id}"):
                self._reply(result, finding, key)
        # If a person wrote the last comment, it is for people to resolve the thread.
        resolved = {
            comments[0].id: not finding.blocks
            for finding, comments in self._with_threads(result)
            if finding in reopened or (not finding.blocks and self._discussion.key_of(comments[-1]))
        }
        if resolved:
            with console.optional("resolve the threads"):
                self._host.resolve_threads(self._number, resolved)
        with console.optional("update a thread"):
            for finding, comments in self._with_threads(result):
                if finding.blocks or not self._host.can_reply:
                    self._update(finding, comments[0])

    def _with_threads(self, result: PullResult) -> list[tuple[ReviewFinding, list[Comment]]]:
        findings = result.report.findings if result.report else ()
        return [(f, self._threads[f.id]) for f in findings if f.id in self._threads]

    def _threads_due(self, result: PullResult) -> list[tuple[ReviewFinding, LineRange]]:
        if not result.job or not result.report or result.kind == "waiting":
            return []
        placed = [
            (f, lines)
            for f in result.report.blockers
            if (lines := lines_in_diff(result.job.change, f.path, f.line, f.end_line))
        ]
        return [due for due in placed[: self._host.max_threads] if due[0].id not in self._threads]

    def _replies_due(self, result: PullResult) -> list[tuple[ReviewFinding, str]]:
        """Findings whose thread last reported another state, each with its next reply's key."""
        due = []
        for finding, comments in self._with_threads(result) if self._host.can_reply else ():
            keys = map(self._discussion.key_of, comments[1:])
            reported = [key.rpartition(":")[2] for key in keys if key and key.startswith("state:")]
            now = "open" if finding.blocks else finding.status
            if now != (reported[-1] if reported else "open"):
                due.append((finding, f"state:{finding.id}:{len(reported) + 1}:{now}"))
        return due

    def _open(self, result: PullResult) -> None:
        due = [finding.id for finding, _ in self._threads_due(result)]
        if not due:
            return
        refused = dict.fromkeys(due, error) if (error := self._open_together(result, due)) else {}
        if len(refused) > 1:
            # One bad line refuses them all, and the host does not say which.
            refused = {one: why for one in due if (why := self._open_together(result, [one]))}
        for finding, why in refused.items():
            self._discussion.console.warn(f"{finding} is in the summary, not in a thread. {why}")
        self.fetch()

    def _open_together(self, result: PullResult, ids: list[str]) -> LinesRejected | None:
        def still_due() -> list[tuple[ReviewFinding, LineRange]]:
            return [due for due in self._threads_due(result) if due[0].id in ids]

        def create() -> Account:
            due = still_due()
            text = render("pulls/review.md", findings=[finding for finding, _ in due])
            body = self._discussion.comment_body("review", text)
            threads = [(lines, self._opening(finding, lines)) for finding, lines in due]
            return self._host.create_threads(result.pull, body, threads)

        try:
            self._discussion.create_once(create, lambda: not still_due(), self.fetch)
        except LinesRejected as error:
            return error
        return None

    def _reply(self, result: PullResult, finding: ReviewFinding, key: str) -> None:
        def create() -> Account:
            comments = self._threads[finding.id]
            text = render("pulls/thread-reply.md", f=finding, report=result.report)
            body = self._discussion.comment_body(key, text)
            comments.append(self._host.create_reply(self._number, comments[0], body))
            return comments[-1].author

        self._discussion.create_once(create, lambda: key not in self.missing(result), self.fetch)

    def _update(self, finding: ReviewFinding, first: Comment) -> None:
        """A new suggestion is left out: it may not fit the lines that the thread was opened on."""
        block = self._suggestion(finding)
        body = self._body(finding, block if block and block in first.body else None)
        if body != first.body:
            self._host.edit_thread_comment(self._number, first, body)

    def _opening(self, finding: ReviewFinding, lines: LineRange) -> str:
        whole = (lines.first, lines.last) == (finding.line, finding.end_line or finding.line)
        return self._body(finding, self._suggestion(finding) if whole else None)

    def _suggestion(self, finding: ReviewFinding) -> str | None:
        first = finding.line or 1
        line_count = (finding.end_line or first) - first + 1
        return suggestion_block(self._host, finding.suggestion, line_count)

    def _body(self, finding: ReviewFinding, suggestion: str | None) -> str:
        text = render("pulls/thread.md", f=finding, suggestion=suggestion)
        return self._discussion.comment_body(f"finding:{finding.id}", text)
