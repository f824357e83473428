"""`init`: writes a config and, for a host, the workflows that run the action."""

import os
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.gitea_workflow import GiteaWorkflow
from roundtable_bot.cli.gitlab_component import GitLabComponent
from roundtable_bot.cli.mixed_panel import starting_config
from roundtable_bot.cli.options import GitHubRepo
from roundtable_bot.cli.workflows import Workflows
from roundtable_bot.config.model import CONFIG_PATH
from roundtable_bot.errors import UsageError
from roundtable_bot.render import render
from roundtable_bot.seats.variables import load_environment


def init(
    github: Annotated[
        bool, typer.Option("--github", help="Also write the GitHub workflows.")
    ] = False,
    gitea: Annotated[
        bool, typer.Option("--gitea", help="Also write the workflow for Gitea or Forgejo.")
    ] = False,
    gitlab: Annotated[
        bool, typer.Option("--gitlab", help="Also write the CI component for GitLab.")
    ] = False,
    action: Annotated[
        str | None,
        typer.Option("--action", metavar="OWNER/REPO@REF", help="The action that they use."),
    ] = None,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Have them spread large reviews over several runners.")
    ] = False,
    app: Annotated[
        bool,
        typer.Option(
            "--app", help="Register your own GitHub App, so that nobody can forge the check."
        ),
    ] = False,
    protect: Annotated[
        bool,
        typer.Option("--protect", help="Create the rulesets, with an admin's token in GH_TOKEN."),
    ] = False,
    repo: GitHubRepo = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Change GitHub's settings without asking.")
    ] = False,
    mixed: Annotated[
        bool | None,
        typer.Option("--mixed/--no-mixed", help="Seat models of each vendor whose key is set."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that differ.")] = False,
) -> None:
    """Write a commented config.

    Only --app and --protect reach GitHub. They list what they will change there and ask first,
    and are safe to repeat. Given an admin's token, --app does all that --protect does.
    """
    clone = Repository.discover(Path.cwd())
    if (top := clone.top) is None:
        raise UsageError("This repository has no working tree. Run `init` in a clone of it.")
    if github + gitea + gitlab > 1:
        raise UsageError("Pass --github, --gitea or --gitlab. For two, run `init` once for each.")
    on_host = github or gitea or gitlab
    flags = {
        "--action": action and not on_host,
        "--matrix": matrix,
        "--app": app,
        "--protect": protect,
    }
    if not github and (flag := next(filter(flags.get, flags), None)):
        raise UsageError(f"{flag} is for the GitHub workflows: add --github.")
    if repo and not (app or protect):
        raise UsageError("--repo names the repository that --app or --protect sets up: add one.")
    gitea_workflow = GiteaWorkflow(clone, top, action=action, force=force) if gitea else None
    component = GitLabComponent(top, source=action, force=force) if gitlab else None
    path = top / CONFIG_PATH
    # For a host, --force is about the workflows: the config holds the team's own choices.
    if path.exists() and (on_host or not force):
        print(f"{CONFIG_PATH} is already there, and was left as it is.")
        if mixed:
            raise UsageError("To replace it with a mixed panel, run `init --mixed --force` alone.")
    else:
        path.parent.mkdir(exist_ok=True)
        text = starting_config(load_environment(os.environ), mixed)
        path.write_text(text + (render("workflows/github-config.yml") if on_host else ""), "utf-8")
        print(f"Wrote {CONFIG_PATH}. It counts once it is on the base branch. To try it before:")
        print(f"  roundtable-bot local --config {CONFIG_PATH}")
        if on_host:
            print("It lets no author dismiss a finding on their own pull request. If you maintain")
            print("this repository alone, set `by_author: true` under `dismiss`.")
    if files := gitea_workflow or component:
        print(f"\n{files.write()}")
    if not github:
        return
    sets_up = app or protect
    workflows = Workflows(
        top, action=action, force=force, matrix=matrix, app=app, keep_edits=sets_up
    )
    if sets_up:
        # Slow to load, and a plain `init` needs no client.
        from roundtable_bot.cli.github_setup import set_up

        print(f"\n{set_up(clone, top, workflows, repo, protect=protect, yes=yes)}")
    else:
        print(f"\n{workflows.write()}")
