"""What the panel works from: the repository's commits, its trusted config, and the run's budget."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from roundtable_bot.change.history import merge_base
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.load import asks_for_advisory, overridden
from roundtable_bot.config.model import CONFIG_PATH, Config, GitHubConfig
from roundtable_bot.core.text import digest
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.remote import NoSuchRef, Origin
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Host, Item, Right, Status
from roundtable_bot.reviews.relay import refuse_relay_seats
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.redaction import learn_keys
from roundtable_bot.runner.run import Holder, Run
from roundtable_bot.runner.trusted import TrustedBase, config_in
from roundtable_bot.seats.seating import all_seats, resolve_seats

# Most changes left their base a few commits ago. The last depth is git's word for "all".
DEPTHS = (32, 512, 2**31 - 1)

_CONFIG_INPUTS = ("model", "quorum", "block_on", "budget_usd", "language")


class NoModel(UsageError):
    def __init__(self, host: Host) -> None:
        super().__init__(
            "No model is set up. Add the secret ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY "
            f"or OPENROUTER_API_KEY {host.where_to_add_secrets}, or list `seats` in the config on "
            "the default branch."
        )


class Clone:
    """Commits are fetched as data into a scratch repository. Nothing is checked out."""

    def __init__(self, origin: Origin) -> None:
        self.origin, self.repository = origin, origin.repository

    def fetch(self, *refs: str, depth: int = DEPTHS[0]) -> list[Tree]:
        """Where these refs, or commit ids, are now."""
        local = {ref: f"refs/fetched/{digest(ref)}" for ref in refs}
        self.origin.fetch([f"+{ref}:{name}" for ref, name in local.items()], f"--depth={depth}")
        trees = {}
        for ref, name in local.items():
            if not (found := self.repository.read_object(name)):
                raise RoundtableError(f"Git fetched {ref} but cannot read it. Run again.")
            trees[ref] = Tree(self.repository, found.id)
        return [trees[ref] for ref in refs]

    def branch(self, name: str) -> Tree | None:
        try:
            return self.fetch(f"refs/heads/{name}")[0]
        except NoSuchRef:
            return None

    def fetch_related(self, base: str, head: str, *others: str) -> list[Tree]:
        """As `fetch`, with enough history to find the merge base of `base` and `head`."""
        for depth in DEPTHS:
            trees = self.fetch(base, head, *others, depth=depth)
            with suppress(UsageError):
                merge_base(self.repository, trees[0].commit, trees[1].commit)
                return trees
        raise UsageError(f"{base} and {head} have no history in common. Choose another base.")


class PanelSetup:
    """Reads the config from the default branch, and keeps all of a run within one budget."""

    def __init__(
        self, host: Host, clone: Clone, environ: Mapping[str, str], console: Console, holder: Holder
    ) -> None:
        self.clone, self.environ = clone, environ
        self.host, self.console, self.holder = host, console, holder
        self._config_path = (self._input("config") or CONFIG_PATH).removeprefix("./")
        self.budget = Budget()
        # By the commit that each was read from, oldest first.
        self._configs: dict[str, Config] = {}
        self._known_rights: set[Right] = set()
        self._defaults = Config()

    def load(self, base: str, head: str | None = None) -> tuple[TrustedBase, Tree]:
        """Fetch the branch `base` with the config to use on it, and the ref or commit `head`."""
        refs = (f"refs/heads/{base}", head or f"refs/heads/{base}")
        base_tree, head_tree, default = self.clone.fetch_related(
            *refs, f"refs/heads/{self.host.default_branch()}"
        )
        if default.commit not in self._configs:
            self._configs[default.commit] = self._read_config(default)
        config = self._configs[default.commit]
        self.budget.usd, self.budget.tokens = config.budget_usd, config.budget_tokens
        trusted = TrustedBase(
            base_tree, config, self.environ, self.host.workspace, default, self._config_path
        )
        return trusted, head_tree

    def config(self) -> Config:
        """The one that was read last."""
        if not self._configs:
            self.load(self.host.default_branch())
        return next(reversed(self._configs.values()))

    def config_or_defaults(self) -> Config:
        """For what is shown, where the defaults will do while the config is broken."""
        with suppress(RoundtableError):
            return self.config()
        return self._defaults

    def set_status(self, commit: str, status: Status, url: str) -> None:
        """Every status goes through here, since advisory mode sets none."""
        if not self.config_or_defaults().github.advisory:
            self.host.set_status(commit, status, url)
            self._known_rights.add("set_status")

    def require_rights(self, item: Item, *rights: Right) -> None:
        """Call it before paying for a result that the token could not then publish."""
        unknown = set(rights) - self._known_rights
        if self.config_or_defaults().github.advisory:
            unknown.discard("set_status")
        if unknown:
            self.host.check_rights(item, unknown)
            self._known_rights |= unknown

    def run(self, trusted: TrustedBase, *, retry: bool = True) -> Run:
        return replace(
            trusted.run(self.console),
            budget=self.budget,
            holder=self.holder,
            gather_seconds=self.host.gather_seconds,
            poll_seconds=self.host.poll_seconds,
            retry_failed=retry,
        )

    def _read_config(self, tree: Tree) -> Config:
        path = self._config_path
        data = tree.read(path, follow=True)
        advisory = asks_for_advisory(data or b"") and not self.host.exit_code_is_gate
        self._defaults = Config(github=GitHubConfig(advisory=advisory))
        if path != CONFIG_PATH and data is None:
            raise UsageError(
                f"The input `config` names {path}, which is not on {self.host.default_branch()}. "
                "Commit it there, or correct the path."
            )
        overrides = self._overrides()
        config = overridden(config_in(tree, path), overrides, "The action's inputs")
        if config.github.advisory and self.host.exit_code_is_gate:
            raise UsageError(
                "`github.advisory` cannot be used on this host, where the job's exit code is the "
                "gate: a job that passed would count as an approval. Remove the key. For advice "
                "only, let merges go ahead without a passing pipeline."
            )
        config = resolve_seats(config, self.environ)
        refuse_relay_seats(all_seats(config))
        learn_keys(self.console.masker, self.environ, all_seats(config))
        return config

    def _overrides(self) -> dict[str, object]:
        given: dict[str, object] = {k: value for k in _CONFIG_INPUTS if (value := self._input(k))}
        if "budget_usd" in given:
            try:
                given["budget_usd"] = float(self._input("budget_usd"))
            except ValueError:
                raise UsageError("The input `budget-usd` must be a number, such as 2.50.") from None
        return given

    def _input(self, name: str) -> str:
        return self.environ.get(f"ROUNDTABLE_{name.upper()}", "").strip()
