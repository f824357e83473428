"""The table of providers, and the seat keys that go with it."""

import pytest

from roundtable_bot.config.load import parse_config
from roundtable_bot.config.providers import PROVIDERS
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.errors import UsageError
from roundtable_bot.seats.budget_gaps import budget_gaps
from roundtable_bot.seats.catalog import why_unavailable
from roundtable_bot.seats.prices import Usage, price
from roundtable_bot.seats.seating import all_seats, key_variables, resolve_seats
from roundtable_bot.seats.target import nearest_effort, resolve
from tests.seats.harness import CLEAN, program
from tests.support.model_server import Say, in_turn


def config(seat="", top=""):
    return parse_config(f"{top}\nseats:\n- name: a\n  model: grok\n  {seat}\n".encode(), "file")


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini", "openrouter"])
def test_any_one_key_gives_a_priced_panel_and_wins_over_codex(env, provider):
    program(env["PATH"].partition(":")[0], "codex", "")
    env = env | {f"{provider.upper()}_API_KEY": "key"}
    seats = all_seats(resolve_seats(parse_config(b"", "file"), env))
    assert [resolve(seat, env).provider for seat in seats] == [provider] * 5
    assert [why_unavailable(seat, env) for seat in seats] == [None] * 5
    assert budget_gaps(5, seats, env) == []


def test_a_model_named_in_the_environment_also_moderates():
    env = {"OPENAI_API_KEY": "key", "ROUNDTABLE_OPENAI_MODEL": "mine"}
    assert {seat.model for seat in all_seats(resolve_seats(parse_config(b"", ""), env))} == {
        "openai:mine"
    }


def test_every_default_model_and_alias_has_a_price():
    names = [(n, m) for n, p in PROVIDERS.items() for m in (p.model, *p.aliases) if m]
    targets = [resolve(SeatConfig(model=f"{name}:{model}"), {}) for name, model in names]
    assert [target.label for target in targets if not price(target, Usage(100, 100))] == []


@pytest.mark.parametrize(
    ("model", "variables", "base"),
    [
        ("openrouter:meta/llama:free", {}, "https://openrouter.ai/api/v1"),
        ("deepseek", {}, "https://api.deepseek.com"),
        ("glm", {}, "https://api.z.ai/api/paas/v4"),
        ("ollama:qwen3:8b", {}, "http://localhost:11434/v1"),
        ("ollama:x", {"OLLAMA_HOST": "gpu.test"}, "http://gpu.test:11434/v1"),
        ("ollama:x", {"OLLAMA_HOST": "[::1]:99"}, "http://[::1]:99/v1"),
        ("ollama:x", {"OLLAMA_BASE_URL": "https://gpu.test/v1/"}, "https://gpu.test/v1"),
        ("azure:x", {"AZURE_OPENAI_ENDPOINT": "https://a.test/"}, "https://a.test/openai/v1"),
    ],
)
def test_a_short_name_finds_its_server(model, variables, base):
    assert resolve(SeatConfig(model=model), variables).url == f"{base}/chat/completions"


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("sonnet", "global.anthropic.claude-sonnet-5-5"),
        ("claude-opus-5-5", "global.anthropic.claude-opus-5-5"),
        ("eu.anthropic.claude-opus-5-5", "eu.anthropic.claude-opus-5-5"),
    ],
)
def test_bedrock_gets_an_inference_profile(name, sent):
    assert resolve(SeatConfig(model=f"bedrock:{name}"), {}).model == sent


@pytest.mark.parametrize(
    ("model", "wanted", "sent"),
    [
        ("anthropic:claude-haiku-4-5", "low", None),
        ("bedrock:us.anthropic.claude-sonnet-4-20250514-v1:0", "high", None),
        ("anthropic:claude-sonnet-4-6", "xhigh", "high"),
        ("anthropic:sonnet", "max", "max"),
        ("gemini", "xhigh", "high"),
        ("openai", "max", "xhigh"),
        ("openai:gpt-6.1-sol", "max", "max"),
        ("openai:gpt-4.1", "high", None),
    ],
)
def test_an_effort_is_lowered_to_one_that_the_model_takes(model, wanted, sent):
    assert nearest_effort(resolve(SeatConfig(model=model), {}), wanted) == sent


def test_a_lowered_effort_is_sent_at_once_and_noted(desk, server):
    server.profile = "gemini"
    answer = desk.put(
        model="gemini", effort="max", base_url=server.url, api_key_env="OPENAI_API_KEY"
    )
    assert [call.effort for call in server.calls] == ["high"]
    assert "does not take the effort `max`, so it used `high`" in answer.notes[0]


def test_a_refusal_goes_to_the_fallback_and_its_category_is_shown(desk, server):
    server.script = in_turn(Say("", stop="refusal", category="cyber"), CLEAN)
    prices = {"input": 0, "output": 0}
    answer = desk.put(model="anthropic:opus", fallback_model="sonnet", prices=prices)
    assert (answer.reply, answer.model) == (CLEAN, "anthropic:claude-sonnet-5-6")
    assert "refused" in answer.notes[0] and "cyber" in answer.notes[0]
    assert [charge.usd > 0 for charge in desk.ledger.charges] == [False, True]


def test_a_seats_prices_win_over_a_reported_cost_and_that_over_the_list():
    usage = Usage(1_000_000, 500_000, cache_read=600_000, cache_write=100_000, usd=7.0)
    own = config("prices: {input: 2, output: 8, cache_read: 0}").seats[0]
    assert price(resolve(own, {}), usage) == pytest.approx(0.6 + 0.2 + 4)
    assert price(resolve(config().seats[0], {}), usage) == 7


@pytest.mark.parametrize(
    ("seat", "gap"),
    [
        ({"model": "openai:mine"}, "does not cover a (openai:mine)"),
        ({"model": "openai:mine", "prices": {"input": 1, "output": 1}}, None),
        ({"model": "openai", "fallback_model": "mine"}, "the fallback of a (openai:mine)"),
        ({"model": "codex"}, "does not cover a (codex)"),
        ({"model": "codex:gpt-5.5"}, "only after each turn"),
        ({"model": "claude-code"}, None),
        ({"model": "ollama:qwen3"}, None),
        ({"model": "openrouter:new/model"}, "only after each call"),
        ({"command": ["sh"]}, "only if the command replies with `cost_usd`"),
    ],
)
def test_a_budget_says_which_seats_it_cannot_cover(env, seat, gap):
    for name in ("codex", "claude"):
        program(env["PATH"].partition(":")[0], name, "")
    env, seats = (
        env | {"OPENAI_API_KEY": "x", "OPENROUTER_API_KEY": "x"},
        [SeatConfig(name="a", **seat)],
    )
    assert [gap in said for said in budget_gaps(0, seats, env)] == ([True] if gap else [])
    assert budget_gaps(None, seats, env) == []


def test_a_header_takes_its_secret_from_a_variable_that_is_masked():
    seat = config("headers: {X-Team: pay, Authorization: 'Basic ${GATE}'}").seats[0]
    assert "need GATE" in why_unavailable(seat, {"XAI_API_KEY": "x"})
    assert resolve(seat, {"GATE": "abc\n"}).headers == {
        "x-team": "pay",
        "authorization": "Basic abc",
    }
    assert key_variables([seat]) == ("GATE",)


def test_extra_body_keeps_its_letter_case_and_nulls():
    seat = config("Extra_Body: {safetySettings: {blockLevel: NONE}, stop: null}").seats[0]
    assert seat.extra_body == {"safetySettings": {"blockLevel": "NONE"}, "stop": None}


@pytest.mark.parametrize(
    ("seat", "top", "advice"),
    [
        ("headers: {Authorization: Bearer abc}", "", "line 5: `seats.headers`: keep the secret"),
        ("headers: {X-Key: $MINE}", "", "write a variable as `${NAME}`"),
        ("headers: {X-Version: 1.10}", "", "put it in quotes"),
        ("headers: {X-Title: Café}", "", "holds 'é'"),
        ("headers: {X-Title: }", "", "has no value"),
        ("headers: {X-Key: ${MINE}}", "", 'as in "${TOKEN}"'),
        ("headers: ['X-Team: pay']", "", "`key: value` lines"),
        ("extra_body: {max_tokens: 5}", "", "use the seat's `max_tokens`"),
        ("extra_body: {messages: []}", "", "sets `messages` itself"),
        ("extra_body: {since: 2026-01-01}", "", "put it in quotes"),
        ("prices: {input: 1, ouput: 2}", "", "Did you mean `output`?"),
        ("prices: {input: -1, output: 2}", "", "`seats.prices.input`"),
        ("", "moderator: {model: grok, required: true}", "only a reviewer can be required"),
        ("", "planner: {model: claude-code, prices: {input: 1, output: 1}}", "its own cost"),
        ("", "moderator: {model: codex, headers: {a: b}}", "a seat that calls an API"),
    ],
)
def test_a_mistake_in_these_keys_comes_with_advice(seat, top, advice):
    with pytest.raises(UsageError) as caught:
        config(seat, top)
    assert advice in str(caught.value)


def test_only_what_changes_a_review_changes_the_configs_digest():
    # As stored in logs of format 1.
    stored = "b891df509ab32acd9f970291711d1274"
    same = ["", "required: false", "headers: {}", "prices: {input: 1, output: 2}"]
    assert {config(seat).fingerprint for seat in same} == {stored}
    other = ["required: true", "headers: {a: b}", "extra_body: {a: b}"]
    assert stored not in {config(seat).fingerprint for seat in other}
