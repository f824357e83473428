"""`init`: writes a config and, with --github, the workflows that run the action."""

import json
import os
import re
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.mixed_panel import starting_config
from roundtable_bot.config.model import CONFIG_PATH
from roundtable_bot.errors import UsageError
from roundtable_bot.render import TEMPLATES, render
from roundtable_bot.seats.variables import load_environment

PLACEHOLDER = "OWNER/REPO@REF"
_FOLDER = Path(".github/workflows")
_MAIN, _RELAY, _MATRIX = "roundtable.yml", "roundtable-relay.yml", "review-matrix.yml"
_RUNNER = re.compile(r"^    (runs-on|timeout-minutes): .*\n", re.MULTILINE)
_ACTION = re.compile(r"[\w-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)
_USES = re.compile(rf"id: roundtable\s+uses: ({_ACTION.pattern})")
_GITHUB_URL = re.compile(r"\w+://(?:[^/]*@)?github\.com/([^/]+/[^/]+?)(?:\.git)?/?", re.IGNORECASE)


def init(
    github: Annotated[
        bool, typer.Option("--github", help="Also write the GitHub workflows.")
    ] = False,
    action: Annotated[
        str | None,
        typer.Option("--action", metavar="OWNER/REPO@REF", help="The action that they use."),
    ] = None,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Have them spread large reviews over several runners.")
    ] = False,
    mixed: Annotated[
        bool | None,
        typer.Option("--mixed/--no-mixed", help="Seat models of each vendor whose key is set."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that differ.")] = False,
) -> None:
    """Write a commented config."""
    top = Repository.discover(Path.cwd()).top
    if top is None:
        raise UsageError("This repository has no working tree. Run `init` in a clone of it.")
    if (action or matrix) and not github:
        flag = "--action" if action else "--matrix"
        raise UsageError(f"{flag} is for the GitHub workflows: add --github.")
    path = top / CONFIG_PATH
    # With --github, --force is about the workflows: the config holds the team's own choices.
    if path.exists() and (github or not force):
        print(f"{CONFIG_PATH} is already there, and was left as it is.")
        if mixed:
            raise UsageError("To replace it with a mixed panel, run `init --mixed --force` alone.")
    else:
        path.parent.mkdir(exist_ok=True)
        path.write_text(starting_config(load_environment(os.environ), mixed), encoding="utf-8")
        print(f"Wrote {CONFIG_PATH}. It counts once it is on the base branch. To try it before:")
        print(f"  roundtable-bot local --config {CONFIG_PATH}")
    if github:
        print(f"\n{write_workflows(top, action=action, force=force, matrix=matrix)}")


def write_workflows(top: Path, *, action: str | None, force: bool, matrix: bool = False) -> str:
    """Write all the workflows, or none if one was edited. Returns what to do next."""
    if action is not None and not _ACTION.fullmatch(action):
        raise UsageError(
            f"--action must have the form {PLACEHOLDER}, where REF is a commit id or a tag, "
            f"but it is {action!r}."
        )
    try:
        return _write(top, action, force, matrix)
    except OSError as error:
        raise UsageError(
            f"Cannot write the workflows: {error.filename}: {error.strerror}. "
            f"Make {_FOLDER} a folder that you may write to, and run this again."
        ) from error


def _write(top: Path, action: str | None, force: bool, matrix: bool) -> str:
    paths = {name: _place(top, name) for name in (_MAIN, _RELAY)}
    was_matrix = _MATRIX in _read(top / paths[_MAIN])
    if matrix := matrix or was_matrix:
        paths[_MATRIX] = _FOLDER / _MATRIX
    present = {name: _read(top / path) for name, path in paths.items()}
    named = _USES.search(present[_MATRIX if was_matrix else _MAIN])
    previous = named[1] if named else PLACEHOLDER
    action = action or (_installed_from() if previous == PLACEHOLDER else previous)

    # Naming another action is no edit, so the placeholder can be filled in by a second run.
    edited = [
        str(paths[name])
        for name, text in present.items()
        if text and text != _workflow(name, previous, was_matrix).strip()
    ]
    if edited and not force:
        raise UsageError(
            f"No workflow was written, because it would replace your own {' and '.join(edited)}. "
            "Pass --force to replace it."
        )

    (top / _FOLDER).mkdir(parents=True, exist_ok=True)
    written = {}
    for name, path in paths.items():
        text = _workflow(name, action, matrix)
        written[path] = present[name] != text.strip()
        if written[path]:
            (top / path).write_text(text, encoding="utf-8", newline="\n")
    return render("workflows/next-steps.txt", files=written, action=action, placeholder=PLACEHOLDER)


def _place(top: Path, name: str) -> Path:
    """GitHub runs `.yaml` files too, and a second copy would double every run."""
    renamed = (_FOLDER / name).with_suffix(".yaml")
    return renamed if (top / renamed).exists() else _FOLDER / name


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() if path.exists() else ""


def _workflow(name: str, action: str, matrix: bool) -> str:
    template = _template(name)
    if matrix and name == _MAIN:
        # The triggers, the guard and the permissions stay. A job that calls has no runner or steps.
        template = _RUNNER.sub("", template.partition("    steps:\n")[0])
        template += _template("matrix-call.txt")
    return template.replace(PLACEHOLDER, action)


def _template(name: str) -> str:
    # Not through Jinja, whose braces are also GitHub's.
    return (TEMPLATES / "workflows" / name).read_text(encoding="utf-8")


def _installed_from() -> str:
    """The GitHub commit that pip or uv recorded as this copy's source, or the placeholder."""
    for distribution in metadata.distributions(name="roundtable-bot"):
        source = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "vcs_info" in source and (found := _GITHUB_URL.fullmatch(source["url"])):
            return f"{found[1]}@{source['vcs_info']['commit_id']}"
    return PLACEHOLDER
