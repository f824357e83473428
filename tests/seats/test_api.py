"""Requests, faults and fallbacks of the API seats."""

import json
import socket

import pytest

from tests.seats.harness import CLEAN, FOUND, closed, review, speak
from tests.support.model_server import CUT, DROP, KEY, OVERLOADED, Fail, Raw, Say, in_turn

AT_ONCE = {"retry-after": "0"}


def completion(message, **others):
    return Raw(json.dumps({"choices": [{"message": message}], **others}))


def test_a_request_has_the_shared_part_first_and_enforces_the_schema(desk, server, model):
    server.script = in_turn(FOUND)
    answer = desk.put(model=model, effort="high")
    (call,) = server.calls
    assert (answer.reply, answer.model) == (FOUND, model)
    parts = ["The rules.", "The diff.", '"findings"', "Your focus."]
    assert sorted(parts, key=call.prompt.index) == parts
    assert (call.key, call.schema, call.tools) == (KEY, review().schema, [])
    assert (call.effort, call.output_limit, call.body["stream"]) == ("high", 64_000, True)


def test_speech_is_asked_for_as_plain_text(desk, server, model):
    server.script = in_turn('<think>Hm.</think>\nSend {"text": "x"} to it.')
    assert desk.put(speak(rules="", material=""), model=model).reply == 'Send {"text": "x"} to it.'
    assert server.calls[0].schema is None
    assert "JSON" not in server.calls[0].prompt


def test_a_verdict_in_plain_text_reaches_the_caller(desk, server, model):
    server.script = in_turn("VERDICT: CONSENSUS")
    request = review(
        task="moderate", schema=closed(action={"type": "string"}), parse_text=str.lower
    )
    assert desk.put(request, model=model).reply == "verdict: consensus"


def test_a_bad_reply_is_asked_for_once_more_with_the_reason(desk, server, model):
    server.script = in_turn({"findings": "none"}, FOUND)
    assert desk.put(model=model).reply == FOUND
    assert "`findings` must be a list" in server.calls[1].prompt
    assert desk.ledger.spent.calls == 2


@pytest.mark.parametrize(
    ("reply", "cause", "calls"),
    [
        ("Looks good to me.", "no JSON object", 2),
        ("", "empty", 2),
        (Say(CLEAN, stop="max_tokens"), "`max_tokens`", 1),
        (Say(CLEAN, stop="refusal"), "refused", 1),
        (Fail(400, "prompt is too long"), "larger context", 1),
        (Fail(400, "unknown field"), "unknown field", 1),
        (Fail(404, "no such model"), "Check `model`", 1),
        (Fail(429, headers=AT_ONCE), "rate limit", 11),
        (Fail(429, headers={"retry-after": "3600"}), "rate limit", 1),
        (Fail(529, headers=AT_ONCE), "overloaded", 11),
        (Fail(429, "Quota exceeded, limit: 0, model: x. Retry in 59s."), "Enable billing", 1),
        (Fail(403, "The project has no access to this model"), "may not use", 1),
        (Fail(403, "Forbidden"), "rejected the key", 1),
        (Fail(500, headers=AT_ONCE), "down", 3),
        (Fail(429, "You exceeded your quota", code="insufficient_quota"), "out of credit", 1),
        (Fail(400, "Please pass a valid API key"), "rejected the key", 1),
        (Fail(307, headers={"location": "/v1/messages"}), "HTTP 307", 1),
        (Raw('event: message_start\ndata: {"type": 1}\n\n', "text/event-stream"), "`base_url`", 1),
        (Raw("<html>Sign in</html>", "text/html"), "`base_url`", 1),
    ],
)
def test_a_fault_fails_the_turn_by_its_cause(desk, server, reply, cause, calls):
    server.script = in_turn(reply)
    seats = [{"model": "anthropic:claude-sonnet-5-6"}, {"model": "openai:gpt-5.5"}]
    # OpenAI's two APIs share the code that reads an HTTP error.
    if not isinstance(reply, Fail):
        seats.append({"model": "openai:x", "base_url": f"{server.url}/v1"})
        seats[-1]["api_key_env"] = "OPENAI_API_KEY"
    for number, seat in enumerate(seats, 1):
        assert cause in desk.failure(**seat)
        assert len(server.calls) == desk.ledger.spent.calls == calls * number


@pytest.mark.parametrize("fault", [CUT, OVERLOADED, DROP], ids=["cut", "overloaded", "dropped"])
def test_a_broken_reply_is_paid_for_and_tried_again(desk, server, model, fault):
    server.script = in_turn(fault, FOUND)
    assert desk.put(model=model).reply == FOUND
    assert [charge.usd > 0 for charge in desk.ledger.charges] == [True, True]


def test_a_rejected_key_is_named_but_not_shown(desk, server, model):
    server.key = "another-key"
    failure = desk.failure(model=model, fallback_model="spare")
    assert "rejected the key" in failure
    assert "_API_KEY" in failure
    assert KEY not in failure
    assert (len(server.calls), desk.ledger.spent.usd) == (1, 0)


def test_a_server_that_is_down_is_named(desk):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        assert f"Cannot reach {host}" in desk.failure(model="openai:x", base_url=f"http://{host}")
    assert desk.ledger.spent.tokens == 0


@pytest.mark.parametrize("spare", ["spare", "anthropic:spare", "openai:spare"])
def test_the_fallback_answers_when_the_model_is_overloaded(desk, server, model, spare):
    server.script = lambda call: FOUND if call.model == "spare" else Fail(529, headers=AT_ONCE)
    answer = desk.put(model=model, fallback_model=spare)
    assert answer.reply == FOUND
    assert answer.model.endswith(spare)
    assert model in answer.notes[0]


def test_a_failed_fallback_keeps_both_causes(desk, server, model):
    server.script = in_turn(Fail(404, "model: first cause"), Fail(400, "second cause"))
    failure = desk.failure(model=model, fallback_model="spare")
    assert "first cause" in failure
    assert "second cause" in failure


@pytest.mark.parametrize(
    ("seat", "key"),
    [
        ({"model": "openai:gpt-5.5"}, None),
        ({"model": "openai:qwen3", "api_key_env": "OPENAI_API_KEY"}, KEY),
        ({"model": "anthropic:claude-sonnet-5-6"}, KEY),
        ({"model": "anthropic:qwen3"}, "none"),
    ],
)
def test_which_key_goes_to_another_server(desk, server, monkeypatch, seat, key):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-login")
    server.key = None
    desk.put(base_url=f"{server.url}/v1", **seat)
    assert server.calls[0].key == key
    assert "a-login" not in str(server.calls[0].headers)
    assert server.calls[0].path in ("/v1/messages", "/v1/chat/completions")


def test_settings_for_a_server_that_knows_less(desk, server):
    desk.put(
        model="openai:x", response_format="json_object", token_parameter="max_tokens", max_tokens=99
    )
    desk.put(model="openai:x", response_format="text")
    first, second = (call.body for call in server.calls)
    assert (first["response_format"], first["max_tokens"]) == ({"type": "json_object"}, 99)
    assert "response_format" not in second
    assert "max_completion_tokens" in second


@pytest.mark.parametrize("usage", [None, [], {"prompt_tokens": "many", "completion_tokens": -5}])
@pytest.mark.parametrize("content", [json.dumps(FOUND), [{"text": json.dumps(FOUND)}]])
def test_a_sloppy_server_is_understood_and_its_tokens_estimated(desk, server, usage, content):
    server.script = in_turn(completion({"content": content}, usage=usage))
    assert desk.put(model="openai:x").reply == FOUND
    assert desk.ledger.spent.input_tokens > 0
    assert desk.ledger.spent.output_tokens > 0


@pytest.mark.parametrize(
    "reply",
    [Raw("null"), Raw('{"choices": []}'), Raw(b"\xff"), completion(7), completion({"content": {}})],
)
def test_nonsense_from_a_server_fails_the_turn(desk, server, reply):
    server.script = in_turn(reply)
    assert "did not answer as this API should" in desk.failure(model="openai:x")
