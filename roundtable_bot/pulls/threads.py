"""A thread for each finding that gets one, and a reply in it to each appeal or change of state."""

from roundtable_bot.change.model import Change
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State
from roundtable_bot.pulls.author import AuthorRights
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Account, Comment, Host, LineRange, LinesRejected
from roundtable_bot.pulls.result import PullResult
from roundtable_bot.render import plain, render
from roundtable_bot.reviews.appeals import AppealResult, appeal_results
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


def _state(finding: ReviewFinding) -> str:
    return "open" if finding.blocks else finding.status


def _opening_key(finding: ReviewFinding) -> str:
    """It ends in the state that the thread began in, unless that is `open`."""
    return f"finding:{finding.id}" + ("" if finding.blocks else f":{finding.status}")


class Threads:
    def __init__(self, discussion: Discussion) -> None:
        self._discussion, self._host = discussion, discussion.host
        self._number = discussion.item.number
        self._threads: dict[str, list[Comment]] = {}
        # What every template of the result that is being published gets.
        self._values: dict[str, object] = {}

    def fetch(self, *, always: bool = False) -> None:
        """With no findings we have no threads, but people's own can hold commands."""
        if always or self._discussion.state[Review].findings:
            self._discussion.fetch_threads()
            self._threads = self._discussion.finding_threads()

    def links(self) -> dict[str, str]:
        return {finding: comments[0].url for finding, comments in self._threads.items()}

    def missing(self, result: PullResult, state: State) -> set[str]:
        """The keys of the comments that `publish` would create. `result` comes from `state`."""
        opening = {_opening_key(finding) for finding, _ in self._threads_due(result)}
        appeals = {key for _, key, _ in self._appeals_due(result, state)}
        return opening | appeals | {key for _, key in self._replies_due(result)}

    def publish(self, result: PullResult, author: AuthorRights) -> None:
        self._values = {
            "report": result.report,
            # Either way, there is no merge to block.
            "advisory": result.is_advisory or result.pull.merged,
            "author": author,
            "topic": self._discussion.state.topic,
        }
        self._open(result)
        reopened = [finding for finding, _ in self._replies_due(result) if finding.has_thread]
        console = self._discussion.console
        for finding, key in self._replies_due(result):
            again = "open" in self._states(self._threads[finding.id])
            text = render("pulls/thread-reply.md", f=finding, again=again, **self._values)
            self._reply(finding, key, text)
        for finding, key, appeal in self._appeals_due(result, self._discussion.state):
            text = render("pulls/appeal.md", f=finding, appeal=appeal, **self._values)
            self._reply(finding, key, text)
        # If a person wrote the last comment, it is for people to resolve the thread.
        resolved = {
            comments[0].id: finding not in reopened
            for finding, comments in self._with_threads(result)
            if finding in reopened
            or (self._is_settled(finding, comments) and self._discussion.key_of(comments[-1]))
        }
        if resolved:
            with console.optional("resolve the threads"):
                self._host.resolve_threads(self._number, resolved)
        with console.optional("update a thread"):
            for finding, comments in self._with_threads(result):
                if finding.has_thread:
                    self._update(finding, comments[0])

    def _with_threads(self, result: PullResult) -> list[tuple[ReviewFinding, list[Comment]]]:
        if not result.report:
            return []
        unread = {file.path for file in result.report.files if file.status == "unreviewed"}
        return [
            (f, self._threads[f.id])
            for f in result.report.findings
            if f.id in self._threads
            # Advice closes when its lines change, but only a reading shows that it is fixed.
            and not (f.status == "fixed" and f.path in unread and not (f.check or f.refuted_by))
        ]

    def _states(self, comments: list[Comment]) -> list[str]:
        """The states that a thread has reported, from the one that it began in."""
        first, *replies = (self._discussion.key_of(comment) or "" for comment in comments)
        began = "advisory" if first.endswith(":advisory") else "open"
        return [began, *(key.rpartition(":")[2] for key in replies if key.startswith("state:"))]

    def _is_settled(self, finding: ReviewFinding, comments: list[Comment]) -> bool:
        """Advice keeps its thread open when more severe advice pushes it past the cap."""
        still_advice = finding.status == "advisory" and self._states(comments) == ["advisory"]
        return not (finding.has_thread or still_advice)

    def _threads_due(self, result: PullResult) -> list[tuple[ReviewFinding, LineRange]]:
        if not result.job or not result.report or result.job.submission.waiting:
            return []
        placed = [
            (f, lines)
            for f in result.report.findings
            if f.has_thread
            and (lines := lines_in_diff(result.job.change, f.path, f.line, f.end_line))
        ]
        return [due for due in placed[: self._host.max_threads] if due[0].id not in self._threads]

    def _replies_due(self, result: PullResult) -> list[tuple[ReviewFinding, str]]:
        """Findings whose thread last reported another state, each with its next reply's key."""
        due = []
        for finding, comments in self._with_threads(result):
            reported, now = self._states(comments), _state(finding)
            if now != reported[-1]:
                due.append((finding, f"state:{finding.id}:{len(reported)}:{now}"))
        return due

    def _appeals_due(
        self, result: PullResult, state: State
    ) -> list[tuple[ReviewFinding, str, AppealResult]]:
        """An appeal that was won needs no answer of its own, since the finding's state changed."""
        find = self._discussion.find
        return [
            (finding, key, appeal)
            for finding, _ in self._with_threads(result)
            if finding.blocks
            for appeal in appeal_results(state, finding.id)
            if appeal.state not in ("pending", "won")
            and not find(key := f"appeal:{finding.id}:{appeal.number}:{appeal.state}")
        ]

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
            text = render(
                "pulls/review.md", findings=[finding for finding, _ in due], **self._values
            )
            body = self._discussion.comment_body("review", text)
            threads = [(lines, self._opening(finding, lines)) for finding, lines in due]
            return self._host.create_threads(result.pull, body, threads)

        try:
            self._discussion.create_once(create, lambda: not still_due(), self.fetch)
        except LinesRejected as error:
            return error
        return None

    def _reply(self, finding: ReviewFinding, key: str, text: str) -> None:
        with self._discussion.console.optional(f"reply in the thread of {finding.id}"):
            self._discussion.post(key, text, self._threads[finding.id][0].id)
        self._threads = self._discussion.finding_threads()

    def _update(self, finding: ReviewFinding, first: Comment) -> None:
        """A new suggestion is left out: it may not fit the lines that the thread was opened on."""
        block = self._suggestion(finding)
        key = self._discussion.key_of(first)
        assert key
        body = self._body(key, finding, block if block and block in first.body else None)
        if body != first.body:
            self._host.edit_thread_comment(self._number, first, body)

    def _opening(self, finding: ReviewFinding, lines: LineRange) -> str:
        whole = (lines.first, lines.last) == (finding.line, finding.end_line or finding.line)
        suggestion = self._suggestion(finding) if whole else None
        return self._body(_opening_key(finding), finding, suggestion)

    def _suggestion(self, finding: ReviewFinding) -> str | None:
        first = finding.line or 1
        line_count = (finding.end_line or first) - first + 1
        return suggestion_block(self._host, finding.suggestion, line_count)

    def _body(self, key: str, finding: ReviewFinding, suggestion: str | None) -> str:
        text = render("pulls/thread.md", f=finding, suggestion=suggestion, **self._values)
        return self._discussion.comment_body(key, text)
