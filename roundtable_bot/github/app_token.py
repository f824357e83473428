"""Signing in as the user's own GitHub App."""

import time
from collections.abc import Callable
from datetime import datetime

from github import Auth
from jwt import PyJWTError

from roundtable_bot.errors import UsageError
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.pulls.host import Rejected

# A token lasts an hour and a job may last longer. A fetch may take a quarter of an hour.
RENEW_SECONDS_EARLY = 20 * 60
HOW_TO_ALLOW = "Give it to the App in the App's settings, and accept that for its installation."


class NotInstalled(UsageError):
    pass


class AppToken(Auth.Auth):
    """An installation token for one repository, which is renewed before it expires."""

    def __init__(
        self,
        api_url: str,
        repository: str,
        app_id: str,
        private_key: str,
        on_token: Callable[[str], None] = lambda token: None,
    ) -> None:
        self._repository, self._on_token = repository, on_token
        self._token, self._renew_at = "", 0.0
        auth = Auth.AppAuth(app_id, private_key)
        try:
            auth.create_jwt()
        except (PyJWTError, ValueError, TypeError, AttributeError):
            raise UsageError(
                "The App's private key cannot be read. Store the whole .pem file, with its line "
                "breaks and its BEGIN and END lines."
            ) from None
        bad_key = f"GitHub does not accept this private key for the App {app_id}. Check both."
        self._client = GitHubClient(api_url, repository, auth, bad_token=bad_key)
        try:
            installation = self._client.get("/installation")
        except Rejected as error:
            if error.status != 404:
                raise
            raise NotInstalled(
                f"The App {app_id} is not installed on {repository}. Install it from its settings."
            ) from None
        self._installation = installation["id"]
        self.login = f"{installation['app_slug']}[bot]"
        self.permissions: dict[str, str] = installation.get("permissions") or {}

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        if time.time() >= self._renew_at:
            path = f"/app/installations/{self._installation}/access_tokens"
            only = {"repositories": [self._repository.partition("/")[2]]}
            made = self._client.outside("POST", path, only)
            self._token = made["token"]
            self._on_token(self._token)
            expires = datetime.fromisoformat(made["expires_at"]).timestamp()
            self._renew_at = expires - RENEW_SECONDS_EARLY
        return self._token
