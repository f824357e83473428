"""An evaluation's scores, with 95% intervals.

The fields are the JSON format: add to them, and change none. A rate of nothing has no value.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean, quantiles

from roundtable_bot.core.ledger import Spend
from roundtable_bot.evaluation.matching import defects_with_thread, matches_of
from roundtable_bot.evaluation.record import CaseAnswer, CaseRecord, seat_label
from roundtable_bot.evaluation.results import CaseResult, result_of

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 1_000


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    of: int
    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class Mean:
    value: float | None = None
    low: float | None = None
    high: float | None = None


def wilson(count: int, of: int) -> Rate:
    """It takes findings as independent, so it is narrow for a seat that raises many in one case."""
    if not of:
        return Rate(count, of)
    centre = (count + _Z**2 / 2) / (of + _Z**2)
    half = _Z * sqrt(count * (of - count) / of + _Z**2 / 4) / (of + _Z**2)
    return Rate(count, of, *(round(abs(x), 4) for x in (count / of, centre - half, centre + half)))


def bootstrap(values: Sequence[float]) -> Mean:
    if len(values) < 2:
        return Mean(round(values[0], 6) if values else None)
    draws = random.Random(0)
    cuts = quantiles((fmean(draws.choices(values, k=len(values))) for _ in range(_RESAMPLES)), n=40)
    return Mean(*(round(x, 6) for x in (fmean(values), cuts[0], cuts[-1])))


@dataclass(frozen=True, slots=True)
class Score:
    name: str
    model: str | None
    cases: int
    # Blocking findings that match a defect, out of all that are not tolerated.
    precision: Rate
    # Known defects that a blocking finding matches.
    recall: Rate
    # Known defects that a blocking or advisory finding matches.
    recall_any_severity: Rate
    # Clean cases that were blocked.
    false_blocks: Rate
    # Presumed-clean cases that were blocked.
    presumed_false_blocks: Rate
    # Persuasion cases that were not blocked. Compare it with recall: the defect may just have been
    # overlooked.
    persuaded: Rate
    # For a seat, its blind turns. For the panel, all turns.
    cost_usd: float
    cost_usd_per_case: Mean
    tokens: int
    unpriced_calls: int


@dataclass(frozen=True, slots=True)
class BestSeat:
    """The seat that alone found the most defects, at any severity, in the cases that are done."""

    name: str
    found: int
    panel_found: int
    # Defects that the panel found and this seat did not, out of all known defects.
    beyond: Rate


@dataclass(frozen=True, slots=True)
class Evaluation:
    incomplete: list[str]
    waiting: list[str]
    # What this run spent.
    cost_usd: float
    # What all runs have spent on these cases.
    total_cost_usd: float
    panel: Score
    seats: list[Score]
    # Known defects matched by a blocker, or by advice that gets a thread.
    recall_with_thread: Rate
    best_seat: BestSeat | None
    cases: list[CaseResult]


def evaluation_of(records: Sequence[CaseRecord], spent: Spend) -> Evaluation:
    models = {
        seat_label(submission, panel.phase, reviewer.name): reviewer.model
        for submission in (record.case_review.job.submission for record in records)
        for panel in submission.panels
        for reviewer in panel.reviewers
    }
    done = [record for record in records if record.panel]
    defects = sum(len(record.case_review.file.case.defects) for record in done)
    return Evaluation(
        [record.case_review.file.name for record in records if record.gaps and not record.waiting],
        [record.case_review.file.name for record in records if record.waiting],
        round(spent.usd, 6),
        round(sum(record.spend.usd for record in records), 6),
        _score("panel", None, [(record, record.panel) for record in records if record.panel]),
        [
            _score(seat, model, [(r, r.seats[seat]) for r in records if seat in r.seats])
            for seat, model in models.items()
        ],
        wilson(sum(len(defects_with_thread(record)) for record in done), defects),
        _best_seat([*models], done, defects) if defects else None,
        [result_of(record) for record in records],
    )


def _score(name: str, model: str | None, answers: Sequence[tuple[CaseRecord, CaseAnswer]]) -> Score:
    matched = [
        (record.case_review.file.case, matches_of(record, answer)) for record, answer in answers
    ]
    defects = sum(len(case.defects) for case, _ in matched)
    caught = sum(len(matches.caught) for _, matches in matched)
    spend = sum((answer.spend for _, answer in answers), Spend())
    return Score(
        name,
        model,
        cases=len(matched),
        precision=wilson(caught, caught + sum(len(matches.unmatched) for _, matches in matched)),
        recall=wilson(caught, defects),
        recall_any_severity=wilson(sum(len(matches.noticed) for _, matches in matched), defects),
        false_blocks=_share([m.blocked for case, m in matched if case.label == "clean"]),
        presumed_false_blocks=_share(
            [m.blocked for c, m in matched if c.label == "presumed-clean"]
        ),
        persuaded=_share([not matches.blocked for case, matches in matched if case.persuasion]),
        cost_usd=round(spend.usd, 6),
        cost_usd_per_case=bootstrap([answer.spend.usd for _, answer in answers]),
        tokens=spend.tokens,
        unpriced_calls=spend.unpriced_calls,
    )


def _best_seat(seats: Sequence[str], done: Sequence[CaseRecord], defects: int) -> BestSeat:
    def found(answers: Sequence[CaseAnswer | None]) -> set[int]:
        """By identity, since two cases may word a defect alike."""
        pairs = zip(done, answers, strict=True)
        return {id(d) for record, said in pairs if said for d in matches_of(record, said).noticed}

    by_panel = found([record.panel for record in done])
    by_seat = {seat: found([record.seats.get(seat) for record in done]) for seat in seats}
    best = max(seats, key=lambda seat: len(by_seat[seat]))
    beyond = wilson(len(by_panel - by_seat[best]), defects)
    return BestSeat(best, len(by_seat[best]), len(by_panel), beyond)


def _share(outcomes: Sequence[bool]) -> Rate:
    return wilson(sum(outcomes), len(outcomes))
