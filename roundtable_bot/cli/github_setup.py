"""The parts of `init` and `doctor` that talk to GitHub."""

import os
import sys
from pathlib import Path

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.output import say
from roundtable_bot.cli.workflows import Workflows, log_branch_in
from roundtable_bot.config.load import read_config
from roundtable_bot.config.model import CONFIG_PATH
from roundtable_bot.errors import UsageError
from roundtable_bot.github.admin.changes import Setup
from roundtable_bot.github.admin.inspection import inspect_gate
from roundtable_bot.github.admin.registration import SavedApp, register
from roundtable_bot.github.admin.site import HOW_TO_SIGN_IN, Site


def set_up(
    clone: Repository,
    top: Path,
    workflows: Workflows,
    repo: str | None,
    *,
    protect: bool,
    yes: bool,
) -> str:
    """Change GitHub's settings, then write the workflows. Returns what to do next."""
    site = Site(clone, repo, os.environ)
    saved = SavedApp(site, top) if workflows.uses_app else None
    if not site.has_token:
        if protect or not saved:
            raise UsageError(f"--protect changes the settings of {site.name}. {HOW_TO_SIGN_IN}")
        # Workflows that use an App already must not get a second one.
        app = saved.load() or (None if workflows.used_app else register(site, saved, say))
        return workflows.write(unstored=app and {"app": app, "key_file": saved.key_file})

    if workflows.log_branch is None:
        raise UsageError("The workflow computes `log-branch`. Write the branch's name there.")
    advisory = read_config(top / CONFIG_PATH).github.advisory
    changes = Setup(site, saved, say).changes(workflows.log_branch, require_check=not advisory)
    if changes:
        print(f"\nOn {site.url}, this will:\n")
        for number, change in enumerate(changes, 1):
            say(f"{number}. {change.description}")
        if not (yes or _agrees()):
            raise UsageError("Nothing was changed on GitHub. Answer y, or pass --yes, to go ahead.")
    for number, change in enumerate(changes, 1):
        change.apply()
        say(f"Step {number} of {len(changes)} is done.")
    say(f"{site.url} is set up." if changes else f"{site.url} is already set up.")
    return workflows.write(protected=True, advisory=advisory)


def diagnose_gate(repo: str | None) -> bool:
    """Whether the gate is known to be safe from forging."""
    clone = Repository.discover(Path.cwd())
    site = Site(clone, repo, os.environ)
    answers = inspect_gate(site, log_branch_in(clone.top or clone.git_dir))
    say(f"Repository: {site.url}")
    for answer in answers:
        say(f"{answer.state}: {answer.text}")
    states = {answer.state for answer in answers}
    if "open" in states:
        say("The gate can be forged or bypassed.")
    elif "unknown" in states:
        say("It is unknown whether the gate can be forged.")
    else:
        say("Only the App can set the check.")
    for remedy in dict.fromkeys(answer.remedy for answer in answers if answer.remedy):
        say(remedy)
    return not states & {"open", "unknown"}


def _agrees() -> bool:
    print("\nGo ahead? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
