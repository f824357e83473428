"""One job of the GitHub Action, and its annotations, outputs, SARIF file and job summary."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.events import triggers_of
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.github.matrix import gate_strategies, run_share, run_submit
from roundtable_bot.log.codec import json_text
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.reconcile import RunReport, reconcile
from roundtable_bot.pulls.reconcile_pull import TurnStrategy
from roundtable_bot.reviews.sarif import sarif_of

# The runner drops a summary of over 1 MiB whole.
LARGEST_SUMMARY = 900_000


def run_action(environ: Mapping[str, str], masker: Masker) -> int:
    context, console = ActionContext(environ, masker.learn), Console(masker, _annotate)
    try:
        match context.get("ROUNDTABLE_STAGE").lower():
            case "":
                return _run(context, GitHubHost(context), console, {})
            case "gate":
                host = GitHubHost(context, is_last_job=True)
                return _run(context, host, console, gate_strategies(context, console))
            case "submit":
                _set_outputs(context, run_submit(context, console))
            case "share":
                _set_outputs(context, run_share(context, console))
            case _:
                raise UsageError("The input `stage` must be submit, share or gate, or be empty.")
    except RoundtableError as error:
        console.error(str(error))
        return error.exit_code
    return 0


def _run(
    context: ActionContext,
    host: GitHubHost,
    console: Console,
    strategies: Mapping[int, TurnStrategy],
) -> int:
    triggers = triggers_of(context, host, console)
    report = reconcile(host, triggers, context.environ, console=console, strategies=strategies)
    _write_outputs(context, report)
    return report.exit_code


def _annotate(level: str, text: str) -> None:
    data = text[:4000].replace("%", "%25").replace("\n", "%0A")
    print(f"::{level} title=Roundtable::{data}", flush=True)


def _write_outputs(context: ActionContext, run: RunReport) -> None:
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
    _set_outputs(context, outputs)
    page = b""
    for text in run.summaries:
        if len(page) + len(more := f"{text}\n\n".encode(errors="replace")) <= LARGEST_SUMMARY:
            page += more
    _append(context.get("GITHUB_STEP_SUMMARY"), page)


def _set_outputs(context: ActionContext, outputs: Mapping[str, object]) -> None:
    lines = (f"{name}={'' if value is None else value}\n" for name, value in outputs.items())
    _append(context.get("GITHUB_OUTPUT"), "".join(lines).encode())


def _append(path: str, content: bytes) -> None:
    if path:
        with open(path, "ab") as file:
            file.write(content)
