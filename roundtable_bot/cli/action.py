"""`action`: one CI job, on the host that the environment shows."""

import os
import pkgutil
import signal
import sys

import typer

from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console

# A variable that a host's CI sets, and its `(environ, masker) -> exit code`. The first that is set
# wins, or else the last. GitHub stays last, since other hosts set its variables too.
HOSTS = {
    "GITLAB_CI": "roundtable_bot.gitlab.action:run_action",
    "GITEA_ACTIONS": "roundtable_bot.gitea.action:run_action",
    "FORGEJO_ACTIONS": "roundtable_bot.gitea.action:run_action",
    "GITHUB_ACTIONS": "roundtable_bot.github.action:run_action",
}


def action() -> None:
    """Handle an event in GitHub, Gitea or Forgejo Actions, or in GitLab CI.

    This is what action.yml and the GitLab component run. The commit status is the gate, so
    this exits 0 also when changes are requested; 2 is a wrong setup, and 3 an incomplete review.
    """
    environ = dict(os.environ)
    masker = Masker(environ)
    sys.excepthook = Console(masker).show_crash
    # A cancelled job then unwinds as on Ctrl-C, which frees its claims and sets the status.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = next((name for name in HOSTS if environ.get(name)), list(HOSTS)[-1])
    raise typer.Exit(pkgutil.resolve_name(HOSTS[chosen])(environ, masker))
