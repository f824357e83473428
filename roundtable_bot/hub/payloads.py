"""The JSON replies of the MCP tools and REST routes. Their keys are public and must not change."""

from collections.abc import Mapping
from typing import Any

from roundtable_bot.core.table.state import Agent, Table, TableMessage
from roundtable_bot.errors import LogError
from roundtable_bot.log.codec import timestamp

Json = dict[str, Any]


def message(posted: TableMessage) -> Json:
    return {
        "id": posted.id,
        "senderName": posted.sender,
        "senderRole": posted.role,
        "type": posted.kind,
        "phase": posted.phase,
        "round": posted.round,
        "content": posted.content,
        "createdAt": timestamp(posted.at),
    }


def _description(table: Table) -> Json:
    return {"description": table.description} if table.description else {}


def listed(table: Table) -> Json:
    return {
        "name": table.name,
        "status": table.status,
        "currentRound": table.round_number,
        "quorumPolicy": table.policy.upper(),
        **_description(table),
    }


def status(table: Table) -> Json:
    return {
        **listed(table),
        "currentPhase": table.phase,
        "phaseProgress": table.progress,
        "phases": table.phases,
        "lockedByAgent": table.planner,
        "agents": [{**_member(agent), "active": True} for agent in table.agents.values()],
        "messageCount": len(table.messages),
    }


def membership(table: Table, agent: Agent) -> Json:
    return {
        "topicName": table.name,
        "role": agent.role,
        "topicStatus": table.status,
        "currentRound": table.round_number,
        "autoPilotEnabled": agent.auto_pilot,
        "joinedAtRound": agent.joined_at_round,
        **_description(table),
    }


def registered(agent: Agent) -> Json:
    return {**_member(agent), "registeredAt": timestamp(agent.registered_at)}


def unregistered(topic: str, agent: str) -> Json:
    return {"status": "unregistered", "agent": agent, "topic": topic}


def released(table: Table) -> Json:
    return {"status": "approved", "topic": table.name, "newTopicStatus": table.status}


def rest_summary(table: Table) -> Json:
    return {
        **listed(table),
        "description": table.description,
        "currentPhase": table.phase,
        "phases": table.phases,
        "agentCount": len(table.agents),
        "messageCount": len(table.messages),
        "createdAt": timestamp(table.created_at),
    }


def rest_detail(table: Table) -> Json:
    return {
        **rest_summary(table),
        "lockedByAgent": table.planner,
        "phaseProgress": table.progress,
        "roundTimeoutSeconds": table.timeout_seconds,
    }


def rest_agent(agent: Agent, last_seen: float) -> Json:
    return {
        **registered(agent),
        "active": True,
        "autoPilotEnabled": agent.auto_pilot,
        "lastPolledAt": timestamp(last_seen),
    }


def _member(agent: Agent) -> Json:
    return {"name": agent.name, "role": agent.role, "joinedAtRound": agent.joined_at_round}


def unreadable(damaged: Mapping[str, LogError]) -> list[Json]:
    """A damaged topic is listed by its id, so that it does not pass for a deleted one."""
    return [
        {"name": topic, "status": "UNREADABLE", "description": str(error)}
        for topic, error in damaged.items()
    ]
