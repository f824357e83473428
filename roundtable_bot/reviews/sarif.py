"""A report as SARIF 2.1.0."""

from typing import Any
from urllib.parse import quote

from roundtable_bot.reviews.report import ReviewFinding, ReviewReport
from roundtable_bot.version import __version__


def sarif_of(report: ReviewReport) -> dict[str, Any]:
    """Findings that are fixed or cleared are left out, so that viewers close them."""
    findings = [f for f in report.findings if f.status not in ("fixed", "cleared")]
    rules = list(dict.fromkeys(finding.rule_id for finding in findings))
    finished = report.verdict in ("approved", "changes_requested")
    notes = [] if finished else report.reasons
    run = {
        "tool": {
            "driver": {
                "name": "roundtable-bot",
                "version": __version__,
                "rules": [{"id": rule, "shortDescription": {"text": rule}} for rule in rules],
            }
        },
        "invocations": [
            {
                "executionSuccessful": finished,
                "toolExecutionNotifications": [
                    {"level": "error", "message": _message(note)} for note in notes
                ],
            }
        ],
        "results": [_result(report, finding) for finding in findings],
        "properties": {"verdict": report.verdict, "base": report.base, "head": report.head},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    # Brackets would make a link.
    return {"text": text.replace("](", "] (")}


def _result(report: ReviewReport, finding: ReviewFinding) -> dict[str, Any]:
    # Code scanning refuses a result with no file, so one about the whole change takes the first.
    path = finding.path or report.first_path
    location: dict[str, Any] = {"artifactLocation": {"uri": quote(path)}}
    if finding.line:
        location["region"] = {
            "startLine": finding.line,
            "endLine": finding.end_line or finding.line,
        }
    level = "error" if finding.blocks else "note" if finding.severity == "low" else "warning"
    result = {
        "ruleId": finding.rule_id,
        "level": level,
        "message": _message(f"{finding.title}\n\n{finding.body}"),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"roundtableFinding/v1": f"{report.topic}/{finding.id}"},
        "properties": {"id": finding.id, "severity": finding.severity, "status": finding.status},
    }
    if finding.dismissal:
        result["suppressions"] = [{"kind": "external", "justification": finding.dismissal.text}]
    return result
