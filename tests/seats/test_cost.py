"""Prices, the budget and the prompt cache."""

import json

import pytest

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import BudgetStop
from tests.seats.harness import CLEAN, Ledger, review, tree_of
from tests.support.model_server import HANG, Fail, Say, Use, in_turn

SONNET = "anthropic:claude-sonnet-5-6"
DIFF = "+a line that was added\n" * 2_000


@pytest.mark.parametrize(
    ("model", "usd", "unpriced"),
    [
        (SONNET, 0.03, 0),
        ("anthropic:opus", 0.06, 0),
        ("openai:gpt-5.5", 0.08, 0),
        ("openai:x", 0, 1),
    ],
)
def test_a_call_is_priced(desk, server, model, usd, unpriced):
    server.script = in_turn(Say(CLEAN, tokens=(10_000, 1_000)))
    desk.put(model=model)
    assert desk.ledger.charges == [Spend(pytest.approx(usd), 10_000, 1_000, 1, unpriced)]


def test_the_ceiling_covers_the_input_and_the_longest_reply(desk, server, model):
    desk.put(review(material=DIFF), model=model)
    (ceiling,), (charge,) = desk.ledger.ceilings, desk.ledger.charges
    assert charge.input_tokens < ceiling.input_tokens < 2 * charge.input_tokens
    assert ceiling.output_tokens == server.calls[0].output_limit
    assert ceiling.usd > charge.usd


@pytest.mark.parametrize("cap", [{"usd": 0.05}, {"tokens": 3_000}])
def test_a_small_budget_lowers_the_output_limit(desk, server, model, cap):
    desk.ledger = Ledger(**cap)
    assert desk.put(model=model).reply == CLEAN
    assert 1_000 < server.calls[0].output_limit < 5_000


def test_a_reply_cut_by_the_budget_blames_the_budget(desk, server, model):
    desk.ledger, server.script = Ledger(usd=0.05), in_turn(Say("{", stop="max_tokens"))
    with pytest.raises(BudgetStop, match="Raise the budget"):
        desk.put(model=model)


def test_no_call_starts_past_the_budget_not_even_a_retry_or_a_fallback(desk, server, model):
    desk.ledger, server.script = Ledger(tokens=9_500), in_turn(Say("Fine.", tokens=(8_000, 1_000)))
    with pytest.raises(BudgetStop):
        desk.put(model=model, fallback_model="spare")
    assert len(server.calls) == 1


def test_a_cancelled_call_is_still_charged(desk, server, model):
    server.script = in_turn(CLEAN, HANG)
    desk.put(model=model)
    with pytest.raises(TimeoutError):
        desk.run(desk.turn(model=model), timeout=0.3)
    assert desk.ledger.charges[1].usd > 0


@pytest.mark.parametrize(
    "model", [SONNET, "openai:gpt-5.6", "openrouter:anthropic/claude-sonnet-4.5"]
)
def test_three_seats_and_two_rounds_write_the_cache_once(desk, server, model):
    desk.environ["OPENROUTER_BASE_URL"] = server.url
    desk.environ["OPENROUTER_API_KEY"] = server.key
    server.script = in_turn(Say(CLEAN, first_event_delay=0.1))
    for more in ({}, {"task": "vote"}):
        requests = [review(material=DIFF, instruction=focus, **more) for focus in "abc"]
        desk.run(*(desk.turn(request, model=model) for request in requests))
    usages = [call.usage for call in server.calls]
    assert [usage.cache_write > 0 for usage in usages] == [True] + [False] * 5
    assert sum(u.billed_input for u in usages) < 2 * (usages[0].input + usages[0].cache_write)
    assert desk.ledger.charges[-1].usd < desk.ledger.charges[0].usd / 5


def test_seats_wait_for_a_cache_that_needs_no_marks(desk, server):
    server.script = in_turn(Say(CLEAN, first_event_delay=0.3), CLEAN)
    seat = {"model": "deepseek", "base_url": server.url, "api_key_env": "OPENAI_API_KEY"}
    desk.run(*(desk.turn(review(material=DIFF), **seat) for _ in range(2)))
    assert server.calls[1].at >= server.calls[0].at + 0.3


def test_a_first_call_that_fails_leaves_the_cache_to_one_other(desk, server):
    slow = Say(CLEAN, first_event_delay=0.1)
    server.script = in_turn(Fail(429, headers={"retry-after": "0.2"}), slow)
    desk.run(*(desk.turn(review(material=DIFF), model=SONNET) for _ in range(3)))
    assert [call.usage.cache_write > 0 for call in server.calls] == [False, True, False, False]


def test_a_small_budget_still_lets_a_panel_run_side_by_side(desk, server):
    desk.ledger = Ledger(usd=1)
    desk.put(model=SONNET)
    assert 3 * desk.ledger.ceilings[0].usd < 1
    assert server.calls[0].output_limit >= 16_000


def test_the_cost_that_a_server_names_is_booked(desk, server):
    server.script, server.profile = in_turn(Say(CLEAN, tokens=(900, 100))), "openrouter"
    desk.put(model="openai:some/model")
    assert desk.ledger.charges == [Spend(pytest.approx(0.001), 900, 100, 1, 0)]


def test_the_others_do_not_wait_for_ever_on_the_first_call(desk, server):
    def script(call):
        if len(server.calls) == 2:
            server.closing.set()
        return Say(CLEAN, first_event_delay=600)

    server.script = script
    turns = [desk.turn(review(material=DIFF[:2_000]), model=SONNET) for _ in range(2)]
    assert [answer.reply for answer in desk.run(*turns)] == [CLEAN, CLEAN]


def test_tool_rounds_read_what_the_round_before_wrote(desk, server, repo):
    server.script = in_turn(*[Use("read_file", {"path": "README.md"})] * 5, CLEAN)
    desk.put(review(material=DIFF, tree=tree_of(repo)), model=SONNET)
    before, last = server.calls[-2:]
    assert last.usage.cache_read == before.usage.cache_read + before.usage.cache_write
    assert json.dumps(last.body).count("cache_control") <= 4
