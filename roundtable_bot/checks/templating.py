"""Tells a template, which parses only once it is rendered, from a broken file."""

import re
from collections.abc import Iterable, Sequence

from roundtable_bot.change.model import FileChange

# `${{ }}` is a CI expression, and a workflow has to parse with it in place.
_TAG = re.compile(r"(?<!\$)\{\{(?!['\"{])|\{%|\{#|<%|\[%|<\?php|^\s*%\{|^\s*#(?:if|foreach) ?\(")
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


def is_template_path(path: str) -> bool:
    return bool(_TEMPLATE_PATH.search(path))


def is_template(
    file: FileChange, lines: Sequence[str], language: str, line: int | None, parsed_before: bool
) -> bool:
    """Whether template syntax can explain a parse error on this line."""
    if language == "Python":
        near = lines[max((line or 1) - 2, 0) : (line or 1) + 1]
        bare = without_strings("".join(lines[(line or 1) - 1 : line or 1]))
        return bool(
            any(has_python_tag(text) for text in near)
            or re.search(_VARIABLE, bare)
            or (_TEMPLATES.search(file.path) and _VARIABLE_IN_TEMPLATES.search(bare))
        )
    # If the base parsed, only new tags can be the cause.
    numbers: Iterable[int] = file.added if parsed_before else range(1, len(lines) + 1)
    for number in numbers:
        text = "".join(lines[number - 1 : number])
        # Quotes inside a tag end the quotes around it.
        nested = number == line and re.search(r'(?<!\$)\{\{[^{}"]*+"[^{}]*+\}\}', text)
        bare = without_strings(text)
        if nested or _TAG.search(bare) or (number == line and _PLACEHOLDER.search(bare)):
            return True
    return False


def has_python_tag(line: str) -> bool:
    return bool(_PYTHON_TAG.search(without_strings(line)))


def without_strings(line: str) -> str:
    """The line without its quoted parts and its comment."""
    return _QUOTED.sub("", line)
