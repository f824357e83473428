"""Streams that end early, rate limits, overloads and refusals."""

import asyncio
import json
import time
from contextlib import suppress
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.errors import TurnError
from roundtable_bot.seats.api.chat import ChatStream
from roundtable_bot.seats.api.conversation import PartialReply
from roundtable_bot.seats.base import Refusal
from roundtable_bot.seats.prices import Usage
from tests.seats.harness import CLEAN, FOUND, Ledger, review
from tests.support.model_server import CUT, OVERLOADED, Fail, Raw, Say, in_turn
from tests.support.model_wire import sse_frame

BEGUN = '{"findings": ['


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("random.uniform", lambda low, high: 0.01)


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def test_a_reply_that_is_cut_off_keeps_its_text(desk, server, model):
    server.script = in_turn(Say(BEGUN, stop="max_tokens"))
    salvaged = []
    assert "cut off" in desk.failure(review(salvage=salvaged.append), model=model)
    assert salvaged == [BEGUN]


@pytest.mark.parametrize(
    ("replies", "usd"),
    [
        ([CUT, CLEAN], None),
        ([OVERLOADED, CLEAN], None),
        ([Fail(404, "no such model"), Say(BEGUN, stop="max_tokens")], None),
        ([Say(BEGUN, stop="max_tokens")], 0.05),
    ],
    ids=["retried", "overloaded", "in the fallback", "cut by the budget"],
)
def test_the_text_of_an_abandoned_reply_is_salvaged(desk, server, model, no_backoff, replies, usd):
    desk.ledger, server.script, salvaged = Ledger(usd), in_turn(*replies), []
    with suppress(TurnError):
        desk.send(review(salvage=salvaged.append), model=model, fallback_model="spare")
    assert salvaged == [BEGUN]


@pytest.mark.parametrize("code", [400, "context_length_exceeded"])
def test_a_request_that_is_turned_down_inside_the_stream_is_not_retried(desk, server, model, code):
    error = {"type": "error", "error": {"code": code, "message": "The prompt is too long."}}
    server.script = in_turn(Raw(sse_frame(error), "text/event-stream"))
    assert "larger context" in desk.failure(model=model)
    assert len(server.calls) == 1


@pytest.mark.parametrize("ending", [[], ["[DONE]"], [chunk("stop")]])
def test_a_whole_answer_in_a_stream_that_ends_early_fails(desk, server, no_backoff, ending):
    events = b"".join(map(sse_frame, [chunk(content=json.dumps(CLEAN)), *ending]))
    server.script = in_turn(Raw(events, "text/event-stream"))
    assert "ended early" in desk.failure(model="openai:x")


@pytest.mark.parametrize(
    ("reason", "problem"),
    [("MAX_TOKENS", "cut off"), ("ERROR", "broke off"), ("time_limit", "ended with `time_limit`")],
)
def test_a_bad_or_unknown_ending_fails_in_any_case(desk, server, no_backoff, reason, problem):
    events = [chunk(content=json.dumps(CLEAN)), chunk(reason), "[DONE]"]
    server.script = in_turn(Raw(b"".join(map(sse_frame, events)), "text/event-stream"))
    assert problem in desk.failure(model="openai:x")


@pytest.mark.parametrize("reason", [None, "STOP", "eos", "eos_token", "end_turn", "normal"])
def test_the_good_endings_of_other_servers_count(desk, server, reason):
    choice = {"message": {"content": json.dumps(FOUND)}, "finish_reason": reason}
    server.script = in_turn(Raw(json.dumps({"choices": [choice]}).encode(), "application/json"))
    assert desk.put(model="openai:x").reply == FOUND


@given(
    st.lists(
        st.lists(st.sampled_from(["", "{", "é"]), min_size=1, max_size=4), min_size=1, max_size=4
    ),
    st.sampled_from([None, 0, "each"]),
)
def test_tool_calls_are_joined_however_they_are_split_and_numbered(calls, numbering):
    stream = ChatStream(PartialReply(Usage(), lambda: None))
    for number, pieces in enumerate(calls):
        index = number if numbering == "each" else numbering
        stream.add(chunk(tool_calls=[{"index": index, "id": f"c{number}"}]))
        for piece in pieces:
            stream.add(chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}]))
    stream.add({**chunk("stop"), "usage": {"prompt_tokens": 1}})
    joined = stream.completion()["choices"][0]["message"]["tool_calls"]
    assert [call["function"]["arguments"] for call in joined] == list(map("".join, calls))


def test_a_call_that_times_out_books_its_thinking(desk, server, model):
    server.script = in_turn(CLEAN, Say(CLEAN, delay=600))
    desk.put(model=model)
    with pytest.raises(TimeoutError):
        desk.run(desk.turn(model=model), timeout=0.6)
    assert desk.ledger.charges[1].output_tokens > 1


@pytest.mark.parametrize("fault", [Fail(429), Fail(529), Fail(503), OVERLOADED])
def test_a_long_spell_of_limits_is_waited_out(desk, server, model, monkeypatch, fault):
    monkeypatch.setattr("random.uniform", lambda low, high: 0.002)
    server.script = in_turn(*[fault] * 6, FOUND)
    assert desk.put(model=model).reply == FOUND
    assert "Waiting" in desk.ledger.progress[-1]


@pytest.mark.parametrize(
    "limit",
    [
        lambda: Fail(429, headers={"retry-after": "30"}),
        lambda: Fail(429, headers={"retry-after-ms": "30000", "retry-after": "1"}),
        lambda: Fail(429, headers={"retry-after": formatdate(time.time() + 30.9, usegmt=True)}),
        lambda: Fail(429, "You exceeded your current quota. Please retry in 29.7s."),
    ],
)
def test_the_wait_that_the_server_asks_for_is_obeyed(desk, server, limit):
    async def waiting():
        turn = asyncio.create_task(desk.turn(model="openai:x"))
        while not (desk.ledger.progress or turn.done()):
            await asyncio.sleep(0.01)
        turn.cancel()

    server.script = lambda call: limit()
    desk.run(waiting())
    (line,) = desk.ledger.progress
    assert line.startswith("openai:x is rate-limited. Waiting ")
    assert 25 <= int(line.split()[-2]) <= 31


def test_one_pause_holds_every_call_with_that_key_and_no_other(desk, server):
    async def later(**seat):
        while not desk.ledger.progress:
            await asyncio.sleep(0.01)
        return await desk.turn(**seat)

    server.script, server.key = in_turn(Fail(429, headers={"retry-after": "1"}), CLEAN), None
    desk.environ["OTHER_KEY"] = "another-key"
    other = {"model": "openai:other", "api_key_env": "OTHER_KEY"}
    desk.run(desk.turn(model="openai:a"), later(model="openai:b"), later(**other))
    refused, free, *held = server.calls
    assert (free.model, sorted(call.model for call in held)) == ("other", ["a", "b"])
    assert all(call.at >= refused.at + 1 for call in held)


def test_a_model_that_stays_limited_does_not_starve_the_others(desk, server):
    async def healthy():
        while not desk.ledger.progress:
            await asyncio.sleep(0.01)
        return await desk.turn(model="openai:healthy")

    async def both():
        stuck = asyncio.create_task(desk.turn(model="openai:stuck"))
        await healthy()
        stuck.cancel()

    limited = Fail(429, headers={"retry-after": "0.9"})
    server.script = lambda call: limited if call.model == "stuck" else CLEAN
    desk.run(both(), timeout=20)
    assert [call.model for call in server.calls].index("healthy") <= 2


def test_a_request_larger_than_the_rate_limit_is_not_waited_for(desk, server, model):
    server.script = in_turn(Fail(429, "Request too large for gpt on tokens per min: Limit 30000"))
    assert "`batch_chars`" in desk.failure(model=model)
    assert (desk.ledger.progress, server.calls[-1].output_limit) == ([], 2_000)


@pytest.mark.parametrize(
    ("model", "reply", "category"),
    [
        ("anthropic:sonnet", Say("", stop="refusal", category="cyber"), "cyber"),
        ("openai:gpt-5.6", Fail(400, "It was flagged.", code="cyber_policy"), "cyber_policy"),
        ("openai:x", Say("", stop="content_filter"), "content_filter"),
        ("openai:x", Say("", stop="content_filter: SAFETY"), "content_filter: SAFETY"),
        ("openai:x", Fail(403, "This model requires moderation. It was flagged."), "moderation"),
    ],
)
def test_a_refusal_names_its_category(desk, server, model, reply, category):
    server.script = in_turn(reply)
    with pytest.raises(Refusal, match=f"category: {category}"):
        desk.send(model=model)
    assert len(server.calls) == 1


def test_a_full_context_keeps_the_text(desk, server):
    server.script = in_turn(Say("So far", stop="model_context_window_exceeded"))
    salvaged = []
    assert "context" in desk.failure(review(salvage=salvaged.append), model="anthropic:sonnet")
    assert salvaged == ["So far"]
