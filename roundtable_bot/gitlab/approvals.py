"""People's approvals as reviews. GitLab ties none to a commit, and Free keeps them after a push."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any

from roundtable_bot.core.review.approvals import PersonReview, ReviewState
from roundtable_bot.gitlab.project import Project
from roundtable_bot.pulls.host import Item

# What GitLab notes in the activity. Nobody can write or edit such a note.
_VERDICTS: dict[str, ReviewState] = {
    "approved this merge request": "approved",
    "unapproved this merge request": "dismissed",
    "requested changes": "changes_requested",
}


def read_reviews(project: Project, number: int) -> Iterator[PersonReview]:
    """An approval counts while GitLab lists it, for the head that it was given on."""
    client, path = project.client, project.path_of(Item(number))
    listed = client.get(f"{path}/approvals")["approved_by"]
    standing = {each["user"]["username"]: each.get("approved_at") for each in listed}
    notes = list(client.items(f"{path}/notes"))
    heads = _heads(project, number)
    for note in notes:
        by, state = project.account(note["author"]), _VERDICTS.get(note["body"])
        if not (note["system"] and state) or by.is_bot:
            continue
        if state == "approved" and by.login not in standing:
            state = "dismissed"
        # The note is written a moment later, and a push may come between.
        times = filter(None, (note["created_at"], standing.get(by.login)))
        given = min(map(datetime.fromisoformat, times))
        head = next((head for since, head in heads if since < given), "")
        yield PersonReview(note["id"], by.login, state, head)


def head_since(project: Project, number: int, commit: str) -> datetime | None:
    """When this commit last became the head. None if it is not the head."""
    versions = takewhile(lambda version: version[1] == commit, _heads(project, number))
    return min((since for since, _ in versions), default=None)


def _heads(project: Project, number: int) -> list[tuple[datetime, Any]]:
    """Newest first."""
    versions = project.client.items(f"{project.path_of(Item(number))}/versions")
    return [
        (datetime.fromisoformat(version["created_at"]), version["head_commit_sha"])
        for version in sorted(versions, key=lambda version: -version["id"])
    ]
