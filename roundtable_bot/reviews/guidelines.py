"""Reads the guidelines from the base branch: ours, other tools', and the files that they import."""

import posixpath
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from roundtable_bot.change import filenames
from roundtable_bot.change.content import is_binary
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.submission import Guideline
from roundtable_bot.core.text import digest
from roundtable_bot.reviews.tool_guidelines import files_in_scope, tool_and_folder

GUIDELINE_NAMES = ("agents.md", "claude.md", "review.md")
LONGEST_GUIDELINE = 60_000
# Of all that apply to one folder. Ours and other tools' each have this much.
LONGEST_TOGETHER = 120_000
DEEPEST_IMPORT = 5
_MOST_NAMED = 10

_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S)+)")


@dataclass(frozen=True, slots=True)
class GuidelineText:
    instructions: str
    # Shown as data, since it was not written for reviewers: another tool's file, and all imports.
    quoted: str


class Files(Protocol):
    """What imports are read from: a `Tree`, or for `eval` a folder."""

    def read(self, path: str, *, follow: bool) -> bytes | None: ...

    def text(self, path: str, *, follow: bool) -> str | None: ...

    def real_path(self, path: str) -> str | None: ...


def read_guidelines(
    base: Tree, context_files: Iterable[str], paths: Collection[str]
) -> dict[Guideline, GuidelineText]:
    """Those at the top, those in the folders above `paths`, and the `context_files`."""
    folders = {"", *(folder for path in paths for folder in filenames.parents(path))}
    found = [entry for entry in _candidates(base) if entry[2] in folders]
    found.sort(key=lambda entry: (bool(entry[1]), entry[0].count("/")))
    base.prefetch([path for path, _, _ in found])
    listed = dict.fromkeys(context_files)
    found = [*(e for e in found if e[0] not in listed), *((path, "", "") for path in listed)]
    everywhere = {path for path, tool, folder in found if not (tool or folder)}
    guidelines, room = {}, _Room()
    # From the top down, so that no file in a change can crowd out another file's guidelines.
    for path, tool, folder in sorted(found, key=lambda entry: len(entry[2])):
        text = _text(base, path)
        files = files_in_scope(tool, folder, text, paths) if tool else None
        if not text or files == []:
            continue
        # A CLAUDE.md often imports the AGENTS.md beside it, which is shown anyway.
        beside = {other for other, whose, at in found if not whose and at == folder}
        imported = "".join(
            f"\n\n[{filenames.quoted(target)} is left out: the imports go too deep.]"
            if its_text is None
            else f"\n\nImported from {filenames.quoted(target)}:\n\n{its_text}"
            for target, its_text in _imports(base, path, text, {path, *everywhere, *beside})
        )
        whole = text + imported
        longest = room.take(bool(tool), folder, whole)
        cut = len(whole) > longest
        shown = (
            f"{whole[:longest]}\n[The rest is left out.]" if cut and longest else whole[:longest]
        )
        own = 0 if tool else len(shown) if len(text) > longest else len(text)
        guideline = Guideline(path, folder, digest(whole), len(shown), cut, tuple(files or ()))
        guidelines[path] = guideline, GuidelineText(shown[:own], shown[own:].strip())
    return dict(guidelines[path] for path, _, _ in found if path in guidelines)


class _Room:
    def __init__(self) -> None:
        # By whether they are another tool's and by folder: the characters shown of each text.
        self._taken: dict[tuple[bool, str], dict[str, int]] = {}

    def take(self, is_other: bool, folder: str, text: str) -> int:
        """How many characters of it may be shown. A copy takes no more room."""
        above = {"", *filenames.parents(folder), folder}
        taken = {t: n for at in above for t, n in self._taken.get((is_other, at), {}).items()}
        left = LONGEST_TOGETHER - sum(taken.values())
        size = taken.get(text, min(len(text), LONGEST_GUIDELINE, left))
        self._taken.setdefault((is_other, folder), {})[text] = size
        return size


def guideline_warnings(guidelines: Iterable[Guideline]) -> Iterator[str]:
    crowded = []
    for each in (each for each in guidelines if each.cut):
        if each.size > LONGEST_GUIDELINE:
            yield f"{each.path} is too long, so reviewers were shown only its start. Split it."
        else:
            crowded.append(each.path)
    if crowded:
        more = f" and {len(crowded) - _MOST_NAMED} more" if crowded[_MOST_NAMED:] else ""
        yield (
            f"The guidelines are over {LONGEST_TOGETHER:,} characters together, so reviewers were "
            f"shown part or none of {', '.join(crowded[:_MOST_NAMED])}{more}. Shorten them."
        )


def without_duplicates(guidelines: Mapping[Guideline, GuidelineText]) -> dict[str, GuidelineText]:
    """The texts by path. A copy, such as a CLAUDE.md that links to AGENTS.md, is left out."""
    first: dict[str, Guideline] = {}
    for guideline in sorted(guidelines, key=lambda each: not guidelines[each].instructions):
        shown = first.get(guideline.digest)
        if guideline.size > (shown.size if shown else 0):
            first[guideline.digest] = guideline
    return {guideline.path: guidelines[guideline] for guideline in first.values()}


def _candidates(base: Tree) -> Iterator[tuple[str, str, str]]:
    """Each guideline's path, its tool if it is another's, and the folder that it applies to."""
    for path in base.entries:
        folder, _, name = path.rpartition("/")
        name = name.lower()
        # The pattern is slow on a large tree, and most paths cannot match it.
        if ("/." in f"/{path}" or name == "gemini.md") and (other := tool_and_folder(path)):
            yield path, *other
        elif name in GUIDELINE_NAMES:
            yield path, "", folder


def _text(base: Files, path: str) -> str:
    return (base.text(path, follow=True) or "").replace("\r\n", "\n").strip()


def imported_paths(base: Files, path: str) -> list[str]:
    return [target for target, _ in _imports(base, path, _text(base, path), {path})]


def _imports(base: Files, path: str, text: str, seen: set[str]) -> Iterator[tuple[str, str | None]]:
    """Each file once, the nearest first, with its text unless it is too deep."""
    waiting = deque([(path, text, 1)])
    while waiting:
        importer, text, depth = waiting.popleft()
        for word in _mentions(text):
            if (target := _resolve(base, importer, word)) is None or target in seen:
                continue
            seen.add(target)
            if depth > DEEPEST_IMPORT:
                yield target, None
                continue
            imported = _text(base, target)
            yield target, imported
            if target.lower().endswith((".md", ".mdc", ".txt")):
                waiting.append((target, imported, depth + 1))


def _mentions(text: str) -> Iterator[str]:
    """What follows each `@` outside code."""
    if not _IMPORT.search(text):
        return
    # Slow to import, and most guidelines mention nothing.
    from markdown_it import MarkdownIt

    for block in MarkdownIt().disable(["emphasis", "escape"]).parse(text):
        for token in block.children or ():
            if token.type == "text":
                yield from _IMPORT.findall(token.content)


def _resolve(base: Files, importer: str, word: str) -> str | None:
    """A text file of the base: beside the importer, or what that links to, or else from the top."""
    name = word.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*")
    folders = map(posixpath.dirname, (importer, base.real_path(importer) or "", ""))
    for folder in () if name.startswith(("/", "~")) else dict.fromkeys(folders):
        path = posixpath.normpath(posixpath.join(folder, name))
        if (data := base.read(path, follow=True)) and not is_binary(path, data):
            return path
    return None
