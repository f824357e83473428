import pytest
from pydantic import ValidationError

from roundtable_bot.config.seat import SeatConfig


@pytest.mark.parametrize(
    ("given", "key", "value"),
    [
        ({"model": " Anthropic: claude-x "}, "model", "anthropic:claude-x"),
        ({"model": "openai:qwen3:8b"}, "model", "openai:qwen3:8b"),
        ({"model": "Codex"}, "model", "codex"),
        ({"model": "grok", "fallback_model": "qwen3:8b"}, "fallback_model", "qwen3:8b"),
        ({"model": "grok", "name": 7}, "name", "7"),
        ({"model": "grok", "effort": "HIGH"}, "effort", "high"),
        ({"model": "grok", "base_url": "http://host/v1/"}, "base_url", "http://host/v1"),
        ({"model": "grok", "api_key_env": "TEAM_2_KEY"}, "api_key_env", "TEAM_2_KEY"),
        ({"command": "python 'my review.py' -q"}, "command", ("python", "my review.py", "-q")),
        ({"command": ["review", "--level", 3]}, "command", ("review", "--level", "3")),
    ],
)
def test_a_seat_as_people_write_it(given, key, value):
    seat = SeatConfig(**given)
    assert getattr(seat, key) == value
    assert SeatConfig(**seat.model_dump()) == seat


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({}, "needs `model`"),
        ({"model": "grok", "command": ["x"]}, "remove one"),
        ({"model": "antropic:claude-x"}, "`anthropic:claude-x`"),
        ({"model": "claude-sonnet-5-6"}, "`anthropic:claude-sonnet-5-6`"),
        ({"model": "openai/gpt-5.5"}, "`openai:gpt-5.5`"),
        ({"model": "vllm:qwen3"}, "`base_url`"),
        ({"model": "gemini-3.8-flash"}, "`gemini:gemini-3.8-flash`"),
        ({"model": "anthropic"}, "`anthropic:NAME`"),
        ({"model": "codex:--yolo"}, "one word"),
        ({"command": []}, "empty"),
        ({"command": "review 'x"}, "as a list"),
        ({"command": ["review", True]}, "quotes"),
        ({"model": "grok", "name": "two\nlines"}, "one line"),
        ({"model": "grok", "base_url": "localhost:11434"}, "whole address"),
        ({"model": "grok", "max_tokens": 0}, "greater"),
        ({"model": "claude-code", "permission_mode": "auto"}, "not permitted"),
    ],
)
def test_a_mistake_comes_with_advice(given, advice):
    with pytest.raises(ValidationError) as caught:
        SeatConfig(**given)
    assert advice in caught.value.errors()[0]["msg"]


@pytest.mark.parametrize(
    "given",
    [
        {"api_key_env": "sk-ant-Hidden"},
        {"api_key_env": "gsk_Hidden1aB2cD3eF4gH5iJ6kL7"},
        {"base_url": "https://me:Hidden@host/v1"},
    ],
)
def test_a_pasted_key_is_refused_and_not_repeated(given):
    with pytest.raises(ValidationError) as caught:
        SeatConfig(model="grok", **given)
    assert "Hidden" not in caught.value.errors()[0]["msg"]
