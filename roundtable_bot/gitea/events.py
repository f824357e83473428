"""Translate the event that started a workflow run into triggers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from roundtable_bot.actions.context import JobContext
from roundtable_bot.gitea.host import REVIEW_LABEL, GiteaHost
from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Item
from roundtable_bot.pulls.triggers import (
    AnyTrigger,
    Search,
    Trigger,
    comment_trigger,
    pull_trigger,
    review_trigger,
)

CATCH_UP = timedelta(days=7)


def triggers_of(
    context: JobContext, host: GiteaHost, console: Console
) -> Iterator[AnyTrigger | None]:
    event, payload = context.event, context.payload
    sender = host.account(payload.get("sender"))
    if event in ("workflow_dispatch", "schedule"):
        # A timer neither reviews every old pull request nor keeps paying for a failing seat.
        by_hand = event == "workflow_dispatch"
        number = context.dispatched_pull()
        if number is None:
            yield Search.UNRECORDED_MERGES
        for item in _waiting(host, console) if number is None else [Item(number)]:
            yield Trigger(item, may_start=by_hand, may_retry=lambda: by_hand)
    elif sender.login == host.bot_login:
        # Unlike a job's token, an account's starts runs. The run that acted has done the rest.
        console.say(f"{sender.login} is the panel's own account, so what it does is ignored.")
    elif event == "push":
        yield from (Search.UNRECORDED_MERGES, Search.RELEASED_PULLS)
    elif event == "issue_comment":
        yield _commented(host, payload)
    elif payload.get("review"):
        yield review_trigger(payload["pull_request"]["number"])
    elif payload.get("pull_request"):
        pull = host.pull_of(payload["pull_request"])
        if payload["action"].startswith("label"):
            if REVIEW_LABEL.name in pull.labels:
                yield Trigger(Item(pull.number), may_start=False)
            return
        if pull.from_fork:
            with console.optional(f"create the label {REVIEW_LABEL.name}"):
                host.label_ids([REVIEW_LABEL])
        yield pull_trigger(host, pull, sender)


def _commented(host: GiteaHost, payload: Mapping[str, Any]) -> Trigger | None:
    item = Item(payload["issue"]["number"], bool(payload["issue"].get("pull_request")))
    comment = replace(host.comment_from(payload["comment"]), edited=payload["action"] != "created")
    # A reply in a thread has this event too, and nothing in it says so.
    if item.is_pull and all(listed.id != comment.id for listed in host.comments(item)):
        return review_trigger(item.number)
    return comment_trigger(host, item, comment)


def _waiting(host: GiteaHost, console: Console) -> list[Item]:
    """Every open pull request, and whatever got a command lately."""
    items = {Item(pull.number) for pull in host.open_pulls()}
    since = (datetime.now(UTC) - CATCH_UP).strftime("%Y-%m-%dT%H:%M:%SZ")
    with console.optional("search the recent comments for commands"):
        for data in host.client.items("/issues/comments", since=since):
            comment, pull_url = host.comment_from(data), data["pull_request_url"]
            if commands_in(comment):
                number = (pull_url or data["issue_url"]).rpartition("/")[2]
                items.add(Item(int(number), bool(pull_url)))
    return sorted(items, key=lambda item: item.number)
