"""Requests to Gitea's API: paging, retries, and the error for each failure."""

import re
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import httpx2

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import UsageError
from roundtable_bot.pulls.host import HostError, Rejected, TokenRejected, Unanswered

ATTEMPTS = 4
PAGE_SIZE = 50
TOKEN, LOOKUP_TOKEN = "ROUNDTABLE_TOKEN", "ROUNDTABLE_LOOKUP_TOKEN"

_MISSING_SCOPE = re.compile(r"scope.*?((?:read|write):\w+)")


class GiteaClient:
    """Paths start at the repository, or at `root` if that is given. `secret` names the token."""

    def __init__(self, api_url: str, repository: str, token: str, secret: str) -> None:
        if not (token.isascii() and token.isalnum()):
            raise UsageError(f"The secret {secret} must hold an access token and nothing else.")
        self._root, self.secret = f"/repos/{repository}", secret
        headers = {"Authorization": f"token {token}"}
        self._http = httpx2.Client(base_url=api_url, headers=headers, timeout=60)

    def get(self, path: str, **query: str | int) -> Any:
        return self._json(self._request("GET", self._root + path, params=query))

    def user(self) -> Any:
        """The token's own account."""
        return self._json(self._request("GET", "/user"))

    def whole_list(self, path: str) -> list[Any]:
        """A listing that comes in one answer."""
        return self._list(self._request("GET", self._root + path))

    def items(self, path: str, *, root: str = "", **query: str | int) -> Iterator[Any]:
        """Every item of a paged listing. A page is asked for only when it is reached."""
        path, seen = (root or self._root) + path, 0
        for page in count(1):
            reply = self._request("GET", path, params={**query, "limit": PAGE_SIZE, "page": page})
            yield from (items := self._list(reply))
            seen += len(items)
            # A short page proves nothing, since an admin can lower the page size.
            if not items or str(seen) == reply.headers.get("X-Total-Count"):
                return

    def write(self, method: str, path: str, body: object = None) -> None:
        """A change that does no harm if it is made twice."""
        self._request(method, self._root + path, json=body)

    def create(self, path: str, body: object) -> Any:
        """After `Unanswered`, look for it before you create it again."""
        return self._json(self._request("POST", self._root + path, json=body, attempts=1))

    def _request(
        self, method: str, path: str, *, attempts: int = ATTEMPTS, **content: Any
    ) -> httpx2.Response:
        for attempt in range(attempts):
            time.sleep(0.1 * 3**attempt if attempt else 0)
            try:
                reply = self._http.request(method, path, **content)
            except httpx2.HTTPError as error:
                problem = f"{type(error).__name__}: {shortened(str(error), 200)}"
                continue
            if reply.is_success:
                return reply
            if reply.status_code < 500 and reply.status_code != 429:
                raise self._rejection(f"{method} {path}", reply)
            problem = f"status {reply.status_code}"
        raise Unanswered(f"Gitea did not answer {method} {path} ({problem}). Run again.")

    def _rejection(self, what: str, reply: httpx2.Response) -> Rejected:
        status = reply.status_code
        if status == 401:
            return TokenRejected(
                f"Gitea does not accept the token. Put a new one in the secret {self.secret}.", 401
            )
        if status == 403 and (scope := _MISSING_SCOPE.search(reply.text)):
            # Gitea names only what this request needs. The panel goes on to write both.
            needed = scope[1]
            if self.secret == TOKEN and needed in ("read:issue", "read:repository"):
                needed = needed.replace("read:", "write:")
            return TokenRejected(
                f"The token lacks the scope `{needed}`. Generate one that has it (the account's "
                f"Settings > Applications), and put it in the secret {self.secret}.",
                403,
            )
        reason = shortened(reply.text.strip(), 400)
        return Rejected(f"Gitea refused {what} with status {status}: {reason}", status)

    def _list(self, reply: httpx2.Response) -> list[Any]:
        # An empty list can come as null.
        if not isinstance(items := self._json(reply), list | None):
            raise HostError(f"Gitea's answer for {reply.url.path} is not a list. Run again.")
        return items or []

    def _json(self, reply: httpx2.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise Unanswered(
                f"Gitea's answer for {reply.url.path} is not JSON. Run again."
            ) from None
