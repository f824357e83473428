"""The story at the hub: an agent submits a plan over MCP, and revises it until the seats agree."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.faults import oracle
from tests.faults.model import text_of, version_in
from tests.faults.runs import LONGEST_RUN_SECONDS, Hung
from tests.faults.story import RACERS, Story

APPROVED = "approved"
SUBMISSIONS = ("PLAN", "REVISION")


class Failed(Exception):
    """The hub refused the call, or died."""


class Agent:
    """A client of `serve --stdio`, in plain JSON-RPC so that it survives the server's death."""

    def __init__(self, run):
        self.run, self._id = run, 0

    def greet(self):
        about = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "faults", "version": "1"}}
        self._ask("initialize", {**about, "capabilities": {}})
        self._send({"method": "notifications/initialized"})

    def call(self, tool, **arguments):
        arguments = arguments if tool == "create_topic" else {"topicName": "t", **arguments}
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise Failed(result["content"][0]["text"])
        return json.loads(result["content"][0]["text"])

    def status(self):
        topic = self.call("get_topic_status")
        return topic["status"] if topic["currentPhase"] == "PLANNING" else APPROVED

    def _ask(self, method, params):
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params})
        if not (line := self.run.stdout.readline()).endswith(b"\n"):
            raise Failed("the server died")
        return json.loads(line)["result"]

    def _send(self, message):
        try:
            self.run.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        except BrokenPipeError:
            raise Failed("the server died") from None


class Table(Story):
    path = None

    def __init__(self, schedule, stage):
        super().__init__(schedule, stage)
        self.repo, self._acknowledged = self.local_repo(), set()
        # Those of the present step.
        self._servers = ()

    def push(self, version):
        """The agent writes each version."""

    def attempt(self, faults):
        sessions = self._servers = {}

        def start(traps):
            run = self.start("serve", "--stdio", faults=traps)
            sessions[run] = agents.submit(self._join_and_submit, Agent(run))
            return run

        def finish(run):
            try:
                with suppress(Failed):
                    sessions[run].result(LONGEST_RUN_SECONDS)
            except TimeoutError:
                for each in sessions:
                    each.kill()
                raise Hung("the hub kept an agent waiting") from None
            self._stop(run)

        with ThreadPoolExecutor(RACERS) as agents:
            self.deliver(faults, start, finish)

    def heal(self):
        agent, self._servers = Agent(self.start("serve", "--stdio")), ()
        try:
            self._join_and_submit(agent)
            # The round that was cut short may be lost to a failed seat, and the next to a finding.
            status = [self._take_a_round(agent) for _ in range(2)][-1]
            messages = agent.call("get_messages")["messages"]
        except Failed as failure:
            self.require(False, oracle.UNHEALED, str(failure))
            return
        finally:
            self._stop(agent.run)
        self.require(status == APPROVED, oracle.UNHEALED, f"the topic is {status}")
        lost = self._acknowledged - {(m["id"], m["content"]) for m in messages}
        self.require(not lost, oracle.LOST, str(lost))
        said = [m["content"] for m in messages if m["type"] in (*SUBMISSIONS, "CHAT")]
        votes = [m for m in messages if m["type"] in ("APPROVAL", "REJECTION")]
        doubled = oracle.repeated([*said, *((m["senderName"], m["round"]) for m in votes)])
        self.require(not doubled, oracle.DOUBLED, str(doubled))

    def why_not_green(self, replies, version, at):
        return oracle.why_not_green_at_a_table(replies, version, self.schedule.quorum)

    def _stop(self, run):
        # A seat that the quorum did not wait for may still be at work.
        run.harms.add("the hub's stop")
        run.wait()

    def _join_and_submit(self, agent):
        """Each step is tried again blindly, as by an agent that never saw its answer."""
        agent.greet()
        with suppress(Failed):
            agent.call("create_topic", name="t", quorumPolicy=self.schedule.quorum)
        with suppress(Failed):
            agent.call("register_agent", agentName="p", role="planner")
        with suppress(Failed):
            agent.call("seat_panel")
        with suppress(Failed):
            seen = agent.call("get_latest").get("id", 0)
            self._say(agent, "CHAT", f"Here is agent {id(agent.run)}.", seen)
        self._take_a_round(agent)

    def _take_a_round(self, agent):
        deadline = time.monotonic() + LONGEST_RUN_SECONDS
        while True:
            status = agent.status()
            version, seen = self._read(agent)
            if status in ("IN_REVIEW", APPROVED):
                break
            try:
                self._say(agent, SUBMISSIONS[bool(version)], text_of(version + 1).strip(), seen)
                break
            except Failed as failure:
                if "STALE_STATE" not in str(failure):
                    raise
        while (status := agent.status()) == "IN_REVIEW":
            # The harness makes room only after this step, so there is no point in waiting.
            if self._is_out_of_room():
                time.sleep(0.5)
                return status
            if time.monotonic() > deadline:
                raise Hung("the round did not end")
            with suppress(Failed):
                seen = self._read(agent)[1]
                agent.call("get_messages", sinceId=seen, waitSeconds=1)
        if status == APPROVED:
            at = time.monotonic()
            self.greens.append((self._read(agent)[0], at))
        return status

    def _is_out_of_room(self):
        fired_traps = {kind for run in list(self._servers) for kind in run.fired_traps()}
        return bool(fired_traps & {"disk full", "file size limit"})

    def _read(self, agent):
        """The latest version that was submitted, and the latest message's id."""
        messages = agent.call("get_messages")["messages"]
        submitted = " ".join(m["content"] for m in messages if m["type"] in SUBMISSIONS)
        return version_in(submitted), max((m["id"] for m in messages), default=0)

    def _say(self, agent, kind, text, seen):
        message = {"type": kind, "content": text, "lastSeenMessageId": seen}
        sent = agent.call("send_message", senderName="p", **message)
        self._acknowledged.add((sent["messageId"], text))
