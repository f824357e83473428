"""What a talk takes from the repository that it is started in: its code, and its config's seats."""

from collections.abc import Mapping
from pathlib import Path

from roundtable_bot.change.history import default_branch
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.model import CONFIG_PATH
from roundtable_bot.errors import UsageError
from roundtable_bot.runner.trusted import TrustedBase, read_trusted_base


def head_tree(folder: Path) -> Tree | None:
    """The commit that is checked out. Untracked files, such as `.env`, are not in it."""
    try:
        repository = Repository.discover(folder)
    except UsageError:
        return None
    commit = repository.resolve("HEAD")
    return Tree(repository, commit) if commit else None


def project_panel(head: Tree | None, environ: Mapping[str, str]) -> TrustedBase | None:
    """The default branch's config, if it gives seats.

    A config can name commands, so it never comes from a checkout, which may be a stranger's.
    """
    if head is None:
        return None
    try:
        commit = head.repository.resolve(default_branch(head.repository))
    except UsageError:
        return None
    if not commit or (base := Tree(head.repository, commit)).read(CONFIG_PATH, follow=True) is None:
        return None
    trusted = read_trusted_base(base, environ, None)
    return trusted if trusted.config.seats else None
