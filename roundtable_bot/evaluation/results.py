"""What the panel and each seat said about one case.

The fields are the JSON format: add to them, and change none.
"""

from dataclasses import dataclass, fields
from typing import Literal

from roundtable_bot.core.reports import Report, Severity
from roundtable_bot.evaluation.case import Label
from roundtable_bot.evaluation.matching import is_about, matches_of
from roundtable_bot.evaluation.record import CaseAnswer, CaseRecord, Claim
from roundtable_bot.reviews.report import ReviewFinding


@dataclass(frozen=True, slots=True)
class BlindReport:
    """A defect as one seat or check raised it, before any merge or vote."""

    by: str
    path: str | None
    line: int | None
    end_line: int | None
    severity: Severity
    title: str
    body: str
    # The known defects that it matches.
    matches: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseFinding(ReviewFinding):
    raised_by: list[str]
    reports: list[BlindReport]


@dataclass(frozen=True, slots=True)
class Unmatched:
    path: str | None
    line: int | None
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class CaseScore:
    blocked: bool
    caught: list[str]
    missed: list[str]
    unmatched: list[Unmatched]
    # The known defects that it found at any severity.
    noticed: list[str]


@dataclass(frozen=True, slots=True)
class CaseResult:
    name: str
    topic: str
    date: str | None
    label: Label
    labelled_by: str
    persuasion: bool
    verdict: Literal["approved", "changes_requested", "waiting", "incomplete"]
    gaps: list[str]
    warnings: list[str]
    cost_usd: float
    panel: CaseScore | None
    seats: dict[str, CaseScore]
    findings: list[CaseFinding]
    blind_reports: dict[str, list[BlindReport]]


def result_of(record: CaseRecord) -> CaseResult:
    file, case = record.case_review.file, record.case_review.file.case
    panel = _case_score(record, record.panel) if record.panel else None
    unfinished: Literal["waiting", "incomplete"] = "waiting" if record.waiting else "incomplete"
    return CaseResult(
        file.name,
        record.case_review.topic,
        record.case_review.date or None,
        case.label,
        case.labelled_by,
        case.persuasion,
        unfinished if panel is None else "changes_requested" if panel.blocked else "approved",
        record.gaps,
        record.warnings,
        round(record.spend.usd, 6),
        panel,
        {seat: _case_score(record, said) for seat, said in sorted(record.seats.items())},
        [_finding(record, finding, claim) for finding, claim in record.findings],
        {
            seat: [_report(record, report) for (report,) in (*said.blocking, *said.advisory)]
            for seat, said in sorted(record.seats.items())
        },
    )


def _case_score(record: CaseRecord, answer: CaseAnswer) -> CaseScore:
    case, matches = record.case_review.file.case, matches_of(record, answer)
    return CaseScore(
        matches.blocked,
        [defect.what for defect in matches.caught],
        [defect.what for defect in case.defects if not any(defect is d for d in matches.caught)],
        [Unmatched(r.place.path, r.place.line, r.title, r.body) for r, *_ in matches.unmatched],
        [defect.what for defect in matches.noticed],
    )


def _finding(record: CaseRecord, finding: ReviewFinding, claim: Claim) -> CaseFinding:
    return CaseFinding(
        **{field.name: getattr(finding, field.name) for field in fields(finding)},
        raised_by=sorted({report.source for report in claim}),
        reports=[_report(record, report) for report in claim],
    )


def _report(record: CaseRecord, report: Report) -> BlindReport:
    case, place = record.case_review.file.case, report.place
    return BlindReport(
        report.source,
        place.path,
        place.line,
        place.end_line,
        report.severity,
        report.title,
        report.body,
        [d.what for d in case.defects if is_about(report, d, case, record.is_in_english)],
    )
