"""Threads on Gitea, where a thread is only the comments that share a line."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.host import Comment

_FINDING = re.compile(r"<!-- roundtable:finding:(F\d+)")
_REPLY_TO = re.compile(r"\n\n<!-- in reply to (\d+) -->\Z")


@dataclass(frozen=True, slots=True)
class LineComment:
    comment: Comment
    review: int
    path: str
    # One of the two is 0.
    new_line: int
    old_line: int

    @classmethod
    def of(cls, comment: Comment, data: Any) -> "LineComment":
        lines = data["position"], data["original_position"]
        return cls(comment, data["pull_request_review_id"], data["path"], *lines)

    @property
    def finding(self) -> str | None:
        found = self.comment.author.is_bot and _FINDING.match(self.comment.body)
        return found[1] if found else None

    def reply(self, body: str) -> dict[str, object]:
        """The API has no replies, so ours is a new comment on the same line that names this one."""
        place = {"path": self.path, "new_position": self.new_line, "old_position": self.old_line}
        return {**place, "body": f"{body}\n\n<!-- in reply to {self.comment.id} -->"}


def in_threads(listed: Sequence[LineComment]) -> Iterator[Comment]:
    """The comments, oldest first, each with the first comment of its thread."""
    firsts: dict[tuple[str, int, int], list[LineComment]] = defaultdict(list)
    for each in sorted(listed, key=lambda each: each.comment.id):
        comment, on_line = each.comment, firsts[each.path, each.new_line, each.old_line]
        if not comment.author.is_bot:
            comment = replace(comment, reply_to=_answered(each, on_line))
        elif ours := _REPLY_TO.search(comment.body):
            comment = replace(comment, body=comment.body[: ours.start()], reply_to=int(ours[1]))
        if comment.reply_to is None:
            on_line.append(each)
        yield comment


def _answered(reply: LineComment, on_line: list[LineComment]) -> int | None:
    """Several findings can share a line, and then a reply can pick one by its id."""
    findings = [first for first in on_line if first.finding]
    # A reply that is typed under a comment joins that comment's review.
    same_review = [first for first in findings if first.review == reply.review]
    candidates = same_review or findings or on_line[:1]
    if commands_in(replace(reply.comment, edited=False)):
        # A guess may call a vote, but must not choose what is dismissed.
        return candidates[0].comment.id if len(candidates) == 1 else None
    ids = re.findall(r"\bF\d+\b", reply.comment.body.upper())
    candidates = [first for first in candidates if first.finding in ids] or candidates
    return candidates[-1].comment.id if candidates else None
