"""`doctor`, and what a run says about its budget before it spends."""

import json
from contextlib import ExitStack

from tests.seats.harness import program
from tests.support.model_server import KEY, Fail, ModelServer, Use

CLEAN = {"findings": []}
READS_ITS_FOLDER = """
(name,) = os.listdir()
reply = {"findings": [{"title": open(name).read()}]}
print(json.dumps({"subtype": "success", "is_error": False, "structured_output": reply}))
"""
MODELS = {
    "anthropic": "anthropic:sonnet",
    "openai": "openai",
    "azure": "azure:gpt-5.5",
    "gemini": "gemini",
    "openrouter": "openrouter",
    "deepseek": "deepseek",
    "grok": "grok",
    "glm": "glm",
    "minimax": "minimax",
    "ollama": "ollama:qwen3",
}


def reads_the_word(call):
    if not call.tool_results:
        return Use("read_file", {"path": "word.txt"}) if call.tools else CLEAN
    return {"findings": [{"title": str(call.tool_results)}]}


def doctor(repo, seats, *flags, **env):
    repo.write({"panel.yml": json.dumps({"seats": seats})})
    done = repo.run("doctor", "--config", "panel.yml", *flags, env={"MINE": KEY, **env})
    rows = {line.partition(" (")[0]: line.partition("): ")[2] for line in done.stdout.splitlines()}
    return done, rows


def seat(name, model, server, **more):
    return {"name": name, "model": model, "base_url": server.url, "api_key_env": "MINE", **more}


def test_live_passes_a_tool_round_and_a_schema_by_each_providers_rules(repo, panel):
    with ExitStack() as stack:
        servers = {n: stack.enter_context(ModelServer(reads_the_word, KEY, n)) for n in MODELS}
        seats = [seat(name, MODELS[name], server) for name, server in servers.items()]
        done, rows = doctor(repo, [*seats, panel.seat("own")], "--live")
    ready = "ready. It read a file with its tools and kept to the schema."
    assert {name: rows[name][: len(ready)] for name in MODELS} == dict.fromkeys(MODELS, ready)
    assert (done.returncode, rows["own"]) == (0, "ready. It kept to the schema.")
    assert done.stdout.index("It will cost about $0.") < done.stdout.index("ready")
    assert "not known beforehand for own" in done.stdout and "The check cost $0." in done.stdout


def test_live_gives_a_cli_the_file_to_read_and_nothing_else(repo, env):
    program(env["PATH"].partition(":")[0], "claude", READS_ITS_FOLDER)
    done, rows = doctor(repo, [{"name": "cli", "model": "claude-code"}], "--live")
    assert (done.returncode, rows["cli"][:21]) == (0, "ready. It read a file")


def test_live_names_the_setting_that_mends_each_failure(repo):
    def script(call):
        scripts = {"gone": Fail(404, "no such model"), "lazy": CLEAN, "chatty": "Hello!"}
        return scripts.get(call.model) or reads_the_word(call)

    with ModelServer(script, KEY, "gemini") as server:
        seats = [
            seat("unknown", "gemini:gone", server, fallback_model="good"),
            seat("lazy", "gemini:lazy", server),
            seat("toolless", "gemini:lazy", server, tools=False),
            seat("chatty", "gemini:chatty", server),
            seat("locked", "gemini", server, api_key_env="OLD"),
            {"name": "cloud", "model": "azure:x"},
        ]
        done, rows = doctor(repo, seats, "--live", OLD="an-old-key-1234")
    assert done.returncode == 3 and "an-old-key" not in done.stdout
    advice = {
        "unknown": "`model`",
        "lazy": "`tools: false`",
        "chatty": "schema",
        "locked": "Check OLD",
        "cloud": "AZURE_OPENAI_ENDPOINT",
    }
    for name, words in advice.items():
        assert words in rows[name] and not rows[name].startswith("ready"), rows[name]
    assert rows["toolless"].startswith("ready") and rows["fallback of unknown"].startswith("ready")


def test_plain_doctor_sees_a_bad_key_however_the_provider_shows_it(repo):
    with ModelServer(key="another", profile="gemini") as google, ModelServer(key=KEY) as router:
        seats = [seat("google", "gemini", google), seat("router", "openrouter", router)]
        done, rows = doctor(repo, seats)
    assert (done.returncode, "rejected the key. Check MINE" in rows["google"]) == (3, True)
    # OpenRouter lists its models to anybody, so that list is no evidence.
    assert "the key is not checked" in rows["router"]
    assert "ready" not in done.stdout and not google.calls + router.calls


def test_a_review_warns_of_an_unpriced_seat_first_and_needs_its_required_seat(repo):
    def script(call):
        return Fail(404, "no such model") if call.model == "mine" else CLEAN

    with ModelServer(script) as server:
        seats = [seat(name, "openai:gpt-5.5", server) for name in ("a", "b")]
        seats.append(seat("c", "openai:mine", server, required=True))
        repo.commit({".roundtable/config.yml": json.dumps({"seats": seats, "budget_usd": 5})})
        repo.branch("work", {"new.py": "x = 1\n"})
        done = repo.run("local", "--format", "json", env={"MINE": KEY})
    assert "The budget of $5.00 does not cover c (openai:mine)" in done.stderr.splitlines()[1]
    assert json.loads(done.stdout)["verdict"] == "incomplete"
