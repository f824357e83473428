"""The `Host` for GitHub: its REST and GraphQL calls, limits and links."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roundtable_bot.actions.host import ActionsHost
from roundtable_bot.actions.payloads import parse_account, parse_comment
from roundtable_bot.core.review.approvals import PersonReview, ReviewState
from roundtable_bot.errors import UsageError
from roundtable_bot.github.background import read_background
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.github.comments import list_comments
from roundtable_bot.github.context import ActionContext
from roundtable_bot.log.remote import Origin
from roundtable_bot.pulls.ended_runs import EndedRuns
from roundtable_bot.pulls.host import (
    STATUS_NAME,
    Account,
    Comment,
    HostError,
    Item,
    Label,
    LineRange,
    LinesRejected,
    MayNotOpenPull,
    Pull,
    Rejected,
    Right,
    Status,
    TokenRejected,
    suppress_status,
)
from roundtable_bot.render import fence, one_line
from roundtable_bot.reviews.background import Background

LONGEST_STATUS = 140

_DEFAULT_LABEL_COLOR = "ededed"
_REVIEW_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "DISMISSED": "dismissed",
}
_RUN_NAME = re.compile(r"github-(\d+)-(\d+)-\w+")
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}"""
_SET_RESOLVED = {
    True: "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }",
    False: "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }",
}


class GitHubHost(ActionsHost):
    client: GitHubClient
    where_to_add_secrets = "(Settings > Secrets and variables > Actions) and pass it to the action"

    def __init__(self, context: ActionContext, *, is_last_job: bool = False) -> None:
        """A last job starts only when all the other jobs of its workflow run have ended."""
        super().__init__(context)
        self._context, self._is_last_job, self._session = context, is_last_job, context.sign_in()
        self.client, self.bot_login = self._session.client, self._session.login
        run_page = f"/runs/{context.run_id}" if context.get("GITHUB_RUN_ID") else ""
        self.run_url = f"{context.url}/actions{run_page}"
        # The jobs of one run share its id.
        self.run_name = f"github-{context.run_id}-{context.attempt}-{secrets.token_hex(4)}"
        self._default_branch = (context.payload.get("repository") or {}).get("default_branch")
        self._writers: dict[str, bool] = {"": False}
        self._teams: dict[str, set[str]] = {}
        self._runs = EndedRuns()

    def git_remote(self, folder: Path) -> Origin:
        return Origin(
            folder,
            self._context.url,
            lambda: self._session.auth.token,
            how_to_allow=self._session.how_to_allow_pushes,
            where_rules_are="Settings > Rules, and Settings > Branches",
        )

    def default_branch(self) -> str:
        self._default_branch = self._default_branch or self.client.get("")["default_branch"]
        return str(self._default_branch)

    def check_rights(self, item: Item, rights: Collection[Right]) -> None:
        """Each right that the token is not known to have is tried in a request that must fail.

        Only a refusal of the token counts. So if GitHub were to validate a request before it
        checks permissions, the check would pass, and the real write would name what is missing.
        """
        branch = self.default_branch()
        attempts = {
            "comment": (f"/issues/{item.number}/comments", {"body": ""}),
            "set_status": (f"/statuses/{'0' * 40}", {"state": "pending"}),
            "open_pull": ("/pulls", {"head": branch, "base": branch, "title": "Nothing"}),
        }
        needs = {
            "comment": "pull_requests" if item.is_pull else "issues",
            "set_status": "statuses",
            "open_pull": "pull_requests",
        }
        for right in sorted(rights):
            if self._session.permissions.get(needs[right]) == "write":
                continue
            try:
                self.client.create(*attempts[right])
            except TokenRejected:
                raise
            except HostError:
                continue

    def may_write(self, login: str) -> bool:
        if login not in self._writers:
            permission = None
            with suppress_status(404):
                path = f"/collaborators/{quote(login, safe='')}/permission"
                permission = self.client.get(path).get("permission")
            self._writers[login] = permission in ("admin", "maintain", "write")
        return self._writers[login]

    def reviews(self, number: int) -> list[PersonReview]:
        return [
            PersonReview(data["id"], by.login, state, data.get("commit_id") or "")
            for data in self.client.items(f"/pulls/{number}/reviews")
            if (state := _REVIEW_STATES.get(data["state"].upper()))
            and not (by := parse_account(data.get("user"))).is_bot
        ]

    def team_members(self, team: str) -> set[str]:
        # Asking about one member would not do: 404 means both "no" and "you may not know".
        if team not in self._teams:
            organization, _, slug = team.removeprefix("@").partition("/")
            root = f"/orgs/{organization}/teams/{quote(slug, safe='')}"
            try:
                members = self.client.items("/members", root=root)
                self._teams[team] = {data["login"].lower() for data in members}
            except Rejected:
                raise UsageError(
                    f"The token cannot read the team {team}. Check its name in the config. The "
                    "job's own token can read no team: use an App (`init --github --app`) with "
                    'the organization permission "Members: read", or name the people in place '
                    "of the team."
                ) from None
        return self._teams[team]

    def file_url(self, ref: str, path: str, line: int | None = None) -> str:
        return f"{self._context.url}/blob/{quote(ref)}/{quote(path)}{f'#L{line}' if line else ''}"

    def pull_of(self, data: Any) -> Pull:
        return replace(super().pull_of(data), may_have_threads=data.get("review_comments") != 0)

    def recent_pulls(self, *, is_open: bool) -> Iterator[Pull]:
        return self._pulls(state="open" if is_open else "closed", sort="updated", direction="desc")

    def pull_from(self, branch: str) -> Pull | None:
        owner = self._context.repository.partition("/")[0]
        pulls = self._pulls(state="open", head=f"{owner}:{branch}")
        return next((pull for pull in pulls if pull.branch == branch and not pull.from_fork), None)

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        with suppress_status(403):
            return super().create_pull(branch, base, title, body)
        raise MayNotOpenPull(
            f"The branch {branch} is pushed, but the token may not open its pull request. Turn on "
            '"Allow GitHub Actions to create and approve pull requests" (Settings > Actions > '
            "General), or open it yourself.",
            link=f"{self._context.url}/compare/{quote(base)}...{quote(branch)}?expand=1",
        )

    def comments(self, item: Item) -> list[Comment]:
        return list_comments(self.client, f"/issues/{item.number}/comments")

    def acknowledge(self, item: Item, comment: Comment) -> None:
        kind = "pulls" if comment.in_thread else "issues"
        self.client.create(f"/{kind}/comments/{comment.id}/reactions", {"content": "eyes"})

    def status(self, commit: str) -> Status | None:
        for data in self.client.get(f"/commits/{commit}/status", per_page=100)["statuses"]:
            if data["context"].lower() == STATUS_NAME:
                return Status(data["state"], data.get("description") or "")
        return None

    def status_text(self, text: str) -> str:
        """GitHub refuses a longer description, and one with a character beyond U+FFFF."""
        line = one_line("".join(character for character in text if ord(character) <= 0xFFFF))
        return line if len(line) <= LONGEST_STATUS else f"{line[: LONGEST_STATUS - 1]}…"

    def thread_comments(self, number: int) -> list[Comment]:
        return list_comments(self.client, f"/pulls/{number}/comments")

    def create_threads(
        self, pull: Pull, body: str, threads: Sequence[tuple[LineRange, str]]
    ) -> Account:
        comments = [{**_position(lines), "body": text} for lines, text in threads]
        fields = {"commit_id": pull.head, "event": "COMMENT", "body": body, "comments": comments}
        try:
            review = self.client.create(f"/pulls/{pull.number}/reviews", fields)
        except Rejected as error:
            if error.status == 422:
                raise LinesRejected(str(error)) from None
            raise
        return parse_account(review.get("user"))

    def edit_thread_comment(self, number: int, comment: Comment, body: str) -> None:
        self.client.write("PATCH", f"/pulls/comments/{comment.id}", {"body": body})

    def create_reply(self, number: int, first_id: int, body: str) -> Comment:
        path = f"/pulls/{number}/comments/{first_id}/replies"
        return parse_comment(self.client.create(path, {"body": body}))

    def resolve_threads(self, number: int, resolved: Mapping[int, bool]) -> None:
        """Only the GraphQL API can do this."""
        for thread in self._review_threads(number):
            for first in thread["comments"]["nodes"]:
                wanted = resolved.get(int(first.get("fullDatabaseId") or 0), thread["isResolved"])
                if wanted != thread["isResolved"]:
                    self.client.graphql(_SET_RESOLVED[wanted], id=thread["id"])

    def _review_threads(self, number: int) -> Iterator[Any]:
        # Not a `PaginatedList`: an answer with no data would be a KeyError, and cost the verdict.
        owner, _, name = self._context.repository.partition("/")
        after = None
        while True:
            data = self.client.graphql(_THREADS, owner=owner, name=name, number=number, after=after)
            page = data["repository"]["pullRequest"]["reviewThreads"]
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    def suggestion(self, text: str, line_count: int) -> str:
        # An empty block deletes the lines, where one with a blank line would leave that behind.
        return fence(text, "suggestion") if text else "```suggestion\n```"

    def change_labels(self, number: int, add: Sequence[Label], remove: Sequence[str]) -> None:
        path = f"/issues/{number}/labels"
        for name in remove:
            with suppress_status(404):
                self.client.write("DELETE", f"{path}/{quote(name, safe='')}")
        added = {label.name: label for label in add}
        present = self.client.write("POST", path, {"labels": sorted(added)}) if added else None
        for data in present if isinstance(present, list) else ():
            # Adding an unknown label creates it, in grey.
            is_new = data.get("color") == _DEFAULT_LABEL_COLOR and not data.get("description")
            if is_new and (label := added.get(data["name"])):
                style = {"color": label.color, "description": label.description}
                self.client.write("PATCH", f"/labels/{quote(label.name, safe='')}", style)

    def background(self, pull: Pull) -> Background:
        return read_background(self.client, self._context, pull)

    def first_seen(self, commit: str) -> datetime | None:
        """When the commit first started a workflow."""
        try:
            runs = self.client.get("/actions/runs", head_sha=commit, per_page=100)["workflow_runs"]
        except Rejected:
            return None
        return min((datetime.fromisoformat(run["created_at"]) for run in runs), default=None)

    def last_force_push(self, number: int) -> datetime | None:
        events = self.client.items(f"/issues/{number}/events")
        times = (each["created_at"] for each in events if each["event"] == "head_ref_force_pushed")
        return max(map(datetime.fromisoformat, times), default=None)

    def has_ended(self, run_name: str) -> bool:
        if not (found := _RUN_NAME.fullmatch(run_name)):
            return False
        run, attempt = found.groups()
        if run == self._context.run_id:
            return self._is_last_job or attempt != self._context.attempt

        def ask() -> bool:
            data = self.client.get(f"/actions/runs/{run}")
            is_rerun: bool = data.get("run_attempt", 0) > int(attempt)
            return is_rerun or data.get("status") == "completed"

        return self._runs.has_ended(run_name, ask)


def _position(lines: LineRange) -> dict[str, object]:
    start = {"start_line": lines.first, "start_side": "RIGHT"} if lines.first < lines.last else {}
    return {"path": lines.path, "line": lines.last, "side": "RIGHT", **start}
