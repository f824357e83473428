"""`ask`, with the named heads on a scripted server, and with command seats."""

import json
import threading
from pathlib import Path

import pytest

from tests.support.model_server import HANG, KEY, Fail, Say, in_turn
from tests.talk.support import CONTINUE, SYNTHESIZE, program, usual

CHAIRED_BY_OPENAI = {"ANTHROPIC_API_KEY": ""}


@pytest.fixture
def ask(here, keys):
    """Without the Anthropic SDK unless it is asked for: it takes seconds to import."""
    return lambda *args, **env: here.run("ask", *args, env={**keys, **CHAIRED_BY_OPENAI, **env})


@pytest.fixture
def commands(here, panel):
    def commands(*args, **settings):
        here.write({"council.yml": panel.config(moderator=panel.seat("boss"), **settings)})
        done = here.run("ask", "Which?", "--config", "council.yml", "--format", "json", *args)
        return {**json.loads(done.stdout), "exit": done.returncode}

    panel.set(replies={"speak": [{"text": "Use a queue."}], "moderate": [CONTINUE]})
    return commands


def test_every_head_answers_blind_and_at_once_and_the_chair_recommends(old, server, keys):
    together = threading.Barrier(6, timeout=60)

    def script(call):
        if "You chair" in call.prompt:
            return "Take the queue."
        together.wait()
        return f"<think>Hmm.</think>{usual(call)}"

    server.script = script
    done = old("Which", "queue?", env=keys)

    assert done.returncode == 0
    assert done.stdout.startswith(
        "# 🪑 Round Table — 7 heads — advisory\n\n_Question:_ Which queue?\n"
    )
    assert (
        "---\n\n## 🔵 Claude (claude-opus-5-6, Anthropic)\n\nWords of claude-opus-5-6.\n"
        in done.stdout
    )
    assert "_(unavailable — skipped)_\n\nThe `codex` CLI is not on PATH" in done.stdout
    assert "## 🪑 Recommendation\n\nTake the queue.\n" in done.stdout
    assert done.stdout.endswith(
        "---\n\n_Advisory: 6 of 7 heads answered, each without seeing the others._\n"
    )
    titles = [line.split()[2] for line in done.stdout.splitlines() if line.startswith("## ")]
    assert titles[:7] == ["Grok", "Codex", "OpenAI", "GLM", "MiniMax", "Claude", "Gemini"]
    assert "Hmm" not in done.stdout
    *heads, chair = server.calls
    assert {call.model: call.key.removeprefix(f"{KEY}-") for call in heads} == {
        "grok-4.3": "XAI",
        "gpt-5.5": "OPENAI",
        "glm-5.2": "ZAI",
        "MiniMax-M3": "MINIMAX",
        "claude-opus-5-6": "ANTHROPIC",
        "gemini-3.1-pro-preview": "GEMINI",
    }
    assert not any("Words of" in call.prompt for call in heads)
    assert (chair.model, chair.prompt.count("Words of")) == ("claude-opus-5-6", 6)


def test_heads_revise_with_the_whole_table_until_the_chair_finds_consensus(ask, here, server):
    rulings = in_turn(CONTINUE, SYNTHESIZE)
    server.script = lambda call: rulings(call) if call.task == "moderate" else usual(call)
    here.write({"notes.md": "\ufeffWe run on one machine.\r\n"})

    done = ask(
        "-q", "Which?", "-c", "notes.md", "--heads", "openai,glm", "--rounds", 5, "--out", "o.md"
    )

    lines = done.stdout.splitlines()
    assert (done.returncode, lines[0]) == (
        0,
        "# 🪑 Round Table — 2 heads — deliberation (≤5 rounds)",
    )
    assert [line for line in lines if "VERDICT" in line] == [
        "VERDICT: CONTINUE",
        "VERDICT: CONSENSUS",
    ]
    assert "### 🪑 Chair verdict — round 2" in lines
    assert "Consensus reached at round 2" in done.stdout
    assert "openai takes the chair, as the usual one cannot run: ANTHROPIC_API_KEY" in done.stdout
    assert (here.path / "o.md").read_text() == done.stdout
    assert [call.task for call in server.calls] == ["speak", "speak", "moderate"] * 2 + ["speak"]
    revision = server.calls[3].prompt
    assert revision.index("We run on one machine.\n<<<END") < revision.index("Which?")
    assert all(text in revision for text in ("Words of gpt-5.5", "Words of glm-5.2", "POSITION:"))
    assert CONTINUE["guidance"] not in revision
    assert "one machine" not in server.calls[2].prompt


def test_one_answer_is_no_consensus(commands, panel):
    panel.set("r2", "r3", fails=True)
    panel.set("boss", replies={"speak": [{"text": "Only r1 spoke."}], "moderate": [SYNTHESIZE]})

    result = commands("--rounds", 3)

    assert (result["consensus"], result["stop_reason"]) == (False, "too_few_answers")
    assert (result["exit"], result["rounds"][0]["answered"]) == (0, 1)
    assert panel.calls("moderate") == []
    assert "quota exceeded" in result["errors"][0]["error"]


def test_a_failed_chair_counts_as_continue_and_a_head_writes_the_recommendation(commands, panel):
    panel.set("boss", fails=True)

    result = commands("--rounds", 2, "--heads", "R2,r3")

    assert [held["verdict"] for held in result["rounds"]] == ["CONTINUE", "CONTINUE"]
    assert (result["exit"], result["recommendation"]) == (0, "Use a queue.")
    assert result["notes"] == ["r2 wrote the conclusion in place of boss."]


def test_the_budget_keeps_room_for_the_recommendation(commands, panel):
    panel.set(adds={"cost_usd": 0.1})

    result = commands(budget_usd=0.35)

    assert [call["seat"] for call in panel.calls()] == ["r1", "r2", "boss"]
    assert (result["exit"], result["cost_usd"], result["stop_reason"]) == (0, 0.3, "budget")


def test_a_first_call_that_fails_for_free_does_not_lift_the_cap(commands, panel):
    panel.set(adds={"cost_usd": 0.1})
    panel.set("r1", fails=True)

    result = commands(budget_usd=0.25)

    assert [call["seat"] for call in panel.calls()] == ["r1", "r2", "boss"]
    assert (result["exit"], result["cost_usd"]) == (0, 0.2)


def test_with_known_prices_the_cap_holds_although_every_head_says_all_it_may(ask, server):
    def talkative(call):
        limit = call.body.get("max_tokens") or call.body["max_completion_tokens"]
        return Say(usual(call), tokens=(len(call.prompt) // 4, limit))

    server.script = talkative
    flags = ("--heads", "openai,gemini", "--rounds", 9, "--max-budget-usd", 0.9, "--format", "json")
    result = json.loads(ask("Which?", *flags).stdout)

    assert (result["stop_reason"], result["recommendation"]) == ("budget", "Words of gpt-5.5.")
    assert 0.5 < result["cost_usd"] <= 0.9


def test_a_config_with_no_moderator_sends_nothing_to_another_provider(here, panel, server, keys):
    panel.set(replies={"speak": [{"text": "Use a queue."}]})
    here.write({"council.yml": panel.config()})

    done = here.run("ask", "Which?", "--config", "council.yml", "--format", "json", env=keys)

    result = json.loads(done.stdout)
    assert (result["recommendation"], result["notes"], server.calls) == ("Use a queue.", [], [])


def test_with_no_answer_at_all_it_exits_3(here):
    done = here.run("ask", "Anyone?", "--rounds", 2)

    assert done.returncode == 3
    assert "No head answered" in done.stderr
    assert done.stdout.count("_(unavailable — skipped)_") == 7
    assert "VERDICT" not in done.stdout


def test_each_failed_head_is_named_with_its_cause_and_no_key_is_shown(ask, here, server):
    replies = {"grok-4.3": Fail(401, f"bad key {KEY}-XAI"), "glm-5.2": HANG, "MiniMax-M3": ""}
    server.script = lambda call: replies.get(call.model, f"My key is {KEY}-OPENAI.\x1b[2J")

    done = ask(f"Is {KEY}-ZAI safe?", "--heads", "openai,grok,glm,minimax", "--timeout", 8)

    sections = done.stdout.split("\n## ")
    assert done.returncode == 0
    assert "_(no answer)_" in sections[2] and "401" in sections[2]
    assert "_(timed out)_" in sections[3]
    assert "_(no output)_" in sections[4]
    topic = done.stderr.split()[-1].rstrip(".")
    log = here.run("log", topic, "--format", "jsonl").stdout
    assert "My key is" in log
    assert KEY not in done.stdout + done.stderr + log
    assert "\x1b" not in done.stdout


def test_research_uses_the_vendors_search_or_says_that_there_is_none(ask, server):
    done = ask("News?", "--heads", "openai,minimax", "--research")

    assert [call.tools for call in server.calls if call.api == "responses"] == [["web_search"]]
    assert "minimax:MiniMax-M3 has no web search" in done.stdout
    assert "gpt-5.5 has no web search" not in done.stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "no question"),
        (["Why?", "-c", "missing.md"], "missing.md"),
        (["Why?", "--version"], "--version"),
        (["Why?", "--heads", "nobody"], "no head `nobody`"),
        (["Why?", "--out", "no/such/folder.md"], "Cannot write"),
        (["Why?", "--rounds", "0"], "--rounds"),
        (["Why?", "--timeout", "nan"], "--timeout"),
    ],
)
def test_bad_input_is_refused_before_any_call(ask, server, args, cause):
    done = ask(*args)

    assert (done.returncode, done.stdout, server.calls) == (2, "", [])
    assert cause in done.stderr


def test_the_flag_beats_the_environment_which_beats_a_file_that_is_never_run(ask, here, server):
    lines = [
        "ROUNDTABLE_HEADS=glm,nobody",
        "export ROUNDTABLE_GLM_MODEL='glm-9'",
        "ZAI_API_KEY=stale",
    ]
    here.write({"xdg/roundtable/config.env": "\r\n".join([*lines, "X=$(: >ran)", ": >ran"])})
    files = {"XDG_CONFIG_HOME": str(here.path / "xdg")}

    assert "no head `nobody`" in ask("Why?", **files).stderr
    ask("Why?", **files, ROUNDTABLE_HEADS="minimax")
    ask("Why?", "--heads", "grok", **files, ROUNDTABLE_HEADS="minimax")

    assert [call.model for call in server.calls[::2]] == ["glm-9", "MiniMax-M3", "grok-4.3"]
    assert server.calls[0].key == f"{KEY}-ZAI"
    assert not (here.path / "ran").exists()


def test_grok_turns_to_its_cli_and_borrows_no_token(ask, env, server):
    home = Path(env["HOME"])
    (home / ".hermes").mkdir()
    (home / ".hermes/auth.json").write_text('{"access_token": "borrowed"}')
    program(env, "grok", "print(*sys.argv[3:])")

    done = ask("Why?", "--heads", "grok", XAI_API_KEY="", ROUNDTABLE_GROK_CLI_MODEL="fast")

    assert (done.returncode, server.calls) == (0, [])
    assert "\n-m fast --max-turns 6 --disable-web-search\n" in done.stdout
