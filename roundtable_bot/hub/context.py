"""The state that one server's MCP tools, REST routes and admin page share."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.hiding import HideTopic
from roundtable_bot.core.state import Command
from roundtable_bot.core.table.state import Agent, Table
from roundtable_bot.core.table.topics import DeleteTable
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.hub.run_pool import RunPool
from roundtable_bot.hub.tables import Tables, review_topics
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import local_store
from roundtable_bot.runner.redaction import learn_checkout

# Who the log says released or removed a breakpoint.
TRUSTED_AGENT = "an agent, with --trust-agents"


def file_error_text(error: Exception) -> str:
    return f"{error}. Check the hub's free space and permissions."


class Hub:
    def __init__(
        self,
        folder: Path,
        environ: Mapping[str, str],
        trust_agents: bool = False,
        config: Path | None = None,
    ) -> None:
        self.folder, self.environ = folder, environ
        self.trust_agents = trust_agents
        # Only whoever starts the server can name a config. No caller can.
        self.config = config
        self.tables = Tables(local_store(folder))
        self.masker = self.tables.store.masker
        learn_checkout(self.masker, environ, self.tables.store.repository, config)
        self.presence = Presence(self.tables.folder / "seen")
        self.runs = RunPool()

    def stop(self) -> None:
        """Cancel the panel's runs, and wake every call that is waiting."""
        self.runs.stop()
        self.tables.wake_watchers()

    def delete_table(self, name: str, command: Command | None = None) -> None:
        """The reviews of its submissions leave the page with it. `command` wraps DeleteTable."""
        with self.tables.lock:
            topics = review_topics(self.tables.get(name))
            self.tables.submit(name, command or DeleteTable())
            self.hide_reviews(topics)

    def hide_reviews(self, topics: Iterable[str]) -> None:
        for journal in (Journal(self.tables.store, topic) for topic in topics):
            if journal.read().events:
                journal.submit(HideTopic())

    def checkout(self) -> Repository:
        repository = self.tables.store.repository
        if repository.top is None:
            raise UsageError(
                f"The panel needs a checkout, and the hub was started in {self.folder}, which is "
                "not in one. Start `roundtable-bot serve` inside the repository."
            )
        return repository


class Presence:
    """When each agent last polled. As a file's mtime, all servers see it without a commit."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def record_poll(self, table: Table, name: str) -> None:
        if name in table.agents:
            # It is only ever displayed, so a full disk must not fail the read that caused it.
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file(table, name).touch()

    def last_seen(self, table: Table, agent: Agent) -> float:
        try:
            return max(self._file(table, agent.name).stat().st_mtime, agent.registered_at)
        except FileNotFoundError:
            return agent.registered_at

    def _file(self, table: Table, name: str) -> Path:
        return self._folder / digest(table.name, name)
