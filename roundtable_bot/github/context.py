"""The runner's environment variables, the action's inputs and the event's payload."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roundtable_bot.errors import UsageError

_REQUIRED = ("GITHUB_REPOSITORY", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_TOKEN")


class ActionContext:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        if missing := [name for name in _REQUIRED if not self.get(name)]:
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
        self.payload: Mapping[str, Any] = payload
        self.event, self.token = self.get("GITHUB_EVENT_NAME"), self.get("GITHUB_TOKEN")
        self.repository = self.get("GITHUB_REPOSITORY")
        self.api_url = self.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
        server = self.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        self.url = f"{server}/{self.repository}"
        self.run_id = self.get("GITHUB_RUN_ID", "0")
        self.attempt = self.get("GITHUB_RUN_ATTEMPT", "1")
        self.temp_dir = self.get("RUNNER_TEMP") or None

    def get(self, name: str, default: str = "") -> str:
        return self.environ.get(name, "").strip() or default

    def whole_number(self, name: str, most: int, default: str = "") -> int:
        text = self.get(f"ROUNDTABLE_{name.upper().replace('-', '_')}", default)
        if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
            raise UsageError(f"The input `{name}` must be a whole number from 1 to {most}.")
        return int(text)
