"""Installs the MCP server's entry and the skills into Claude Code, Codex and Cursor."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.hub.client_files import SERVER, planned_update, with_server, write
from roundtable_bot.hub.skills import skills
from roundtable_bot.seats.variables import SEAT_VARIABLES

GENERIC = "generic"
# How each of our commands starts the server.
SERVE = {"roundtable-bot": ("serve", "--stdio"), "roundtable": ("mcp", "serve")}
CODEX_DEFAULTS = {
    # Codex gives up on a call after a minute, and a review takes longer.
    "tool_timeout_sec": 900,
    # It starts a server with little more than HOME and PATH, which leaves the panel no key.
    "env_vars": sorted(SEAT_VARIABLES),
}


@dataclass(frozen=True, slots=True)
class ServerLaunch:
    """How a client reaches the hub: by starting it, or at the address of a running one."""

    command: str
    args: tuple[str, ...]
    url: str | None = None

    @classmethod
    def of(cls, program: str, url: str | None = None) -> "ServerLaunch":
        # A client that was started from a desktop does not have the shell's PATH.
        found = shutil.which(program, path=Path(sys.executable).parent) or shutil.which(program)
        return cls(str(Path(found).absolute()) if found else program, SERVE[program], url)

    def entry(self) -> dict[str, Any]:
        return {"url": self.url} if self.url else {"command": self.command, "args": [*self.args]}

    def snippet(self) -> str:
        return json.dumps({"mcpServers": {SERVER: self.entry()}}, indent=2)


@dataclass(frozen=True, slots=True)
class CodingClient:
    name: str
    folder: Path
    config: Path
    skills: Path

    def is_installed(self) -> bool:
        return self.folder.exists() or self.config.exists() or bool(shutil.which(self.name))

    def with_server(self, text: str, launch: ServerLaunch) -> str:
        kind = {"type": "http" if launch.url else "stdio"} if self.name == "claude" else {}
        defaults = CODEX_DEFAULTS if self.name == "codex" else {}
        return with_server(self.config, text, {**kind, **launch.entry()}, defaults)

    def instructions(self, launch: ServerLaunch) -> str:
        names = ", ".join(skill.name for skill in skills())
        snippet = self.with_server("", launch).strip()
        where = f"{self.name}: add this to {self.config}"
        return f"{where}\n{snippet}\nSkills for {self.skills}: {names}\n"


def clients(environ: Mapping[str, str]) -> dict[str, CodingClient]:
    home = Path.home()
    moved = environ.get("CLAUDE_CONFIG_DIR")
    claude, cursor = Path(moved or home / ".claude"), home / ".cursor"
    codex = Path(environ.get("CODEX_HOME") or home / ".codex")
    found = (
        CodingClient("claude", claude, Path(moved or home) / ".claude.json", claude / "skills"),
        CodingClient("codex", codex, codex / "config.toml", home / ".agents" / "skills"),
        CodingClient("cursor", cursor, cursor / "mcp.json", cursor / "skills"),
    )
    return {client.name: client for client in found}


def set_up(chosen: Sequence[CodingClient], launch: ServerLaunch, use_claude_cli: bool) -> None:
    # Every file is read first, so that a broken one stops the run before anything has changed.
    updates = [planned_update(c.config, partial(c.with_server, launch=launch)) for c in chosen]
    for client, config in zip(chosen, updates, strict=True):
        if config and use_claude_cli and client.name == "claude":
            _add_through_claude(launch)
            print("claude: added the server with `claude mcp add`.")
        elif config:
            kept = write(client.config, config)
            backup = f" The old file is {kept}." if kept else ""
            print(f"{client.name}: added the server to {client.config}.{backup}")
        else:
            print(f"{client.name}: {client.config} already has the server.")
        for skill in skills():
            path = client.skills / skill.name / "SKILL.md"
            if not path.exists() or path.read_bytes() != skill.file:
                write(path, skill.file)
        print(f"{client.name}: the skills are in {client.skills}.")
    print("Restart each client in your repository, then try /rt-plan ($rt-plan in Codex).")


def _add_through_claude(launch: ServerLaunch) -> None:
    def claude(verb: str, *args: str) -> "subprocess.CompletedProcess[str]":
        command = ["claude", "mcp", verb, "--scope", "user", *args]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )

    if not shutil.which("claude"):
        raise UsageError("There is no `claude` on PATH. Run this again without --use-claude-cli.")
    # It refuses to add a name that it has. If there is none to remove, that is fine.
    claude("remove", SERVER)
    if launch.url:
        added = claude("add", "--transport", "http", SERVER, launch.url)
    else:
        added = claude("add", SERVER, "--", launch.command, *launch.args)
    if added.returncode:
        raise RoundtableError(
            f"`claude mcp add` failed: {added.stderr.strip()[:300]}. "
            "Run this again without --use-claude-cli."
        )
