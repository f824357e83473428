"""The base branch and its config: the part of a run that the author of a change cannot alter."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change.filenames import parents
from roundtable_bot.change.tree import SUBMODULE, SYMLINK, Tree
from roundtable_bot.config.load import parse_config, read_config
from roundtable_bot.config.model import CONFIG_PATH, Config
from roundtable_bot.errors import UsageError
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Progress, Run
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.seats.budget_gaps import budget_gaps
from roundtable_bot.seats.seating import all_seats, resolve_seats


@dataclass(frozen=True)
class TrustedBase:
    # Where guidelines and merged plans are read. Never the change under review.
    base: Tree
    # Every seat has a name, and a model or command.
    config: Config
    environ: Mapping[str, str]
    # Where SARIF files are looked for.
    folder: Path
    # The tree that the config came from. None for a file on disk: commands then run in `folder`.
    config_tree: Tree | None
    config_path: str = CONFIG_PATH

    def __post_init__(self) -> None:
        for path in self.config.context_files:
            if self.base.read(path, follow=True) is None:
                raise UsageError(
                    f"`context_files` names {path}, which is not on the base branch. "
                    "Commit it there, or correct the path: it starts at the repository's top."
                )

    def run(self, progress: Progress | None = None) -> Run:
        config = self.config
        budget = Budget(config.budget_usd, config.budget_tokens)
        return Run(
            budget,
            config.timeout_seconds,
            config.parallel,
            progress or Progress(),
            warnings=lambda: budget_gaps(config.budget_usd, all_seats(config), self.environ),
        )

    def seat_context(self) -> SeatContext:
        cleanup = AsyncExitStack()
        return SeatContext(self.environ, self._command_folder(cleanup), cleanup=cleanup)

    def _command_folder(self, cleanup: AsyncExitStack) -> Callable[[], Path]:
        @cache
        def folder() -> Path:
            if self.config_tree is None:
                return self.folder
            scratch = TemporaryDirectory(prefix="roundtable-", ignore_cleanup_errors=True)
            export = Path(cleanup.enter_context(scratch))
            self.config_tree.export(export, links=True)
            return export

        return folder


def read_trusted_base(
    base: Tree, environ: Mapping[str, str], config_file: Path | None
) -> TrustedBase:
    config = read_config(config_file) if config_file else config_in(base)
    return TrustedBase(
        base, resolve_seats(config, environ), environ, Path.cwd(), None if config_file else base
    )


def config_in(tree: Tree, path: str = CONFIG_PATH) -> Config:
    data = tree.read(path, follow=True)
    if data is not None:
        return parse_config(data, path)
    if link := unreadable_link(tree, path):
        raise UsageError(
            f"The config cannot be read: {link} is a submodule, or a symlink to no file of this "
            f"repository. Commit the config itself as {path}. To review that, give --config."
        )
    if misnamed := misnamed_config(tree.paths(), path):
        raise UsageError(f"{misnamed} is not read as the config. Rename it to {path}.")
    return Config()


def unreadable_link(tree: Tree, path: str) -> str | None:
    """A checkout may show a config there, so the defaults would quietly replace its rules."""
    real = tree.real_path(path)
    for each in (*parents(path), path, *parents(real or "")):
        mode = tree.entries[each].mode if each in tree.entries else None
        if mode == SUBMODULE or (mode == SYMLINK and (each == path or real is None)):
            return each
    return None


def misnamed_config(paths: Iterable[str], path: str) -> str | None:
    """Ignoring a near miss would quietly review with the defaults."""
    near = {path.lower(), path.lower().replace(".yml", ".yaml")}
    return next((other for other in paths if other != path and other.lower() in near), None)
