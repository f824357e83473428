"""Translate the event that started a workflow run into triggers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from roundtable_bot.errors import UsageError
from roundtable_bot.github.context import (
    ActionContext,
    head_repository,
    parse_account,
    parse_comment,
    parse_pull,
)
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Item
from roundtable_bot.pulls.triggers import (
    AnyTrigger,
    QueueEntry,
    Search,
    Trigger,
    comment_trigger,
    pull_trigger,
)

CATCH_UP = timedelta(days=7)

_QUEUE_REF = re.compile(r"(?:refs/heads/)?gh-readonly-queue/(.+)/pr-(\d{1,9})-[0-9a-f]+")


def triggers_of(
    context: ActionContext, host: GitHubHost, console: Console
) -> Iterator[AnyTrigger | None]:
    event, payload = context.event, context.payload
    if event == "issue_comment":
        # The event knows of an edit that came too soon to show in the comment's times.
        edited = payload.get("action") != "created"
        comment, issue = replace(parse_comment(payload["comment"]), edited=edited), payload["issue"]
        yield comment_trigger(host, Item(issue["number"], "pull_request" in issue), comment)
    elif "pull_request" in payload:
        yield _pull_changed(context, host)
    elif event == "merge_group":
        yield _queued(payload["merge_group"]["head_ref"], payload["merge_group"]["head_sha"])
    elif event == "workflow_run" and (run := payload["workflow_run"]).get("event") == "merge_group":
        # GitHub alone says what started a run, so a branch that is named like a queue's is none.
        yield _queued(run["head_branch"], run["head_sha"])
    elif event == "workflow_run":
        yield from _relayed(host, context.repository, payload["workflow_run"])
    elif event == "push":
        if not payload.get("deleted"):
            with console.optional("find the pull request behind this push"):
                for data in host.client.items(f"/commits/{payload['after']}/pulls"):
                    if parse_pull(data, context.repository).merged:
                        yield Trigger(Item(data["number"]))
        yield from (Search.UNRECORDED_MERGES, Search.RELEASED_PULLS)
    elif number := str((payload.get("inputs") or {}).get("pull-request") or "").strip():
        if not (found := re.fullmatch(r"#?([0-9]{1,9})", number)):
            raise UsageError("The input `pull-request` must be a number, such as 7, or be empty.")
        yield Trigger(Item(int(found[1])), may_retry=lambda: True)
    elif event in ("workflow_dispatch", "schedule"):
        yield from _catch_up(host, console)


def _pull_changed(context: ActionContext, host: GitHubHost) -> Trigger:
    pull = parse_pull(context.payload["pull_request"], context.repository)
    sender = parse_account(context.payload.get("sender"))
    restricted = pull.from_fork or sender.login == "dependabot[bot]"
    if restricted and context.event != "pull_request_target":
        raise UsageError(
            "Nothing was reviewed: a run for a fork or for Dependabot gets no secrets and "
            "a read-only token. A maintainer can comment `/roundtable review`."
        )
    return pull_trigger(host, pull, sender)


def _queued(ref: str, commit: str) -> QueueEntry:
    found = _QUEUE_REF.fullmatch(ref)
    return QueueEntry(int(found[2]), found[1], commit) if found else QueueEntry(None, ref, commit)


def _relayed(host: GitHubHost, repository: str, run: Mapping[str, Any]) -> Iterator[AnyTrigger]:
    """A fork controls the run that relays its event, so that tells only where to look."""
    fork, branch = (run.get("head_repository") or {}).get("full_name", ""), run.get("head_branch")
    if not fork:
        yield Search.UNRECORDED_MERGES
        return
    actor = parse_account(run.get("triggering_actor") or run.get("actor"))
    for data in host.client.items("/pulls", state="all", head=f"{fork.partition('/')[0]}:{branch}"):
        pull = parse_pull(data, repository)
        same_branch = (head_repository(data), pull.branch) == (fork, branch)
        if same_branch and (pull.is_open or pull.head == run["head_sha"]):
            yield replace(pull_trigger(host, pull, actor), head=None)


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
