"""What GitHub tells us, in our own words."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from roundtable_bot.core.pulls import Scope
from roundtable_bot.errors import UsageError
from roundtable_bot.reviews.plan_lines import named_in, names_in

StatusState = Literal["pending", "success", "failure", "error"]


@dataclass(frozen=True, slots=True)
class Account:
    login: str
    is_bot: bool

    @classmethod
    def of(cls, data: Any) -> "Account":
        """A deleted account has no name, and so no rights."""
        login = (data or {}).get("login", "")
        return cls(login, (data or {}).get("type") == "Bot" or login.endswith("[bot]"))


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: Account
    body: str
    url: str
    # Like all of GitHub's times, in a form that sorts as text.
    created_at: str
    edited: bool
    # In a thread: the id of its first comment.
    reply_to: int | None

    @classmethod
    def of(cls, data: Any) -> "Comment":
        return cls(
            data["id"],
            Account.of(data.get("user")),
            data.get("body") or "",
            data.get("html_url", ""),
            data.get("created_at", ""),
            (data.get("updated_at") or "") > data.get("created_at", ""),
            data.get("in_reply_to_id"),
        )

    @classmethod
    def of_event(cls, payload: Any) -> "Comment":
        """The event knows of an edit that came too soon to show in the times."""
        return replace(cls.of(payload["comment"]), edited=payload.get("action") != "created")


@dataclass(frozen=True, slots=True)
class Issue:
    number: int
    title: str
    body: str
    is_pull: bool

    @classmethod
    def of(cls, data: Any) -> "Issue":
        return cls(data["number"], data["title"], data.get("body") or "", "pull_request" in data)


@dataclass(frozen=True, slots=True)
class Pull:
    number: int
    title: str
    body: str
    author: Account
    url: str
    is_open: bool
    draft: bool
    head: str
    branch: str
    # Empty if the fork was deleted.
    head_repository: str
    from_fork: bool
    base: str
    labels: tuple[str, ...]
    merged: bool
    merge_commit: str
    # A listing leaves this out.
    merged_by: str

    @classmethod
    def of(cls, data: Any, repository: str) -> "Pull":
        head_repository = (data["head"].get("repo") or {}).get("full_name", "")
        return cls(
            number=data["number"],
            title=data.get("title") or "",
            body=data.get("body") or "",
            author=Account.of(data.get("user")),
            url=data.get("html_url", ""),
            is_open=data["state"] == "open",
            draft=bool(data.get("draft")),
            head=data["head"]["sha"],
            branch=data["head"]["ref"],
            head_repository=head_repository,
            from_fork=head_repository.lower() != repository.lower(),
            base=data["base"]["ref"],
            labels=tuple(label["name"] for label in data.get("labels") or ()),
            merged=bool(data.get("merged") or data.get("merged_at")),
            merge_commit=data.get("merge_commit_sha") or "",
            merged_by=Account.of(data.get("merged_by")).login,
        )

    @property
    def description(self) -> str:
        # The title is a heading, so that nothing in it can open a block around the body.
        return f"# Title: {self.title}\n\n{self.body.lstrip(chr(0xFEFF))}"

    @property
    def scope(self) -> Scope:
        try:
            # `Plan: none` can drop a plan, which no line at all does not.
            plan = named_in(self.description) or next(iter(names_in(self.description)), None)
        except UsageError:
            # The review itself says what is wrong with the line.
            plan = "?"
        return Scope(self.head, self.base, plan)

    def stands_as(self, other: "Pull") -> bool:
        """Whether a verdict on one is a verdict on the other."""
        return all(
            getattr(self, name) == getattr(other, name) for name in ("scope", "is_open", "draft")
        )


@dataclass(frozen=True, slots=True)
class Status:
    state: StatusState
    description: str
