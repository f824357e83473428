"""What the fake remembers. Tests read these directly."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

# Real ids no longer fit in 32 bits.
next_id = count(3_000_000_001).__next__


def now():
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(kw_only=True)
class Record:
    id: int = field(default_factory=next_id)
    created_at: datetime = field(default_factory=now)


@dataclass(kw_only=True)
class Reaction(Record):
    user: str
    content: str


@dataclass(kw_only=True)
class Comment(Record):
    number: int
    user: str
    body: str
    edited_at: datetime | None = None
    # GitHub can move `updated_at` with no edit.
    touched_at: datetime | None = None
    reacted: list[Reaction] = field(default_factory=list)

    @property
    def updated_at(self):
        return self.edited_at or self.touched_at or self.created_at

    def edit(self, body):
        self.body = body
        self.edited_at = max(now(), self.created_at + timedelta(seconds=1))

    def reactions(self):
        return [reaction.content for reaction in self.reacted]


@dataclass(kw_only=True)
class Review(Record):
    user: str
    body: str
    state: str
    commit: str


@dataclass(kw_only=True)
class ReviewComment(Comment):
    review: Review


@dataclass(kw_only=True)
class Thread(Record):
    """`line` follows the head and is None once outdated; `original_line` is where it began."""

    path: str
    side: str
    commit: str
    line: int | None
    original_line: int
    original_start_line: int | None
    hunk: str
    comments: list[ReviewComment]
    resolved_by: str | None = None

    @property
    def node_id(self):
        return f"PRRT_{self.id:x}"

    @property
    def body(self):
        return self.comments[0].body

    @property
    def replies(self):
        return self.comments[1:]

    @property
    def resolved(self):
        return self.resolved_by is not None

    @property
    def start_line(self):
        if self.line is None or self.original_start_line is None:
            return None
        return self.original_start_line + self.line - self.original_line


@dataclass(kw_only=True)
class Status(Record):
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    user: str


@dataclass(kw_only=True)
class CheckRun(Record):
    """An annotation is a level, a path, a line and a message."""

    sha: str
    name: str
    conclusion: str | None
    summary: str | None = None
    workflow: str | None = None
    annotations: list[tuple[str, str, int, str]] = field(default_factory=list)


@dataclass(kw_only=True)
class Label(Record):
    name: str
    color: str = "ededed"
    description: str | None = None
