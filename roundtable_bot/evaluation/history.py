"""Cases from a repository's own history: undoing a bug fix brings its bug back.

A fix is taken without the comments that would explain the bug.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path, PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import SYMLINK, Tree
from roundtable_bot.checks.file_kinds import is_excerpt_or_copy, is_prose, is_test
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.cases import Case, Defect, DefectLocation, case_text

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
_DIRECTIVES = {Comment.Preproc, Comment.PreprocFile}
_TEST_NAME = re.compile(r"(?:Tests?|Spec|IT)\.\w+$|(?:^|/)tests?\.\w+$")
_NOT_CODE = re.compile(
    r"\.(?:json|ya?ml|toml|ini|cfg|xml|lock|svg|po|diff|patch|[1-9])$"
    r"|(?:^|/)_*(?:version|changelog|changes|news)_*\.\w+$",
    re.IGNORECASE,
)
# Words that tell of a fix, and tests that live beside the code.
_GIVEAWAY = re.compile(
    r"(?<![a-z])(?:fix(?:e[sd]|me)?|bugs?|bugfix|hotfix|regression|workaround|cve-\d+)(?![a-z])"
    r"|#\[(?:\w+::)?test|#\[cfg\(test|@test\b|\b(?:def|fn|func) test|\bassert_(?:eq|ne)!",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class FileFix:
    broken: str
    fixed: str
    # The first and last line of each part of `broken` that the fix touched.
    spans: list[tuple[int, int]]


def write_history_cases(repository: Repository, head: str, most: int, folder: Path) -> list[Case]:
    """A file that is already there is left alone: someone may have corrected its label."""
    cases = dict(islice(_cases(repository, head), most))
    if not cases:
        raise UsageError(
            f"The last {MOST_COMMITS:,} commits hold no small bug fix that can be undone without "
            "giving it away. Fetch more history if this clone is shallow, or write cases yourself."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, case in cases.items():
        if not (path := folder / f"{name}.yml").exists():
            draft = folder / f".{name}.tmp"
            draft.write_text(case_text(case), encoding="utf-8")
            draft.replace(path)
    return list(cases.values())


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
        says_fix = _FIX.search(subject) and not _NO_BUG.search(subject)
        if says_fix and (fixes := _small_fix(repository, commit)):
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
        broken, fixed = _text(change.before, file.path), _text(change.after, file.path)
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
        if is_source(path) and (text := _text(tree, path)) and len(text) <= room:
            context[path] = text
            room -= len(text)
    return context


def _text(tree: Tree, path: str) -> str | None:
    if tree.entries[path].mode == SYMLINK or "\\" in path or not path.isprintable():
        return None
    text = tree.text(path)
    usable = text and len(text.encode()) <= LARGEST_FILE and "\0" not in text
    return text.replace("\r\n", "\n") if text and usable else None


def is_source(path: str) -> bool:
    if is_test(path) or is_prose(path) or is_excerpt_or_copy(path):
        return False
    named_otherwise = _TEST_NAME.search(path) or _NOT_CODE.search(path)
    return not named_otherwise and find_lexer_class_for_filename(path) is not None


def bare_fix(path: str, broken: str, fixed: str) -> FileFix | None:
    """None if the fix cannot be told apart from what explains it."""
    lexer_class = find_lexer_class_for_filename(path, fixed)
    assert lexer_class
    lexer = lexer_class(stripnl=False, ensurenl=False)
    old, new = broken.split("\n"), fixed.split("\n")
    old_code, new_code = _code_lines(lexer, broken), _code_lines(lexer, fixed)
    kept: list[str] = []
    spans = []
    for kind, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal" or _nonblank(old_code[i:i_end]) == _nonblank(new_code[j:j_end]):
            kept += old[i:i_end]
            continue
        added = [
            line if line == code else code.rstrip()
            for line, code in zip(new[j:j_end], new_code[j:j_end], strict=True)
            if code.strip() or not line.strip()
        ]
        if _GIVEAWAY.search("\n".join([*old[i:i_end], *added])):
            return None
        kept += added
        # Code that is missing is placed on the lines around the gap.
        first, last = (i + 1, i_end) if i < i_end else (i, i + 1)
        length = len(old) - (not old[-1])
        spans.append((min(max(first, 1), length), min(last, length)))
    text = "\n".join(kept)
    # A comment that was cut in the middle would swallow code, or become code.
    whole = _nonblank(_code_lines(lexer, text)) == _nonblank(new_code)
    return FileFix(broken, text, spans) if whole else None


def _code_lines(lexer: Lexer, text: str) -> list[str]:
    """The text's lines, without comments and docstrings."""
    parts = []
    for _, kind, value in lexer.get_tokens_unprocessed(text):
        kinds = set(kind.split())
        is_remark = kinds & {Comment, String.Doc} and not kinds & _DIRECTIVES
        parts.append("\n" * value.count("\n") if is_remark else value)
    lines = "".join(parts).split("\n")
    return lines + [""] * (text.count("\n") + 1 - len(lines))


def _nonblank(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]
