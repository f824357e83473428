"""`Change` and `FileChange`: a diff as reviewers and checks see it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.change.tree import Tree


@dataclass(frozen=True, slots=True)
class Hunk:
    old_start: int
    old_count: int
    new_start: int
    new_count: int


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    # The path at the merge base; None for an added file.
    old_path: str | None
    kind: Literal["added", "modified", "renamed", "deleted"]
    content: Literal["text", "binary", "symlink", "submodule"]
    # A plain unified diff with its header. Binary content is left out.
    patch: str
    # Equal for the same edit, even after a rebase moved it. Whitespace and mode count.
    digest: str
    hunks: tuple[Hunk, ...]
    # Numbers of the head's lines that the change added.
    added: Set[int]
    note: str | None = None
    # A git filter may rewrite it on checkout, so what is stored need not parse.
    filtered: bool = False
    # The patch for prompts, with true line numbers, if the note says that something is left out.
    abridged: str | None = None
    # Both of its paths are `linguist-generated` on the base branch.
    generated: bool = False
    # What prompts show in place of its hunks. See `summaries/catalog.py`.
    summary: str | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        """Its path and, if it was renamed, the one that it had."""
        return tuple(dict.fromkeys((self.path, self.old_path or self.path)))

    @property
    def touched_paths(self) -> tuple[str, ...]:
        """As `paths`, for rules. A submodule or a symlink also stands for what is below it."""
        may_be_folder = self.content in ("submodule", "symlink")
        return (*self.paths, *(f"{path}/…" for path in self.paths if may_be_folder))


@dataclass(frozen=True, slots=True)
class Change:
    # The merge base and the head; `before.commit` and `after.commit` are their ids.
    before: Tree
    after: Tree
    # By path, in path order.
    files: Mapping[str, FileChange]
    digest: str
