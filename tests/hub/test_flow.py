"""The whole flow through the SDK's client, on each transport and protocol."""

import re
from contextlib import ExitStack

import pytest
from mcp.types import ElicitResult

from tests.hub.support import Served, ToolFailed, Topic, connected, stdio

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z")


@pytest.mark.parametrize(
    ("transport", "mode"),
    [
        ("http", "auto"),
        ("stdio", "legacy"),
        pytest.param("http", "legacy", marks=pytest.mark.stress),
        pytest.param("stdio", "auto", marks=pytest.mark.stress),
    ],
)
def test_two_agents_and_a_person_take_a_topic_to_its_end(repo, transport, mode):
    questions, answers = [], [("decline", None), ("accept", {"confirm": False})]
    answers += [("accept", {"confirm": True}), ("accept", {})]

    async def person(context, question):
        questions.append(question.message)
        action, content = answers.pop(0)
        return ElicitResult(action=action, content=content)

    with ExitStack() as stack:
        target = stdio(repo)
        if transport == "http":
            target = f"{stack.enter_context(Served(repo)).url}/mcp"
        first = stack.enter_context(connected(target, mode=mode, elicitation_callback=person))
        second = stack.enter_context(connected(target, mode=mode))
        assert (first.client.protocol_version >= "2026") == (mode == "auto")
        planner, reviewer = Topic(first, "login"), Topic(second, "login")

        assert first.create_topic(name="login", description="Add a login.") == {
            "status": "created",
            "name": "login",
            "id": 1,
            "phases": ["PLANNING", "IMPLEMENTATION"],
            "currentPhase": "PLANNING",
            "quorumPolicy": "ALL",
            "roundTimeoutSeconds": 300,
            "topicStatus": "WAITING_FOR_INPUT",
        }
        planner.join("p", "planner")
        assert reviewer.join("r") == {
            "status": "registered",
            "agent": "r",
            "role": "reviewer",
            "topic": "login",
            "joinedAtRound": 0,
        }
        assert planner.set_breakpoint(atPhase="approved") == {
            "status": "breakpoint_set",
            "topic": "login",
            "atPhase": "APPROVED",
        }
        assert 'type: "PLAN"' in planner.next_action("p")

        waiting = second.soon("auto_pilot", topicName="login", agentName="r", waitSeconds=100)
        assert planner.send("p", "plan", "Use bcrypt.") == {
            "status": "sent",
            "messageId": 1,
            "round": 0,
            "topicStatus": "IN_REVIEW",
        }
        assert "CONTENT TO REVIEW:\n---\nUse bcrypt.\n---" in waiting.result(30)
        assert reviewer.say("r", "REJECTION", "No rate limit.") == "REVISION_REQUESTED"
        revise = planner.next_action("p", lastSeenMessageId=1)
        assert "No rate limit." in revise and 'type: "REVISION"' in revise
        assert planner.say("p", "REVISION") == "IN_REVIEW"
        assert reviewer.say("r", "APPROVAL") == "BREAKPOINT"
        assert "BREAKPOINT" in planner.next_action("p")

        with pytest.raises(ToolFailed, match=r"admin page.*roundtable-bot approve login"):
            reviewer.approve()
        for _ in range(2):
            with pytest.raises(ToolFailed, match="did not agree"):
                planner.approve()
        assert planner.approve() == {
            "status": "approved",
            "topic": "login",
            "newTopicStatus": "WAITING_FOR_INPUT",
        }
        assert planner.remove_breakpoint(atPhase="APPROVED")["status"] == "breakpoint_removed"
        assert len(questions) == 4 and all('"login"' in question for question in questions)

        assert planner.say("p", "PLAN") == "IN_REVIEW"
        assert reviewer.say("r", "APPROVAL") == "COMPLETED"
        assert planner.next_action("p").startswith("DONE.")
        assert reviewer.get_topic_status() == {
            "name": "login",
            "status": "COMPLETED",
            "currentPhase": "IMPLEMENTATION",
            "phaseProgress": "2 of 2",
            "phases": ["PLANNING", "IMPLEMENTATION"],
            "currentRound": 3,
            "quorumPolicy": "ALL",
            "lockedByAgent": "p",
            "description": "Add a login.",
            "agents": [
                {"name": "p", "role": "planner", "active": True, "joinedAtRound": 0},
                {"name": "r", "role": "reviewer", "active": True, "joinedAtRound": 0},
            ],
            "messageCount": 8,
        }
        messages = reviewer.messages()
        assert all(TIME.fullmatch(message["createdAt"]) for message in messages)
        assert [
            (m["id"], m["senderName"], m["type"], m["phase"], m["round"]) for m in messages
        ] == [
            (1, "p", "PLAN", "PLANNING", 0),
            (2, "r", "REJECTION", "PLANNING", 1),
            (3, "p", "REVISION", "PLANNING", 1),
            (4, "r", "APPROVAL", "PLANNING", 2),
            (5, "system", "SYSTEM", "PLANNING", 2),
            (6, "system", "SYSTEM", "IMPLEMENTATION", 2),
            (7, "p", "PLAN", "IMPLEMENTATION", 2),
            (8, "r", "APPROVAL", "IMPLEMENTATION", 3),
        ]
    assert repo.git("status", "--porcelain") == ""
