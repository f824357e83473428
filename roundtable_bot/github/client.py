"""Requests to GitHub through PyGithub: what is tried again, and what each failure is called."""

import re
import time
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from github import Auth, Github, GithubException

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.context import Context

ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 120

_RATE_LIMIT = re.compile("rate limit|abuse|too quickly", re.IGNORECASE)


class GitHubError(RoundtableError):
    pass


class Unanswered(GitHubError):
    """The request may or may not have taken effect."""


class Rejected(GitHubError):
    """GitHub understood the request and did not carry it out."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Forbidden(Rejected, UsageError):
    pass


class Client:
    def __init__(self, context: Context) -> None:
        self._root = f"/repos/{context.repository}"
        self._requester = Github(
            auth=Auth.Token(context.token),
            base_url=context.api_url,
            timeout=30,
            # Its own retries send a comment again although the first may have landed.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version="2022-11-28",
        ).requester

    def get(self, path: str, **query: str | int) -> Any:
        return self._request("GET", self._root + path, query, None, repeatable=True)[1]

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        """Every item. A page is asked for only when it is reached."""
        for page in count(1):
            paged = {**query, "per_page": 100, "page": page}
            headers, items = self._request("GET", self._root + path, paged, None, repeatable=True)
            yield from items
            if 'rel="next"' not in headers.get("link", ""):
                return

    def write(self, method: str, path: str, body: object = None) -> Any:
        """A change that does no harm if it is made twice."""
        return self._request(method, self._root + path, {}, body, repeatable=True)[1]

    def create(self, path: str, body: object) -> Any:
        """After `Unanswered`, look for it before you create it again."""
        return self._request("POST", self._root + path, {}, body, repeatable=False)[1]

    def graphql(self, query: str, **variables: object) -> Any:
        body = {"query": query, "variables": variables}
        answer = self._request("POST", self._requester.graphql_url, {}, body, repeatable=True)[1]
        if not isinstance(answer, dict) or answer.get("errors") or not answer.get("data"):
            raise Rejected(f"GitHub's GraphQL API refused: {shortened(str(answer), 300)}", 400)
        return answer["data"]

    def _request(
        self, method: str, url: str, query: Mapping[str, object], body: object, *, repeatable: bool
    ) -> tuple[dict[str, Any], Any]:
        what = f"{method} {url}"
        for attempt in count(1):
            try:
                return self._requester.requestJsonAndCheck(method, url, dict(query), input=body)
            except GithubException as error:
                wait = _rate_limit_wait(error, attempt)
                if wait is None and error.status < 500:
                    raise _refusal(what, error) from None
                problem = f"status {error.status}"
            except (OSError, ValueError) as error:
                wait, problem = None, type(error).__name__
            if wait is not None and (attempt == ATTEMPTS or wait > LONGEST_WAIT_SECONDS):
                raise GitHubError(
                    f"GitHub's rate limit is used up. Run again in {wait / 60 + 1:.0f} minutes."
                )
            if wait is None and (attempt == ATTEMPTS or not repeatable):
                break
            time.sleep(0.1 * 3**attempt if wait is None else wait)
        raise Unanswered(f"GitHub did not answer {what} ({problem}). Run again.")


def _rate_limit_wait(error: GithubException, attempt: int) -> float | None:
    headers = error.headers or {}
    if error.status not in (403, 422, 429):
        return None
    if (after := headers.get("retry-after", "")).isdigit():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(float(reset) - time.time(), 0) + 1
    limited = error.status == 429 or _RATE_LIMIT.search(str(error.data))
    return 60.0 * attempt if limited else None


def _refusal(what: str, error: GithubException) -> Rejected:
    data = error.data if isinstance(error.data, dict) else {}
    reasons = f"{data.get('message', 'no reason given')} {data.get('errors') or ''}"
    said = shortened(reasons.strip(), 400)
    if error.status == 401:
        return Forbidden("GitHub does not accept the token. Check the input `github-token`.", 401)
    if error.status == 403 and "not accessible" in said.lower():
        accepted = (error.headers or {}).get("x-accepted-github-permissions", "")
        names = re.findall(r"(\w+)=", accepted) or [_permission_for(what)]
        needed = " or ".join(f"`{name.replace('_', '-')}: write`" for name in names)
        return Forbidden(
            f"The token lacks the permission {needed}. Add it under `permissions` in the "
            f"workflow's job. GitHub refused {what}.",
            403,
        )
    return Rejected(f"GitHub refused {what} with status {error.status}: {said}", error.status)


def _permission_for(what: str) -> str:
    return "statuses" if "/status" in what else "pull-requests"
