"""The rules of a talk, whatever its seats do, and holding one twice on the same topic."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.engine import Finish, Settle, apply, next_turns
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.state import State
from roundtable_bot.core.talk.agenda import ADVISORY, CHAT, DEBATE, DELIBERATION, Agenda, Speaker
from roundtable_bot.core.talk.protocol import OpenTalk, Spoke, Talk, TalkMessage
from roundtable_bot.log.local import local_store
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.talks import replies
from roundtable_bot.talks.setup import panel_talk
from roundtable_bot.talks.talk import run_talk
from tests.talk.support import CONTINUE, SYNTHESIZE


@given(
    st.sampled_from([ADVISORY, DELIBERATION, DEBATE, CHAT]),
    st.integers(1, 4),
    st.integers(1, 4),
    st.data(),
)
def test_every_talk_ends_with_a_reason_and_tries_for_a_synthesis(form, size, rounds, data):
    speakers = tuple(Speaker(f"s{n}", "", "") for n in range(size))
    moderator = None if form == CHAT else Speaker("m", "", "")
    state = State("talk")

    def submit(command):
        events = command.decide(state, 0)
        for event in events:
            apply(state, event, 0)
        return events

    submit(OpenTalk(Agenda(form, "Why?", speakers, moderator, rounds)))
    while submit(Settle()) or next_turns(state):
        for turn in data.draw(st.permutations(next_turns(state))):
            shown = state[Talk].shown()
            if turn.phase == "seat" and not form.in_turn:
                assert all(m.round < turn.round for m in shown if m.role == "seat")
            if turn.phase == "moderator" and form == DELIBERATION:
                assert len(shown) >= 2
            fate = data.draw(st.sampled_from(["speaks"] * 6 + ["agrees", "fails", "budget"]))
            error = fate if fate in ("fails", "budget") else None
            agreed = fate == "agrees" and turn.phase == "moderator"
            said = Spoke(TalkMessage(turn.seat, turn.phase, turn.round, "Words.", agreed))
            ended = TurnEnded(turn.id, turn.task, turn.seat, "", Spend(), error, fate == "budget")
            submit(Finish(ended, [] if error else [said]))

    talk = state[Talk]
    closing = [message for message in talk.messages if message.role == "synthesis"]
    assert (talk.floor, bool(talk.stop)) == (None, True)
    assert bool(closing) == bool(moderator and talk.latest_answers())
    assert len(closing) == (1 + bool(closing[0].error) if closing else 0)
    assert (talk.stop == "agreed") == any(message.agreed for message in talk.messages)
    order = [(m.round, m.seat) for m in talk.messages if m.role == "seat"]
    assert form.in_turn or order == sorted(order)


@pytest.mark.parametrize(
    ("text", "agreed"),
    [
        ("VERDICT: CONSENSUS\n**AGREED**", True),
        ("**VERDICT:** CONSENSUS", True),
        ("I read them all.\r\n\r\n## Verdict: _consensus_.\r\n", True),
        ("VERDICT: CONSENSUS not reached, CONTINUE", False),
        ("VERDICT: CONSENSUS\nVERDICT: CONTINUE", False),
        ("VERDICT: NO CONSENSUS", False),
        ("VERDICT: CONSENSUS?", False),
        ("I cannot say VERDICT: CONSENSUS", False),
        ("Too early to synthesize.", False),
        ('Done.\n```json\n{\n  "action": "Synthesize"\n}\n```', True),
        ('{"action":"synthesize"}\n{"action":"continue"}', False),
        ('{"action":"continue"}\n{"action":"synthesize"}', True),
        ('{"action":"wait"}', False),
        ('{"cost_usd": 0.1, "action": "synthesize", "usage": {"in": 1}}', True),
        ('They agree. **Decision:** `{"action":"synthesize"}`', True),
        ('```json {"action":"synthesize"} ```', True),
        ('It is too early for {"action":"synthesize"}', False),
        ('{"action":"synthesize"} would be premature.', False),
        ('{"action":"continue"}\nNext time I may say {"action":"synthesize"}.', False),
        ('VERDICT: CONTINUE\n{"action":"synthesize"}', False),
        (json.dumps({"action": "synthesize", "guidance": "VERDICT: CONTINUE"}), False),
    ],
)
def test_only_a_clear_ruling_ends_a_talk(text, agreed):
    assert replies.find_decision(text).agreed is agreed


@pytest.mark.parametrize("frame", ["{}", "```json\n{}\n```", "`{}`"])
def test_a_ruling_keeps_its_analysis(frame):
    said = replies.find_decision("`a` beats `b`\n" + frame.format(json.dumps(CONTINUE)))
    assert said.text == "`a` beats `b`\n\nAsk about cost."


def test_a_verdict_counts_however_late_it_comes():
    assert not replies.find_decision(
        f"VERDICT: CONSENSUS\n{'word ' * 50_000}\nVERDICT: CONTINUE"
    ).agreed


@pytest.fixture
def again(repo, panel, env):
    def again(form, moderator=None):
        seats = [SeatConfig(**panel.seat(name)) for name in ("r1", "r2")]
        means = {"run": Run(Budget(), 60), "seat_context": SeatContext(env, lambda: repo.path)}
        setup = panel_talk(form, "Why?", seats, moderator)
        if form == DEBATE:
            setup = replace(setup, last_round=5)
        return run_talk(local_store(repo.path), "talk-1", setup, **means)

    panel.set(replies={"speak": [{"text": "Because."}], "moderate": [CONTINUE, SYNTHESIZE]})
    return again


def test_a_finished_debate_is_returned_for_free(again, panel):
    first = again(DEBATE)
    assert [(held.number, held.answered) for held in first.rounds] == [(0, 2), (1, 2), (2, 0)]
    assert len(panel.new_calls()) == 7

    assert again(DEBATE) == first
    assert panel.new_calls() == []


def test_only_what_is_lacking_is_asked_again(again, panel):
    chair = SeatConfig(**panel.seat("boss"))
    panel.set(fails=True)
    assert again(ADVISORY, chair).answers == []

    panel.set(fails=False)
    panel.set("boss", fails=True)
    panel.set("r1", replies={"speak": [{"text": "Because."}, {"text": ""}]})
    report = again(ADVISORY, chair)
    assert (len(report.answers), report.synthesis) == (2, None)

    panel.new_calls()
    panel.set("boss", fails=False)
    assert again(ADVISORY, chair).synthesis.seat == "boss"
    assert [call["seat"] for call in panel.new_calls()] == ["boss"]
