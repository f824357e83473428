"""One job of the action on Gitea or Forgejo."""

from collections.abc import Mapping

from roundtable_bot.actions.context import JobContext
from roundtable_bot.actions.outputs import annotate, write_outputs
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.gitea.access import Access
from roundtable_bot.gitea.client import TOKEN
from roundtable_bot.gitea.events import triggers_of
from roundtable_bot.gitea.host import REVIEW_LABEL, GiteaHost
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Item
from roundtable_bot.pulls.reconcile import reconcile
from roundtable_bot.render import render

_HINT_MARKER = "<!-- roundtable:no-secrets -->"


def run_action(environ: Mapping[str, str], masker: Masker) -> int:
    context, console = JobContext(environ), Console(masker, annotate)
    try:
        if context.get("ROUNDTABLE_STAGE"):
            raise UsageError("The matrix works only on GitHub. Remove the input `stage`.")
        access = Access(context)
        host = GiteaHost(context, access)
        if access.is_job_token:
            _explain_missing_token(context, host, console)
            return 0
        access.require_write_access()
        report = reconcile(host, triggers_of(context, host, console), environ, console=console)
    except RoundtableError as error:
        console.error(str(error))
        return error.exit_code
    write_outputs(context, report)
    return report.exit_code


def _explain_missing_token(context: JobContext, host: GiteaHost, console: Console) -> None:
    """A comment or a review on a fork's pull request gets no secrets. Any other job should."""
    payload = context.payload
    issue = payload.get("issue") or {}
    number = issue["number"] if issue.get("pull_request") else None
    if payload.get("review"):
        number = payload["pull_request"]["number"]
    if not (number and (pull := host.pull(number)).from_fork):
        raise UsageError(
            f"The secret {TOKEN} is not set, and the job's own token cannot tell who may write. "
            "Add a bot account's token under Settings > Actions > Secrets, with the scopes "
            "`write:repository`, `write:issue` and `read:user`."
        )
    text = render("pulls/gitea-fork.md", label=REVIEW_LABEL.name, pull=pull).strip()
    console.warn(text)
    if payload.get("comment") and commands_in(host.comment_from(payload["comment"])):
        item = Item(pull.number)
        if not any(
            c.author.is_bot and c.body.startswith(_HINT_MARKER) for c in host.comments(item)
        ):
            host.create_comment(item, f"{_HINT_MARKER}\n{text}")
