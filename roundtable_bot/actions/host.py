"""The part of a `Host` that is the same on GitHub and on Gitea, whose API follows GitHub's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from roundtable_bot.actions.context import JobContext
from roundtable_bot.actions.payloads import parse_comment, parse_pull
from roundtable_bot.pulls.host import STATUS_NAME, Comment, Host, Issue, Item, Pull, Status


class Client(Protocol):
    """Paths start at the repository. Unlike a `write`, a `create` is sent only once."""

    def get(self, path: str, **query: str | int) -> Any: ...
    def items(self, path: str, **query: Any) -> Iterator[Any]: ...
    def write(self, method: str, path: str, body: object = None) -> Any: ...
    def create(self, path: str, body: object) -> Any: ...


class ActionsHost(Host):
    client: Client
    # GitHub takes 65,536 characters. Gitea takes more, but nobody would read it.
    max_comment_length = 60_000
    max_threads = 50

    def __init__(self, context: JobContext) -> None:
        self._repository, self.temp_dir = context.repository, context.temp_dir
        self.workspace = Path(context.get("GITHUB_WORKSPACE", "."))

    def comment_from(self, data: Any) -> Comment:
        return parse_comment(data)

    def pull_of(self, data: Any) -> Pull:
        return parse_pull(data, self._repository)

    def issue(self, number: int) -> Issue:
        data = self.client.get(f"/issues/{number}")
        return Issue(f"#{number}", data["title"], data.get("body") or "")

    def pull(self, number: int) -> Pull:
        return self.pull_of(self.client.get(f"/pulls/{number}"))

    def open_pulls(self) -> Iterator[Pull]:
        return self._pulls(state="open")

    def _pulls(self, **query: str) -> Iterator[Pull]:
        return map(self.pull_of, self.client.items("/pulls", **query))

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return self.pull_of(self.client.create("/pulls", fields))

    def create_comment(self, item: Item, body: str) -> Comment:
        path = f"/issues/{item.number}/comments"
        return self.comment_from(self.client.create(path, {"body": body}))

    def edit_comment(self, item: Item, comment: Comment, body: str) -> None:
        self.client.write("PATCH", f"/issues/comments/{comment.id}", {"body": body})

    def delete_comment(self, item: Item, comment: Comment) -> None:
        self.client.write("DELETE", f"/issues/comments/{comment.id}")

    def set_status(self, commit: str, status: Status, url: str) -> None:
        """Never Gitea's own state `warning`, which would let a merge through."""
        fields = {"state": status.state, "description": self.status_text(status.description)}
        self.client.write(
            "POST", f"/statuses/{commit}", {**fields, "context": STATUS_NAME, "target_url": url}
        )
