"""What the tools, the routes and the page of one server share."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.table.state import Agent, Table
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.hub.tables import Tables
from roundtable_bot.hub.workers import RunPool
from roundtable_bot.log.local import local_store
from roundtable_bot.runner.redaction import learn_checkout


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
        self.workers = RunPool()

    def stop(self) -> None:
        """End the panel's runs, and have every waiting call answered."""
        self.workers.stop()
        self.tables.wake_watchers()

    def checkout(self) -> Repository:
        repository = self.tables.store.repository
        if repository.top is None:
            raise UsageError(
                f"The panel needs a checkout, and the hub was started in {self.folder}, which is "
                "not in one. Start `roundtable-bot serve` inside the repository."
            )
        return repository


class Presence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def beat(self, table: Table, name: str) -> None:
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
