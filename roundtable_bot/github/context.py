"""What GitHub sends: the runner's variables, the action's inputs, and JSON payloads."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from github import Auth

from roundtable_bot.errors import UsageError
from roundtable_bot.github.app_token import HOW_TO_ALLOW, AppToken
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.pulls.host import Account, Comment, Pull

_REQUIRED = ("GITHUB_REPOSITORY", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH")


@dataclass(frozen=True, slots=True)
class Session:
    client: GitHubClient
    auth: Auth.Auth
    login: str
    how_to_allow_pushes: str


class ActionContext:
    def __init__(
        self, environ: Mapping[str, str], on_token: Callable[[str], None] = lambda token: None
    ) -> None:
        self.environ, self._on_token = environ, on_token
        self._app = self.get("ROUNDTABLE_APP_ID"), self.get("ROUNDTABLE_APP_PRIVATE_KEY")
        required = _REQUIRED if any(self._app) else (*_REQUIRED, "GITHUB_TOKEN")
        if missing := [name for name in required if not self.get(name)]:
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

    def sign_in(self) -> Session:
        """As the App if one is given, and then never with the job's token."""
        if not any(self._app):
            token = Auth.Token(self.get("GITHUB_TOKEN"))
            return Session(
                GitHubClient(self.api_url, self.repository, token),
                token,
                self.get("ROUNDTABLE_BOT_LOGIN", "github-actions[bot]"),
                "Give the workflow's job the permission `contents: write`.",
            )
        if not all(self._app):
            raise UsageError(
                "The inputs `app-id` and `app-private-key` go together, and one is empty. "
                "`roundtable-bot doctor --github` checks the job's environment."
            )
        app = AppToken(self.api_url, self.repository, *self._app, self._on_token)
        client = GitHubClient(
            self.api_url,
            self.repository,
            app,
            bad_token="GitHub no longer accepts the App's token. See that the App is installed.",
            how_to_allow=HOW_TO_ALLOW,
        )
        return Session(client, app, app.login, f"It needs `contents: write`. {HOW_TO_ALLOW}")

    def whole_number(self, name: str, most: int, default: str = "") -> int:
        text = self.get(f"ROUNDTABLE_{name.upper().replace('-', '_')}", default)
        if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
            raise UsageError(f"The input `{name}` must be a whole number from 1 to {most}.")
        return int(text)


def parse_account(data: Any) -> Account:
    """A deleted account has no name, and so no rights."""
    login = (data or {}).get("login", "")
    return Account(login, (data or {}).get("type") == "Bot" or login.endswith("[bot]"))


def parse_comment(data: Any) -> Comment:
    # GitHub's times sort as text. With none, the comment counts as older than any push.
    created_at = data.get("created_at") or "1970-01-01T00:00:00Z"
    return Comment(
        id=data["id"],
        author=parse_account(data.get("user")),
        body=data.get("body") or "",
        url=data.get("html_url", ""),
        created_at=datetime.fromisoformat(created_at),
        edited=(data.get("updated_at") or "") > created_at,
        reply_to=data.get("in_reply_to_id"),
        in_thread="path" in data or "in_reply_to_id" in data,
    )


def parse_pull(data: Any, repository: str) -> Pull:
    return Pull(
        number=data["number"],
        reference=f"#{data['number']}",
        title=data.get("title") or "",
        body=data.get("body") or "",
        author=parse_account(data.get("user")),
        url=data.get("html_url", ""),
        head=data["head"]["sha"],
        branch=data["head"]["ref"],
        base=data["base"]["ref"],
        base_commit=data["base"].get("sha") or "",
        is_open=data["state"] == "open",
        draft=bool(data.get("draft")),
        from_fork=head_repository(data).lower() != repository.lower(),
        labels=tuple(label["name"] for label in data.get("labels") or ()),
        merged=bool(data.get("merged") or data.get("merged_at")),
        merge_commit=data.get("merge_commit_sha") or "",
        trunk=((data.get("stack") or {}).get("base") or {}).get("ref", ""),
        merged_by=parse_account(data.get("merged_by")).login,
    )


def head_repository(pull_data: Any) -> str:
    """Empty if the fork was deleted."""
    return str((pull_data["head"].get("repo") or {}).get("full_name", ""))
