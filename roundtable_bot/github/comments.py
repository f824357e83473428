"""Listing comments, and telling which of them were edited."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from roundtable_bot.actions.payloads import parse_comment
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.pulls.host import Comment, HostError

# GitHub can move `updated_at` just after it stores a comment. Only GraphQL tells that from an edit.
_DOUBTFUL = timedelta(seconds=5)
_MOST_NODES = 100
_EDITS = "query($ids: [ID!]!) { nodes(ids: $ids) { id ... on Comment { lastEditedAt } } }"


def list_comments(client: GitHubClient, path: str) -> list[Comment]:
    """If GitHub does not say that a doubtful comment is unedited, it counts as edited."""
    listed = [(data, parse_comment(data)) for data in client.items(path)]
    doubtful = [data["node_id"] for data, comment in listed if _is_doubtful(data, comment)]
    unedited = set()
    if doubtful:
        with suppress(HostError):
            nodes = client.graphql(_EDITS, ids=doubtful[-_MOST_NODES:])["nodes"]
            unedited = {node["id"] for node in nodes if node and node["lastEditedAt"] is None}
    return [
        replace(comment, edited=False) if data.get("node_id") in unedited else comment
        for data, comment in listed
    ]


def _is_doubtful(data: Any, comment: Comment) -> bool:
    if not comment.edited or comment.author.is_bot:
        return False
    return datetime.fromisoformat(data["updated_at"]) - comment.created_at <= _DOUBTFUL
