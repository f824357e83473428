"""Requests to GitHub through PyGithub: paging, retries, and the error for each failure.

PyGithub's typed objects are not used. They send a hidden request when a field that a listing
lacks is read, and events come as JSON anyway, so one parser in `actions/` serves both.
"""

import re
import time
from collections.abc import Iterator
from itertools import count
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from github import Auth, Github, GithubException
from github.PaginatedList import PaginatedList

from roundtable_bot.core.text import shortened
from roundtable_bot.pulls.host import HostError, Rejected, TokenRejected, Unanswered

ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 120

_RATE_LIMIT = re.compile("rate limit|abuse|too quickly", re.IGNORECASE)


class GitHubClient:
    """Paths start at the repository. The two texts are the remedies for a 401 and for a 403."""

    def __init__(
        self,
        api_url: str,
        repository: str,
        auth: Auth.Auth | None,
        *,
        bad_token: str = "GitHub does not accept the token. Check the input `github-token`.",
        how_to_allow: str = "Add it under `permissions` in the workflow's job.",
    ) -> None:
        self._root = f"/repos/{repository}"
        self._bad_token, self._how_to_allow = bad_token, how_to_allow
        self._requester = Github(
            auth=auth,
            base_url=api_url,
            timeout=30,
            # Its own retries send a comment again although the first may have landed.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version="2022-11-28",
        ).requester

    def get(self, path: str, **query: str | int) -> Any:
        return self._request("GET", self._root + path, parameters=query)[1]

    def items(self, path: str, *, root: str = "", **query: str | int) -> Iterator[Any]:
        """Every item of a listing. A page is asked for only when it is reached."""
        first = (root or self._root) + path

        def page(method: str, link: str, parameters: Any, headers: Any) -> Any:
            # Only the link's query: behind a proxy, its host is not the one that we may ask.
            asked = {**parameters, **dict(parse_qsl(urlsplit(link).query))}
            headers, items = self._request(method, first, parameters=asked)
            # PyGithub would take an empty answer for an empty list.
            if not isinstance(items, list):
                raise HostError(f"GitHub's answer to GET {first} is not a list. Run again.")
            return headers, items

        # Each page goes through our retries, and each item stays JSON.
        requester: Any = SimpleNamespace(per_page=100, requestJsonAndCheck=page)
        as_json: Any = lambda requester, headers, data: data  # noqa: E731
        return iter(PaginatedList(as_json, requester, first, query))

    def write(self, method: str, path: str, body: object = None) -> Any:
        """A change that does no harm if it is made twice."""
        return self._request(method, self._root + path, input=body)[1]

    def create(self, path: str, body: object) -> Any:
        """After `Unanswered`, look for it before you create it again."""
        return self._request("POST", self._root + path, input=body, repeatable=False)[1]

    def outside(self, method: str, path: str, body: object = None) -> Any:
        """As `write`, for a path that starts at the API's root."""
        return self._request(method, path, input=body)[1]

    def graphql(self, query: str, **variables: object) -> Any:
        data, errors = self.graphql_with_errors(query, **variables)
        if errors:
            raise Rejected(f"GitHub's GraphQL API refused: {shortened(str(errors), 300)}")
        return data

    def graphql_with_errors(self, query: str, **variables: object) -> tuple[Any, list[Any]]:
        """For a query of which some parts may be refused: the data, and the errors."""
        body = {"query": query, "variables": variables}
        answer = self._request("POST", self._requester.graphql_url, input=body)[1]
        if not isinstance(answer, dict) or not (answer.get("data") or answer.get("errors")):
            raise Rejected("GitHub's GraphQL API gave an empty answer.")
        return answer.get("data"), answer.get("errors") or []

    def _request(self, method: str, url: str, *, repeatable: bool = True, **content: Any) -> Any:
        """The answer's headers and its JSON."""
        what = f"{method} {url}"
        for attempt in count(1):
            try:
                return self._requester.requestJsonAndCheck(method, url, **content)
            except GithubException as error:
                wait = _rate_limit_wait(error, attempt)
                if wait is None and error.status < 500:
                    raise _rejection(what, error, self._bad_token, self._how_to_allow) from None
                problem = f"status {error.status}"
            except (OSError, ValueError) as error:
                wait, problem = None, type(error).__name__
            if wait is not None and (attempt == ATTEMPTS or wait > LONGEST_WAIT_SECONDS):
                raise HostError(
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


def _rejection(what: str, error: GithubException, bad_token: str, how_to_allow: str) -> Rejected:
    status, data = error.status, error.data if isinstance(error.data, dict) else {}
    reasons = f"{data.get('message', 'no reason given')} {data.get('errors') or ''}"
    reason = shortened(reasons.strip(), 400)
    if status == 401:
        return TokenRejected(bad_token, 401)
    if status == 403 and "not accessible" in reason.lower():
        accepted = (error.headers or {}).get("x-accepted-github-permissions", "")
        likely = "statuses" if "/status" in what else "pull-requests"
        names = re.findall(r"(\w+)=", accepted) or [likely]
        needed = " or ".join(f"`{name.replace('_', '-')}: write`" for name in names)
        return TokenRejected(
            f"The token lacks the permission {needed}. {how_to_allow} GitHub refused {what}.",
            403,
        )
    return Rejected(f"GitHub refused {what} with status {status}: {reason}", status)
