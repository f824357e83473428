"""The named heads, their files, and whether a seat can run."""

import json
from pathlib import Path

import pytest

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.errors import UsageError
from roundtable_bot.seats.catalog import probe, why_unavailable
from roundtable_bot.seats.seating import default_models
from roundtable_bot.seats.variables import load_environment
from tests.seats.harness import program, speak
from tests.support.model_server import KEY, Raw, Say, in_turn

CHAT_HEADS = [
    ("grok", "XAI_API_KEY", "ROUNDTABLE_GROK_XAI_URL", "grok-4.3", 6000),
    ("openai", "OPENAI_API_KEY", "ROUNDTABLE_OPENAI_URL", "gpt-5.5", 8000),
    ("glm", "ZAI_API_KEY", "ROUNDTABLE_GLM_URL", "glm-5.2", 6000),
    ("minimax", "MINIMAX_API_KEY", "ROUNDTABLE_MINIMAX_URL", "MiniMax-M3", 8000),
    ("gemini", "GOOGLE_API_KEY", "ROUNDTABLE_GEMINI_URL", "gemini-3.1-pro-preview", 16000),
]


@pytest.fixture
def council(desk, server):
    server.script = in_turn("An answer.")
    for _, key, url, _, _ in CHAT_HEADS:
        desk.environ.update({key: KEY, url: f"{server.url}/own/chat/completions"})
    return desk


@pytest.mark.parametrize(("head", "key", "url", "name", "limit"), CHAT_HEADS)
def test_a_head_has_its_key_endpoint_and_model(council, server, head, key, url, name, limit):
    council.put(speak(), model=head)
    council.environ[f"ROUNDTABLE_{head.upper()}_MODEL"] = "chosen"
    council.put(speak(), model=head)
    council.put(speak(), model=f"{head}:named")
    first = server.calls[0]
    assert [call.model for call in server.calls] == [name, "chosen", "named"]
    assert (first.path, first.key) == ("/own/chat/completions", KEY)
    assert first.body["max_tokens"] == limit
    assert council.ledger.charges[0].usd > 0


@pytest.mark.parametrize("head", ["claude", "openai", "grok", "glm", "minimax", "gemini"])
def test_research_searches_or_says_that_it_cannot(council, server, head):
    answer = council.put(speak(research=True), model=head)
    searches = head not in ("minimax", "gemini")
    assert answer.reply == "An answer."
    assert server.calls[0].tools == ["web_search"] * searches
    assert ["no web search" in note for note in answer.notes] == [True] * (not searches)


def test_a_search_is_paid_for_and_its_sources_are_kept(council, server):
    part = {"text": "It is so.", "annotations": [{"url": "https://example.test/why"}]}
    output = [{"type": "web_search_call"}, {"type": "message", "content": [part]}]
    server.script = in_turn(Raw(json.dumps({"output": output})))
    assert "https://example.test/why" in council.put(speak(research=True), model="openai").reply
    assert council.ledger.spent.usd > 0.01


def test_a_paused_search_goes_on(council, server):
    server.script = in_turn(Say("So far, ", stop="pause_turn"), "so good.")
    assert council.put(speak(research=True), model="claude").reply == "So far, so good."
    assert server.calls[1].body["messages"][-1]["role"] == "assistant"


def test_the_environment_beats_the_config_file_which_beats_the_key_file(env, tmp_path):
    (tmp_path / "roundtable").mkdir()
    lines = [
        "\ufeffexport XAI_API_KEY='from config'",
        "",
        "# A comment",
        "ZAI_API_KEY=from-config # why",
        "ROUNDTABLE_HEADS=$(echo ran)${HOME}",
        "PATH=/elsewhere",
        "LD_PRELOAD=x",
    ]
    (tmp_path / "roundtable/config.env").write_bytes("\r\n".join(lines).encode())
    (Path(env["HOME"]) / ".api_keys").write_text("XAI_API_KEY=late\nif x\nGEMINI_API_KEY=late\n")
    real = {**env, "XDG_CONFIG_HOME": str(tmp_path), "ZAI_API_KEY": "real", "XAI_API_KEY": ""}
    assert load_environment(real) == real | {
        "XAI_API_KEY": "from config",
        "GEMINI_API_KEY": "late",
        "ROUNDTABLE_HEADS": "$(echo ran)${HOME}",
    }


def test_a_file_that_is_not_text_is_named(env):
    (Path(env["HOME"]) / ".api_keys").write_text("XAI_API_KEY=x", encoding="utf-16")
    with pytest.raises(UsageError, match=r"\.api_keys is not UTF-8"):
        load_environment(env)


def test_the_default_model_is_the_first_that_is_there(env):
    folder = env["PATH"].partition(":")[0]
    assert default_models(env | {"ANTHROPIC_API_KEY": " "}) is None
    keyed = env | {"OPENAI_API_KEY": "x"}
    assert default_models(keyed)[0] == "openai:gpt-5.5"
    program(folder, "codex", "")
    assert default_models(env)[0] == "codex"
    assert default_models(keyed)[0] == "openai:gpt-5.5"
    program(folder, "claude", "")
    assert default_models(keyed)[0] == "claude-code:sonnet"
    assert default_models(keyed | {"ANTHROPIC_API_KEY": "x"})[0].startswith("anthropic:")


@pytest.mark.parametrize(
    ("seat", "variables", "advice"),
    [
        ({"model": "claude"}, {}, "ANTHROPIC_API_KEY is not set"),
        ({"model": "gemini"}, {}, "GEMINI_API_KEY is not set"),
        ({"model": "grok", "api_key_env": "MINE"}, {"XAI_API_KEY": "x"}, "MINE is not set"),
        ({"model": "grok"}, {"XAI_API_KEY": "“x”"}, "Copy the key again"),
        ({"model": "glm"}, {"ZAI_API_KEY": "x", "ROUNDTABLE_GLM_URL": "nowhere"}, "not a URL"),
        ({"model": "openai:m", "base_url": "http://localhost:/v1"}, {}, "seat's `base_url`"),
        ({"model": "codex"}, {}, "npm install -g @openai/codex"),
        ({"model": "bedrock:x"}, {}, "bedrock"),
        ({"model": "vertex:x"}, {}, "vertex"),
        ({"command": ["absent"]}, {}, "`absent` was not found"),
    ],
)
def test_an_obstacle_comes_with_its_remedy(env, seat, variables, advice):
    assert advice in why_unavailable(SeatConfig(**seat), env | variables)


@pytest.mark.parametrize(
    "seat",
    [{"model": "openai:x", "base_url": "http://host/v1"}, {"command": "sh x"}, {"command": "./x"}],
)
def test_these_have_no_obstacle(env, seat):
    assert why_unavailable(SeatConfig(**seat), env) is None


def test_a_probe_tells_a_bad_key_from_a_bad_address(desk, server, model):
    def state(**variables):
        return desk.run(probe(SeatConfig(model=model), desk.environ | variables))[0]

    assert state() == "ok"
    assert state(ANTHROPIC_API_KEY="wrong", OPENAI_API_KEY="wrong") == "key rejected"
    odd = f"{server.url}/odd?"
    assert state(ANTHROPIC_BASE_URL=odd, ROUNDTABLE_OPENAI_URL=odd) == "reachable"
    server.__exit__()
    assert state() == "unreachable"
