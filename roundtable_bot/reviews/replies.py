"""What reviewers and the moderator are asked to return, and how their replies are read."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, cast

from roundtable_bot.change.anchors import place_of
from roundtable_bot.change.model import Change
from roundtable_bot.core.reports import SEVERITIES, Report, Severity
from roundtable_bot.core.review.findings import Vote
from roundtable_bot.core.review.state import Assessment
from roundtable_bot.core.state import Task
from roundtable_bot.core.text import shortened
from roundtable_bot.render import fence
from roundtable_bot.seats.reply import whole_entries

MOST_FINDINGS = 10_000
LONGEST_TITLE = 300
LONGEST_TEXT = 20_000

TEXT = {"type": "string"}
_NO_NEWLINE = "\\ No newline at end of file"


def record(**properties: object) -> dict[str, Any]:
    """A strict schema: closed, with every property required."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def array(items: object) -> dict[str, Any]:
    return {"type": "array", "items": items}


def choice(*words: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(words)}


def _or_null(kind: str) -> dict[str, Any]:
    return {"anyOf": [{"type": kind}, {"type": "null"}]}


# The evidence comes before the judgement, because a model writes the fields in this order.
_FINDINGS = array(
    record(
        path=_or_null("string"),
        line=_or_null("integer"),
        end_line=_or_null("integer"),
        title=TEXT,
        body=TEXT,
        severity=choice(*SEVERITIES),
        suggestion=_or_null("string"),
    )
)
_CRITERION = record(id={"type": "integer"}, reason=TEXT, state=choice("met", "missed", "unclear"))
_VOTES = array(
    record(id=TEXT, reason=TEXT, vote=choice("uphold", "refute"), fixed={"type": "boolean"})
)
REVIEW_SCHEMA = record(findings=_FINDINGS)
MERGE_SCHEMA = record(summary=TEXT, duplicates=array(array(TEXT)))


def panel_schema(task: Task, *, criteria: bool, shared: bool) -> dict[str, Any]:
    """The schema of a review or a vote.

    Providers put the schema in the cached prefix, so a model gets one `shared` by both tasks.
    """
    reviewing = {"findings": _FINDINGS, **({"criteria": array(_CRITERION)} if criteria else {})}
    if shared:
        return record(**reviewing, votes=_VOTES)
    return record(**reviewing) if task == Task.REVIEW else record(votes=_VOTES)


def objects(reply: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = reply.get(key)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"`{key}` must be a list of objects")
    if len(items) > MOST_FINDINGS:
        raise ValueError(f"`{key}` has more than {MOST_FINDINGS:,} entries")
    return items


def text(item: dict[str, Any], key: str, longest: int = LONGEST_TEXT) -> str:
    value = item.get(key)
    if not isinstance(value, str):
        raise ValueError(f"`{key}` must be a string")
    return shortened(value.strip(), longest)


def word(item: dict[str, Any], key: str, words: Sequence[str]) -> str:
    value = str(item.get(key)).strip().lower()
    if value not in words:
        raise ValueError(
            f"`{key}` must be one of {', '.join(words)}, not {shortened(repr(item.get(key)), 60)}"
        )
    return value


def read_findings(reply: dict[str, Any], seat: str, change: Change) -> list[Report]:
    return [_report(item, seat, change) for item in objects(reply, "findings")]


def usable_findings(reply: str, seat: str, change: Change) -> list[Report]:
    """The entries that are valid in a reply that is not."""
    reports = []
    for item in islice(whole_entries(reply, "findings"), MOST_FINDINGS):
        with suppress(ValueError):
            reports.append(_report(item, seat, change))
    return reports


def usable_criteria(reply: str, count: int) -> list[tuple[Assessment, str]]:
    assessments = []
    for item in islice(whole_entries(reply, "criteria"), MOST_FINDINGS):
        with suppress(ValueError):
            assessments += read_criteria({"criteria": [item]}, count)
    return assessments


def _report(item: dict[str, Any], seat: str, change: Change) -> Report:
    title, body = " ".join(text(item, "title").split()), text(item, "body")
    if not (title or body):
        raise ValueError("a finding needs a `title` and a `body`")
    if len(title) > LONGEST_TITLE or not title:
        body = f"{title}\n\n{body}".strip()
        title = shortened(" ".join(body.split()), LONGEST_TITLE)
    place = place_of(change, item.get("path"), item.get("line"), item.get("end_line"))
    suggestion = item.get("suggestion")
    if not isinstance(suggestion, str) or not suggestion or len(suggestion) > LONGEST_TEXT:
        suggestion = None
    else:
        suggestion = suggestion.replace(f"\n{_NO_NEWLINE}", "")
        last = item.get("end_line") or item.get("line")
        if place.line is None or str(last) != str(place.end_line or place.line):
            # It was written for other lines than the finding now has.
            body, suggestion = f"{body}\n\n{fence(suggestion)}", None
    severity = cast(Severity, word(item, "severity", SEVERITIES))
    return Report(seat, place, severity, title, body, suggestion)


def read_criteria(reply: dict[str, Any], count: int) -> list[tuple[Assessment, str]]:
    """Each with its reason. They are optional, so that any program can review."""
    if not count or reply.get("criteria") is None:
        return []
    assessments = []
    for item in objects(reply, "criteria"):
        number = int(word(item, "id", [str(n) for n in range(1, count + 1)]))
        state = cast(Any, word(item, "state", ("met", "missed", "unclear")))
        assessments.append((Assessment(number, state), text({"reason": "", **item}, "reason")))
    return assessments


def read_votes(reply: dict[str, Any], asked: Mapping[str, int]) -> tuple[Vote, ...]:
    """`asked` has each finding's ballot."""
    votes: dict[str, Vote] = {}
    for item in objects(reply, "votes"):
        finding = str(item.get("id")).strip().upper()
        if finding not in asked:
            continue
        side = cast(Any, word(item, "vote", ("uphold", "refute")))
        fixed = side == "refute" and item.get("fixed") is True
        vote = Vote(finding, side, text(item, "reason"), asked[finding], fixed)
        if votes.setdefault(finding, vote).vote != vote.vote:
            raise ValueError(f"{finding} is both upheld and refuted")
    if missing := [finding for finding in asked if finding not in votes]:
        raise ValueError(f"there is no vote on {', '.join(missing)}")
    return tuple(votes.values())


def read_merge(reply: dict[str, Any]) -> tuple[str, tuple[tuple[str, ...], ...]]:
    groups = reply.get("duplicates") or []
    if not isinstance(groups, list) or not all(isinstance(group, list) for group in groups):
        raise ValueError("`duplicates` must be a list of lists of ids")
    joined = (tuple(str(name)[:12].upper() for name in group[:100]) for group in groups[:1000])
    return text(reply, "summary", 4_000), tuple(joined)
