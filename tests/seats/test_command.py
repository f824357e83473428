"""Command seats, and the care of child processes that the CLI seats share with them."""

import asyncio
import json

import pytest

from roundtable_bot.core.ledger import Spend
from tests.seats.harness import (
    BREEDS,
    CLEAN,
    FOUND,
    eventually,
    printing,
    program,
    review,
    speak,
    survivors,
)


@pytest.fixture
def seat(tmp_path):
    return lambda source: {"name": "house", "command": [program(tmp_path, "seat", source)]}


def test_the_request_is_as_the_contract_says(desk, seat, tmp_path):
    files = [{"path": "计划.py", "patch": "+x"}]
    source = f"open('request', 'w').write(sys.stdin.read())\n{printing(FOUND)}"
    assert desk.put(review(fields={"files": files}), effort="low", **seat(source)).reply == FOUND
    request = json.loads((tmp_path / "request").read_text())
    assert request.pop("prompt").startswith("The rules.\n\nThe diff.\n\nYour focus.")
    assert request == {
        "task": "review",
        "seat": "house",
        "round": 1,
        "schema": review().schema,
        "files": files,
        "effort": "low",
    }


def test_a_long_request_is_the_json_that_one_call_would_write(desk, seat, tmp_path):
    fields = {"files": [{"patch": '"\\😀\n' * 50_000}], "none": [[], {}, None, 1.5, (1, "a")]}
    request = review(fields=fields, material_parts=lambda: ["The ", "diff\udc80"])
    desk.put(request, **seat(f"open('request', 'w').write(sys.stdin.read())\n{printing(CLEAN)}"))
    text = (tmp_path / "request").read_text()
    assert text.startswith(json.dumps(fields)[:-1])
    assert json.loads(text)["prompt"].startswith("The rules.\n\nThe diff?\n\nYour focus.")


@pytest.mark.parametrize("first", ["", "os.close(0); import time; time.sleep(0.1)"])
def test_input_is_not_made_for_a_program_that_does_not_read_it(desk, seat, first):
    parts = iter(["x" * 100_000] * 1_000)
    request = review(material_parts=lambda: parts)
    assert desk.put(request, **seat(f"{first}\n{printing(CLEAN)}")).reply == CLEAN
    assert len(list(parts)) > 990


def test_a_program_that_neither_reads_nor_exits_can_be_cancelled(desk, seat):
    turn = desk.turn(review(material="x" * 1_000_000), **seat("import time; time.sleep(60)"))
    with pytest.raises(TimeoutError):
        desk.run(turn, timeout=0.5)


def test_speech_comes_as_json(desk, seat):
    assert desk.put(speak(), **seat(printing({"text": "Hello."}))).reply == "Hello."
    assert "no JSON object" in desk.failure(speak(), **seat(printing("Usage: seat FILE")))


@pytest.mark.parametrize(
    ("extra", "spend"),
    [
        ({"cost_usd": 0.25, "tokens": 900}, Spend(0.25, 900, calls=1)),
        ({"cost_usd": 0}, Spend(calls=1)),
        ({}, Spend(calls=1, unpriced_calls=1)),
        ({"cost_usd": -5, "tokens": "lots"}, Spend(calls=1, unpriced_calls=1)),
        ({"cost_usd": float("nan")}, Spend(calls=1, unpriced_calls=1)),
    ],
)
def test_a_reply_may_say_what_it_cost(desk, seat, extra, spend):
    assert desk.put(**seat(printing(CLEAN | extra))).reply == CLEAN
    assert desk.ledger.charges == [spend]


def test_a_reply_that_misses_the_schema_is_paid_for_twice(desk, seat):
    assert "twice" in desk.failure(**seat(printing({"cost_usd": 0.25})))
    assert desk.ledger.spent == Spend(0.5, calls=2)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (f"{printing(CLEAN)}\nsys.exit('quota exceeded')", "status 1: quota exceeded"),
        ("sys.exit('bad key ' + os.environ['OPENAI_API_KEY'])", "bad key [redacted]"),
        ("os.kill(os.getpid(), 9)", "status 137"),
        ("", "empty"),
        ("sys.stdout.buffer.write(b'\\xff')", "no JSON object"),
        ("while True: print('x' * 1_000_000)", "more than 32 MiB"),
    ],
)
def test_a_program_that_fails_fails_the_turn(desk, seat, source, cause):
    assert cause in desk.failure(**seat(source))


def test_a_missing_program_is_named(desk):
    assert "cannot start ./absent" in desk.failure(command=["./absent"])


def test_a_program_gets_no_power_over_github(desk, seat):
    hidden = dict.fromkeys(["GITHUB_TOKEN", "INPUT_GITHUB-TOKEN", "COPY"], "ghs_token")
    hidden |= dict.fromkeys(["GITHUB_ENV", "GITHUB_OUTPUT", "ACTIONS_RUNTIME_TOKEN"], "x")
    desk.environ.update(hidden)
    seen = desk.put(**seat("print(json.dumps({'findings': list(os.environ)}))")).reply["findings"]
    assert "OPENAI_API_KEY" in seen
    assert not hidden.keys() & set(seen)


def test_the_turn_ends_when_the_program_exits(desk, seat, tmp_path):
    unread = review(material="x" * 5_000_000)
    turn = desk.turn(unread, **seat(BREEDS + printing(FOUND)))
    assert desk.run(turn, timeout=30)[0].reply == FOUND
    assert survivors(tmp_path) == []


def test_a_cancelled_turn_leaves_no_child(desk, seat, tmp_path):
    async def cancel_once_it_runs():
        turn = asyncio.ensure_future(desk.turn(**seat(BREEDS + "time.sleep(60)")))
        await asyncio.to_thread(eventually, (tmp_path / "pids").exists)
        turn.cancel()
        await asyncio.wait([turn])

    desk.run(cancel_once_it_runs())
    eventually(lambda: not survivors(tmp_path))
    assert desk.ledger.spent.calls == 1
