"""A short seeded run, and proof that the oracle can fail. The long run is `make differential`."""

import pytest

from tests.differential.command_driver import CommandDriver
from tests.differential.conversations import play_conversation
from tests.differential.core_driver import CoreDriver
from tests.differential.generator import history
from tests.differential.play import play, shrink
from tests.differential.steps import Review, Write


@pytest.mark.parametrize(
    ("driver", "seeds"),
    [
        pytest.param(CoreDriver, range(195, 215), id="core"),
        pytest.param(CoreDriver, range(215, 275), id="more of core", marks=pytest.mark.stress),
        pytest.param(CommandDriver, [23], id="command", marks=pytest.mark.stress),
        pytest.param(CommandDriver, [13, 25, 26], id="detours", marks=pytest.mark.stress),
    ],
)
def test_no_history_ends_in_a_verdict_that_was_not_earned(driver, seeds):
    for seed in seeds:
        result = play(history(seed), driver)
        assert not result.failures, "\n".join([f"seed {seed}", *result.story])


@pytest.mark.stress
def test_no_conversation_ends_in_a_status_that_was_not_earned():
    for seed in range(12):
        result = play_conversation(seed)
        assert not result.failures, "\n".join([f"seed {seed}", *result.story])


@pytest.mark.stress
@pytest.mark.parametrize(
    ("rule", "answer", "seed", "kind"),
    [
        ("core.review.appeals.why_no_appeal", None, 16, "a finding stands"),
        ("pulls.reconcile_pull.why_may_not_dismiss", None, 1, "a finding stands"),
        ("core.review.approvals.Approvals.unmet_rules", [], 6, "an approver is missing"),
        ("core.review.approvals.Approvals.follows", True, 27, "nobody read it"),
    ],
)
def test_a_broken_rule_for_people_is_caught(monkeypatch, rule, answer, seed, kind):
    monkeypatch.setattr(f"roundtable_bot.{rule}", lambda *_: answer)
    assert f"green although {kind}" in play_conversation(seed).failures


def always(verdict):
    class Stuck(CoreDriver):
        def review(self, *args):
            report, readings = super().review(*args)
            return {**report, "verdict": verdict}, readings

    return Stuck


def first_failing(kind, driver):
    for seed in range(20):
        if failed := play(history(seed), driver).failures.get(kind):
            return history(seed)[: failed[1]]
    return None


def test_a_gate_that_is_always_green_is_caught_and_its_history_shrunk():
    kind, driver = "approved with a defect: bug", always("approved")
    planted, review = shrink(first_failing(kind, driver), kind, driver)
    assert isinstance(planted, Write) and planted.block.kind == "bug"
    assert review == Review()


def test_a_gate_that_is_always_red_is_caught():
    assert first_failing("a clean change is not approved", always("changes_requested"))
