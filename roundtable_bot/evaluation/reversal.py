"""One file's part of a bug fix, without the comments that would explain the bug."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

from roundtable_bot.checks.file_kinds import is_excerpt_or_copy, is_prose, is_test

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


def code_of(path: str, text: str) -> list[str]:
    """A source file's lines, without comments and docstrings."""
    lexer_class = find_lexer_class_for_filename(path, text)
    return _code_lines(lexer_class(stripnl=False, ensurenl=False), text) if lexer_class else []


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
