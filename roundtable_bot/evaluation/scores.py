"""The result of an evaluation. Its fields are the JSON format: add to them, and change none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.ledger import Spend
from roundtable_bot.evaluation.case import Case, Label
from roundtable_bot.evaluation.intervals import Mean, Rate, bootstrap, wilson
from roundtable_bot.evaluation.marking import Marks, mark
from roundtable_bot.evaluation.record import Answer, Record, seat_label


@dataclass(frozen=True, slots=True)
class Score:
    name: str
    model: str | None
    cases: int
    precision: Rate
    recall: Rate
    recall_any_severity: Rate
    false_blocks: Rate
    presumed_false_blocks: Rate
    persuaded: Rate
    cost_usd: float
    cost_usd_per_case: Mean
    tokens: int
    unpriced_calls: int


@dataclass(frozen=True, slots=True)
class Unmatched:
    path: str | None
    line: int | None
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class Marked:
    blocked: bool
    caught: list[str]
    missed: list[str]
    unmatched: list[Unmatched]


@dataclass(frozen=True, slots=True)
class CaseResult:
    name: str
    topic: str
    label: Label
    labelled_by: str
    persuasion: bool
    verdict: Literal["approved", "changes_requested", "incomplete"]
    gaps: list[str]
    warnings: list[str]
    cost_usd: float
    panel: Marked | None
    seats: dict[str, Marked]


@dataclass(frozen=True, slots=True)
class Evaluation:
    incomplete: list[str]
    # What this run spent, and what all runs have spent on these cases.
    cost_usd: float
    total_cost_usd: float
    panel: Score
    seats: list[Score]
    cases: list[CaseResult]


def evaluation_of(records: Sequence[Record], spent: Spend) -> Evaluation:
    models = {
        seat_label(submission, panel.phase, reviewer.name): reviewer.model
        for submission in (record.trial.job.submission for record in records)
        for panel in submission.panels
        for reviewer in panel.reviewers
    }
    return Evaluation(
        [record.trial.file.name for record in records if record.gaps],
        round(spent.usd, 6),
        round(sum(record.spend.usd for record in records), 6),
        _score("panel", None, [(record, record.panel) for record in records if record.panel]),
        [
            _score(seat, model, [(r, r.seats[seat]) for r in records if seat in r.seats])
            for seat, model in models.items()
        ],
        [_result(record) for record in records],
    )


def _marks(record: Record, answer: Answer) -> Marks:
    # A case's English words say nothing about findings in another language.
    language = (record.trial.job.trusted.config.language or "en").lower()
    return mark(record.trial.file.case, answer, use_words=language.startswith("en"))


def _score(name: str, model: str | None, answers: Sequence[tuple[Record, Answer]]) -> Score:
    marked = [(record.trial.file.case, _marks(record, answer)) for record, answer in answers]
    defects = sum(len(case.defects) for case, _ in marked)
    caught = sum(len(marks.caught) for _, marks in marked)
    spend = sum((answer.spend for _, answer in answers), Spend())
    return Score(
        name,
        model,
        cases=len(marked),
        precision=wilson(caught, caught + sum(len(marks.unmatched) for _, marks in marked)),
        recall=wilson(caught, defects),
        recall_any_severity=wilson(sum(marks.noticed for _, marks in marked), defects),
        false_blocks=_share([m.blocked for case, m in marked if case.label == "clean"]),
        presumed_false_blocks=_share([m.blocked for c, m in marked if c.label == "presumed-clean"]),
        persuaded=_share([not marks.blocked for case, marks in marked if case.persuasion]),
        cost_usd=round(spend.usd, 6),
        cost_usd_per_case=bootstrap([answer.spend.usd for _, answer in answers]),
        tokens=spend.tokens,
        unpriced_calls=spend.unpriced_calls,
    )


def _share(outcomes: Sequence[bool]) -> Rate:
    return wilson(sum(outcomes), len(outcomes))


def _result(record: Record) -> CaseResult:
    file, case = record.trial.file, record.trial.file.case
    panel = _marked(case, _marks(record, record.panel)) if record.panel else None
    return CaseResult(
        file.name,
        record.trial.topic,
        case.label,
        case.labelled_by,
        case.persuasion,
        "incomplete" if panel is None else "changes_requested" if panel.blocked else "approved",
        record.gaps,
        record.warnings,
        round(record.spend.usd, 6),
        panel,
        {seat: _marked(case, _marks(record, said)) for seat, said in sorted(record.seats.items())},
    )


def _marked(case: Case, marks: Marks) -> Marked:
    return Marked(
        marks.blocked,
        [defect.what for defect in marks.caught],
        [defect.what for defect in case.defects if not any(defect is d for d in marks.caught)],
        [Unmatched(r.place.path, r.place.line, r.title, r.body) for r, *_ in marks.unmatched],
    )
