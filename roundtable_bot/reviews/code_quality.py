"""A report as a Code Quality file, which GitLab and other CI servers show."""

from typing import Any

from roundtable_bot.core.text import digest
from roundtable_bot.reviews.report import ReviewFinding, ReviewReport


def code_quality_of(report: ReviewReport) -> list[dict[str, Any]]:
    """The findings that stand. An unfinished review is an entry too: `[]` reads as clean."""
    entries = [
        _entry(
            report,
            finding.id,
            finding.rule_id,
            f"{finding.id}: {finding.title}\n\n{finding.body}",
            _severity(finding),
            finding.path,
            finding.line,
        )
        for finding in report.standing
    ]
    if report.verdict in ("incomplete", "waiting"):
        text = f"The review is {report.verdict}: {'; '.join(report.reasons)}"
        entries.append(_entry(report, report.verdict, f"review/{report.verdict}", text, "blocker"))
    return entries


def _severity(finding: ReviewFinding) -> str:
    if finding.blocks:
        return "blocker" if finding.severity == "critical" else "critical"
    return {"low": "info", "medium": "minor"}.get(finding.severity, "major")


def _entry(
    report: ReviewReport,
    name: str,
    rule: str,
    text: str,
    severity: str,
    path: str | None = None,
    line: int | None = None,
) -> dict[str, Any]:
    return {
        "description": text,
        "check_name": rule,
        "fingerprint": digest(report.topic, name),
        "severity": severity,
        "location": {"path": path or report.first_path, "lines": {"begin": line or 1}},
    }
