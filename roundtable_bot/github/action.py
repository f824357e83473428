"""One job of the GitHub Action: a whole run, or one stage of a matrix."""

from collections.abc import Mapping

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.events import triggers_of
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.github.matrix import run_gate, run_share, run_submit
from roundtable_bot.github.outputs import annotate, write_outputs
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.reconcile import reconcile


def run_action(environ: Mapping[str, str], masker: Masker) -> int:
    context, console = ActionContext.read(environ), Console(masker, annotate)
    try:
        run = _STAGES.get(context.get("ROUNDTABLE_STAGE").lower())
        if run is None:
            raise UsageError("The input `stage` must be submit, share or gate, or be empty.")
        return run(context, console)
    except RoundtableError as error:
        console.error(str(error))
        return error.exit_code


def _run_whole(context: ActionContext, console: Console) -> int:
    host = GitHubHost(context)
    report = reconcile(host, triggers_of(context, host, console), context.environ, console=console)
    write_outputs(context, report)
    return report.exit_code


_STAGES = {"": _run_whole, "submit": run_submit, "share": run_share, "gate": run_gate}
