"""What a runner gives a job: its variables, the action's inputs, and the event."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roundtable_bot.errors import UsageError

_REQUIRED = ("GITHUB_REPOSITORY", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH")


class JobContext:
    def __init__(self, environ: Mapping[str, str], *, needs_token: bool = True) -> None:
        self.environ = environ
        required = (*_REQUIRED, "GITHUB_TOKEN") if needs_token else _REQUIRED
        if missing := [name for name in required if not self.get(name)]:
            raise UsageError(
                f"{', '.join(missing)} must be set. `action` runs inside a workflow, which "
                "`roundtable-bot init --github` or `init --gitea` writes; elsewhere, use "
                "`roundtable-bot local`."
            )
        try:
            payload = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
        except (OSError, ValueError):
            payload = None
        if not isinstance(payload, dict):
            raise UsageError("GITHUB_EVENT_PATH must name a file with the event as a JSON object.")
        self.payload: Mapping[str, Any] = payload
        self.event = self.get("GITHUB_EVENT_NAME")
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

    def dispatched_pull(self) -> int | None:
        """The pull request that a person named when they started the workflow by hand."""
        text = str((self.payload.get("inputs") or {}).get("pull-request") or "").strip()
        if not text:
            return None
        if not (found := re.fullmatch(r"#?([0-9]{1,9})", text)):
            raise UsageError("The input `pull-request` must be a number, such as 7, or be empty.")
        return int(found[1])
