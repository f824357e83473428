"""The seats against each provider's own rules, and against servers that refuse a feature."""

import json
from dataclasses import replace

import pytest

from roundtable_bot.config.providers import PROVIDERS
from tests.seats.harness import CLEAN, FOUND, review, speak, tree_of
from tests.support.model_profiles import PROFILES, Profile
from tests.support.model_server import KEY, Fail, ModelServer, Raw, Say, Use, in_turn

BUG = {"path": "auth.py", "line": 1, "severity": "high", "title": "Tokens expire at once"}
# For the providers that have no default model.
NAMES = {"anthropic": "sonnet", "azure": "gpt-5.6", "ollama": "qwen3"}
# The clouds need their signing libraries, so they are in tests/conformance.
APIS = [name for name, spec in PROVIDERS.items() if spec.api != "cli" and not spec.extra_module]
CODE = "".join(f"{n} +    total_{n} = price(item, {n}) - discount\n" for n in range(2_000))


def looks_first(call):
    return FOUND if call.tool_results or not call.tools else Use("read_file", {"path": "README.md"})


def reviews_and_votes(call):
    if call.task == "other":
        return {"summary": "It sets the TTL.", "duplicates": []}
    if not call.tool_results:
        return Use("search", {"pattern": "TOKEN_TTL"})
    if call.task == "vote":
        return {"votes": [{"id": "F1", "vote": "uphold", "reason": "It is 0."}]}
    finds = "The lone focus" in call.prompt and "auth.py:1:" in call.tool_results[0]
    return {"findings": [BUG | {"body": "Every login fails."}] * finds}


@pytest.fixture
def with_tools(repo):
    return review(tree=tree_of(repo))


@pytest.mark.parametrize("provider", APIS)
def test_a_default_passes_a_review_a_tool_round_and_a_vote(repo, tmp_path, provider):
    spec, profile = PROVIDERS[provider], "anthropic" if provider == "claude" else provider
    repo.branch("work", {"auth.py": "TOKEN_TTL = 0\n"})
    with ModelServer(reviews_and_votes, key=KEY, profile=profile) as server:
        seat = {"model": f"{provider}:{NAMES.get(provider, '')}".rstrip(":")}
        environ = {spec.key_variables[0]: KEY}
        if spec.base_url_variables:
            environ[spec.base_url_variables[0]] = server.url
        else:
            seat["base_url"] = server.url
        seats = [seat | {"name": "a", "focus": "The lone focus"}, seat | {"name": "b"}]
        (tmp_path / "panel.yml").write_text(json.dumps({"seats": seats, "checks": []}))
        report = repo.review("--config", tmp_path / "panel.yml", env=environ)
    assert [call.refused for call in server.calls if call.refused] == []
    assert (report["exit"], report["rounds"], report["warnings"]) == (1, 2, [])
    assert len(report["findings"][0]["upheld_by"]) == 2


@pytest.mark.parametrize(
    ("profile", "seat", "note"),
    [
        ("openai", {"model": "openai:gpt-5.6", "effort": "xhigh"}, None),
        ("openai", {"model": "openai:gpt-4o"}, "`max_tokens` was 16,384"),
        ("openai", {"model": "openai:gpt-5.6", "base_url": True}, "through the Responses API"),
        ("anthropic", {"model": "anthropic:claude-haiku-4-5", "effort": "low"}, "effort"),
        ("anthropic", {"model": "anthropic:claude-opus-4-6", "effort": "xhigh"}, "`high`"),
        ("gemini", {"model": "openai:gemini-3", "effort": "xhigh", "base_url": True}, "`high`"),
        ("gemini", {"model": "openai:gemini-2.5-pro", "base_url": True}, None),
        ("groq", {"model": "openai:gpt-5.5"}, "beside tools"),
        ("vllm", {"model": "openai:qwen3", "base_url": True}, "`max_tokens` was 32,000"),
        ("ollama", {"model": "openai:qwen3"}, None),
        ("deepseek", {"model": "openai:deepseek-chat"}, "`max_tokens` was 8,192"),
    ],
)
def test_a_seat_keeps_its_tools_on_each_server(desk, server, with_tools, profile, seat, note):
    server.script, server.profile = looks_first, profile
    if "base_url" in seat:
        seat = seat | {"base_url": server.url, "api_key_env": "OPENAI_API_KEY"}
    answer = desk.put(with_tools, **seat)
    assert (answer.reply, len(server.calls[-1].tool_results)) == (FOUND, 1)
    assert note in " ".join(answer.notes) if note else not answer.notes
    server.calls.clear()
    assert desk.put(with_tools, **seat).notes == answer.notes
    assert [call.refused for call in server.calls] == [None, None]


def refusing(applies, message, status=400):
    return Profile(rules=(lambda call: [(status, message)] * bool(applies(call)),))


REFUSALS = {
    "streaming": (lambda c: c.body.get("stream"), "You must be verified to stream this model."),
    "`response_format": (
        lambda c: c.format,
        "output_config.format: Extra inputs are not permitted",
    ),
    "`effort: high`": (lambda c: c.effort, "Unrecognized request argument: reasoning_effort"),
    "output limit": (lambda c: c.output_limit > 4_096, "max_tokens must be at most 4096"),
    "tools": (lambda c: c.tools, "qwen:0.5b does not support tools"),
}


@pytest.mark.parametrize("feature", REFUSALS)
def test_only_the_refused_feature_is_given_up(desk, server, model, with_tools, feature):
    server.script, server.profile = in_turn(FOUND), refusing(*REFUSALS[feature])
    answer = desk.put(with_tools, model=model, effort="high")
    (note,) = answer.notes
    assert (answer.reply, feature in note) == (FOUND, True)
    used = [name for name, (applies, _) in REFUSALS.items() if applies(server.calls[-1])]
    assert used == [name for name in REFUSALS if name != feature]
    assert len({call.prompt for call in server.calls}) == 1


def test_a_server_that_refuses_everything_is_given_up_on_and_teaches_nothing(
    desk, server, model, with_tools
):
    everything = "Unsupported: stream_options, stream, tools, response_format, effort, max_tokens"
    server.script = in_turn(Fail(400, f"{everything}, /v1/responses"))
    assert everything in desk.failure(with_tools, model=model, effort="high")
    assert len(server.calls) < 20
    server.script = in_turn(CLEAN)
    assert desk.put(with_tools, model=model, effort="high").notes == ()


@pytest.mark.parametrize(
    "message",
    ["The context length is exceeded: 300 in the tools are not allowed", "The tool call failed"],
)
def test_tools_are_not_given_up_for_another_cause(desk, server, model, with_tools, message):
    server.script = in_turn(Fail(400, message), CLEAN)
    assert message in desk.failure(with_tools, model=model)


def test_a_refused_schema_becomes_json_mode(desk, server):
    server.profile = "deepseek"
    assert "`json_object`" in desk.put(model="openai:deepseek-v4-pro").notes[0]
    assert [call.format for call in server.calls] == ["json_schema", "json_object"]


def test_the_other_token_parameter_is_tried(desk, server):
    server.profile = "openai"
    seat = {"base_url": server.url, "api_key_env": "OPENAI_API_KEY"}
    assert "sent `max_completion_tokens`" in desk.put(model="openai:gpt-5.5", **seat).notes[0]


def test_the_second_try_trades_the_tools_for_the_schema(desk, server, with_tools):
    server.script, server.profile = lambda call: FOUND if call.schema else "Looks odd.", "ollama"
    answer = desk.put(with_tools, model="openai:qwen3")
    assert [bool(call.tools) for call in server.calls] == [True, False]
    assert (answer.reply, "no tools" in answer.notes[0]) == (FOUND, True)


def test_a_paused_search_goes_on_in_its_container(desk, server):
    server.script, server.profile = in_turn(Say("A", stop="pause_turn"), "B"), "anthropic"
    assert desk.put(speak(research=True), model="claude").reply == "AB"
    assert server.calls[1].body["container"] == "container_1"


def test_a_seat_sends_its_own_headers_and_fields(desk, server, model):
    extra = {"metadata": {"team": "a"}, "reasoning": {"summary": "auto"}}
    desk.put(model=model, effort="low", headers={"X-Team": "payments"}, extra_body=extra)
    (call,) = server.calls
    assert (call.headers["x-team"], call.body["metadata"]) == ("payments", {"team": "a"})
    assert (call.effort, call.body["reasoning"]["summary"]) == ("low", "auto")


def test_a_seat_s_header_replaces_ours_and_stays_out_of_errors(desk, server, model):
    desk.environ["PASS"] = "what-the-gateway-wants"
    header = (
        {"X-Api-Key": "${PASS}"} if "anthropic" in model else {"Authorization": "Bearer ${PASS}"}
    )
    failure = desk.failure(model=model, headers=header)
    assert server.calls[0].key == "what-the-gateway-wants"
    assert "invalid key: ***" in failure


def test_a_prompt_that_was_cut_does_not_count(desk, server, model):
    server.script = in_turn(Say(CLEAN, tokens=(2_050, 9)))
    failure = desk.failure(review(material=CODE), model=model)
    assert "read only 2,050 tokens" in failure
    assert "OLLAMA_CONTEXT_LENGTH=" in failure
    assert len(server.calls) == 1


@pytest.mark.parametrize("room", [-1, 0])
def test_a_context_that_is_one_token_short_is_noticed(desk, server, room):
    request = review(material=CODE)
    desk.put(request, model="openai:x")
    server.profile = replace(PROFILES["ollama"], context=server.calls[0].usage.input + room)
    if room:
        assert "does not count" in desk.failure(request, model="openai:x")
    else:
        assert desk.put(request, model="openai:x").notes == ()


def test_a_diff_that_a_tool_round_pushed_out_does_not_count(desk, server, with_tools):
    look = Say(Use("list_files", {}), tokens=(3_000, 9))
    server.script = in_turn(look, Say(CLEAN, tokens=(900, 9)))
    assert "read only 900 tokens" in desk.failure(with_tools, model="openai:x")


def counted(usage):
    choice = {"message": {"content": json.dumps(CLEAN)}}
    return in_turn(Raw(json.dumps({"choices": [choice], "usage": usage})))


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 30_000, "prompt_tokens_details": {"cached_tokens": 29_900}},
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 29_900}},
        {"prompt_tokens": 100, "cache_creation_input_tokens": 29_900},
        {"prompt_tokens": 16_000, "cache_read_input_tokens": 14_000, "total_tokens": 30_000},
    ],
)
def test_cached_tokens_count_as_read_once(desk, server, usage):
    server.script = counted(usage)
    assert desk.put(review(material=CODE), model="openai:x").notes == ()
    assert desk.ledger.spent.input_tokens == 30_000


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0}])
def test_a_server_that_counts_nothing_passes_with_a_note(desk, server, usage):
    server.script = counted(usage)
    assert "no token count" in desk.put(review(material=CODE), model="openai:x").notes[0]


def test_text_that_takes_few_tokens_is_not_taken_for_cut(desk, server):
    server.script = counted({"prompt_tokens": 3_000})
    assert desk.put(review(material=f"{' ' * 80}{'=' * 80}\n" * 1_000), model="openai:x")
