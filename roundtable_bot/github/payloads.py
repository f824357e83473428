"""Turn GitHub's JSON, from the API or from an event, into the records of `pulls/host.py`."""

from datetime import datetime
from typing import Any

from roundtable_bot.pulls.host import Account, Comment, Pull


def parse_account(data: Any) -> Account:
    """A deleted account has no name, and so no rights."""
    login = (data or {}).get("login", "")
    return Account(login, (data or {}).get("type") == "Bot" or login.endswith("[bot]"))


def parse_comment(data: Any) -> Comment:
    # GitHub's times sort as text. With none, the comment counts as older than any push.
    created_at = data.get("created_at") or "1970-01-01T00:00:00Z"
    return Comment(
        id=data["id"],
        author=parse_account(data.get("user")),
        body=data.get("body") or "",
        url=data.get("html_url", ""),
        created_at=datetime.fromisoformat(created_at),
        edited=(data.get("updated_at") or "") > created_at,
        reply_to=data.get("in_reply_to_id"),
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
        is_open=data["state"] == "open",
        draft=bool(data.get("draft")),
        from_fork=head_repository(data).lower() != repository.lower(),
        labels=tuple(label["name"] for label in data.get("labels") or ()),
        merged=bool(data.get("merged") or data.get("merged_at")),
        merge_commit=data.get("merge_commit_sha") or "",
        merged_by=parse_account(data.get("merged_by")).login,
    )


def head_repository(pull_data: Any) -> str:
    """Empty if the fork was deleted."""
    return str((pull_data["head"].get("repo") or {}).get("full_name", ""))
