"""The replies of a review's seats and its moderator: findings, criteria, votes and duplicates."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    SkipValidation,
    ValidationInfo,
    field_validator,
    model_validator,
)

from roundtable_bot.change.anchors import place_of
from roundtable_bot.change.hunks import NO_NEWLINE
from roundtable_bot.change.model import Change
from roundtable_bot.config.section import AnyCase
from roundtable_bot.core.reports import Report, Severity
from roundtable_bot.core.review.answers import FileSummary
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.text import shortened
from roundtable_bot.render import fence
from roundtable_bot.seats.reply import whole_entries
from roundtable_bot.seats.reply_model import LONGEST_TEXT, ReplyModel, Text, trimmed

MOST_ENTRIES = 10_000
LONGEST_TITLE = 300
LONGEST_TEST = 20_000
MOST_FILE_SUMMARIES = 50

_Entry = TypeVar("_Entry")
Flag = Annotated[bool, BeforeValidator(lambda value: value is True)]


def _finding_id(value: object) -> str:
    return str(value).strip().upper()


class FindingEntry(ReplyModel):
    # A wrong place must not lose the finding, so `place_of` reads whatever was written.
    path: SkipValidation[str | None] = None
    line: SkipValidation[int | None] = None
    end_line: SkipValidation[int | None] = None
    title: Text
    body: Text
    severity: Annotated[Severity, AnyCase]
    suggestion: str | None = None

    @field_validator("suggestion", mode="before")
    @classmethod
    def _drop_unusable(cls, value: object) -> str | None:
        usable = isinstance(value, str) and 0 < len(value) <= LONGEST_TEXT
        return str(value).replace(f"\n{NO_NEWLINE}", "") if usable else None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.title or self.body):
            raise ValueError("must each have a `title` and a `body`")
        return self

    def report(self, seat: str, change: Change) -> Report:
        title, body, suggestion = " ".join(self.title.split()), self.body, self.suggestion
        if len(title) > LONGEST_TITLE or not title:
            body = f"{title}\n\n{body}".strip()
            title = shortened(" ".join(body.split()), LONGEST_TITLE)
        place = place_of(change, self.path, self.line, self.end_line)
        same_end = str(self.end_line or self.line) == str(place.end_line or place.line)
        if suggestion is not None and not (place.line and same_end):
            # It was written for other lines than the finding has.
            body, suggestion = f"{body}\n\n{fence(suggestion)}", None
        return Report(seat, place, self.severity, title, body, suggestion)


class FindingsReply(ReplyModel):
    findings: list[FindingEntry] = Field(max_length=MOST_ENTRIES)


class CriterionEntry(ReplyModel):
    """The context is the number of the plan's criteria."""

    id: int
    reason: Text = ""
    state: Annotated[Literal["met", "missed", "unclear"], AnyCase]

    @field_validator("id", mode="before")
    @classmethod
    def _is_listed(cls, value: object, info: ValidationInfo[int]) -> object:
        if str(value).strip() not in map(str, range(1, info.context + 1)):
            raise ValueError(f"must be a number from 1 to {info.context}")
        return value


class CriteriaReply(ReplyModel):
    # Optional, so that a program that knows nothing of plans can review.
    criteria: Annotated[
        list[CriterionEntry],
        Field(max_length=MOST_ENTRIES),
        BeforeValidator(lambda value: [] if value is None else value),
    ] = Field(default_factory=list)


class VoteEntry(ReplyModel):
    id: Annotated[str, BeforeValidator(_finding_id)]
    reason: Text
    vote: Annotated[Literal["uphold", "refute"], AnyCase]
    severity: Annotated[Severity, AnyCase] | None = None
    fixed: Flag = False
    undisputed: Flag = False
    rejects_proof: Flag = False

    @field_validator("severity", mode="before")
    @classmethod
    def _only_on_an_uphold(cls, value: object, info: ValidationInfo[object]) -> object:
        return value or None if info.data.get("vote") == "uphold" else None


class VotesReply(ReplyModel):
    """The context holds the ids of the findings that are voted on."""

    votes: list[VoteEntry] = Field(max_length=MOST_ENTRIES)

    @field_validator("votes", mode="before")
    @classmethod
    def _drop_other_findings(cls, votes: Any, info: ValidationInfo[Mapping[str, int]]) -> Any:
        if isinstance(votes, list) and all(isinstance(vote, dict) for vote in votes):
            return [vote for vote in votes if _finding_id(vote.get("id")) in info.context]
        return votes


class FileEntry(ReplyModel):
    path: str
    summary: Annotated[str, trimmed(200)]


class MergeReply(ReplyModel):
    summary: Annotated[str, trimmed(4_000)]
    walkthrough: list[FileEntry] = Field(default_factory=list)
    duplicates: Annotated[
        list[list[Annotated[str, BeforeValidator(lambda name: str(name)[:12].upper())]]],
        BeforeValidator(lambda value: value or []),
    ] = Field(default_factory=list)

    @field_validator("walkthrough", mode="before")
    @classmethod
    def _drop_unusable(cls, entries: object) -> list[object]:
        """A bad line is not worth a second call."""
        return [
            entry
            for entry in (entries[:MOST_ENTRIES] if isinstance(entries, list) else ())
            if isinstance(entry, dict)
            and all(isinstance(entry.get(key), str) for key in FileEntry.model_fields)
        ]

    def file_summaries(self, shown: Container[str]) -> tuple[FileSummary, ...]:
        """Only of the files that the moderator was shown: any other would be a guess."""
        lines = {e.path: e.summary for e in self.walkthrough if e.path in shown and e.summary}
        return tuple(FileSummary(*line) for line in islice(lines.items(), MOST_FILE_SUMMARIES))

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(group[:100]) for group in self.duplicates[:1000])


class ProofFileEntry(ReplyModel):
    path: str = Field(max_length=1_000)
    text: str = Field(max_length=LONGEST_TEST)


class ProofReply(ProofFileEntry):
    """With an empty `text`, the prover says that no test can show the finding."""

    control: ProofFileEntry | None = None


def read_findings(reply: dict[str, Any], seat: str, change: Change) -> list[Report]:
    return [entry.report(seat, change) for entry in FindingsReply.read(reply).findings]


def read_criteria(reply: dict[str, Any], count: int) -> list[CriterionEntry]:
    return CriteriaReply.read(reply, count).criteria if count else []


def read_votes(reply: dict[str, Any], ballots: Mapping[str, int]) -> tuple[Vote, ...]:
    """`ballots` has the ballot number of each finding that needs a vote."""
    votes: dict[str, Vote] = {}
    for entry in VotesReply.read(reply, ballots).votes:
        fixed = entry.fixed and entry.vote == "refute"
        vote = Vote(
            entry.id,
            entry.vote,
            entry.reason,
            ballots[entry.id],
            fixed,
            entry.severity,
            entry.undisputed,
            entry.rejects_proof,
        )
        first = votes.setdefault(entry.id, vote)
        if first.vote != vote.vote:
            raise ValueError(f"{entry.id} is both upheld and refuted")
        if first.severity != vote.severity:
            raise ValueError(f"{entry.id} is upheld at two severities")
    if missing := [finding for finding in ballots if finding not in votes]:
        raise ValueError(f"there is no vote on {', '.join(missing)}")
    return tuple(votes.values())


def valid_entries(
    text: str, key: str, read: Callable[[dict[str, Any]], list[_Entry]]
) -> Iterator[_Entry]:
    """What `read` accepts of the list `key`, entry by entry, in a reply that is broken."""
    for entry in islice(whole_entries(text, key), MOST_ENTRIES):
        with suppress(ValueError):
            yield from read({key: [entry]})
