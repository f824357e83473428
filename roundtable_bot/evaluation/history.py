"""Cases from a repository's own history: undoing a bug fix brings its bug back."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import SYMLINK, Tree
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.case import Case, Defect, DefectLocation
from roundtable_bot.evaluation.reversal import FileFix, bare_fix, is_source

MOST_COMMITS = 5_000
MOST_PATHS = 20
MOST_FILES = 3
MOST_LINES = 60
LARGEST_FILE = 150_000
CONTEXT_BYTES = 100_000

_FIX = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|crash(?:es)?|regression)\b"
    r"|^(?:[\w()/.-]+: *)?(?:correct|prevent|repair|avoid|do not|don't)\b",
    re.IGNORECASE,
)
_NO_BUG = re.compile(
    r"^(?:revert|merge|add|feat|chore|ci|build|test|style|refactor|fixup!)\b"
    r"|\b(?:typos?|spelling|docs?|docstrings?|readme|comments?|lint\w*|formatting|whitespace"
    r"|warnings?|mypy|clippy|ruff|flaky|bump)\b",
    re.IGNORECASE,
)


def says_fix(subject: str) -> bool:
    return bool(_FIX.search(subject)) and not _NO_BUG.search(subject)


def undone_fix_cases(repository: Repository, head: str, most: int) -> dict[str, Case]:
    cases = dict(islice(_cases(repository, head), most))
    if not cases:
        raise UsageError(
            f"The last {MOST_COMMITS:,} commits hold no small bug fix that can be undone without "
            "giving it away. Fetch more history if this clone is shallow, or write cases yourself."
        )
    return cases


def _cases(repository: Repository, head: str) -> Iterator[tuple[str, Case]]:
    for number, (commit, subject, fixes) in enumerate(_fixes(repository, head), 1):
        context = _nearby_files(Tree(repository, f"{commit}^"), fixes)
        broken = {path: fix.broken for path, fix in fixes.items()}
        fixed = {path: fix.fixed for path, fix in fixes.items()}
        locations = tuple(
            DefectLocation(path=path, line=first, end_line=last)
            for path, fix in fixes.items()
            for first, last in fix.spans
        )
        undone = Case(
            label="defective",
            labelled_by="commit message",
            note=f"Undoes commit {commit}.",
            defects=(Defect(what=f"What this fixed: {subject}", at=locations),),
            before={**fixed, **context},
            after={**broken},
        )
        yield f"{commit[:12]}-undone", undone
        if number % 2 == 0:
            made = Case(
                label="presumed-clean",
                labelled_by="commit message",
                note=f"The fix in commit {commit}, which nobody has checked for other defects.",
                before={**broken, **context},
                after={**fixed},
            )
            yield f"{commit[:12]}-made", made


def _fixes(repository: Repository, head: str) -> Iterator[tuple[str, str, dict[str, FileFix]]]:
    listing = repository.git(
        *("rev-list", "--min-parents=1", "--max-parents=1", f"--max-count={MOST_COMMITS}"),
        *("--format=%H %s", head, "--"),
    ).decode(errors="replace")
    for commit, subject in re.findall(r"(?m)^([0-9a-f]{40,64}) (.*)$", listing):
        if says_fix(subject) and (fixes := _small_fix(repository, commit)):
            yield commit, subject, fixes


def _small_fix(repository: Repository, commit: str) -> dict[str, FileFix]:
    paths = repository.git("diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit)
    if paths.count(b"\0") > MOST_PATHS:
        return {}
    change = read_change(repository, f"{commit}^", commit)
    files = [file for file in change.files.values() if is_source(file.path)]
    lines = sum(len(re.findall(r"(?m)^[+-]", file.patch)) - 2 for file in files)
    if len(files) > MOST_FILES or lines > MOST_LINES or any(f.kind != "modified" for f in files):
        return {}
    fixes = {}
    for file in files:
        broken, fixed = source_text(change.before, file.path), source_text(change.after, file.path)
        if not broken or not fixed or not (fix := bare_fix(file.path, broken, fixed)):
            return {}
        if fix.spans:
            fixes[file.path] = fix
    return fixes


def _nearby_files(tree: Tree, fixes: dict[str, FileFix]) -> dict[str, str]:
    """Source files in the same folders, for seats that look around. Those it names come first."""
    folders = {PurePosixPath(path).parent for path in fixes}
    named = set(re.findall(r"\w+", " ".join(fix.broken for fix in fixes.values())))
    near = [p for p in tree.entries if p not in fixes and PurePosixPath(p).parent in folders]
    context, room = {}, CONTEXT_BYTES
    for path in sorted(near, key=lambda path: PurePosixPath(path).stem not in named)[:200]:
        if is_source(path) and (text := source_text(tree, path)) and len(text) <= room:
            context[path] = text
            room -= len(text)
    return context


def source_text(tree: Tree, path: str) -> str | None:
    entry = tree.entries.get(path)
    if not entry or entry.mode == SYMLINK or "\\" in path or not path.isprintable():
        return None
    text = tree.text(path)
    usable = text and len(text.encode()) <= LARGEST_FILE and "\0" not in text
    return text.replace("\r\n", "\n") if text and usable else None
