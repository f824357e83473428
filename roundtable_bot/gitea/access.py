"""Who the token is, what it may do, and what people may do."""

from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from roundtable_bot.actions.context import JobContext
from roundtable_bot.errors import UsageError
from roundtable_bot.gitea.client import LOOKUP_TOKEN, TOKEN, GiteaClient
from roundtable_bot.pulls.host import Rejected, TokenRejected, suppress_status


class Access:
    """Gitea tells only an admin what others may do.

    Anyone who can push a branch can read the secrets, so the token that writes need not be an
    admin's: a second one, which only reads, can look people up.
    """

    def __init__(self, context: JobContext) -> None:
        self._name = context.repository
        connect = partial(GiteaClient, context.api_url, context.repository)
        self.client = self.lookup = connect(context.get("GITHUB_TOKEN"), TOKEN)
        if token := context.get(LOOKUP_TOKEN):
            self.lookup = connect(token, LOOKUP_TOKEN)
        user = self.client.user()
        self.login: str = user["login"]
        # The job's own token belongs to no real account.
        self.is_job_token: bool = user["id"] < 0
        self._writers: dict[str, bool] = {"": False}
        self._teams: dict[str, set[str]] = {}

    @cached_property
    def repository(self) -> Any:
        return self._repository_for(self.client)

    def _repository_for(self, client: GiteaClient) -> Any:
        with suppress_status(404):
            return client.get("")
        raise UsageError(
            f"The token in the secret {client.secret} cannot see {self._name}. Add its account "
            "under the repository's Settings > Collaborators."
        )

    def require_write_access(self) -> None:
        if not self.repository["permissions"]["push"]:
            raise UsageError(
                f"{self.login}, whose token is in the secret {TOKEN}, may not write to "
                f"{self._name}. Give it write access under Settings > Collaborators."
            )

    def check(self) -> None:
        """Raises UsageError unless the tokens can do all that any run may need."""
        # No route lists a token's scopes, but they are checked before an empty body is refused.
        for path in ("/statuses/HEAD", "/issues/0/comments"):
            self._probe(path)
        same = self.lookup is self.client
        seen = self.repository if same else self._repository_for(self.lookup)
        if not seen["permissions"]["admin"]:
            raise self._cannot_look_up()

    def _probe(self, path: str) -> None:
        try:
            # A list is no valid body for any of them.
            self.client.write("POST", path, [])
        except TokenRejected:
            raise
        except Rejected:
            return

    def may_write(self, login: str) -> bool:
        if login not in self._writers:
            path, permission = f"/collaborators/{quote(login, safe='')}/permission", None
            try:
                permission = self.lookup.get(path)["permission"]
            except Rejected as error:
                if error.status == 403 and not isinstance(error, TokenRejected):
                    raise self._cannot_look_up() from None
                if error.status != 404:
                    raise
            self._writers[login] = permission in ("owner", "admin", "write")
        return self._writers[login]

    def _cannot_look_up(self) -> UsageError:
        return UsageError(
            f"The token in the secret {self.lookup.secret} cannot tell who may write to "
            f"{self._name}, since Gitea tells only its administrators. Put an administrator's "
            f"token, with the scope `read:repository`, in the secret {LOOKUP_TOKEN}."
        )

    def team_members(self, team: str) -> set[str]:
        if team not in self._teams:
            organization, _, name = team.removeprefix("@").lower().partition("/")
            try:
                teams = self.lookup.items("/teams", root=f"/orgs/{organization}")
                found = next(data["id"] for data in teams if data["name"].lower() == name)
                members = self.lookup.items("/members", root=f"/teams/{found}")
                self._teams[team] = {data["login"].lower() for data in members}
            except (Rejected, StopIteration):
                raise UsageError(
                    f"The token cannot read the team {team}. Check its name in the config. The "
                    f"token in the secret {self.lookup.secret} needs the scope "
                    "`read:organization`, and its account must be in that team or own the "
                    "organization. Or name the people in place of the team."
                ) from None
        return self._teams[team]
