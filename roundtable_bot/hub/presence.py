"""When each agent last polled. It is a file's time, so all servers see it and no poll commits."""

from contextlib import suppress
from pathlib import Path

from roundtable_bot.core.table.state import Agent, Table
from roundtable_bot.core.text import digest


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
