"""Accounts, comments and pull requests in GitHub's JSON, which Gitea follows."""

from datetime import datetime
from typing import Any

from roundtable_bot.pulls.host import Account, Comment, Pull


def parse_account(data: Any) -> Account:
    """A deleted account has no name, and so no rights."""
    login = (data or {}).get("login", "")
    return Account(login, (data or {}).get("type") == "Bot" or login.endswith("[bot]"))


def parse_comment(data: Any) -> Comment:
    # With no time, the comment counts as older than any push.
    created_at, updated_at = (
        datetime.fromisoformat(data.get(name) or "1970-01-01T00:00:00Z")
        for name in ("created_at", "updated_at")
    )
    return Comment(
        id=data["id"],
        author=parse_account(data.get("user")),
        body=data.get("body") or "",
        url=data.get("html_url", ""),
        created_at=created_at,
        edited=updated_at > created_at,
        reply_to=data.get("in_reply_to_id"),
        in_thread="path" in data or "in_reply_to_id" in data,
    )


def parse_pull(data: Any, repository: str) -> Pull:
    return Pull(
        number=data["number"],
        reference=f"#{data['number']}",
        title=data.get("title") or "",
        body=data.get("body") or "",
        author=parse_account(data.get("user")),
        url=data.get("html_url", ""),
        head=data["head"]["sha"],
        branch=data["head"]["ref"],
        base=data["base"]["ref"],
        base_commit=data["base"].get("sha") or "",
        is_open=data["state"] == "open",
        draft=bool(data.get("draft")),
        from_fork=head_repository(data).lower() != repository.lower(),
        labels=tuple(label["name"] for label in data.get("labels") or ()),
        merged=bool(data.get("merged") or data.get("merged_at")),
        merge_commit=data.get("merge_commit_sha") or "",
        trunk=((data.get("stack") or {}).get("base") or {}).get("ref", ""),
        merged_by=parse_account(data.get("merged_by")).login,
    )


def head_repository(pull_data: Any) -> str:
    """Empty if the fork was deleted."""
    return str((pull_data["head"].get("repo") or {}).get("full_name", ""))
