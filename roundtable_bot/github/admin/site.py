"""The GitHub repository that a clone belongs to, and its settings as a person's token sees them."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import quote, urlsplit

from github import Auth

from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.pulls.host import Rejected, suppress_status

# The workflows for an App name these three too.
ENVIRONMENT = "roundtable"
KEY_SECRET = "ROUNDTABLE_APP_PRIVATE_KEY"
ID_VARIABLE = "ROUNDTABLE_APP_ID"
ENVIRONMENT_PATH = f"/environments/{ENVIRONMENT}"
POLICIES_PATH = f"{ENVIRONMENT_PATH}/deployment-branch-policies"
HOW_TO_SIGN_IN = "Set GH_TOKEN to an admin's token, as with `GH_TOKEN=$(gh auth token)`."
HOW_TO_GET_RULES = (
    "A private repository on GitHub's Free plan has no rulesets, so no check can be required. "
    "Upgrade the plan, or make the repository public."
)

_PUBLIC = "https://github.com"
_NAME = re.compile(r"[\w-]+/(?!\.+$)[\w.-]+", re.ASCII)
_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?([^/:]+)(?::\d+/|[:/]/?)(.+?)(?:\.git)?/?")


class Site:
    """A read raises HostError if the token may not see the setting."""

    def __init__(self, clone: Repository, name: str | None, environ: Mapping[str, str]) -> None:
        self.server_url = (environ.get("GITHUB_SERVER_URL") or _PUBLIC).rstrip("/")
        usual = (
            "https://api.github.com" if self.server_url == _PUBLIC else f"{self.server_url}/api/v3"
        )
        self.api_url = (environ.get("GITHUB_API_URL") or usual).rstrip("/")
        self.name = name or _origin_on(self.server_url, clone)
        if not _NAME.fullmatch(self.name):
            raise UsageError(f"--repo must have the form OWNER/NAME, but it is {self.name!r}.")
        self.url, self.owner = f"{self.server_url}/{self.name}", self.name.partition("/")[0]
        token = (environ.get("GH_TOKEN") or environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise UsageError(
                f"The token has a space or a character that none has. {HOW_TO_SIGN_IN}"
            )
        self.has_token = bool(token)
        self.client = GitHubClient(
            self.api_url,
            self.name,
            Auth.Token(token) if token else None,
            bad_token=f"GitHub wants a valid token. {HOW_TO_SIGN_IN}",
            how_to_allow=HOW_TO_SIGN_IN,
        )

    @cached_property
    def details(self) -> Any:
        with suppress_status(404):
            return self.client.get("")
        raise UsageError(f"{self.url} does not exist, or is private. {HOW_TO_SIGN_IN}")

    @property
    def default_branch(self) -> str:
        return str(self.details["default_branch"])

    def branch(self, name: str, part: str = "") -> Any:
        return self.client.get(f"/branches/{quote(name, safe='')}{part}")

    def rules(self, branch: str) -> list[Any]:
        """The rules of all active rulesets, the organisation's included."""
        return list(self.client.items(f"/rules/branches/{quote(branch, safe='')}"))

    def environment(self) -> Any:
        """None if there is none. Asking for it by name could not tell that from a refusal."""
        listed = self._listed("/environments", "environments")
        return next((each for each in listed if each["name"].lower() == ENVIRONMENT), None)

    def policies(self) -> list[Any]:
        """The branches and tags that may use the environment, if it lists them."""
        return self._listed(POLICIES_PATH, "branch_policies")

    def is_default_branch(self, policy: Any) -> bool:
        return (policy["name"], policy.get("type", "branch")) == (self.default_branch, "branch")

    def has_key(self, path: str = f"{ENVIRONMENT_PATH}/secrets") -> bool:
        return any(secret["name"] == KEY_SECRET for secret in self._listed(path, "secrets"))

    def app_id(self) -> int | None:
        variables = self._listed(f"{ENVIRONMENT_PATH}/variables", "variables")
        value = next((v["value"].strip() for v in variables if v["name"] == ID_VARIABLE), None)
        if value is not None and not (value.isascii() and value.isdigit()):
            raise UsageError(
                f"The variable {ID_VARIABLE} of the environment `{ENVIRONMENT}` must be the App's "
                "id, which is a number. It is on the App's settings page."
            )
        return int(value) if value else None

    def _listed(self, path: str, key: str) -> list[Any]:
        found: list[Any] = []
        for page in count(1):
            # Variables come at most 30 to a page.
            answer = self.client.get(path, per_page=30, page=page)
            found += answer.get(key, ())
            if not answer.get(key) or len(found) >= answer["total_count"]:
                break
        return found


def lacks_rulesets(error: Rejected) -> bool:
    return error.status == 403 and "upgrade to github" in str(error).lower()


def _origin_on(server_url: str, clone: Repository) -> str:
    """The token goes only to the server that was named, never to one that a remote suggests."""
    url = clone.query("config", "--get", "remote.origin.url")
    found = _REMOTE.fullmatch(url or "")
    if not found or found[1].lower() != urlsplit(server_url).hostname:
        raise UsageError(
            f"The remote `origin` is not a repository on {server_url}. Name it with --repo "
            "OWNER/NAME. For Enterprise Server, also set GITHUB_SERVER_URL."
        )
    return found[2]
