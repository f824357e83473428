"""One job of the panel in GitLab CI."""

from collections.abc import Mapping
from importlib.util import find_spec

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.reconcile import reconcile

_REQUIRED = ("ROUNDTABLE_PROJECT", "CI_SERVER_URL", "CI_PROJECT_ID", "CI_JOB_ID", "CI_JOB_URL")


def run_action(environ: Mapping[str, str], masker: Masker) -> int:
    console = Console(masker)
    try:
        _require_trusted_pipeline(environ)
        return _run(environ, console)
    except RoundtableError as error:
        console.error(str(error))
        return error.exit_code


def _require_trusted_pipeline(environ: Mapping[str, str]) -> None:
    """An author writes the YAML of their own pipeline, so it must never be given a key."""
    is_protected = environ.get("CI_COMMIT_REF_PROTECTED") == "true"
    if environ.get("CI_MERGE_REQUEST_IID") or not is_protected:
        raise UsageError(
            "Nothing was reviewed: the panel runs only on a protected branch, never in a merge "
            "request's pipeline. If this job was given a key, authors can read it, so replace it. "
            "`roundtable-bot init --gitlab` shows the setup."
        )
    if missing := [name for name in _REQUIRED if not environ.get(name, "").strip()]:
        raise UsageError(
            f"{', '.join(missing)} must be set. On GitLab, `action` runs in the CI component that "
            "`roundtable-bot init --gitlab` writes."
        )


def _run(environ: Mapping[str, str], console: Console) -> int:
    if not find_spec("gitlab"):
        raise UsageError("GitLab needs python-gitlab. Install `roundtable-bot[gitlab]`.")
    # These need the extra.
    from roundtable_bot.gitlab.client import NEW_TOKEN, TOKEN
    from roundtable_bot.gitlab.events import is_idle_note, read_event, triggers_of
    from roundtable_bot.gitlab.host import GitLabHost
    from roundtable_bot.gitlab.project import Project

    if not (token := environ.get(TOKEN, "").strip()):
        raise UsageError(f"This job has no token. {NEW_TOKEN}")
    if is_idle_note(event := read_event(environ)):
        console.say("There is nothing to do for this event.")
        return 0
    server, name = environ["CI_SERVER_URL"].rstrip("/"), environ["ROUNDTABLE_PROJECT"].strip()
    project = Project(server, name, token)
    for warning in project.open_gates():
        console.warn(warning)
    host = GitLabHost(project, environ)
    triggers = triggers_of(event, environ, project, host, console)
    report = reconcile(host, triggers, environ, console=console)
    # A job has no page of its own for a summary that could not be posted.
    for summary in report.summaries:
        console.say(summary)
    console.say(f"Verdict: {report.verdict or 'none'}. Cost: ${report.cost_usd:.4f}")
    return report.exit_code
