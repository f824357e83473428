"""One job of the GitHub Action: a whole run, or one stage of a matrix."""

from collections.abc import Mapping

from roundtable_bot.actions.outputs import annotate, set_outputs, write_outputs
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.events import triggers_of
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.github.matrix import gate_strategies, run_share, run_submit
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.reconcile import reconcile
from roundtable_bot.pulls.reconcile_pull import TurnStrategy


def run_action(environ: Mapping[str, str], masker: Masker) -> int:
    context, console = ActionContext(environ, masker.learn), Console(masker, annotate)
    try:
        match context.get("ROUNDTABLE_STAGE").lower():
            case "":
                return _run(context, GitHubHost(context), console, {})
            case "gate":
                host = GitHubHost(context, is_last_job=True)
                return _run(context, host, console, gate_strategies(context, console))
            case "submit":
                set_outputs(context, run_submit(context, console))
            case "share":
                set_outputs(context, run_share(context, console))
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
    write_outputs(context, report)
    return report.exit_code
