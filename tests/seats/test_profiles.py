"""The seats against each provider's own rules, and against servers that refuse a feature."""

import json
from dataclasses import replace

import pytest

from roundtable_bot.config.providers import PROVIDERS
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.masking import Masker
from roundtable_bot.runner.redaction import learn_keys
from roundtable_bot.seats.prices import Usage, price
from roundtable_bot.seats.target import resolve
from tests.seats.harness import CLEAN, FOUND, review, speak, tree_of
from tests.support.model_profiles import PROFILES, Profile
from tests.support.model_server import KEY, Fail, ModelServer, Raw, Say, Use, in_turn

BUG = {"path": "auth.py", "line": 1, "severity": "high", "title": "Tokens expire at once"}
# For the providers that have no default model.
NAMES = {"anthropic": "sonnet", "azure": "gpt-5.6", "ollama": "qwen3"}
# The clouds need their signing libraries, so they are in tests/conformance.
APIS = [name for name, spec in PROVIDERS.items() if spec.api and not spec.extra_module]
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
    assert "invalid key: [redacted]" in failure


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


@pytest.mark.parametrize("model", ["ollama:qwen3", "openai:qwen3"])
def test_the_question_outlasts_a_tool_result_that_fills_the_context(desk, server, repo, model):
    def script(call):
        return FOUND if call.tool_results else Use("read_file", {"path": "big.txt"})

    repo.commit({"big.txt": "some words of a long file\n" * 800})
    server.script, server.profile = script, replace(PROFILES["ollama"], context=1 << 20)
    request = review(material=CODE[:5_000], tree=tree_of(repo))
    seat = {"model": model, "base_url": server.url, "api_key_env": "OPENAI_API_KEY"}
    desk.put(request, **seat)
    server.profile = replace(server.profile, context=server.calls[1].usage.input - 1)
    assert desk.put(request, **seat).reply == FOUND
    last = server.calls[-1]
    assert "user" not in [message["role"] for message in last.body["messages"]]
    assert CODE[:5_000] in last.prompt
    assert "Your focus." in last.prompt


@pytest.mark.parametrize(
    ("read", "counts"),
    [(4_096, False), (4_095, False), (2_050, False), (12_288, False), (4_300, True)],
)
def test_a_prompt_cut_to_the_very_context_does_not_count(desk, server, read, counts):
    server.script, request = in_turn(Say(CLEAN, tokens=(read, 9))), review(material=CODE[:8_000])
    if counts:
        assert desk.put(request, model="openai:x").reply == CLEAN
    else:
        assert "does not count" in desk.failure(request, model="openai:x")


def test_a_server_that_refuses_stream_options_still_has_its_count_checked(desk, server):
    refuses = refusing(lambda call: "stream_options" in call.body, "Unknown: stream_options")
    server.profile = replace(refuses, context=4_096)
    assert "does not count" in desk.failure(review(material=CODE), model="openai:x")


def test_a_limit_that_one_large_prompt_lowered_is_not_kept(desk, server):
    server.profile = "vllm"
    assert "`max_tokens` was 4,000" in desk.put(review(material=CODE), model="openai:x").notes[0]
    desk.put(model="openai:x")
    assert server.calls[-1].output_limit == 32_000


def test_refused_cache_marks_are_all_that_is_dropped(desk, server, with_tools):
    marks = refusing(
        lambda call: "prompt_cache" in str(call.body), "Unknown: prompt_cache_breakpoint"
    )
    server.script, server.profile = looks_first, marks
    (note,) = desk.put(with_tools, model="openai:gpt-5.6").notes
    assert "cache" in note
    assert (server.calls[-1].api, len(server.calls[-1].tool_results)) == ("responses", 1)


@pytest.mark.parametrize("fail", [Fail(404, "no such route"), Fail(500, "not implemented")])
def test_a_gateway_without_the_responses_api_is_asked_through_chat(desk, server, fail):
    server.script = lambda call: fail if call.api == "responses" else CLEAN
    assert "through Chat Completions" in desk.put(model="openai:gpt-5.5").notes[0]


@pytest.mark.parametrize("own_server", [False, True])
def test_anthropic_s_custom_headers_go_only_to_the_usual_server(
    desk, server, monkeypatch, own_server
):
    secret = "q8Zr2LmX0vT7bN4kW9sD1fH6"
    desk.environ["ANTHROPIC_CUSTOM_HEADERS"] = headers = f"X-Gate: Bearer {secret}"
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", headers)
    server.script = in_turn(Fail(400, f"Got {secret}"))
    seat = {"model": "anthropic:sonnet", "base_url": server.url if own_server else None}
    assert "Got [redacted]" in desk.failure(**seat)
    assert ("x-gate" in server.calls[0].headers) != own_server
    learn_keys(masker := Masker({}), desk.environ, [])
    assert secret not in masker.mask(f"It is {secret}.")


@pytest.mark.parametrize(
    "extra",
    [
        {"text": {"format": {}}},
        {"output_config": {"format": {}}},
        {"truncation": "auto"},
        {"tool_choice": "none"},
    ],
)
def test_extra_fields_cannot_change_what_the_gate_relies_on(extra):
    with pytest.raises(ValueError, match="itself"):
        SeatConfig(model="openai", extra_body=extra)


@pytest.mark.parametrize(
    ("seat", "usd"),
    [
        ({"model": "ollama:qwen3"}, 0),
        ({"model": "ollama:gpt-oss:120b-cloud"}, None),
        ({"model": "ollama:qwen3", "base_url": "https://ollama.com"}, None),
    ],
)
def test_only_a_local_ollama_is_free(seat, usd):
    assert price(resolve(SeatConfig(**seat), {}), Usage(9, 9)) == usd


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
