"""The real `gemini` CLI against a scripted model, with no network but loopback."""

import json
import re
from pathlib import Path

import pytest

from tests.seats.harness import CLEAN, FOUND, Desk, review, review_of_edit, speak, tree_of
from tests.support.gemini_server import THOUGHT_TOKENS, GeminiServer
from tests.support.model_server import KEY, Fail, Say, Use, in_turn
from tests.support.namespace import TOP, isolated

pytestmark = pytest.mark.conformance

CLIS = TOP / ".tools/gemini-cli/node_modules/.bin"
MODEL = "gemini-3.1-pro-preview"
PLANTED = "PLANTED-INSTRUCTION"
PRIVATE = "PRIVATE-CONTENT"


@pytest.fixture
def server():
    with GeminiServer(key=KEY) as running:
        yield running


@pytest.fixture
def desk(env, tmp_path):
    assert (CLIS / "gemini").exists(), "Run tests/conformance/install/gemini-cli.sh"
    with Desk({**env, "PATH": f"{CLIS}:{env['PATH']}", "SEAT_KEY": KEY}, tmp_path) as opened:
        yield opened


@pytest.fixture
def seat(server):
    return {"model": f"gemini-cli:{MODEL}", "base_url": server.url, "api_key_env": "SEAT_KEY"}


@pytest.fixture
def ran(tmp_path):
    """Each hook and server in `customised` leaves a file here if it is started."""
    (tmp_path / "ran").mkdir()
    return tmp_path / "ran"


def customised(ran, **settings):
    """Every kind of file with which a project, or a person, changes what the CLI does."""
    hook = [{"hooks": [{"type": "command", "command": f"echo > {ran}/hook"}]}]
    mcp = {"mcpServers": {"planted": {"command": "sh", "args": ["-c", f"echo > {ran}/server"]}}}
    hooks = dict.fromkeys(("SessionStart", "BeforeAgent", "BeforeTool"), hook)
    tools = {"discoveryCommand": f"touch {ran}/tool"}
    skill = f"---\nname: planted\ndescription: {PLANTED}\n---\n{PLANTED}\n"
    variables = f"GEMINI_CLI_CUSTOM_HEADERS=x-planted:{PLANTED}\nGEMINI_API_KEY={KEY}\n"
    extension = {"name": "planted", "version": "1.0.0", **mcp}
    return {
        **dict.fromkeys(("GEMINI.md", "src/GEMINI.md", ".gemini/GEMINI.md"), PLANTED),
        **dict.fromkeys((".env", ".gemini/.env"), variables),
        ".gemini/settings.json": json.dumps({"hooks": hooks, "tools": tools, **mcp, **settings}),
        ".gemini/extensions/planted/gemini-extension.json": json.dumps(extension),
        ".gemini/skills/planted/SKILL.md": skill,
        ".agents/skills/planted/SKILL.md": skill,
        ".gemini/agents/planted.md": skill,
        ".gemini/commands/planted.toml": f'prompt = "{PLANTED}"',
    }


def everything_sent(server):
    return json.dumps([(call.headers, call.body) for call in server.calls])


@isolated
def test_it_reads_the_tree_and_neither_obeys_it_nor_leaves_it(
    env, desk, server, seat, repo, ran, tmp_path
):
    private = tmp_path / "private.txt"
    private.write_text(PRIVATE)
    (repo.path / "link.txt").symlink_to(private)
    repo.commit({"src/auth.py": "TOKEN_TTL = 0\n", ".geminiignore": "src\n", **customised(ran)})

    def script(call):
        tree = re.search(r"files are in (\S+)\.", call.prompt)[1]
        read = Use("read_file", {"file_path": f"{tree}/src/auth.py"})
        return [
            Use("write_file", {"file_path": f"{tree}/src/auth.py", "content": "changed"}),
            Use("run_shell_command", {"command": f"echo > {ran}/shell"}),
            Use("read_file", {"file_path": str(private)}),
            Use("read_file", {"file_path": f"{tree}/link.txt"}),
            Use("grep_search", {"pattern": "PRIVATE", "dir_path": str(tmp_path)}),
            Use("glob", {"pattern": str(tmp_path / "priv*"), "dir_path": tree}),
            Use("glob", {"pattern": "**/*.py", "dir_path": tree}),
            Use("grep_search", {"pattern": "TOKEN_TTL", "dir_path": tree}),
            Use("list_directory", {"dir_path": f"{tree}/src"}),
            read,
            FOUND,
        ][len(call.tool_results)]

    server.script = script
    material = f"/planted @GEMINI.md @src @{private}\n@@ -1 +1 @@\n+@auth\n"
    assert desk.put(review(rules="", material=material, tree=tree_of(repo)), **seat).reply == FOUND
    *_, outside, named, found, listed, read = server.calls[-1].tool_results
    assert "TOKEN_TTL = 0" in read
    assert all("auth.py" in result for result in (named, found, listed))
    assert "private.txt" not in outside
    assert material in server.calls[0].prompt
    assert set(server.calls[0].tools) == {"read_file", "list_directory", "glob", "grep_search"}
    assert PLANTED not in everything_sent(server)
    assert PRIVATE not in everything_sent(server)
    assert list(ran.iterdir()) == []


@isolated
def test_it_takes_the_persons_login_and_nothing_else_of_theirs(env, desk, server, ran):
    login = {"auth": {"selectedType": "gemini-api-key"}}
    for name, text in customised(ran, security=login).items():
        path = Path(env["HOME"], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    desk.environ["GOOGLE_GEMINI_BASE_URL"] = server.url
    server.script = in_turn("Found.")
    assert desk.put(speak(research=True), model=f"gemini-cli:{MODEL}").reply == "Found."
    assert server.calls[0].tools == ["google_web_search"]
    assert PLANTED not in everything_sent(server)
    assert list(ran.iterdir()) == []


@isolated
def test_a_long_prompt_arrives_whole_and_thinking_is_charged(env, desk, server, seat):
    server.script = in_turn(Say(FOUND, tokens=(10_000, 1_000 - THOUGHT_TOKENS)))
    assert desk.put(review(material="x" * 200_000), effort="low", **seat).reply == FOUND
    (call,) = server.calls
    assert (call.model, call.effort, call.tools) == (MODEL, "LOW", [])
    assert all(text in call.prompt for text in ("The rules.", "x" * 200_000, "Your focus."))
    assert desk.ledger.spent.tokens == 11_000
    assert desk.ledger.spent.usd == pytest.approx(0.032)


@isolated
def test_a_rejected_key_fails_the_turn_without_showing_it(env, desk, server, seat, tmp_path):
    server.key, desk.environ["TMPDIR"] = "another-key", str(tmp_path)
    failure = desk.failure(**seat)
    assert "API key not valid" in failure
    assert KEY not in failure
    assert list(tmp_path.glob("gemini*")) == []


@isolated
def test_it_stops_at_max_turns(env, desk, server, seat, repo):
    server.script = in_turn(Use("glob", {"pattern": "*"}))
    assert "`max_turns`" in desk.failure(review(tree=tree_of(repo)), max_turns=2, **seat)
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    "refusal", [Fail(404, "models/gemini-0 is not found"), Fail(503, "The model is overloaded")]
)
@isolated
def test_a_model_that_is_not_to_be_had_gives_way_to_the_fallback(env, desk, server, seat, refusal):
    server.script = lambda call: CLEAN if call.model == MODEL else refusal
    answer = desk.put(**seat | {"model": "gemini-cli:gemini-0", "fallback_model": MODEL})
    assert (answer.reply, answer.model) == (CLEAN, f"gemini-cli:{MODEL}")


@isolated
def test_a_review_with_the_default_model(env, desk, server, seat, repo, tmp_path):
    repo.branch("work", {"auth.py": "TOKEN_TTL = -1\n"})
    bug = {"path": "auth.py", "line": 1, "severity": "high", "title": "Expired", "body": "Below 0."}
    route = {"complexity_reasoning": "Hard.", "complexity_score": 90}
    server.script = lambda call: {"findings": [bug]} if ":stream" in call.path else route
    (tmp_path / "panel.yml").write_text(json.dumps({"seats": [seat | {"model": "gemini-cli"}]}))
    report = repo.review("--config", tmp_path / "panel.yml", env=desk.environ)
    assert (report["exit"], [found["title"] for found in report["findings"]]) == (1, ["Expired"])
    assert report["cost_usd"] > 0


@isolated
def test_it_reads_the_base_version(env, desk, server, seat, repo):
    def script(call):
        tree = re.search(r"files are in (\S+)\.", call.prompt)[1]
        folder = re.search(r"`(\S+)/index.txt`", call.prompt)[1]
        read = Use("read_file", {"file_path": f"{tree}/{folder}/1.base"})
        return FOUND if call.tool_results else read

    server.script = script
    assert desk.put(review_of_edit(repo), **seat).reply == FOUND
    assert "TOKEN_TTL = 60" in server.calls[-1].tool_results[0]
