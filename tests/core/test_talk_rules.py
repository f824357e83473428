"""Who speaks in a talk, what they see, and when it stops."""

from dataclasses import replace

import pytest

from roundtable_bot.core.talk.agenda import ADVISORY, CHAT, DEBATE, DELIBERATION, Agenda, Speaker
from roundtable_bot.core.talk.protocol import OpenTalk, Spoke, Talk, TalkMessage
from roundtable_bot.errors import Refused
from tests.support.rules import Topic


def agenda(form, last_round=2, seats="ab", moderator="m", absent=""):
    speakers = tuple(Speaker(name, name, "scripted", absent=name in absent) for name in seats)
    chair = Speaker(moderator, moderator, "scripted") if moderator else None
    return Agenda(form, "Why?", speakers, chair, last_round)


def label(seat, role, round):
    """`a1` is seat a in round 1, `m1` the moderator's ruling and `m1!` its synthesis."""
    return f"{seat}{round}{'!' if role == 'synthesis' else ''}"


class Held(Topic):
    def hold(self, agenda, agrees="", fails="", stopped=""):
        self.saw, self.floors = {}, []
        self.do(OpenTalk(agenda))
        while turns := self.due():
            names = [label(turn.seat, turn.phase, turn.round) for turn in turns]
            self.floors.append("+".join(names))
            # The last seat is the quickest.
            for name, turn in reversed(list(zip(names, turns, strict=True))):
                assert turn.task == ("moderate" if turn.phase == "moderator" else "speak")
                assert turn.optional
                self.saw[name] = " ".join(message.text for message in self.talk.shown())
                if name in f"{fails} {stopped}".split():
                    self.finish(turn, error="down", stopped=name in stopped.split())
                else:
                    said = TalkMessage(turn.seat, turn.phase, turn.round, name, name == agrees)
                    self.finish(turn, Spoke(said))
        return self

    @property
    def talk(self):
        return self.state[Talk]


@pytest.mark.parametrize(
    ("plan", "fate", "floors", "stop"),
    [
        (agenda(ADVISORY, 1), {}, "a1+b1 m1!", "round_limit"),
        (agenda(ADVISORY, 1), {"fails": "a1"}, "a1+b1 m1!", "round_limit"),
        (agenda(ADVISORY, 1), {"fails": "a1 b1"}, "a1+b1", "too_few_answers"),
        (agenda(ADVISORY, 1), {"fails": "a1 m1! b1!"}, "a1+b1 m1! b1!", "round_limit"),
        (agenda(DELIBERATION), {}, "a1+b1 m1 a2+b2 m2 m2!", "round_limit"),
        (agenda(DELIBERATION), {"agrees": "m1"}, "a1+b1 m1 m1!", "agreed"),
        (agenda(DELIBERATION), {"fails": "a1", "agrees": "m1"}, "a1+b1 m1!", "too_few_answers"),
        (agenda(DELIBERATION), {"fails": "m1"}, "a1+b1 m1 a2+b2 m2 m2!", "round_limit"),
        (agenda(DELIBERATION), {"stopped": "b1"}, "a1+b1 m1!", "budget"),
        (agenda(DELIBERATION), {"fails": "a2 m2!"}, "a1+b1 m1 a2+b2 m2! b2!", "too_few_answers"),
        (agenda(DELIBERATION, moderator=""), {}, "a1+b1 a2+b2", "round_limit"),
        (agenda(DEBATE), {}, "a0+b0 m1 a1+b1 m2 a2+b2 m2!", "round_limit"),
        (agenda(DEBATE), {"agrees": "m1"}, "a0+b0 m1 m1!", "agreed"),
        (agenda(DEBATE), {"fails": "m1"}, "a0+b0 m1 m1!", "moderator_failed"),
        (agenda(DEBATE, 1, absent="b"), {"fails": "b0"}, "a0+b0 m1 a1 m1!", "round_limit"),
        (agenda(CHAT, moderator=""), {}, "a0 b1 a1 b2 a2", "round_limit"),
        (agenda(CHAT, moderator=""), {"fails": "b1"}, "a0 b1", "too_few_answers"),
    ],
)
def test_who_has_the_floor_and_why_the_talk_stops(plan, fate, floors, stop):
    held = Held().hold(plan, **fate)
    assert (" ".join(held.floors), held.talk.stop, held.talk.floor) == (floors, stop, None)


@pytest.mark.parametrize(
    ("form", "speaker", "sees"),
    [
        (DELIBERATION, "a1", ""),
        (DELIBERATION, "a2", "a1 b1 c1"),
        (DELIBERATION, "m2", "a2 b2"),
        (DELIBERATION, "m2!", "a2 b2 c1 m2"),
        (DEBATE, "a0", ""),
        (DEBATE, "a1", "a0 b0 c0 m1"),
        (DEBATE, "m2!", "a0 b0 c0 m1 a1 b1 c1 m2 a2 b2"),
    ],
)
def test_what_a_speaker_sees(form, speaker, sees):
    assert Held().hold(agenda(form, seats="abc"), fails="c2").saw[speaker] == sees


def test_the_synthesis_sees_the_ruling_that_ended_the_talk():
    assert Held().hold(agenda(DELIBERATION), agrees="m1").saw["m1!"] == "a1 b1 m1"


def test_a_failure_is_on_record_with_its_cause():
    held = Held().hold(agenda(ADVISORY, 1), fails="a1")
    assert held.talk.messages[0] == TalkMessage("a", "seat", 1, error="down")


@pytest.mark.parametrize(
    ("fails", "again"),
    [("", []), ("a1", []), ("m1!", []), ("a1 b1", ["a1+b1", "m1!"]), ("m1! a1!", ["m1!"])],
)
def test_holding_a_talk_again_asks_only_for_what_is_lacking(fails, again):
    plan = agenda(ADVISORY, 1)
    assert Held().hold(plan, fails=fails).hold(plan).floors == again


def test_a_talk_that_has_begun_goes_on_with_the_same_seats_only():
    plan, others = agenda(ADVISORY, 1), OpenTalk(agenda(ADVISORY, 1, moderator="n"))
    begun = Held()
    begun.do(OpenTalk(plan))
    assert begun.do(OpenTalk(replace(plan, notes=("Again.",)))) == []
    assert Held().hold(plan).do(others) == []
    for unfinished in (begun, Held().hold(plan, fails="m1! a1!")):
        with pytest.raises(Refused, match="other seats"):
            unfinished.do(others)


def test_a_speaker_is_found_by_name():
    assert [agenda(DEBATE).speaker(name).name for name in "bm"] == ["b", "m"]
