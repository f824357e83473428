"""Requests to GitLab's API through python-gitlab: paging, retries, and each failure's error."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import gitlab
import requests

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import UsageError
from roundtable_bot.gitlab.quick_actions import without_quick_actions
from roundtable_bot.pulls.host import (
    HostError,
    Rejected,
    TokenRejected,
    Unanswered,
    suppress_status,
)

TOKEN = "ROUNDTABLE_TOKEN"
NEW_TOKEN = (
    "Make a token with the scope `api` for a bot account that has the Developer role, "
    f"and put it in the CI/CD variable {TOKEN}."
)
ATTEMPTS = 4

# The fields in which GitLab looks for quick actions.
_MARKDOWN_FIELDS = ("body", "description")


class GitLabClient:
    """Paths start at the API's root."""

    def __init__(self, server_url: str, token: str) -> None:
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise UsageError(f"The variable {TOKEN} must hold an access token and nothing else.")
        self._gitlab = gitlab.Gitlab(server_url, private_token=token, timeout=60)

    def get(self, path: str, **query: object) -> Any:
        return self._json(self._request("get", path, query=query))

    def find(self, path: str) -> Any:
        """None if there is no such thing."""
        with suppress_status(404):
            return self.get(path)
        return None

    def items(self, path: str, **query: object) -> Iterator[Any]:
        """Every item of a listing. A page is asked for only when it is reached."""
        page: str | None = "1"
        while page:
            reply = self._request("get", path, query={**query, "per_page": 100, "page": page})
            if not isinstance(items := self._json(reply), list):
                raise HostError(f"GitLab's answer for {path} is not a list. Run again.")
            yield from items
            # Not by the `Link` header, which behind a proxy names another server.
            page = reply.headers.get("X-Next-Page")

    def write(self, method: str, path: str, **fields: object) -> None:
        """A change that does no harm if it is made twice."""
        self._request(method, path, fields=fields)

    def create(self, path: str, **fields: object) -> Any:
        """After `Unanswered`, look for it before you create it again."""
        return self._json(self._request("post", path, fields=fields, attempts=1))

    def graphql(self, query: str, **variables: object) -> Any:
        fields = {"query": query, "variables": variables}
        reply = self._json(self._request("post", f"{self._gitlab.url}/api/graphql", fields=fields))
        if reply.get("errors") or not reply.get("data"):
            raise Rejected(f"GitLab refused a query: {shortened(str(reply.get('errors')), 400)}")
        return reply["data"]

    def _request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, object] = {},
        fields: Mapping[str, object] = {},
        attempts: int = ATTEMPTS,
    ) -> requests.Response:
        what = f"{method.upper()} {path}"
        sent = {
            name: without_quick_actions(str(value)) if name in _MARKDOWN_FIELDS else value
            for name, value in fields.items()
        }
        for attempt in range(attempts):
            time.sleep(0.1 * 3**attempt if attempt else 0)
            try:
                # The library itself waits out a rate limit.
                return self._gitlab.http_request(method, path, dict(query), sent or None)
            except requests.RequestException as error:
                problem = type(error).__name__
            except gitlab.GitlabError as error:
                status = error.response_code or 400
                # Statuses of one commit are written under a lock.
                is_busy = status == 429 or (status == 409 and "/statuses/" in path)
                if status < 500 and not is_busy:
                    raise _rejection(what, status, str(error.error_message)) from None
                problem = f"status {status}"
        raise Unanswered(f"GitLab did not answer {what} ({problem}). Run again.")

    def _json(self, reply: requests.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise Unanswered("GitLab's answer is not JSON. Run again.") from None


def _rejection(what: str, status: int, reason: str) -> Rejected:
    if status == 401:
        message = f"GitLab does not accept the token, which may have expired. {NEW_TOKEN}"
        return TokenRejected(message, status)
    if reason == "insufficient_scope":
        return TokenRejected(f"The token lacks the scope `api`. {NEW_TOKEN}", status)
    message = f"GitLab refused {what} with status {status}: {shortened(reason, 400)}"
    return Rejected(message, status)
