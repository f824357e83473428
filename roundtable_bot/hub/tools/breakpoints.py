"""The breakpoint tools. Any agent may set one; only a person may release or remove it."""

import shlex
from typing import Annotated

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.resolve import Elicit, Resolve
from pydantic import BaseModel, Field

from roundtable_bot.core.table.inputs import one_of, quoted
from roundtable_bot.core.table.state import BREAKPOINT_STATUSES, BreakpointStatus
from roundtable_bot.core.table.topics import (
    ReleasePause,
    RemoveBreakpoint,
    SetBreakpoint,
    check_breakpoint,
    pause_of,
)
from roundtable_bot.errors import Refused
from roundtable_bot.hub import payloads
from roundtable_bot.hub.context import TRUSTED_AGENT, Hub
from roundtable_bot.hub.payloads import Json
from roundtable_bot.hub.tools.base import TopicName, add_tools, tool_errors
from roundtable_bot.render import render

AtPhase = Annotated[
    str,
    Field(
        description="The status to pause before, not a phase's name: IN_REVIEW (every round), "
        "APPROVED (the end of every phase) or COMPLETED."
    ),
]


class Consent(BaseModel):
    # To accept is to agree. The form still has a field: a client may accept an empty one unasked.
    confirm: bool = Field(default=True, title="Yes, go ahead")


def register(server: MCPServer, hub: Hub) -> None:
    tables = hub.tables
    by = TRUSTED_AGENT if hub.trust_agents else "a person, through an MCP client"

    def ask(context: Context, topic: str, question: str) -> Consent | Elicit[Consent]:
        if hub.trust_agents:
            return Consent(confirm=True)
        if not _can_ask(context):
            raise Refused(f"This client cannot ask its user. {_how_a_person_can(topic)}")
        return Elicit(question.strip(), Consent)

    def pause_shown(topicName: str) -> int:
        with tool_errors(), tables.lock:
            return pause_of(tables.get(topicName)).notice

    def ask_to_release(
        topicName: str, context: Context, notice: Annotated[int, Resolve(pause_shown)]
    ) -> Consent | Elicit[Consent]:
        with tool_errors(), tables.lock:
            table = tables.get(topicName)
            question = render("hub/ask-release.txt", table=table, pause=pause_of(table))
            return ask(context, topicName, question)

    def ask_to_remove(topicName: str, atPhase: str, context: Context) -> Consent | Elicit[Consent]:
        with tool_errors(), tables.lock:
            table, status = tables.get(topicName), _breakpoint_status(atPhase)
            check_breakpoint(table, status)
            return ask(context, topicName, render("hub/ask-remove.txt", table=table, status=status))

    def set_breakpoint(topicName: TopicName, atPhase: AtPhase) -> Json:
        """Make a topic pause before a status, until a person releases it."""
        status = _breakpoint_status(atPhase)
        tables.submit(topicName, SetBreakpoint(status))
        return {"status": "breakpoint_set", "topic": topicName, "atPhase": status}

    def remove_breakpoint(
        topicName: TopicName,
        atPhase: AtPhase,
        answer: Annotated[ElicitationResult[Consent], Resolve(ask_to_remove)],
    ) -> Json:
        """Ask the user to remove a breakpoint. Call it only when they have asked for that."""
        _check_consent(answer, topicName)
        status = _breakpoint_status(atPhase)
        tables.submit(topicName, RemoveBreakpoint(status, by))
        return {"status": "breakpoint_removed", "topic": topicName, "atPhase": status}

    def approve(
        topicName: TopicName,
        notice: Annotated[int, Resolve(pause_shown)],
        answer: Annotated[ElicitationResult[Consent], Resolve(ask_to_release)],
    ) -> Json:
        """Ask the user to release a topic that is paused at a breakpoint. This is not a vote:
        reviewers vote with send_message."""
        _check_consent(answer, topicName)
        with tables.lock:
            return payloads.released(tables.submit(topicName, ReleasePause(by, notice)))

    add_tools(server, set_breakpoint, remove_breakpoint, approve)


def _breakpoint_status(given: str) -> BreakpointStatus:
    return one_of("atPhase", given, BREAKPOINT_STATUSES)


def _can_ask(context: Context) -> bool:
    offered = context.client_capabilities.elicitation if context.client_capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)


def _check_consent(answer: ElicitationResult[Consent], topic: str) -> None:
    if not (isinstance(answer, AcceptedElicitation) and answer.data.confirm):
        raise Refused(f"The user did not agree, so nothing changed. {_how_a_person_can(topic)}")


def _how_a_person_can(topic: str) -> str:
    command = f"roundtable-bot approve {'-- ' * topic.startswith('-')}{shlex.quote(topic)}"
    return (
        f"A breakpoint on {quoted(topic)} is for a person to release or remove: they can use the "
        f"admin page of `roundtable-bot serve`, or run `{command}` (with `--remove STATUS` to "
        "remove one). Tell them so, and do not do it for them."
    )
