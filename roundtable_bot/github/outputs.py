"""What a run leaves for the steps after it: outputs, a SARIF file and the job's summary."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from roundtable_bot.github.context import Context
from roundtable_bot.github.site import Site
from roundtable_bot.github.standing import Standing
from roundtable_bot.log.codec import json_text
from roundtable_bot.reviews.sarif import sarif_of

# The runner drops a summary of over 1 MiB whole.
LARGEST_SUMMARY = 900_000


def write_outputs(site: Site, standing: Standing | None, summaries: list[str]) -> None:
    """`standing` is that of the pull request which the event was about."""
    context = site.context
    report = standing.report if standing and standing.job else None
    verdict = standing.verdict if standing else None
    outputs = {
        "verdict": "incomplete" if site.failures and verdict in (None, "approved") else verdict,
        "findings": sum(f.blocks or f.status == "advisory" for f in report.findings)
        if report
        else 0,
        "blocking": len(report.blockers) if report else 0,
        "cost-usd": f"{site.budget.spent.usd:.4f}",
        "sarif-file": None,
    }
    if report and context.get("GITHUB_OUTPUT"):
        folder = Path(
            tempfile.mkdtemp(prefix="roundtable-", dir=context.get("RUNNER_TEMP") or None)
        )
        (path := folder / "roundtable.sarif").write_text(json_text(sarif_of(report)), "utf-8")
        outputs["sarif-file"] = str(path)
    set_outputs(context, outputs)
    page = b""
    for text in summaries:
        if len(page) + len(more := f"{text}\n\n".encode(errors="replace")) <= LARGEST_SUMMARY:
            page += more
    _append(context.get("GITHUB_STEP_SUMMARY"), page)


def set_outputs(context: Context, outputs: Mapping[str, object]) -> None:
    lines = (f"{name}={'' if value is None else value}\n" for name, value in outputs.items())
    _append(context.get("GITHUB_OUTPUT"), "".join(lines).encode())


def _append(path: str, content: bytes) -> None:
    if path:
        with open(path, "ab") as file:
            file.write(content)
