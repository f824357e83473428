"""Each kind of seat in a real review."""

import json
import signal
import subprocess

import pytest

from tests.seats.harness import BREEDS, eventually, printing, program, survivors
from tests.support.model_server import KEY, Fail, Say, Use
from tests.support.repos import BIN

BUG = {"path": "auth.py", "line": 1, "severity": "high", "title": "Tokens expire at once"}
FLAGGED = {"findings": [BUG | {"body": "TOKEN_TTL is 0, so every login fails."}]}
CLEAN = {"findings": []}


@pytest.fixture
def configure(repo, tmp_path):
    repo.commit({"login.py": "from auth import TOKEN_TTL\n"})
    repo.branch("work", {"auth.py": "TOKEN_TTL = 0\n" + "# padding\n" * 1_000})

    def write(*seats, **keys):
        named = [{"name": f"seat{index}", **seat} for index, seat in enumerate(seats)]
        (tmp_path / "panel.yml").write_text(json.dumps({"seats": named, "checks": [], **keys}))
        return "--config", tmp_path / "panel.yml"

    return write


def test_five_kinds_of_seat_agree(repo, configure, server, env):
    def script(call):
        return FLAGGED if call.tool_results else Use("search", {"pattern": "TOKEN_TTL"})

    server.script, folder = script, env["PATH"].partition(":")[0]
    program(folder, "claude", printing({"structured_output": FLAGGED, "total_cost_usd": 1}))
    item = {"type": "agent_message", "text": json.dumps(FLAGGED)}
    events = [{"type": "item.completed", "item": item}, {"type": "turn.completed"}]
    program(folder, "codex", "\n".join(map(printing, events)))
    house = program(folder, "house", printing(FLAGGED | {"cost_usd": 2}))
    models = ["anthropic:claude-sonnet-5-6", "openai:gpt-5.5", "claude-code", "codex"]
    config = configure(*({"model": m} for m in models), {"command": [house]}, budget_usd=50)
    report = repo.review(*config, env=server.environ)
    (finding,) = report["findings"]
    assert (report["exit"], len(finding["upheld_by"])) == (1, 5)
    assert 3 < report["cost_usd"] < 3.5
    assert sum("login.py:1:" in "".join(call.tool_results) for call in server.calls) == 2


def test_failed_seats_are_named_and_never_approve(repo, configure, server):
    replies = {
        "fenced": f"Hello!\n```json\n{json.dumps(CLEAN)}\n```",
        "cut": json.dumps(FLAGGED)[:40],
        "prose": "No findings.",
        "refusing": Say(CLEAN, stop="refusal"),
        "locked": Fail(401, f"Bad key {KEY}"),
    }
    server.script = lambda call: replies[call.model]
    config = configure(*({"model": f"openai:{name}"} for name in replies))
    report = repo.review(*config, env=server.environ)
    assert (report["exit"], report["verdict"]) == (3, "incomplete")
    assert [seat["status"] for seat in report["seats"]] == ["approved"] + ["failed"] * 4
    assert len({seat["error"] for seat in report["seats"]}) == 5
    assert KEY not in json.dumps(report)


def test_both_rounds_read_the_diff_from_the_cache(repo, configure, server):
    def script(call):
        if call.task == "vote":
            return {"votes": [{"id": "F1", "vote": "uphold", "reason": "It is 0."}]}
        return FLAGGED if "The lone focus" in call.prompt else CLEAN

    server.script = script
    focuses = ["The lone focus", "Another", "A third"]
    config = configure(*({"model": "anthropic:claude-sonnet-5-6", "focus": f} for f in focuses))
    assert repo.review(*config, env=server.environ)["rounds"] == 2
    server.calls.sort(key=lambda call: call.at)
    prefix = server.calls[0].usage.cache_write
    assert prefix > 2_000
    assert [call.usage.cache_read for call in server.calls[3:]] == [prefix] * 3


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_a_review(repo, configure, tmp_path, stop):
    config = configure({"command": [program(tmp_path, "seat", BREEDS + "time.sleep(60)")]})
    command = [BIN / "roundtable-bot", "local", *config]
    with subprocess.Popen(command, cwd=repo.path, stderr=subprocess.DEVNULL) as run:
        eventually((repo.path / "pids").exists)
        assert len(survivors(repo.path)) == 3
        run.send_signal(stop)
    assert run.returncode != 0
    eventually(lambda: not survivors(repo.path))
