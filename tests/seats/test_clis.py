"""The CLI seats, with small stand-ins. The conformance tests run the real programs."""

import json
from pathlib import Path

import pytest

from roundtable_bot.errors import BudgetStop
from roundtable_bot.seats.base import ClaudeOptions
from tests.seats.harness import CLEAN, FOUND, printing, program, review, speak, tree_of
from tests.support.model_server import KEY

RECORDS = """
run = {"args": sys.argv[1:], "stdin": sys.stdin.read(), "cwd": os.getcwd(), "env": dict(os.environ)}
with open(os.environ["HOME"] + "/runs", "a") as runs:
    runs.write(json.dumps(run | {"files": os.listdir()}) + "\\n")
"""
REVIEWED = {"type": "result", "result": "", "structured_output": FOUND, "total_cost_usd": 0.1}
COMPLETED = {"type": "turn.completed"}


class StandIns:
    def __init__(self, env):
        self.folder, self.home = env["PATH"].partition(":")[0], Path(env["HOME"])

    def claude(self, reply, status=0):
        output = reply if isinstance(reply, str) else json.dumps(reply)
        program(self.folder, "claude", f"{RECORDS}{printing(output)}\nsys.exit({status})")

    def codex(self, *events, status=0):
        output = "\n".join(map(json.dumps, events))
        program(self.folder, "codex", f"{RECORDS}{printing(output)}\nsys.exit({status})")

    @property
    def runs(self):
        return [json.loads(line) for line in (self.home / "runs").read_text().splitlines()]


@pytest.fixture
def clis(env):
    return StandIns(env)


def said(text):
    return {"type": "item.completed", "item": {"type": "agent_message", "text": text}}


def after(flag, run):
    return run["args"][run["args"].index(flag) + 1]


def test_seats_share_one_export_which_goes_with_the_run(desk, clis, repo):
    clis.claude(REVIEWED)
    clis.codex(said(json.dumps(FOUND)), COMPLETED)
    repo.write({".env": "not committed"})
    turns = [desk.turn(review(tree=tree_of(repo)), model=m) for m in ("claude-code", "codex")]
    assert [answer.reply for answer in desk.run(*turns)] == [FOUND, FOUND]
    claude, codex = sorted(clis.runs, key=lambda run: run["args"][0] == "exec")
    assert (claude["files"], codex["files"]) == (["README.md"], [])
    assert claude["cwd"] in codex["stdin"]
    desk.close()
    assert not Path(claude["cwd"]).exists()


def test_settings_go_in_flags_and_the_prompt_and_key_do_not(desk, clis):
    clis.claude([{"type": "system"}, REVIEWED])
    desk.ledger.usd = 1.5
    desk.environ.update(
        TEAM_KEY="team-key", GITHUB_TOKEN="ghs_token", PATH=desk.environ["PATH"] + ":."
    )
    desk.put(model="claude-code:opus", effort="max", fallback_model="haiku", api_key_env="TEAM_KEY")
    (run,) = clis.runs
    flags = ("--model", "--effort", "--fallback-model", "--max-budget-usd", "--tools")
    assert [after(flag, run) for flag in flags] == ["opus", "max", "haiku", "1.500000", ""]
    assert "The diff." in run["stdin"]
    assert not any("The diff." in word or "team-key" in word for word in run["args"])
    assert run["env"]["ANTHROPIC_API_KEY"] == "team-key"
    assert "GITHUB_TOKEN" not in run["env"]
    assert not run["env"]["PATH"].endswith(":.")


def test_what_a_debate_grants_never_applies_to_code_under_review(desk, clis, repo, tmp_path):
    clis.claude({"result": "Hello.", "structured_output": None})
    options = ClaudeOptions(cwd=tmp_path, allowed_tools=("Bash", "Edit"), extra_flags=("--x",))
    desk.put(speak(), model="claude-code", claude=options)
    desk.put(speak(tree=tree_of(repo)), model="claude-code", claude=options)
    granted, confined = clis.runs
    assert granted["args"][-5:] == ["--allowedTools", "Bash", "--allowedTools", "Edit", "--x"]
    assert granted["cwd"] == str(tmp_path)
    assert "--safe-mode" in confined["args"]
    assert "Bash" not in confined["args"]


def test_a_resumed_conversation_is_charged_only_the_rise(desk, clis):
    session = None
    for total in (0.1, 0.25, 0.25):
        clis.claude({"result": "Hello.", "session_id": "one", "total_cost_usd": total})
        session = desk.put(speak(session=session), model="claude-code").session
    assert after("--resume", clis.runs[1]) == "one"
    assert [charge.usd for charge in desk.ledger.charges] == pytest.approx([0.1, 0.15, 0.25])


@pytest.mark.parametrize(
    ("output", "status", "cause"),
    [
        (
            {"subtype": "success", "is_error": True, "result": f"Bad key {KEY}"},
            0,
            "Bad key [redacted]",
        ),
        ({"subtype": "error_max_turns"}, 1, "`max_turns`"),
        ({"result": json.dumps(CLEAN), "stop_reason": "refusal"}, 0, "refused"),
        ({"result": "Looks good."}, 0, "no JSON object"),
        ({"result": 7, "usage": [], "total_cost_usd": "x"}, 0, "failed"),
        (REVIEWED, 2, "exit status 2"),
        ("", 0, "printed nothing"),
        ("Please log in", 1, "Please log in"),
    ],
)
def test_claude_fails_by_its_cause(desk, clis, output, status, cause):
    clis.claude(output, status)
    assert cause in desk.failure(model="claude-code")


def test_claude_running_out_of_money_is_charged_and_stops(desk, clis):
    clis.claude({"subtype": "error_max_budget_usd", "total_cost_usd": 0.4}, 1)
    with pytest.raises(BudgetStop):
        desk.put(model="claude-code")
    assert desk.ledger.spent.usd == 0.4


@pytest.mark.parametrize(
    ("events", "status", "cause"),
    [
        (
            [said(json.dumps(CLEAN)), {"type": "turn.failed", "error": {"message": "Quota"}}],
            0,
            "Quota",
        ),
        ([said(json.dumps(CLEAN)), COMPLETED], 1, "exit status 1"),
        ([said(json.dumps(CLEAN))], 0, "did not complete"),
        ([said(json.dumps(CLEAN)), said("Wait, I cannot."), COMPLETED], 0, "no JSON object"),
        ([7, {"type": "item.completed", "item": []}, COMPLETED], 0, "empty"),
    ],
)
def test_codex_fails_by_its_cause(desk, clis, events, status, cause):
    clis.codex(*events, status=status)
    assert cause in desk.failure(model="codex")


@pytest.mark.parametrize(
    ("variables", "logged_in", "key"),
    [
        ({}, False, KEY),
        ({}, True, None),
        ({"CODEX_API_KEY": "its-own"}, False, "its-own"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}, False, None),
    ],
)
def test_codex_gets_the_openai_key_only_if_it_has_no_login(desk, clis, variables, logged_in, key):
    clis.codex(said(json.dumps(CLEAN)), COMPLETED)
    if logged_in:
        (clis.home / ".codex").mkdir()
        (clis.home / ".codex/auth.json").write_text("{}")
    desk.environ.pop("OPENAI_BASE_URL", None)
    desk.environ |= {"OPENAI_API_KEY": KEY, **variables}
    desk.put(model="codex")
    assert clis.runs[0]["env"].get("CODEX_API_KEY") == key


def test_the_login_in_claudes_settings_is_not_shown_or_sent_to_a_seats_own_server(desk, clis):
    clis.claude({"is_error": True, "result": "Bad token from-the-settings"}, status=1)
    (clis.home / ".claude").mkdir()
    settings = clis.home / ".claude/settings.json"
    login = {"apiKeyHelper": "vault", "env": {"GATEWAY_TOKEN": "from-the-settings"}}
    settings.write_text(json.dumps(login))
    assert "Bad token [redacted]" in desk.failure(model="claude-code")
    desk.failure(model="claude-code", base_url="http://127.0.0.1:1")
    given = [("--settings" in run["args"], "GATEWAY_TOKEN" in run["env"]) for run in clis.runs]
    assert given == [(True, True), (False, False)]
    settings.write_text("{")
    assert str(settings) in desk.failure(model="claude-code")
