"""Make a pull request's threads, summary, status and labels show its result."""

from contextlib import suppress
from dataclasses import replace

from roundtable_bot.config.model import Config
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import IMPLEMENTATION, PLANNING
from roundtable_bot.core.state import Command, State
from roundtable_bot.errors import RoundtableError
from roundtable_bot.log.topics import file_of
from roundtable_bot.pulls.author import AuthorRights, author_rights
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Host, HostError, Label, Pull, Status
from roundtable_bot.pulls.result import REVIEWING, PullResult, ResultKind, pulls_with_same_head
from roundtable_bot.pulls.setup import PanelSetup
from roundtable_bot.pulls.threads import Threads
from roundtable_bot.render import render
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.report import report_of

SUMMARY_KEY = "summary"

# How many entries of each list, and how much of each text, are shown. The first that fits wins.
_SUMMARY_LIMITS = ((300, 6_000), (300, 1_200), (100, 300), (100, 0), (30, 0), (5, 0))
_INCOMPLETE = Label("roundtable:incomplete", "bf8700", "The reviewers could not finish")
_RESULT_LABELS: dict[ResultKind, Label] = {
    "approved": Label("roundtable:approved", "2da44e", "The current commit passed its review"),
    "changes_requested": Label(
        "roundtable:changes-requested", "cf222e", "The reviewers ask for a fix"
    ),
    "incomplete": _INCOMPLETE,
    "failed": _INCOMPLETE,
    "waiting": Label("roundtable:waiting", "6e7781", "For its plan, or for a person's approval"),
    "merged": Label("roundtable:completed", "8250df", "Merged, and recorded in the log"),
}


class Publisher:
    def __init__(self, discussion: Discussion, setup: PanelSetup) -> None:
        self._discussion, self._setup, self._config = discussion, setup, setup.config_or_defaults
        self._host, self._optional = discussion.host, discussion.console.optional
        self.threads = Threads(discussion)
        # The status that this run last gave each commit.
        self._statuses: dict[str, Status] = {}

    def show_reviewing(self, commit: str) -> None:
        """Without looking first: a review that is due seldom finds this status there."""
        if not self.has_shown_reviewing(commit):
            self._write_status(commit, REVIEWING, None)

    def has_shown_reviewing(self, commit: str) -> bool:
        return self._statuses.get(commit) == REVIEWING

    def may_be_green(self, commit: str) -> bool:
        with suppress(HostError):
            status = self._statuses.get(commit) or self._host.status(commit)
            return status is not None and status.state == "success"
        return True

    def withdraw_green(self, result: PullResult) -> None:
        """For a result that is not final: it sets no status but to replace an unearned green."""
        pull = result.pull
        if pull.is_open and result.kind != "approved" and self.may_be_green(pull.head):
            status = REVIEWING if result.kind == "incomplete" else result.status(self._host)
            self._write_status(pull.head, status, None)

    def set_status(self, commit: str, status: Status, url: str | None = None) -> None:
        """A commit takes only so many statuses, so one that is there is not set again."""
        # Even if this run has set it, another may have set something else since.
        if self._statuses.get(commit, status) == status:
            # Looking only saves a write.
            with suppress(HostError):
                if self._host.status(commit) == status:
                    return
        self._write_status(commit, status, url)

    def _write_status(self, commit: str, status: Status, url: str | None) -> None:
        # If the answer is lost, nobody knows which it has.
        self._statuses.pop(commit, None)
        self._setup.set_status(commit, status, url or self._host.run_url)
        self._statuses[commit] = status

    def publish(self, result: PullResult) -> PullResult:
        pull, host = result.pull, self._host
        if result.kind == "approved":
            result = replace(result, same_head=pulls_with_same_head(host, pull))
        url = None
        with self._optional("write the summary, which is on this run's page"):
            self._publish_comments(result)
            # Not before: a summary that could not be updated may show another verdict.
            url = summary_url(self._discussion)
        self._discussion.record()
        if pull.is_open:
            self.set_status(pull.head, result.status(host), url)
        elif self._keeps_unearned_green(result):
            self._write_status(pull.head, result.status(host), url)
        with self._optional("set the labels"):
            _publish_labels(host, self._config(), result)
        return result

    def _keeps_unearned_green(self, result: PullResult) -> bool:
        """A closed pull request can be reopened and merged before any run looks at it."""
        pull, report = result.pull, result.report
        has_failed = report and report.head == pull.head and report.verdict != "approved"
        if pull.merged or not has_failed:
            return False
        # Otherwise the status is that of the open one.
        return self.may_be_green(pull.head) and not pulls_with_same_head(self._host, pull)

    def publish_failure(self, result: PullResult) -> None:
        """Show it wherever that still works. The run has failed already."""
        discussion = self._discussion
        if not result.pull.is_open:
            return
        with self._optional("set the status"):
            self.set_status(result.pull.head, result.status(self._host))
        with self._optional("write the summary"):
            try:
                self._publish_comments(result)
                discussion.record()
            except RoundtableError:
                # The log may be what failed, so post without a claim.
                discussion.fetch_comments()
                self._publish_summary(result)
        with self._optional("set the labels"):
            _publish_labels(self._host, self._config(), result)

    def summary_text(self, result: PullResult) -> str:
        state, host = self._discussion.state, self._host
        author = self._author_rights(result)
        for entries, characters in _SUMMARY_LIMITS:
            text = render(
                "pulls/summary.md",
                result=result,
                report=result.report,
                merge=state[Review].merge,
                spend=state[Ledger].spend,
                links=self.threads.links(),
                author=author,
                without_access=self._discussion.approvers_without_access,
                advisory=self._config().github.advisory,
                file_url=host.file_url,
                log_url=host.file_url(self._discussion.store.ref, file_of(state.topic)),
                entries=entries,
                characters=characters,
            )
            if len(text) <= host.max_comment_length:
                break
        return text

    def _author_rights(self, result: PullResult) -> AuthorRights:
        return author_rights(self._host, self._discussion.state, self._config(), result.pull)

    def early_claim(self, pull: Pull, job: ReviewJob) -> Command:
        """Claims the comments that the result of this review will need."""

        def missing(state: State) -> set[str]:
            if not state[Review].current.is_same(job.submission):
                return set()
            report = report_of(state)
            return self._missing(PullResult(pull, report.verdict, report, job), state)

        return self._discussion.early_claim(missing)

    def _missing(self, result: PullResult, state: State) -> set[str]:
        keys = {SUMMARY_KEY} if self._summary_is_missing(result) else set()
        return keys | (self.threads.missing(result, state) if result.job else set())

    def _summary_is_missing(self, result: PullResult) -> bool:
        """A pull request that nobody reviewed gets no comment."""
        # It may have been merged during its first review.
        has_news = result.verdict or result.problem or (result.kind == "merged" and result.report)
        return bool(has_news) and not self._discussion.find(SUMMARY_KEY)

    def _publish_summary(self, result: PullResult) -> None:
        discussion, text = self._discussion, self.summary_text(result)
        if self._summary_is_missing(result):
            discussion.post(SUMMARY_KEY, text)
        body = discussion.comment_body(SUMMARY_KEY, text)
        for index, comment in enumerate(discussion.find(SUMMARY_KEY)):
            if index:
                # Runs that could not reach the log had no way to agree on who posts.
                with self._optional("delete a second summary"):
                    self._host.delete_comment(discussion.item, comment)
            elif comment.body != body:
                self._host.edit_comment(discussion.item, comment, body)

    def _publish_comments(self, result: PullResult) -> None:
        discussion, threads = self._discussion, self.threads

        def missing() -> set[str]:
            return self._missing(result, discussion.state)

        def fetch() -> None:
            discussion.fetch_comments()
            threads.fetch()

        if not missing():
            fetch()
        with discussion.claim(missing, fetch):
            if result.job:
                with self._optional("open the threads"):
                    threads.publish(result, self._author_rights(result))
            self._publish_summary(result)


def summary_url(discussion: Discussion) -> str | None:
    return next((comment.url for comment in discussion.find(SUMMARY_KEY)), None)


def _publish_labels(host: Host, config: Config, result: PullResult) -> None:
    """One for the phase and one for the result. They are never read back as facts."""
    if not config.github.labels:
        return
    wanted = [_RESULT_LABELS[result.kind]] if result.kind in _RESULT_LABELS else []
    phase = result.report.phase if result.report and result.kind != "merged" else None
    if phase and config.github.phase_label:
        wanted.append(_phase_label(phase))
    phases = [PLANNING, IMPLEMENTATION, *(phase.name for phase in config.phases)]
    ours = {label.name for label in (*map(_phase_label, phases), *_RESULT_LABELS.values())}
    present = {name.lower() for name in result.pull.labels}
    host.change_labels(
        result.pull.number,
        add=[label for label in wanted if label.name not in present],
        remove=sorted(present & ours - {label.name for label in wanted}),
    )


def _phase_label(phase: str) -> Label:
    return Label(f"roundtable:{phase}", "c5def5", "The phase that the review is in")
