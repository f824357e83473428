"""The reviewed project as the token sees it: its settings, its members, and the token's rights."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roundtable_bot.errors import UsageError
from roundtable_bot.gitlab.client import NEW_TOKEN, TOKEN, GitLabClient
from roundtable_bot.log.remote import Origin
from roundtable_bot.pulls.host import Account, Item, Rejected

DEVELOPER = 30

# GitLab names the accounts behind project and group tokens so. A note does not say who is a bot.
_BOT = re.compile(r"(project|group)_\d+_bot|service_account_")


def is_bot(login: str) -> bool:
    return bool(_BOT.match(login))


class Project:
    """Raises `UsageError` if the token may not do what every run does."""

    def __init__(self, server_url: str, name: str, token: str) -> None:
        self.client, self._token = GitLabClient(server_url, token), token
        if "api" not in self.client.get("/personal_access_tokens/self")["scopes"]:
            raise UsageError(f"The token lacks the scope `api`. {NEW_TOKEN}")
        user = self.client.get("/user")
        self.bot_login: str = user["username"]
        self.settings = self.client.find(f"/projects/{quote(name, safe='')}")
        if self.settings is None:
            raise UsageError(
                f"The token's account, {self.bot_login}, sees no project {name}. Correct the input "
                "`project`, or give that account the Developer role there (Manage > Members)."
            )
        self.id: int = self.settings["id"]
        self.path = f"/projects/{self.id}"
        self.url = f"{server_url}/{self.settings['path_with_namespace']}"
        self._writers = {"": False, self.bot_login: self._is_developer(user["id"])}
        self._teams: dict[str, set[str]] = {}
        if not self._writers[self.bot_login]:
            raise UsageError(
                f"The token's account, {self.bot_login}, may not push or set statuses in {name}. "
                "Give it the Developer role (Manage > Members)."
            )

    def path_of(self, item: Item) -> str:
        return f"{self.path}/{'merge_requests' if item.is_pull else 'issues'}/{item.number}"

    def url_of(self, item: Item) -> str:
        return f"{self.url}/-/{'merge_requests' if item.is_pull else 'issues'}/{item.number}"

    def git_remote(self, folder: Path) -> Origin:
        return Origin(
            folder,
            f"{self.url}.git",
            self._token,
            how_to_allow=f"The token in {TOKEN} needs the scope `api` and the Developer role.",
            where_rules_are="Settings > Repository > Protected branches",
        )

    def account(self, data: Any) -> Account:
        login = (data or {}).get("username", "")
        return Account(login, login == self.bot_login or is_bot(login))

    def may_write(self, login: str) -> bool:
        if login not in self._writers:
            users = self.client.get("/users", username=login)
            self._writers[login] = any(self._is_developer(user["id"]) for user in users)
        return self._writers[login]

    def _is_developer(self, user_id: int) -> bool:
        member = self.client.find(f"{self.path}/members/all/{user_id}")
        return bool(member and _is_active(member) and member["access_level"] >= DEVELOPER)

    def team_members(self, team: str) -> set[str]:
        """A team is a group. Those who only inherit a role from its parent are not in it."""
        if team not in self._teams:
            try:
                members = list(self.client.items(f"/groups/{quote(team[1:], safe='')}/members"))
            except Rejected:
                raise UsageError(
                    f"The token cannot read the team {team}. Add {self.bot_login} to that group "
                    "as a Guest, or name its people in the config."
                ) from None
            self._teams[team] = {each["username"].lower() for each in members if _is_active(each)}
        return self._teams[team]

    def open_gates(self) -> Iterator[str]:
        """The settings that let a merge request in without its review."""
        where = "under Settings > Merge requests"
        if self.settings.get("only_allow_merge_if_pipeline_succeeds") is False:
            yield f'The review blocks no merge until you turn on "Pipelines must succeed" {where}.'
        elif self.settings.get("allow_merge_on_skipped_pipeline"):
            yield (
                "`[skip ci]` gets a change past the review. "
                f'Turn off "Skipped pipelines are considered successful" {where}.'
            )


def _is_active(member: Any) -> bool:
    return (member["state"], member.get("membership_state", "active")) == ("active", "active")
