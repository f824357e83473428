"""Tools that send and read messages."""

from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from roundtable_bot.change import snapshot
from roundtable_bot.core.table.inputs import normalize_role, one_of
from roundtable_bot.core.table.messages import SendMessage
from roundtable_bot.core.table.state import MESSAGE_KINDS, SUBMISSIONS, Table
from roundtable_bot.hub import payloads
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.payloads import Json
from roundtable_bot.hub.tools.base import AgentName, Omittable, TopicName, WaitSeconds, add_tools
from roundtable_bot.hub.tools.waiting import when_ready

Content = Annotated[str, Field(description="The message, in Markdown.")]
Type = Annotated[
    str,
    Field(
        description="The planner sends PLAN to open a phase and REVISION after a rejection. "
        "Reviewers vote with APPROVAL or REJECTION (REVIEW also rejects). Anyone may CHAT."
    ),
]
LastSeen = Annotated[
    int, Field(description="The highest message id that you have read in this topic, or 0.")
]
Reader = Annotated[str, Field(description="Your name, so that you show as present."), Omittable]
SinceId = Annotated[int, Field(description="Return only messages with a higher id."), Omittable]
Role = Annotated[str, Field(description="Consider only messages from this role."), Omittable]


def register(server: MCPServer, hub: Hub) -> None:
    tables = hub.tables

    def send_message(
        topicName: TopicName,
        senderName: AgentName,
        content: Content,
        type: Type,
        lastSeenMessageId: LastSeen,
    ) -> Json:
        """Submit work, vote on it, or chat. It is refused if it is not your turn, or if you have
        not read the submission or the votes that it answers."""
        kind = one_of("type", type, MESSAGE_KINDS)
        for_seats = kind in SUBMISSIONS and tables.get(topicName).base
        head = snapshot.uncommitted(hub.checkout()) if for_seats else None
        with tables.lock:
            table = tables.submit(
                topicName, SendMessage(senderName, kind, content, lastSeenMessageId, head)
            )
            sent = next(message for message in reversed(table.messages) if message.kind == kind)
            return {
                "status": "sent",
                "messageId": sent.id,
                "round": sent.round,
                "topicStatus": table.status,
            }

    async def get_messages(
        topicName: TopicName,
        agentName: Reader = "",
        sinceId: SinceId = 0,
        waitSeconds: WaitSeconds = 0,
    ) -> Json:
        """Read a topic's messages, oldest first. With waitSeconds, wait for the next one."""

        def poll(table: Table) -> tuple[Json, bool]:
            hub.presence.record_poll(table, agentName)
            new = table.since(sinceId)
            reply = {
                "topicStatus": table.status,
                "currentRound": table.round_number,
                "messageCount": len(new),
                **({"headMessageId": new[-1].id} if new else {}),
                "messages": [payloads.message(message) for message in new],
            }
            return reply, bool(new) or table.status == "COMPLETED"

        return await when_ready(hub, topicName, waitSeconds, poll)

    def get_latest(topicName: TopicName, role: Role = "") -> Json:
        """Read a topic's newest message."""
        with tables.lock:
            table = tables.get(topicName)
            newest = table.messages[-1] if table.messages else None
            latest = table.latest_by_role.get(normalize_role(role)) if role else newest
        if latest is None:
            return {"status": "no_messages", "topic": topicName}
        return {key: value for key, value in payloads.message(latest).items() if key != "phase"}

    add_tools(server, send_message)
    add_tools(server, get_messages, get_latest, read_only=True)
