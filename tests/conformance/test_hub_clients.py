"""The hub as outside programs see it: the MCP inspector, the protocol's suite, and real clients."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.hub.support import Served
from tests.support.namespace import TOP, isolated
from tests.support.repos import BIN

pytestmark = pytest.mark.conformance

TOOLS = TOP / ".tools" / "hub"
CLIS = TOP / ".tools" / "coding-clis" / "node_modules" / ".bin"
# The others need the suite's own example tools, prompts and resources.
SCENARIOS = ["server-initialize", "ping", "tools-list", "prompts-list", "dns-rebinding-protection"]


def run(repo, program, *args):
    path = f"{TOOLS}/node/bin:{TOOLS}/node_modules/.bin:{CLIS}:{repo.env['PATH']}"
    done = subprocess.run(
        [program, *map(str, args)],
        cwd=repo.path,
        env={**repo.env, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@isolated
def test_the_inspector_drives_a_round_over_http_and_stdio(repo, env):
    def call(target, tool, **arguments):
        pairs = [
            word for item in arguments.items() for word in ("--tool-arg", "{}={}".format(*item))
        ]
        method = ("--method", "tools/call", "--tool-name", tool)
        result = json.loads(run(repo, "mcp-inspector-cli", "--cli", *target, *method, *pairs))
        (block,) = result["content"]
        return block["text"] if result.get("isError") else json.loads(block["text"])

    # The inspector would take `--stdio` for a flag of its own.
    script = repo.path.parent / "serve.sh"
    script.write_text(f"exec {BIN}/roundtable-bot serve --stdio\n")
    with Served(repo) as served:
        http, stdio = (f"{served.url}/mcp", "--transport", "http"), ("sh", script)
        assert call(http, "create_topic", name="t", phases="ONLY")["status"] == "created"
        call(http, "register_agent", topicName="t", agentName="p", role="planner")
        call(stdio, "register_agent", topicName="t", agentName="r", role="reviewer")
        said = {"topicName": "t", "content": "Words."}
        call(http, "send_message", senderName="p", type="PLAN", lastSeenMessageId=0, **said)
        vote = {"senderName": "r", "type": "APPROVAL", **said}
        assert "STALE_STATE:" in call(http, "send_message", lastSeenMessageId=0, **vote)
        assert (
            call(stdio, "send_message", lastSeenMessageId=1, **vote)["topicStatus"] == "COMPLETED"
        )


@isolated
def test_the_protocols_scenarios_pass(repo, env):
    with Served(repo) as served:
        for scenario in SCENARIOS:
            said = run(
                repo, "conformance", "server", "--url", f"{served.url}/mcp", "--scenario", scenario
            )
            assert " 0 failed" in said and "Passed: 0/" not in said, said


@isolated
def test_claude_and_codex_read_what_install_writes(repo, env):
    run(repo, "roundtable-bot", "install")
    assert "Args: serve --stdio" in run(repo, "claude", "mcp", "get", "roundtable")
    (listed,) = json.loads(run(repo, "codex", "mcp", "list", "--json"))
    assert (listed["name"], listed["transport"]["args"]) == ("roundtable", ["serve", "--stdio"])
    assert "ANTHROPIC_API_KEY" in listed["transport"]["env_vars"]

    url = "http://127.0.0.1:4545/mcp"
    said = run(repo, "roundtable-bot", "install", "--use-claude-cli", "--url", url)
    assert "claude mcp add" in said
    settings = json.loads((Path(env["HOME"]) / ".claude.json").read_text())
    assert settings["mcpServers"] == {"roundtable": {"type": "http", "url": url}}
