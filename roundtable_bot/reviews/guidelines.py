"""Reads AGENTS.md, CLAUDE.md, REVIEW.md and the `context_files` from the base branch."""

from collections.abc import Iterable, Mapping

from roundtable_bot.change import filenames
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.submission import Guideline
from roundtable_bot.core.text import digest

GUIDELINE_NAMES = ("agents.md", "claude.md", "review.md")
LONGEST_GUIDELINE = 60_000


def read_guidelines(
    base: Tree, context_files: Iterable[str], paths: Iterable[str]
) -> dict[Guideline, str]:
    """Those at the top, the `context_files`, and those in the folders above `paths`."""
    folders = {"", *(folder for path in paths for folder in filenames.parents(path))}
    found = [
        (path, folder)
        for path in base.entries
        for folder, _, name in [path.rpartition("/")]
        if name.lower() in GUIDELINE_NAMES and folder in folders
    ]
    found.sort(key=lambda entry: entry[0].count("/"))
    base.prefetch([path for path, _ in found])
    guidelines = {}
    for path, folder in (*found, *((path, "") for path in context_files)):
        whole = (base.text(path, follow=True) or "").replace("\r\n", "\n").strip()
        cut = len(whole) > LONGEST_GUIDELINE
        text = (
            f"{whole[:LONGEST_GUIDELINE]}\n[The rest of this file is left out.]" if cut else whole
        )
        if text:
            guidelines[Guideline(path, folder, digest(whole), len(text), cut)] = text
    return guidelines


def without_duplicates(guidelines: Mapping[Guideline, str]) -> dict[str, str]:
    """The texts by path. A copy, such as a CLAUDE.md that links to AGENTS.md, is left out."""
    first_paths: dict[str, str] = {}
    for guideline, text in guidelines.items():
        first_paths.setdefault(text, guideline.path)
    return {path: text for text, path in first_paths.items()}
