"""Tools for topics and the agents at them."""

from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from roundtable_bot.core.table.inputs import one_of
from roundtable_bot.core.table.members import Join, Leave
from roundtable_bot.core.table.state import POLICIES
from roundtable_bot.core.table.topics import OpenTable
from roundtable_bot.hub import payloads
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.payloads import Json
from roundtable_bot.hub.tools.base import AgentName, Omittable, TopicName, add_tools

DEFAULT_PHASES = "PLANNING,IMPLEMENTATION"

NewName = Annotated[str, Field(description="A name that no other topic has.")]
Description = Annotated[str, Field(description="What the work is."), Omittable]
QuorumPolicy = Annotated[
    str,
    Field(description="Who must approve a round: ALL, MAJORITY (more than half) or ANY_ONE."),
    Omittable,
]
Timeout = Annotated[
    int,
    Field(description="Seconds that reviewers have to vote. Silence never approves."),
    Omittable,
]
Phases = Annotated[str, Field(description="The phases in order, separated by commas."), Omittable]
NewAgent = Annotated[str, Field(description="Your name here. Use it in every later call.")]
Role = Annotated[
    str,
    Field(description="planner (one per topic), reviewer, or any other role, which also reviews."),
]


def register(server: MCPServer, hub: Hub) -> None:
    tables = hub.tables

    def create_topic(
        name: NewName,
        description: Description = "",
        quorumPolicy: QuorumPolicy = "ALL",
        roundTimeoutSeconds: Timeout = 300,
        phases: Phases = DEFAULT_PHASES,
    ) -> Json:
        """Create a topic: a piece of work that a planner submits and reviewers vote on, phase by
        phase. Then call register_agent."""
        policy = one_of("quorumPolicy", quorumPolicy, POLICIES)
        named = tuple(filter(None, map(str.strip, phases.split(","))))
        settings = (policy, roundTimeoutSeconds, named or tuple(DEFAULT_PHASES.split(",")))
        with tables.lock:
            table = tables.create(
                name, lambda id: OpenTable(id, name, description or None, *settings)
            )
            return {
                "status": "created",
                "name": table.name,
                "id": table.id,
                "phases": table.phases,
                "currentPhase": table.phase,
                "quorumPolicy": table.policy.upper(),
                "roundTimeoutSeconds": table.timeout_seconds,
                "topicStatus": table.status,
            }

    def list_topics() -> list[Json]:
        """List every topic with its status and round."""
        with tables.lock:
            listed = [payloads.listed(table) for table in tables.all()]
            return listed + payloads.unreadable(tables.cache.damaged)

    def get_topic_status(topicName: TopicName) -> Json:
        """A topic's status, phase, round, planner and agents."""
        with tables.lock:
            return payloads.status(tables.get(topicName))

    def register_agent(topicName: TopicName, agentName: NewAgent, role: Role) -> Json:
        """Join a topic. A reviewer who joins during a vote takes part from the next round."""
        with tables.lock:
            agent = tables.submit(topicName, Join(agentName, role)).agents[agentName]
            return {
                "status": "registered",
                "agent": agent.name,
                "role": agent.role,
                "topic": topicName,
                "joinedAtRound": agent.joined_at_round,
            }

    def unregister_agent(topicName: TopicName, agentName: AgentName) -> Json:
        """Leave a topic. A vote that you still owe drops out of the count."""
        tables.submit(topicName, Leave(agentName))
        return payloads.unregistered(topicName, agentName)

    def list_agents(topicName: TopicName) -> list[Json]:
        """List the agents on a topic."""
        with tables.lock:
            return [payloads.registered(agent) for agent in tables.get(topicName).agents.values()]

    def my_topics(agentName: AgentName) -> Json:
        """List the topics that an agent is registered on, with its role in each."""
        with tables.lock:
            topics = [
                payloads.membership(t, t.agents[agentName]) for t in tables.of_agent(agentName)
            ]
        if topics:
            return {"agent": agentName, "topicCount": len(topics), "topics": topics}
        return {"agent": agentName, "topics": [], "message": "Not registered on any topic."}

    add_tools(server, create_topic, register_agent, unregister_agent)
    add_tools(server, list_topics, get_topic_status, list_agents, my_topics, read_only=True)
