"""What git remembers of a branch: its earlier commits and names."""

import re
from dataclasses import dataclass

from roundtable_bot.change.repository import Repository, printable

_ENTRY = re.compile(r"(\w+) \S*@\{(\d+)\} (.*)")
# Git never translates these messages.
_RENAME = re.compile(r"Branch: (?:renamed|copied) refs/heads/(\S+) to refs/heads/\S+")


@dataclass(frozen=True, slots=True)
class Rename:
    old_name: str
    # In whole seconds.
    at: int
    # The entry, and how many equal ones came before it.
    identity: tuple[str, int]


@dataclass(frozen=True, slots=True)
class Reflog:
    """Both are newest first. A copy of a branch counts as a rename."""

    commits: tuple[str, ...] = ()
    renames: tuple[Rename, ...] = ()


def branch_reflog(repository: Repository, name: str | None = None) -> Reflog:
    """By default, the checked-out branch's. Empty if there is no such branch, or no reflog."""
    refs = (
        ref
        for ref, branch in repository.branches().items()
        if (branch.checked_out if name is None else ref == f"refs/heads/{name}")
    )
    ref = next(refs, None)
    options = ("--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
    listing = repository.query("log", *options, ref, "--") if ref else None
    commits: list[str] = []
    renames: list[Rename] = []
    for line in reversed(printable(listing or "").split("\n")):
        if entry := _ENTRY.fullmatch(line):
            commits.append(entry[1])
            if renamed := _RENAME.fullmatch(entry[3]):
                text = " ".join(entry.groups())
                repeats = sum(each.identity[0] == text for each in renames)
                renames.append(Rename(renamed[1], int(entry[2]), (text, repeats)))
    return Reflog(tuple(dict.fromkeys(reversed(commits))), tuple(reversed(renames)))
