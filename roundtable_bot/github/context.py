"""A job on GitHub, and how it signs in: with its own token, or as an App."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from github import Auth

from roundtable_bot.actions.context import JobContext
from roundtable_bot.errors import UsageError
from roundtable_bot.github.app_token import HOW_TO_ALLOW, AppToken
from roundtable_bot.github.client import GitHubClient

_APP = ("ROUNDTABLE_APP_ID", "ROUNDTABLE_APP_PRIVATE_KEY")


@dataclass(frozen=True, slots=True)
class Session:
    client: GitHubClient
    auth: Auth.Auth
    login: str
    how_to_allow_pushes: str
    # Such as {"statuses": "write"}. GitHub tells them only to an App.
    permissions: Mapping[str, str]


class ActionContext(JobContext):
    def __init__(
        self, environ: Mapping[str, str], on_token: Callable[[str], None] = lambda token: None
    ) -> None:
        self._app = tuple(environ.get(name, "").strip() for name in _APP)
        self._on_token = on_token
        super().__init__(environ, needs_token=not any(self._app))

    def sign_in(self) -> Session:
        """As the App if one is given, and then never with the job's token."""
        if not any(self._app):
            token = Auth.Token(self.get("GITHUB_TOKEN"))
            return Session(
                GitHubClient(self.api_url, self.repository, token),
                token,
                self.get("ROUNDTABLE_BOT_LOGIN", "github-actions[bot]"),
                "Give the workflow's job the permission `contents: write`.",
                {},
            )
        if not all(self._app):
            raise UsageError(
                "The inputs `app-id` and `app-private-key` go together, and one is empty. "
                "`roundtable-bot doctor --github` checks the job's environment."
            )
        app_id, key = self._app
        app = AppToken(self.api_url, self.repository, app_id, key, self._on_token)
        client = GitHubClient(
            self.api_url,
            self.repository,
            app,
            bad_token="GitHub no longer accepts the App's token. See that the App is installed.",
            how_to_allow=HOW_TO_ALLOW,
        )
        how_to_allow_pushes = f"It needs `contents: write`. {HOW_TO_ALLOW}"
        return Session(client, app, app.login, how_to_allow_pushes, app.permissions)
