"""Finding the commit that brought in a defect, by blaming the lines that its fix changed."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.evaluation.history import source_text
from roundtable_bot.evaluation.reversal import code_of

_BLAMED = re.compile(r"(?ms)^([0-9a-f]{40,64}) (\d+) (\d+)\b.*?^filename ([^\n]*)$")
_TOKEN = re.compile(r"\w+|[^\w\s()\[\]{},.:;]")


@dataclass(frozen=True, slots=True)
class Edit:
    """One run of changed code. Lines count from 1, and comments are left out."""

    old_lines: range
    new_lines: range
    removed: Counter[str]
    added: Counter[str]


@dataclass(frozen=True, slots=True)
class BlamedLine:
    """A line that a fix changed or added next to, in the commit that last wrote it."""

    commit: str
    path: str
    line: int
    fix: Edit


def blamed_lines(repository: Repository, fix: Change, paths: list[str]) -> Iterator[BlamedLine]:
    for path in paths:
        length = len(fix.before.lines(path) or ())
        # Code that is missing is placed on the lines around the gap.
        edits = {
            line: edit
            for edit in _edits(fix.before, fix.after, path)
            for line in edit.old_lines or (edit.old_lines.start - 1, edit.old_lines.start)
            if 1 <= line <= length
        }
        if not edits:
            continue
        listing = repository.git(
            *("blame", "--line-porcelain", "-w", "--no-textconv", "--no-ignore-revs-file"),
            *(f"-L{line},{line}" for line in edits),
            *(fix.before.commit, "--", path),
        ).decode(errors="replace")
        for commit, then, now, old_path in _BLAMED.findall(listing):
            yield BlamedLine(commit, old_path, int(then), edits[int(now)])


def brought_in(repository: Repository, lines: list[BlamedLine]) -> bool:
    """Whether their commit wrote what the fix corrected, and did not only touch those lines."""
    before, after = Tree(repository, f"{lines[0].commit}^"), Tree(repository, lines[0].commit)
    edits = {path: _edits(before, after, path) for path in {line.path for line in lines}}
    return any(
        not edit.old_lines or edit.added & line.fix.removed or edit.removed & line.fix.added
        for line in lines
        for edit in edits[line.path]
        if line.line in edit.new_lines
    )


def _edits(before: Tree, after: Tree, path: str) -> list[Edit]:
    old, new = (
        [line.strip() for line in code_of(path, source_text(tree, path) or "")]
        for tree in (before, after)
    )
    edits = []
    for kind, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            was, now = (Counter(_TOKEN.findall(" ".join(x))) for x in (old[i:i_end], new[j:j_end]))
            if was != now:
                old_lines = range(i + 1, (i_end if was else i) + 1)
                edits.append(Edit(old_lines, range(j + 1, j_end + 1), was - now, now - was))
    return edits
