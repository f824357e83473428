"""The panel to measure."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from roundtable_bot.change.history import default_branch
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.load import overridden, read_config
from roundtable_bot.config.model import Config
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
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
    context: Mapping[str, bytes]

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
    context = {}
    for path in config.context_files:
        if (data := _read(tree, path)) is None:
            where = "on the base branch" if tree else "in this folder"
            raise UsageError(f"`context_files` names {path}, which is not {where}. Correct it.")
        context[Path(path).as_posix()] = data
    # These describe the repository's own files, and would keep a case from its reviewers.
    checks = tuple(check for check in config.checks if isinstance(check, str))
    config = config.model_copy(update={"ignore": (), "require_plan": (), "checks": checks})
    return EvalPanel(config, environ, None if config_file else tree, context)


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
