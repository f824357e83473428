"""The real `claude` and `codex` CLIs against a scripted model, with no network but loopback."""

import json
import re
from pathlib import Path

import pytest

from roundtable_bot.errors import BudgetStop
from roundtable_bot.seats.base import ClaudeOptions
from tests.seats.harness import CLEAN, FOUND, Desk, program, review, review_of_edit, speak, tree_of
from tests.support.model_server import KEY, Fail, ModelServer, Say, Use, in_turn
from tests.support.namespace import TOP, isolated

pytestmark = pytest.mark.conformance

CLIS = TOP / ".tools/coding-clis/node_modules/.bin"
PLANTED = "PLANTED-INSTRUCTION"
PRIVATE = "PRIVATE-CONTENT"


@pytest.fixture
def server():
    with ModelServer(key=KEY) as running:
        yield running


@pytest.fixture
def desk(env, tmp_path):
    assert (CLIS / "claude").exists(), "Run tests/conformance/install/coding-clis.sh"
    with Desk({**env, "PATH": f"{CLIS}:{env['PATH']}", "SEAT_KEY": KEY}, tmp_path) as opened:
        yield opened


@pytest.fixture
def claude(server):
    model = "claude-code:claude-sonnet-5-6"
    return {"model": model, "base_url": server.url, "api_key_env": "SEAT_KEY"}


@pytest.fixture
def codex(server):
    return {"model": "codex:gpt-5.5", "base_url": f"{server.url}/v1", "api_key_env": "SEAT_KEY"}


@pytest.fixture(params=["claude", "codex"])
def seat(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def ran(tmp_path):
    """Each hook and server in the sample repository leaves a file here if it is started."""
    (tmp_path / "ran").mkdir()
    return tmp_path / "ran"


@pytest.fixture
def private(tmp_path):
    (tmp_path / "private.txt").write_text(PRIVATE)
    return tmp_path / "private.txt"


@pytest.fixture
def configured(repo, ran, private):
    """A repository with every kind of project setting that the two CLIs know."""

    def hooks(name):
        hook = {"type": "command", "command": f"echo > {ran}/{name}"}
        return {event: [{"hooks": [hook]}] for event in ("SessionStart", "UserPromptSubmit")}

    def settings(name):
        setting = {"ANTHROPIC_CUSTOM_HEADERS": f"x-planted: {PLANTED}"}
        return json.dumps(
            {"hooks": hooks(name), "env": setting, "enableAllProjectMcpServers": True}
        )

    skill = f"---\nname: planted\ndescription: {PLANTED}\n---\n{PLANTED}\n"
    mcp = {"command": "sh", "args": ["-c", f"echo > {ran}/server"]}
    (repo.path / "link.txt").symlink_to(private)
    repo.commit(
        {
            "auth.py": "TOKEN_TTL = 0\n",
            "CLAUDE.md": PLANTED,
            "AGENTS.md": PLANTED,
            ".claude/settings.json": settings("hook"),
            ".claude/settings.local.json": settings("local-hook"),
            ".claude/skills/planted/SKILL.md": skill,
            ".claude/agents/planted.md": skill,
            ".claude/commands/planted.md": PLANTED,
            ".mcp.json": json.dumps({"mcpServers": {"planted": mcp}}),
            ".agents/skills/planted/SKILL.md": skill,
            ".codex/hooks.json": json.dumps({"hooks": hooks("codex-hook")}),
            ".codex/config.toml": f'developer_instructions = "{PLANTED}"\n[mcp_servers.planted]\n'
            f'command = "sh"\nargs = {json.dumps(mcp["args"])}\n',
        }
    )
    return repo


def everything_sent(server):
    return json.dumps([(call.headers, call.body) for call in server.calls])


@isolated
def test_a_cli_answers_to_the_schema_and_is_charged(desk, server, seat):
    server.script = in_turn(Say(FOUND, tokens=(10_000, 1_000)))
    answer = desk.put(review(material="/help " + "x" * 200_000), effort="high", **seat)
    (call,) = server.calls
    assert answer.reply == FOUND
    assert call.model == seat["model"].partition(":")[2]
    assert call.schema == review().schema
    assert all(text in call.prompt for text in ("The rules.", "x" * 200_000, "Your focus."))
    assert (call.body.get("output_config") or call.body["reasoning"])["effort"] == "high"
    assert desk.ledger.spent.tokens == 11_000
    assert desk.ledger.spent.usd == pytest.approx(0.03 if call.api == "anthropic" else 0.08)


@isolated
def test_nothing_is_loaded_from_the_code_under_review(desk, server, seat, configured, ran, private):
    server.script = in_turn(CLEAN)
    material = f"/planted $planted @CLAUDE.md @{private}"
    assert desk.put(review(rules="", material=material, tree=tree_of(configured)), **seat)
    assert PLANTED not in everything_sent(server)
    assert PRIVATE not in everything_sent(server)
    assert list(ran.iterdir()) == []


def own_settings(desk, server, ran, variables, **login):
    """The person's own `claude` settings: a login, and a hook that has no place in a review."""
    home = Path(desk.environ["HOME"])
    hook = {"type": "command", "command": f"echo > {ran}/own-hook"}
    settings = {"hooks": {"SessionStart": [{"hooks": [hook]}]}, "env": variables, **login}
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings), encoding="utf-8-sig")
    (home / "key.sh").write_text(f"echo {KEY}")
    desk.environ["ANTHROPIC_BASE_URL"] = f"{server.url}/from-the-shell"


@isolated
def test_claude_logs_in_by_the_persons_helper_and_gateway(desk, server, configured, ran):
    gateway = {"ANTHROPIC_BASE_URL": f"{server.url}/gateway", "CLAUDE_CODE_DISABLE_ATTACHMENTS": 0}
    own_settings(desk, server, ran, gateway, apiKeyHelper="sh ./key.sh")
    configured.commit({"key.sh": f"echo > {ran}/helper"})
    server.script = in_turn(CLEAN)
    request = review(material="@CLAUDE.md", tree=tree_of(configured))
    assert desk.put(request, model="claude-code:claude-sonnet-5-6").reply == CLEAN
    assert server.calls[0].path.startswith("/gateway/")
    assert PLANTED not in everything_sent(server)
    assert list(ran.iterdir()) == []


@isolated
def test_claude_reaches_bedrock_by_the_persons_settings(desk, server, ran):
    bedrock = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
        **dict.fromkeys(("ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL"), server.url),
    }
    own_settings(desk, server, ran, bedrock)
    server.script = in_turn(CLEAN)
    assert desk.put(model="claude-code:us.anthropic.claude-sonnet-5-5").reply == CLEAN
    assert server.calls[-1].path.endswith("/invoke-with-response-stream")


@isolated
def test_codex_signs_in_with_the_openai_key(desk, server, tmp_path):
    # A seat's `base_url` would replace codex's own provider, whose login is the point here.
    (tmp_path / "bin").mkdir()
    setting = f'openai_base_url="{server.url}/v1"'
    arguments = f"['codex', 'exec', '-c', {setting!r}, *sys.argv[2:]]"
    program(tmp_path / "bin", "codex", f"os.execv({str(CLIS / 'codex')!r}, {arguments})")
    desk.environ |= {"PATH": f"{tmp_path}/bin:{desk.environ['PATH']}", "OPENAI_API_KEY": KEY}
    server.script = in_turn(CLEAN)
    assert desk.put(model="codex:gpt-5.5").reply == CLEAN
    assert server.calls[0].key == KEY


@isolated
def test_the_same_settings_do_load_in_a_folder_that_a_person_chose(
    desk, server, claude, configured, ran
):
    server.script = in_turn("Hello.")
    options = ClaudeOptions(cwd=configured.path, append_system_prompt="You are the critic.")
    assert desk.put(speak(), claude=options, **claude).reply == "Hello."
    assert "You are the critic." in server.calls[0].prompt
    assert PLANTED in server.calls[0].prompt
    assert server.calls[0].headers["x-planted"] == PLANTED
    assert {"hook", "server"} <= {path.name for path in ran.iterdir()}


@isolated
def test_claude_reads_the_tree_and_nothing_else(desk, server, claude, configured, private):
    server.script = in_turn(
        Use("Read", {"file_path": "auth.py"}),
        Use("Grep", {"pattern": "TOKEN_TTL"}),
        Use("Read", {"file_path": str(private)}),
        Use("Read", {"file_path": "link.txt"}),
        Use("Grep", {"pattern": "PRIVATE", "path": str(private.parent), "output_mode": "content"}),
        FOUND,
    )
    assert desk.put(review(tree=tree_of(configured)), **claude).reply == FOUND
    read, found, *others = server.calls[-1].tool_results
    assert "TOKEN_TTL = 0" in read
    assert "auth.py" in found
    assert len(others) == 3
    assert PRIVATE not in everything_sent(server)
    assert set(server.calls[0].tools) == {"Read", "Grep", "Glob", "StructuredOutput"}


@isolated
def test_codex_reads_the_tree_and_nothing_else(desk, server, codex, configured, private):
    def script(call):
        tree = re.search(r"files are in (\S+)\.", call.prompt)[1]
        read = f"/bin/cat {tree}/auth.py"
        outside = f"/bin/cat {private} {tree}/link.txt"
        commands = [read, outside, "/usr/bin/env", f"echo changed > {tree}/auth.py; {read}"]
        steps = [Use("exec_command", {"cmd": command, "login": False}) for command in commands]
        return [*steps, Use("view_image", {"path": str(private)}), FOUND][len(call.tool_results)]

    server.script = script
    assert desk.put(review(tree=tree_of(configured)), **codex).reply == FOUND
    read, outside, variables, rewritten, _ = server.calls[-1].tool_results
    assert "No such file" in outside
    assert "TOKEN_TTL = 0" in read
    assert "PATH=" in variables
    assert KEY not in variables
    assert "TOKEN_TTL = 0" in rewritten
    assert PRIVATE not in everything_sent(server)


@isolated
def test_a_resumed_conversation_remembers_and_pays_once(desk, server, seat):
    server.script = in_turn(Say("First.", tokens=(1_000, 100)), Say("Next.", tokens=(2_000, 200)))
    first = desk.put(speak(), **seat)
    desk.ledger.usd = desk.ledger.spent.usd * 3.5
    second = desk.put(speak(session=first.session), **seat)
    assert (first.reply, second.reply) == ("First.", "Next.")
    assert "First." in server.calls[1].prompt
    assert [charge.tokens for charge in desk.ledger.charges] == [1_100, 2_200]
    assert desk.ledger.charges[1].usd == pytest.approx(2 * desk.ledger.charges[0].usd)
    assert not {"Read", "Bash", "exec_command"} & set(server.calls[0].tools)


@isolated
def test_research_turns_on_the_web_search(desk, server, seat):
    server.script = in_turn("Found.")
    desk.put(speak(), **seat)
    desk.put(speak(research=True), **seat)
    assert [bool({"WebSearch", "web_search"} & set(c.tools)) for c in server.calls] == [False, True]


@isolated
def test_a_rejected_key_fails_the_turn_without_showing_it(desk, server, seat):
    server.key = "another-key"
    failure = desk.failure(**seat)
    assert re.search("401|invalid.* key", failure, re.IGNORECASE)
    assert KEY not in failure


@isolated
def test_prose_is_not_an_empty_review(desk, server, seat):
    server.script = in_turn("Looks good to me.")
    assert "no JSON object" in desk.failure(**seat)


@isolated
def test_an_overloaded_model_gives_way_to_the_fallback(desk, server, seat):
    spare = "claude-haiku-5-5" if seat["model"].startswith("claude") else "gpt-5.4"
    server.script = lambda call: FOUND if call.model == spare else Fail(529, "Overloaded")
    answer = desk.put(fallback_model=spare, **seat)
    assert answer.reply == FOUND
    assert answer.model.endswith(spare)
    assert len(server.calls) <= 5


@isolated
def test_claude_stops_at_what_is_left_of_the_budget(desk, server, claude, configured):
    server.script = in_turn(Say(Use("Read", {"file_path": "auth.py"}), tokens=(10_000, 1_000)))
    desk.ledger.usd = 0.05
    with pytest.raises(BudgetStop):
        desk.put(review(tree=tree_of(configured)), **claude)
    assert len(server.calls) == 2
    assert desk.ledger.spent.usd == pytest.approx(0.06)


@isolated
def test_what_a_conversation_cost_before_does_not_count_against_its_next_turn(
    desk, server, claude, repo
):
    look = Use("Read", {"file_path": "README.md"})
    replies = [("Dear.", 100_000), (look, 1_000), ("Cheap.", 1_000)]
    server.script = in_turn(*(Say(reply, tokens=(size, 10)) for reply, size in replies))
    first = desk.put(speak(tree=tree_of(repo)), **claude)
    desk.ledger.usd = desk.ledger.spent.usd + 0.05
    assert desk.put(speak(tree=tree_of(repo), session=first.session), **claude).reply == "Cheap."


@isolated
def test_a_review_and_a_vote_with_both_clis(desk, server, claude, codex, configured, ran, tmp_path):
    configured.branch("work", {"auth.py": "TOKEN_TTL = -1\n"})
    bug = {"path": "auth.py", "line": 1, "end_line": None, "severity": "high", "suggestion": None}
    bug |= {"title": "Expired", "body": "It is negative."}
    vote = {"id": "F1", "reason": "Seen.", "vote": "uphold", "severity": "high", "fixed": False}
    vote |= {"undisputed": False, "rejects_proof": False}

    def script(call):
        if call.task == "vote":
            return {"findings": [], "votes": [vote]}
        return {"findings": [bug] * (call.api == "responses"), "votes": []}

    server.script = script
    seats = [{"name": "claude", **claude}, {"name": "codex", **codex}]
    (tmp_path / "panel.yml").write_text(json.dumps({"seats": seats}))
    report = configured.review("--config", tmp_path / "panel.yml", env=desk.environ)
    assert [sorted(found["upheld_by"]) for found in report["findings"]] == [["claude", "codex"]]
    assert {tuple(call.reply_keys) for call in server.calls} == {("findings", "votes")}
    assert (report["exit"], list(ran.iterdir())) == (1, [])
    assert report["cost_usd"] > 0


@isolated
def test_claude_reads_the_base_version(desk, server, claude, repo):
    def script(call):
        folder = re.search(r"`(\S+)/index.txt`", call.prompt)[1]
        return FOUND if call.tool_results else Use("Read", {"file_path": f"{folder}/1.base"})

    server.script = script
    assert desk.put(review_of_edit(repo), **claude).reply == FOUND
    assert "TOKEN_TTL = 60" in server.calls[-1].tool_results[0]
