"""What the tools, the routes and the page of one server share."""

from collections.abc import Mapping
from pathlib import Path

from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError
from roundtable_bot.hub.presence import Presence
from roundtable_bot.hub.tables import Tables
from roundtable_bot.hub.workers import Workers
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
        self.workers = Workers()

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
