"""The runner's environment variables, the action's inputs and the event's payload."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roundtable_bot.errors import UsageError

_REQUIRED = ("GITHUB_REPOSITORY", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_TOKEN")


@dataclass(frozen=True)
class ActionContext:
    environ: Mapping[str, str]
    payload: Mapping[str, Any]

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> "ActionContext":
        if missing := [name for name in _REQUIRED if not environ.get(name, "").strip()]:
            raise UsageError(
                f"{', '.join(missing)} must be set. `action` runs inside GitHub Actions, where "
                "`roundtable-bot init --github` sets it up; elsewhere, use `roundtable-bot local`."
            )
        try:
            payload = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
        except (OSError, ValueError):
            payload = None
        if not isinstance(payload, dict):
            raise UsageError("GITHUB_EVENT_PATH must name a file with the event as a JSON object.")
        return cls(environ, payload)

    def get(self, name: str, default: str = "") -> str:
        return self.environ.get(name, "").strip() or default

    @property
    def event(self) -> str:
        return self.get("GITHUB_EVENT_NAME")

    @property
    def repository(self) -> str:
        return self.get("GITHUB_REPOSITORY")

    @property
    def token(self) -> str:
        return self.get("GITHUB_TOKEN")

    @property
    def api_url(self) -> str:
        return self.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")

    @property
    def url(self) -> str:
        """The repository's page."""
        server = self.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        return f"{server}/{self.repository}"

    @property
    def run_url(self) -> str:
        run = self.get("GITHUB_RUN_ID")
        return f"{self.url}/actions/runs/{run}" if run else f"{self.url}/actions"

    @property
    def run_id(self) -> str:
        return self.get("GITHUB_RUN_ID", "0")

    @property
    def attempt(self) -> str:
        return self.get("GITHUB_RUN_ATTEMPT", "1")

    @property
    def temp_dir(self) -> str | None:
        return self.get("RUNNER_TEMP") or None

    def whole_number(self, name: str, most: int, default: str = "") -> int:
        text = self.get(f"ROUNDTABLE_{name.upper().replace('-', '_')}", default)
        if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
            raise UsageError(f"The input `{name}` must be a whole number from 1 to {most}.")
        return int(text)
