"""The `Host` for Gitea and Forgejo: their API's calls, limits and links."""

import json
import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roundtable_bot.actions.context import JobContext
from roundtable_bot.actions.host import ActionsHost
from roundtable_bot.actions.payloads import parse_account
from roundtable_bot.core.review.approvals import PersonReview, ReviewState
from roundtable_bot.core.text import shortened
from roundtable_bot.gitea.access import Access
from roundtable_bot.gitea.background import read_background
from roundtable_bot.gitea.client import TOKEN, GiteaClient
from roundtable_bot.gitea.threads import LineComment, in_threads
from roundtable_bot.log.remote import Origin
from roundtable_bot.pulls.ended_runs import EndedRuns
from roundtable_bot.pulls.host import (
    STATUS_NAME,
    Account,
    Comment,
    Item,
    Label,
    LineRange,
    LinesRejected,
    Pull,
    Rejected,
    Right,
    Status,
)
from roundtable_bot.render import one_line
from roundtable_bot.reviews.background import Background

# A comment on a fork's pull request starts a job with no secrets. A label's job has them.
REVIEW_LABEL = Label("roundtable:run", "0969da", "Add this to have the panel review a fork")
LONGEST_STATUS = 200

_REVIEW_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
}
# As Gitea shows these by default, they have no lines to point at.
_RENDERED = (".md", ".markdown", ".org", ".csv", ".tsv", ".svg")
_RUN_NAME = re.compile(r"gitea-(\d+)-\w+")


class GiteaHost(ActionsHost):
    client: GiteaClient
    where_to_add_secrets = "(Settings > Actions > Secrets) and pass it to the action"

    def __init__(self, context: JobContext, access: Access) -> None:
        super().__init__(context)
        self._context, self._access = context, access
        self.client, self.bot_login = access.client, access.login
        number = context.get("GITHUB_RUN_NUMBER")
        self.run_url = f"{context.url}/actions{f'/runs/{number}' if number else ''}"
        self.run_name = f"gitea-{context.run_id}-{secrets.token_hex(4)}"
        # What the listings of this run have shown.
        self._line_comments: dict[int, LineComment] = {}
        self._label_events: set[int] = set()
        self._pushed_at: dict[str, datetime] = {}
        self._runs = EndedRuns()

    def account(self, data: Any) -> Account:
        """Gitea marks no account as a bot, so only ours and the jobs' own are known to be."""
        login = parse_account(data).login
        if login == "Ghost":
            return Account("")
        return Account(login, login == self.bot_login or (data or {}).get("id", 0) < 0)

    def comment_from(self, data: Any) -> Comment:
        return replace(super().comment_from(data), author=self.account(data.get("user")))

    def pull_of(self, data: Any) -> Pull:
        pull = super().pull_of(data)
        # `base.sha` is the branch's tip, even after the merge.
        return replace(pull, author=self.account(data["user"]), base_commit=data["merge_base"])

    def git_remote(self, folder: Path) -> Origin:
        return Origin(
            folder,
            self._context.url,
            self._context.get("GITHUB_TOKEN"),
            how_to_allow=f"The secret {TOKEN} needs write access and the scope `write:repository`.",
            where_rules_are="Settings > Branches",
        )

    def default_branch(self) -> str:
        return str(self._access.repository["default_branch"])

    def check_rights(self, item: Item, rights: Collection[Right]) -> None:
        self._access.check()

    def may_write(self, login: str) -> bool:
        return self._access.may_write(login)

    def team_members(self, team: str) -> set[str]:
        return self._access.team_members(team)

    def reviews(self, number: int) -> list[PersonReview]:
        return [
            PersonReview(
                data["id"], by.login, "dismissed" if data["dismissed"] else state, data["commit_id"]
            )
            for data in self._reviews(number)
            if (state := _REVIEW_STATES.get(data["state"]))
            and not (by := self.account(data["user"])).is_bot
        ]

    def _reviews(self, number: int) -> list[Any]:
        return list(self.client.items(f"/pulls/{number}/reviews"))

    def file_url(self, ref: str, path: str, line: int | None = None) -> str:
        kind = "commit" if re.fullmatch("[0-9a-f]{40,64}", ref) else "branch"
        source = "?display=source" if path.lower().endswith(_RENDERED) else ""
        place = f"{source}#L{line}" if line else ""
        return f"{self._context.url}/src/{kind}/{quote(ref)}/{quote(path)}{place}"

    def recent_pulls(self, *, is_open: bool) -> Iterator[Pull]:
        return self._pulls(state="open" if is_open else "closed", sort="recentupdate")

    def pull_from(self, branch: str) -> Pull | None:
        return next((p for p in self.open_pulls() if p.branch == branch and not p.from_fork), None)

    def comments(self, item: Item) -> list[Comment]:
        """Adding `REVIEW_LABEL` is listed as the command that it stands for."""
        path = f"/issues/{item.number}"
        comments = list(map(self.comment_from, self.client.whole_list(f"{path}/comments")))
        self._pushed_at = {}
        for data in self.client.whole_list(f"{path}/timeline") if item.is_pull else ():
            # A label's removal has an empty body.
            if (data.get("label") or {}).get("name") == REVIEW_LABEL.name and data["body"]:
                self._label_events.add(data["id"])
                comments.append(self.comment_from({**data, "body": "/roundtable review"}))
            elif data["type"] == "pull_push":
                push, at = json.loads(data["body"]), datetime.fromisoformat(data["created_at"])
                # Times are in whole seconds. Within one, the ids tell what came first.
                asked = (c for c in comments if c.id < data["id"] and not c.author.is_bot)
                if any(comment.created_at == at for comment in asked):
                    at += timedelta(microseconds=1)
                # A force push lists the old head first.
                commits = (push["commit_ids"] or [])[push["is_force_push"] :]
                # Only the last push: a commit that comes back must not keep its old time.
                self._pushed_at = dict.fromkeys(commits, at)
        return sorted(comments, key=lambda comment: comment.id)

    def first_seen(self, commit: str) -> datetime:
        """When it was last pushed. A push that is not listed yet has only just happened."""
        return self._pushed_at.get(commit) or datetime.now(UTC)

    def acknowledge(self, item: Item, comment: Comment) -> None:
        if comment.id in self._label_events:
            # So that it can be added again.
            self.change_labels(item.number, [], [REVIEW_LABEL.name])
        else:
            self.client.create(f"/issues/comments/{comment.id}/reactions", {"content": "eyes"})

    def status(self, commit: str) -> Status | None:
        for data in self._statuses(commit):
            if data["context"] == STATUS_NAME:
                return Status(data["status"], data["description"])
        return None

    def _statuses(self, commit: str) -> list[Any]:
        return self.client.get(f"/commits/{commit}/status", limit=50)["statuses"] or []

    def status_text(self, text: str) -> str:
        return shortened(one_line(text), LONGEST_STATUS)

    def thread_comments(self, number: int) -> list[Comment]:
        listed = [
            each
            for review in self._reviews(number)
            if review["state"] != "PENDING" and review["comments_count"]
            for each in self._comments_of(number, review)
        ]
        return list(in_threads(listed))

    def _comments_of(self, number: int, review: Any) -> list[LineComment]:
        path = f"/pulls/{number}/reviews/{review['id']}/comments"
        listed = [LineComment.of(self.comment_from(d), d) for d in self.client.whole_list(path)]
        self._line_comments |= {each.comment.id: each for each in listed}
        return listed

    def create_threads(
        self, pull: Pull, body: str, threads: Sequence[tuple[LineRange, str]]
    ) -> Account:
        """A comment has one line, and the lines above it are shown with it."""
        comments: list[dict[str, object]] = [
            {"path": lines.path, "new_position": lines.last, "body": text}
            for lines, text in threads
        ]
        try:
            review = self._post_review(pull.number, pull.head, body, comments)
        except Rejected as error:
            if error.status == 422:
                raise LinesRejected(str(error)) from None
            raise
        return self.account(review["user"])

    def create_reply(self, number: int, first_id: int, body: str) -> Comment:
        if first_id not in self._line_comments:
            raise Rejected("The thread's first comment is gone.")
        first = self._line_comments[first_id]
        review = self._post_review(number, "", "", [first.reply(body)])
        return list(in_threads(self._comments_of(number, review)))[-1]

    def _post_review(
        self, number: int, commit: str, body: str, comments: list[dict[str, object]]
    ) -> Any:
        path = f"/pulls/{number}/reviews"
        for review in self._reviews(number):
            # A request that failed half way leaves drafts, which this one would publish.
            if (
                review["state"] == "PENDING"
                and self.account(review["user"]).login == self.bot_login
            ):
                self.client.write("DELETE", f"{path}/{review['id']}")
        fields = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments}
        return self.client.create(path, fields)

    def edit_thread_comment(self, number: int, comment: Comment, body: str) -> None:
        self.edit_comment(Item(number), comment, body)

    def change_labels(self, number: int, add: Sequence[Label], remove: Sequence[str]) -> None:
        path = f"/issues/{number}/labels"
        for data in self.client.whole_list(path) if remove else ():
            if data["name"].lower() in remove:
                self.client.write("DELETE", f"{path}/{data['id']}")
        if add:
            self.client.write("POST", path, {"labels": self.label_ids(add)})

    def label_ids(self, labels: Sequence[Label]) -> list[int]:
        """Creates those that the repository lacks."""
        path = "/labels"
        known = {data["name"].lower(): data["id"] for data in self.client.items(path)}
        for label in labels:
            if label.name not in known:
                style = {"color": f"#{label.color}", "description": label.description}
                known[label.name] = self.client.create(path, {"name": label.name, **style})["id"]
        return [known[label.name] for label in labels]

    def background(self, pull: Pull) -> Background:
        workflow = self._context.get("GITHUB_WORKFLOW")
        return read_background(pull, self.issue, self._statuses(pull.head), workflow)

    def has_ended(self, run_name: str) -> bool:
        if not (found := _RUN_NAME.fullmatch(run_name)):
            return False
        get, path = self._access.lookup.get, f"/actions/runs/{found[1]}"
        return self._runs.has_ended(run_name, lambda: get(path).get("status") == "completed")
