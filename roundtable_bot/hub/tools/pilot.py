"""Auto-pilot: one call that tells an agent what happened and what to do next."""

import re
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from roundtable_bot.core.table.members import SwitchAutoPilot
from roundtable_bot.core.table.messages import action_for
from roundtable_bot.core.table.state import Table
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.tools.base import AgentName, Omittable, TopicName, WaitSeconds, add_tools
from roundtable_bot.hub.tools.waiting import when_ready
from roundtable_bot.log.codec import json_text
from roundtable_bot.render import render

Cursor = Annotated[
    int,
    Field(description="The id that the last reply gave you. Later messages are shown."),
    Omittable,
]

_LAYOUT = re.compile(
    r"=(?== (?:AUTO-PILOT STATUS|YOUR NEXT ACTION|NO NEW MESSAGES|NEW MESSAGES \(\d+\)) ==)"
    r"|^\[(?=#\d+\] )|^ACTION(?=: Call )",
    re.MULTILINE,
)


def _quoted(text: str) -> str:
    """Escape an agent's text, so that it cannot pass for the hub's headings and instructions."""
    return _LAYOUT.sub("\\g<0>\u200b", text)


def _text(template: str, **values: object) -> str:
    return render(f"hub/{template}.txt", quoted=_quoted, json=json_text, **values).strip()


def register(server: MCPServer, hub: Hub) -> None:
    def switch(topic: str, agent: str, enabled: bool) -> str:
        hub.tables.submit(topic, SwitchAutoPilot(agent, enabled))
        return _text("pilot-switched", topic=topic, agent=agent, enabled=enabled)

    def start_auto_pilot(topicName: TopicName, agentName: AgentName) -> str:
        """Turn auto-pilot on for a registered agent. Then call auto_pilot in a loop."""
        return switch(topicName, agentName, True)

    def stop_auto_pilot(topicName: TopicName, agentName: AgentName) -> str:
        """Turn auto-pilot off. The agent stays registered."""
        return switch(topicName, agentName, False)

    async def auto_pilot(
        topicName: TopicName,
        agentName: AgentName,
        lastSeenMessageId: Cursor = 0,
        waitSeconds: WaitSeconds = 0,
    ) -> str:
        """Get the new messages and your next action. Do as it says, then call it again, until it
        says DONE or STOP. With waitSeconds it returns as soon as there is something to do."""

        def poll(table: Table) -> tuple[str, bool]:
            action = action_for(table, agentName)
            if action == "stop":
                return _text("pilot-stop", registered=agentName in table.agents), True
            hub.presence.record_poll(table, agentName)
            new = table.since(lastSeenMessageId)
            reply = _text(
                "pilot",
                table=table,
                agent=table.agents[agentName],
                action=action,
                new=new,
                cursor=new[-1].id if new else lastSeenMessageId,
            )
            spoken_to = any(each.kind == "CHAT" and each.sender != agentName for each in new)
            return reply, action != "wait" or spoken_to

        return await when_ready(hub, topicName, waitSeconds, poll)

    add_tools(server, start_auto_pilot, stop_auto_pilot)
    add_tools(server, auto_pilot, read_only=True)
