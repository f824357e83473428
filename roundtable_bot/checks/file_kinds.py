"""Classifies a file as prose, a test, a fixture, vendored code, a sample or a template.

A template parses only once it is rendered, so it must not be taken for a broken file.
"""

import re
from collections.abc import Iterable, Sequence

from roundtable_bot.change.model import FileChange

_TEST_FOLDER = re.compile(r"(?:^|[/_.-])(?:tests?|testing|testsuite|specs?|e2e)(?:[_-][^/]*)?/")
_TEST_NAME = re.compile(r"(?:^|/)(?:test_[^/]*|tests?\.py|conftest\.py)$|[._-](?:test|spec)\.\w+$")
_FIXTURE_FOLDER = re.compile(
    r"(?:^|/)_*(?:[^/]*fixtures?|test[_-]?(?:data|cases|files)|snapshots|corpus|golden)_*/"
)
_DATA_FOLDER = re.compile(
    r"[/_-](?:data|files|cases|inputs?|resources|assets|roots|samples?|examples?|functional)/"
)
_BROKEN_NAME = re.compile(r"invalid|broken|malformed|corrupt|syntax_?error|(?<![a-z])bad|conflict")
_SAMPLE = re.compile(
    r"(?:^|[/_.-])(?:docs?|examples?|samples?|demos?|mocks?|dummy|template)(?:[/_.-]|$)"
)
_DOCS_FOLDER = re.compile(r"(?:^|/)docs?(?:_src)?/")
_VENDOR_FOLDER = re.compile(r"(?:^|/)_?(?:vendor(?:ed)?|third[_-]?party|node_modules)/")
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".asciidoc", ".org", ".tex")
# `${{ }}` is a CI expression and `${#a}` the shell's. A workflow has to parse with them in place.
_TAG = re.compile(r"(?<!\$)\{(?:\{(?!['\"{])|#)|\{%|<%|\[%|<\?php|^\s*%\{|^\s*#(?:if|foreach) ?\(")
# After other text of a value, as in `run: echo {{ a }}`, YAML reads a tag as more text.
_TAG_IN_TEXT = re.compile(r"(?:[^\s:,\[{?-] {0,80}|(?<=\w)-)(?:\{\{[^{}]*+\}\} {0,80})++")
# `%name%`, `%(name)s`, `@NAME@` and `${name}`, as project generators and build tools write them.
_VARIABLE = r"%[A-Za-z_][\w.-]{0,80}%|%\(\w{1,80}\)[sdr]|@[A-Za-z_][\w.-]{0,80}@|\$\{\w"
_PLACEHOLDER = re.compile(rf"(?:^|[:=\[{{,-])\s{{0,80}}(?:{_VARIABLE}|\$\w)")
_PYTHON_TAG = re.compile(r"\{\{-? ?[\w.]{1,80} ?(?:\||-?\}\})|\{\{ ?cookiecutter|\{%|<%")
# Elsewhere these are likelier to be slips: `$name` and `<name>`.
_VARIABLE_IN_TEMPLATES = re.compile(r"\$[A-Za-z_]|<[A-Za-z_][\w-]{0,80}>")
_TEMPLATES = re.compile(r"(?i)template|skeleton|scaffold|boilerplate")
# Three letters, so that a percent-encoded name is none.
_TEMPLATE_PATH = re.compile(r"\{[{%]|%[A-Za-z_]{3}[\w.]{0,80}%")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|(?:^|\s)#\s.*""")


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE) and not re.search("requirements|cmakelists", path.lower())


def is_test(path: str) -> bool:
    path = path.lower()
    return any(pattern.search(path) for pattern in (_TEST_FOLDER, _TEST_NAME, _FIXTURE_FOLDER))


def is_fixture(path: str) -> bool:
    """Whether the file is an input to tests or docs, and so may be broken on purpose."""
    path = path.lower()
    if _FIXTURE_FOLDER.search(path):
        return True
    tests = _TEST_FOLDER.search(path) or _DOCS_FOLDER.search(path)
    if not tests or path.endswith((".md", ".rst")) or _TEST_NAME.search(path):
        return False
    return bool(_DATA_FOLDER.search(path, tests.end() - 1) or _BROKEN_NAME.search(path))


def is_excerpt_or_copy(path: str) -> bool:
    """Whether the code is shown in the docs, or is another project's and not edited here."""
    return any(folder.search(path.lower()) for folder in (_DOCS_FOLDER, _VENDOR_FOLDER))


def is_illustration(path: str) -> bool:
    """Whether made-up credentials are to be expected in the file."""
    # People do save keys and passwords in .txt files.
    markup = is_prose(path) and not path.lower().endswith(".txt")
    return markup or is_test(path) or bool(_SAMPLE.search(path.lower()))


def is_template_path(path: str) -> bool:
    return bool(_TEMPLATE_PATH.search(path))


def is_template(file: FileChange, lines: Sequence[str], language: str, line: int | None) -> bool:
    """Whether template syntax can explain a parse error on this line."""
    if language == "Python":
        near = lines[max((line or 1) - 2, 0) : (line or 1) + 1]
        bare = without_strings("".join(lines[(line or 1) - 1 : line or 1]))
        return bool(
            any(has_python_tag(text) for text in near)
            or re.search(_VARIABLE, bare)
            or (_TEMPLATES.search(file.path) and _VARIABLE_IN_TEMPLATES.search(bare))
        )
    # YAML takes a lone tag for a mapping, so a template can parse until a key is added below it.
    if language == "YAML" and line and line > 1 and lines[line - 2].lstrip().startswith("{{"):
        return True
    # Otherwise, if the base parsed, only new tags can be the cause.
    numbers: Iterable[int] = file.added if file.old_path else range(1, len(lines) + 1)
    # A tag in a string can end it early, with quotes or a line break of its own.
    has_tag = bool(line and _TAG.search(lines[line - 1]))
    for number in numbers:
        text = "".join(lines[number - 1 : number])
        bare = without_strings(text)
        if number == line:
            # Quotes inside a tag end the quotes around it.
            nested = re.search(r'(?<!\$)\{\{[^{}"]*+"[^{}]*+\}\}', text)
            if nested or _TAG.search(bare) or _PLACEHOLDER.search(bare):
                return True
        elif language == "YAML":
            if _TAG.search(bare) and _TAG.search(_TAG_IN_TEXT.sub("x", bare)):
                return True
        # JSON and TOML stop at the first tag that is in no string or comment, if not sooner.
        elif line and (has_tag or abs(number - line) == 1) and _TAG.search(bare):
            return True
    return False


def has_python_tag(line: str) -> bool:
    return bool(_PYTHON_TAG.search(without_strings(line)))


def without_strings(line: str) -> str:
    """The line without its quoted parts and its comment."""
    return _QUOTED.sub("", line)
