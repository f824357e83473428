"""What a job gives back to its runner: annotations, outputs, a SARIF file and a summary."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from roundtable_bot.actions.context import JobContext
from roundtable_bot.log.codec import json_text
from roundtable_bot.pulls.reconcile import RunReport
from roundtable_bot.reviews.sarif import sarif_of

# The runner drops a summary of over 1 MiB whole.
LARGEST_SUMMARY = 900_000


def annotate(level: str, text: str) -> None:
    data = text[:4000].replace("%", "%25").replace("\n", "%0A")
    print(f"::{level} title=Roundtable::{data}", flush=True)


def write_outputs(context: JobContext, run: RunReport) -> None:
    result = next(iter(run.results), None)
    report = result.report if result and result.job else None
    findings = report.findings if report else ()
    outputs = {
        "verdict": run.verdict,
        "findings": sum(f.blocks or f.status == "advisory" for f in findings),
        "blocking": len(report.blockers) if report else 0,
        "cost-usd": f"{run.cost_usd:.4f}",
        "sarif-file": None,
        "pull-request": result and result.pull.number,
        "head": result and result.pull.head,
    }
    if report and context.get("GITHUB_OUTPUT"):
        folder = Path(tempfile.mkdtemp(prefix="roundtable-", dir=context.temp_dir))
        # Code scanning ignores `suppressions`, and closes an alert only when its result is gone.
        sarif = sarif_of(replace(report, findings=[f for f in findings if not f.dismissal]))
        (path := folder / "roundtable.sarif").write_text(json_text(sarif), "utf-8")
        outputs["sarif-file"] = str(path)
    set_outputs(context, outputs)
    page = b""
    for text in run.summaries:
        if len(page) + len(more := f"{text}\n\n".encode(errors="replace")) <= LARGEST_SUMMARY:
            page += more
    _append(context.get("GITHUB_STEP_SUMMARY"), page)


def set_outputs(context: JobContext, outputs: Mapping[str, object]) -> None:
    lines = (f"{name}={'' if value is None else value}\n" for name, value in outputs.items())
    _append(context.get("GITHUB_OUTPUT"), "".join(lines).encode())


def _append(path: str, content: bytes) -> None:
    if path:
        with open(path, "ab") as file:
            file.write(content)
