"""Making a pull request's threads, summary, labels and status match how it stands."""

from dataclasses import replace

from roundtable_bot.errors import RoundtableError
from roundtable_bot.github import summary
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.labels import publish_labels
from roundtable_bot.github.records import Status
from roundtable_bot.github.standing import REVIEWING, Standing
from roundtable_bot.github.threads import Threads


class Publisher:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._site = conversation, conversation.site
        self.threads = Threads(conversation)
        # Each commit's status as it was last seen.
        self._statuses: dict[str, Status | None] = {}

    def show_start(self, commit: str) -> None:
        self._statuses[commit] = self._site.api.status(commit)
        if self._statuses[commit] is None:
            self.set_status(commit, REVIEWING)

    def set_status(self, commit: str, status: Status, url: str | None = None) -> None:
        """A commit takes only so many statuses, so one that is there is not set again."""
        if self._statuses.get(commit) != status:
            # If the answer is lost, nobody knows which it has.
            self._statuses[commit] = None
            self._site.api.set_status(commit, status, url or self._site.context.run_url)
            self._statuses[commit] = status

    def publish(self, standing: Standing) -> Standing:
        pull, api = standing.pull, self._site.api
        if standing.kind == "approved":
            standing = replace(standing, twins=api.twins_of(pull))
        url = None
        with self._site.console.optional("write the summary, which is on this run's page"):
            self._publish_comments(standing)
            # Only now: a summary that could not be updated may show another verdict.
            url = self.summary_url()
        self._conversation.record()
        if pull.is_open:
            self._statuses[pull.head] = api.status(pull.head)
            self.set_status(pull.head, standing.status, url)
        with self._site.console.optional("set the labels"):
            publish_labels(self._site, standing)
        return standing

    def publish_failure(self, standing: Standing) -> None:
        """Say it wherever that still works. The run has failed already."""
        site, conversation = self._site, self._conversation
        if not standing.pull.is_open:
            return
        with site.console.optional("set the status"):
            self.set_status(standing.pull.head, standing.status)
        with site.console.optional("write the summary"):
            try:
                self._publish_comments(standing)
                conversation.record()
            except RoundtableError:
                # The log may be what failed, and then nobody can be asked who posts.
                conversation.look()
                summary.publish_summary(conversation, standing, self.text(standing))
        with site.console.optional("set the labels"):
            publish_labels(site, standing)

    def summary_url(self) -> str | None:
        return next((comment.url for comment in self._conversation.find(summary.KEY)), None)

    def text(self, standing: Standing) -> str:
        return summary.summary_text(self._conversation, standing, self.threads.links())

    def _publish_comments(self, standing: Standing) -> None:
        conversation, threads = self._conversation, self.threads
        threaded = standing.job is not None

        def missing() -> set[str]:
            keys = {summary.KEY} if summary.is_missing(conversation, standing) else set()
            return keys | (threads.missing(standing) if threaded else set())

        def look() -> None:
            conversation.look()
            threads.look()

        if not missing():
            look()
        with conversation.posting(missing, look):
            if threaded:
                with self._site.console.optional("open the threads"):
                    threads.publish(standing)
            summary.publish_summary(conversation, standing, self.text(standing))
