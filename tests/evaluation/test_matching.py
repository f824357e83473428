import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.ledger import Spend
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.evaluation.case import Case
from roundtable_bot.evaluation.matching import match_claims
from roundtable_bot.evaluation.record import CaseAnswer
from roundtable_bot.evaluation.scores import bootstrap, wilson


def defect(line, *words):
    return {"what": f"line {line}", "at": {"path": "a", "line": line}, "words": words}


def matches(defects, *claims, tolerated=(), use_words=True):
    case = Case(label="defective", defects=defects, tolerated=tolerated, after={"a": "x\n" * 99})
    blocking = [(Report("r1", Place(*place), "high", text, ""),) for text, *place in claims]
    result = match_claims(case, CaseAnswer(blocking, [], Spend()), use_words)
    return len(result.caught), len(result.unmatched)


@pytest.mark.parametrize(
    ("claim", "is_match"),
    [
        (("It races", "a", 50), True),
        (("RACE", "a", 53), True),
        (("race", "a", 54), False),
        (("race", "a", 40, 47), True),
        (("race", "a", 1, 99), False),
        (("a stack trace", "a", 50), False),
        (("race on the lock", "a", 5), True),
        (("race on the lock",), True),
        (("race",), False),
        (("race on the lock", "b", 50), False),
    ],
)
def test_a_claim_needs_the_place_and_a_word_or_else_two_words(claim, is_match):
    assert matches([defect(50, "race", "lock")], claim) == ((1, 0) if is_match else (0, 1))


def test_in_another_language_the_place_decides():
    assert matches([defect(50, "race")], ("Wettlauf", "a", 50), use_words=False) == (1, 0)


def test_a_duplicate_counts_against_precision_and_a_tolerated_remark_does_not():
    assert matches([defect(50)], ("x", "a", 50), ("y", "a", 51)) == (1, 1)
    assert matches([defect(50)], ("x", "a", 50), ("y", "a", 9), tolerated=[defect(9)]) == (1, 0)
    assert matches([defect(50)], ("x", "a", 50), tolerated=[defect(50)]) == (1, 0)


@given(st.lists(st.integers(1, 15), min_size=1, max_size=5), st.lists(st.integers(1, 15)))
def test_pairs_are_one_to_one_whatever_the_order(known, said):
    defects, claims = [defect(line) for line in known], [("x", "a", line) for line in said]
    caught, unmatched = matches(defects, *claims)
    assert caught + unmatched == len(claims)
    assert matches(defects[::-1], *sorted(claims)) == (caught, unmatched)


def test_wilson_gives_the_known_values():
    rates = [wilson(8, 10), wilson(0, 10), wilson(0, 0)]
    assert [(r.low, r.high) for r in rates] == [(0.4902, 0.9433), (0, 0.2775), (None, None)]


def test_the_bootstrap_is_near_the_normal_interval():
    mean = bootstrap([0.0, 1.0] * 50)
    assert (mean.value, mean.low, mean.high) == pytest.approx((0.5, 0.402, 0.598), abs=0.02)
