"""Translate what started the panel's pipeline into triggers.

Whoever has the trigger token can send any event, so nothing in one is believed but where to look.
"""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from roundtable_bot.errors import UsageError
from roundtable_bot.gitlab.project import Project, is_bot
from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Account, Comment, Host, Item
from roundtable_bot.pulls.triggers import AnyTrigger, Search, Trigger, review_trigger

CATCH_UP = timedelta(days=7)

_APPROVAL_ACTIONS = ("approval", "approved", "unapproval", "unapproved")


def read_event(environ: Mapping[str, str]) -> dict[str, Any]:
    """The webhook's event. Empty if a schedule or a person started the pipeline."""
    if not (path := environ.get("TRIGGER_PAYLOAD")):
        return {}
    try:
        event = json.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        event = None
    if not isinstance(event, dict):
        raise UsageError("TRIGGER_PAYLOAD must name a file with the event as a JSON object.")
    return event


def is_idle_note(event: Mapping[str, Any]) -> bool:
    """Most notes, ours among them, need no request at all."""
    if event.get("object_kind") != "note":
        return False
    note = event.get("object_attributes") or {}
    may_matter = note.get("type") == "DiffNote" or "/roundtable" in note.get("note", "").lower()
    return not may_matter or is_bot(_actor(event))


def triggers_of(
    event: Mapping[str, Any],
    environ: Mapping[str, str],
    project: Project,
    host: Host,
    console: Console,
) -> Iterator[AnyTrigger]:
    kind, actor = event.get("object_kind"), _actor(event)
    about = event.get("object_attributes") or {}
    if kind and (event.get("project") or {}).get("id") != project.id:
        raise UsageError(
            f"This event is not from {project.url}. Correct the input `project`, or the webhook."
        )
    if kind == "note" and actor != project.bot_login:
        if subject := event.get("merge_request") or event.get("issue"):
            asks = "review" in _verbs(about.get("note", ""))
            item = Item(_number(subject.get("iid")), "merge_request" in event)
            yield Trigger(item, may_start=False, may_retry=lambda: asks and host.may_write(actor))
    elif kind == "merge_request" and about.get("action") in _APPROVAL_ACTIONS:
        yield review_trigger(_number(about.get("iid")))
    elif kind == "merge_request":
        # Our own change of labels is an event too, and must not pay for failed seats for ever.
        by_us = actor == project.bot_login
        head = (
            (about.get("last_commit") or {}).get("id") if about.get("state") == "opened" else None
        )
        yield Trigger(
            Item(_number(about.get("iid"))),
            may_retry=lambda: not by_us and host.may_write(actor),
            head=head,
        )
    elif kind == "push":
        yield from (Search.UNRECORDED_MERGES, Search.RELEASED_PULLS)
    elif named := environ.get("ROUNDTABLE_MERGE_REQUEST", "").strip():
        yield Trigger(Item(_number(named.removeprefix("!"))), may_retry=lambda: True)
    elif not kind:
        # A timer must not pay for a failing seat, or a new budget, every hour.
        by_hand = environ.get("CI_PIPELINE_SOURCE") != "schedule"
        yield from _catch_up(project, host, console, by_hand)


def _actor(event: Mapping[str, Any]) -> str:
    return str((event.get("user") or {}).get("username", ""))


def _number(given: object) -> int:
    if not re.fullmatch("[0-9]{1,9}", str(given)):
        raise UsageError("The event or ROUNDTABLE_MERGE_REQUEST must give a number, such as 7.")
    return int(str(given))


def _verbs(text: str) -> list[str]:
    return [each.verb for each in commands_in(Comment(0, Account(""), text, "", datetime.min))]


def _catch_up(project: Project, host: Host, console: Console, retry: bool) -> Iterator[AnyTrigger]:
    """Every open merge request, and whatever got a command lately."""
    yield Search.UNRECORDED_MERGES
    items = {Item(pull.number) for pull in host.open_pulls()}
    since = (datetime.now(UTC) - CATCH_UP).date().isoformat()
    with console.optional("search the recent comments for commands"):
        for event in project.client.items(
            f"{project.path}/events", action="commented", after=since
        ):
            note = event.get("note") or {}
            if note.get("noteable_type") in ("MergeRequest", "Issue") and _verbs(note["body"]):
                items.add(Item(note["noteable_iid"], note["noteable_type"] == "MergeRequest"))
    for item in sorted(items, key=lambda item: (item.number, item.is_pull)):
        yield Trigger(item, may_retry=lambda: retry)
