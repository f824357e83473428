"""The panel to measure."""

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

from roundtable_bot.change.content import as_utf8
from roundtable_bot.change.history import default_branch
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.load import overridden, read_config
from roundtable_bot.config.model import Config
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.reviews.guidelines import imported_paths
from roundtable_bot.reviews.local import commit_of
from roundtable_bot.runner.trusted import config_in
from roundtable_bot.seats.seating import HOW_TO_SEAT, resolve_seats
from roundtable_bot.seats.target import resolve
from roundtable_bot.version import __version__

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar")


@dataclass(frozen=True)
class EvalPanel:
    """The panel that is measured."""

    config: Config
    environ: Mapping[str, str]
    config_tree: Tree | None
    # For each of the `context_files`: it and what it imports.
    context: Mapping[str, Mapping[str, bytes]]

    def context_for(self, own: Container[str]) -> dict[str, bytes]:
        """The files to add to a case. Today's may tell of its defect, so its own come first."""
        wanted = (files for path, files in self.context.items() if path not in own)
        return {path: data for files in wanted for path, data in files.items() if path not in own}

    @property
    def seats(self) -> list[SeatConfig]:
        config = self.config
        reviewers = [s for phase in config.code_phases for s in phase.seats or config.seats or ()]
        return [*reviewers, *filter(None, [config.moderator])]

    @property
    def identity(self) -> str:
        models = [self._model_or_script(seat) for seat in self.seats]
        return digest(__version__, self.config.fingerprint, models)

    def _model_or_script(self, seat: SeatConfig) -> list[str | None]:
        """A seat's model or script can change while the config stays the same."""
        if not seat.command:
            target = resolve(seat, self.environ)
            return [target.provider, target.model, target.url]
        own = [word for word in seat.command[:1] if word.startswith(".")]
        scripts = [*own, *(word for word in seat.command if word.endswith(_SCRIPTS))]
        trees = [None if Path(script).is_absolute() else self.config_tree for script in scripts]
        return [(_read(*found) or b"").hex() for found in zip(trees, scripts, strict=True)]


def configured_panel(
    config_file: Path | None, base: str | None, budget_usd: float | None, environ: Mapping[str, str]
) -> EvalPanel:
    config = read_config(config_file) if config_file else None
    tree = _base_tree(base) if config is None or config.context_files else None
    config = config or (config_in(tree) if tree else Config())
    if budget_usd is not None:
        config = overridden(config, {"budget_usd": budget_usd}, "--budget-usd")
    config = resolve_seats(config, environ)
    if not all(phase.seats or config.seats for phase in config.code_phases):
        raise UsageError(f"There is no panel to measure. {HOW_TO_SEAT}")
    context = dict(_with_imports(tree, path) for path in config.context_files)
    # These describe the repository's own files, and would keep a case from its reviewers.
    checks = tuple(check for check in config.checks if isinstance(check, str))
    own = {"ignore": (), "require_plan": (), "checks": checks, "context_files": tuple(context)}
    config = config.model_copy(update=own)
    return EvalPanel(config, environ, None if config_file else tree, context)


def _with_imports(tree: Tree | None, path: str) -> tuple[str, dict[str, bytes]]:
    if (data := _read(tree, path)) is None:
        where = "on the base branch" if tree else "in this folder"
        raise UsageError(f"`context_files` names {path}, which is not {where}. Correct it.")
    files, path = tree or _Folder(), Path(path).as_posix()
    imported = {each: files.read(each, follow=True) or b"" for each in imported_paths(files, path)}
    # A link's copy is no link, so it would not lead to the imports beside the real file.
    path = (files.real_path(path) if imported else None) or path
    return path, {path: data, **imported}


class _Folder:
    """The current folder, where there is no repository. Nothing outside it can be read."""

    def real_path(self, path: str) -> str | None:
        top = Path.cwd()
        real = None if "\0" in path else Path(os.path.realpath(path))
        is_inside = real and real.is_relative_to(top) and not path.startswith("../")
        return real.relative_to(top).as_posix() if real and is_inside else None

    def read(self, path: str, *, follow: bool) -> bytes | None:
        real = self.real_path(path)
        return Path(real).read_bytes() if real and os.path.isfile(real) else None

    def text(self, path: str, *, follow: bool) -> str:
        data = self.read(path, follow=follow) or b""
        return as_utf8(path, data)[0].decode("utf-8-sig", errors="replace")


def _base_tree(base: str | None) -> Tree | None:
    try:
        repository = Repository.discover(Path.cwd())
    except UsageError as error:
        # A repository that git refuses to open has a config too, which must not be passed over.
        if base is None and "not a git repository" in str(error.__cause__):
            return None
        raise
    if base is None and not repository.git("rev-list", "--all", "--max-count=1"):
        return None
    return Tree(repository, commit_of(repository, base or default_branch(repository)))


def _read(tree: Tree | None, path: str) -> bytes | None:
    if tree:
        return tree.read(path, follow=True)
    return Path(path).read_bytes() if Path(path).is_file() else None
