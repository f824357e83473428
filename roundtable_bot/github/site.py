"""One run's access to the repository: its API, commits, log, config and budget."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from roundtable_bot.change.tree import Tree
from roundtable_bot.config.load import overridden
from roundtable_bot.config.model import CONFIG_PATH, Config
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.api import Api
from roundtable_bot.github.clone import Clone
from roundtable_bot.github.console import Console
from roundtable_bot.github.context import Context
from roundtable_bot.github.holder import holder_for
from roundtable_bot.log.origin import Origin
from roundtable_bot.log.remote import RemoteStore
from roundtable_bot.masking import Masker
from roundtable_bot.render import prose
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.redaction import learn_keys
from roundtable_bot.runner.run import Run
from roundtable_bot.runner.trusted import TrustedBase, config_in
from roundtable_bot.seats.seating import all_seats, resolve_seats

# Every append is a push, and GitHub advises at most six a minute.
GATHER_SECONDS = 10
POLL_SECONDS = 2


class NoModel(UsageError):
    def __init__(self) -> None:
        super().__init__(
            "No model is seated. Add the secret ANTHROPIC_API_KEY, OPENAI_API_KEY, "
            "GEMINI_API_KEY or OPENROUTER_API_KEY (Settings > "
            "Secrets and variables > Actions) and pass it to the action, or list `seats` in the "
            "config on the default branch."
        )


class Site:
    def __init__(self, context: Context, masker: Masker, console: Console, folder: Path) -> None:
        self.context, self.masker, self.console, self._folder = context, masker, console, folder
        self.api = Api(context)
        self.clone = Clone(self._origin("code.git"))
        self.store = RemoteStore(self._origin("log.git"), context.log_branch, masker)
        self._cleanup = ExitStack()
        self.holder = self._cleanup.enter_context(holder_for(context, self.api.client))
        # One budget for the run, however many conversations it visits.
        self.budget = Budget()
        self._last_config: Config | None = None
        self.failures: list[RoundtableError] = []

    @cached_property
    def default_branch(self) -> str:
        named = (self.context.payload.get("repository") or {}).get("default_branch")
        return named or self.api.default_branch()

    def settings_for(self, base: str, head: str | None = None) -> tuple[TrustedBase, Tree]:
        """The trusted side for work on the branch `base`, and the ref or commit `head`."""
        refs = (f"refs/heads/{base}", head or f"refs/heads/{base}")
        base_tree, head_tree, default = self.clone.fetch_related(
            *refs, f"refs/heads/{self.default_branch}"
        )
        context = self.context
        workspace = Path(context.get("GITHUB_WORKSPACE", "."))
        config = self._read_config(default)
        trusted = TrustedBase(
            base_tree, config, context.environ, workspace, default, context.config_path
        )
        return trusted, head_tree

    def known_config(self) -> Config:
        """For what is only shown, which the defaults may shape while the config is broken."""
        if self._last_config is None:
            with suppress(RoundtableError):
                self.settings_for(self.default_branch)
        return self._last_config or Config()

    def run(self, trusted: TrustedBase, *, retry: bool = True) -> Run:
        return replace(
            trusted.run(self.console),
            budget=self.budget,
            holder=self.holder,
            gather_seconds=GATHER_SECONDS,
            poll_seconds=POLL_SECONDS,
            retry_failed=retry,
        )

    def masked(self, markdown: str) -> str:
        """A last look for secrets. A mask can take a fence with it, so all is escaped anew."""
        masked = self.masker.mask(markdown)
        return markdown if masked == markdown else prose(masked)

    def close(self) -> None:
        self._cleanup.close()
        self.clone.repository.close()
        self.store.repository.close()

    def _read_config(self, tree: Tree) -> Config:
        path, environ = self.context.config_path, self.context.environ
        if path != CONFIG_PATH and tree.read(path, follow=True) is None:
            raise UsageError(
                f"The input `config` names {path}, which is not on {self.default_branch}. "
                "Commit it there, or correct the path."
            )
        inputs = self.context.config_inputs()
        config = resolve_seats(
            overridden(config_in(tree, path), inputs, "The action's inputs"), environ
        )
        learn_keys(self.masker, environ, all_seats(config))
        self.budget.usd, self.budget.tokens = config.budget_usd, config.budget_tokens
        self._last_config = config
        return config

    def _origin(self, name: str) -> Origin:
        return Origin(self._folder / name, self.context.url, self.context.token)
