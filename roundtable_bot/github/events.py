"""Translate the event that started a workflow run into triggers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from roundtable_bot.actions.payloads import head_repository, parse_account, parse_comment
from roundtable_bot.errors import UsageError
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Comment, Item
from roundtable_bot.pulls.merges import RECENTLY_CLOSED
from roundtable_bot.pulls.triggers import (
    AnyTrigger,
    QueueEntry,
    Search,
    Trigger,
    comment_trigger,
    pull_trigger,
    review_trigger,
)

CATCH_UP = timedelta(days=7)

_REVIEW_EVENTS = ("pull_request_review", "pull_request_review_comment")
_QUEUE_REF = re.compile(r"(?:refs/heads/)?gh-readonly-queue/(.+)/pr-(\d{1,9})-[0-9a-f]+")


def triggers_of(
    context: ActionContext, host: GitHubHost, console: Console
) -> Iterator[AnyTrigger | None]:
    event, payload = context.event, context.payload
    if event == "issue_comment":
        item = Item(payload["issue"]["number"], "pull_request" in payload["issue"])
        yield comment_trigger(host, item, _comment_of(payload))
    elif "pull_request" in payload:
        yield _pull_changed(context, host)
    elif event == "merge_group":
        yield _queued(payload["merge_group"]["head_ref"], payload["merge_group"]["head_sha"])
    elif event == "workflow_run" and (run := payload["workflow_run"]).get("event") == "merge_group":
        # GitHub alone says what started a run, so a branch that is named like a queue's is none.
        yield _queued(run["head_branch"], run["head_sha"])
    elif event == "workflow_run":
        yield from _relayed(host, payload["workflow_run"])
    elif event == "push":
        if not payload.get("deleted"):
            with console.optional("find the pull request behind this push"):
                for data in host.client.items(f"/commits/{payload['after']}/pulls"):
                    if host.pull_of(data).merged:
                        yield Trigger(Item(data["number"]))
        yield from (Search.UNRECORDED_MERGES, Search.RELEASED_PULLS)
    elif (number := context.dispatched_pull()) is not None:
        yield Trigger(Item(number), may_retry=lambda: True)
    elif event in ("workflow_dispatch", "schedule"):
        yield from _catch_up(host, console)


def _comment_of(payload: Mapping[str, Any]) -> Comment:
    # The event knows of an edit that came too soon to show in the comment's times.
    return replace(parse_comment(payload["comment"]), edited=payload.get("action") != "created")


def _pull_changed(context: ActionContext, host: GitHubHost) -> Trigger | None:
    pull = host.pull_of(context.payload["pull_request"])
    sender = parse_account(context.payload.get("sender"))
    restricted = pull.from_fork or sender.login == "dependabot[bot]"
    if restricted and context.event != "pull_request_target":
        raise UsageError(
            "Nothing was reviewed: a run for a fork or for Dependabot gets no secrets and "
            "a read-only token. A maintainer can comment `/roundtable review`."
        )
    if context.event == "pull_request_review_comment":
        comment = replace(_comment_of(context.payload), in_thread=True)
        return comment_trigger(host, Item(pull.number), comment)
    if context.event == "pull_request_review":
        return review_trigger(pull.number)
    return pull_trigger(host, pull, sender)


def _queued(ref: str, commit: str) -> QueueEntry:
    found = _QUEUE_REF.fullmatch(ref)
    return QueueEntry(int(found[2]), found[1], commit) if found else QueueEntry(None, ref, commit)


def _relayed(host: GitHubHost, run: Mapping[str, Any]) -> Iterator[AnyTrigger]:
    """A fork controls the run that relays its event, so that tells only where to look."""
    fork, branch = (run.get("head_repository") or {}).get("full_name", ""), run.get("head_branch")
    if run.get("event") in _REVIEW_EVENTS:
        yield from map(review_trigger, _reviewed(host, run))
        return
    if not fork:
        yield Search.UNRECORDED_MERGES
        return
    actor = parse_account(run.get("triggering_actor") or run.get("actor"))
    for data in host.client.items("/pulls", state="all", head=f"{fork.partition('/')[0]}:{branch}"):
        pull = host.pull_of(data)
        same_branch = (head_repository(data), pull.branch) == (fork, branch)
        if same_branch and (pull.is_open or pull.head == run["head_sha"]):
            yield replace(pull_trigger(host, pull, actor), head=None)


def _reviewed(host: GitHubHost, run: Mapping[str, Any]) -> list[int]:
    """Not by the run's `head_repository`, which after a review need not be the fork."""
    pulls = list(host.open_pulls())
    on_branch = [pull for pull in pulls if pull.branch == run.get("head_branch")]
    if same := [pull.number for pull in pulls if pull.head == run["head_sha"]]:
        return same
    closed = islice(host.recent_pulls(is_open=False), RECENTLY_CLOSED)
    # If the author has pushed since, only the branch's name is left to go by.
    found = [pull for pull in closed if pull.head == run["head_sha"]] or on_branch
    return [pull.number for pull in found]


def _catch_up(host: GitHubHost, console: Console) -> Iterator[AnyTrigger]:
    """Every open pull request, and whatever got a command lately."""
    yield Search.UNRECORDED_MERGES
    since = (datetime.now(UTC) - CATCH_UP).strftime("%Y-%m-%dT%H:%M:%SZ")
    with_commands = set()
    with console.optional("search the recent comments for commands"):
        with_commands = {
            int(data["issue_url"].rpartition("/")[2])
            for data in host.client.items("/issues/comments", since=since)
            # Whether it was really edited is found out when its discussion is read.
            if commands_in(replace(parse_comment(data), edited=False))
        }
    opened = {pull.number for pull in host.open_pulls()}
    for number in sorted(with_commands | opened):
        is_pull = number in opened or "pull_request" in host.client.get(f"/issues/{number}")
        yield Trigger(Item(number, is_pull), may_retry=lambda: True)
