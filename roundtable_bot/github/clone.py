"""The repository's commits, fetched as data into a scratch repository. Nothing is checked out."""

from contextlib import suppress

from roundtable_bot.change.history import merge_base
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.text import digest
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.log.origin import NoSuchRef, Origin

# Most changes left their base a few commits ago. The last depth is git's word for "all".
DEPTHS = (32, 512, 2**31 - 1)


class Clone:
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
        """As `fetch`, with enough history to tell where `head` left `base`."""
        for depth in DEPTHS:
            trees = self.fetch(base, head, *others, depth=depth)
            with suppress(UsageError):
                merge_base(self.repository, trees[0].commit, trees[1].commit)
                return trees
        raise UsageError(f"{base} and {head} have no history in common. Choose another base.")
