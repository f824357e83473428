"""Whether a name that ruff finds undefined really fails when the code runs."""

import re
from collections.abc import Sequence

from roundtable_bot.checks.templating import without_strings

# Names that a host program, a translation library or Python 2 provides.
_PROVIDED_NAME = re.compile(
    r"_|__\w+__|N_|ngettext|get_ipython|get_config|display|dbutils|spark|snakemake|reveal_type"
    r"|unicode|basestring|long|xrange|unichr|raw_input|execfile|WindowsError"
)
_HOSTED_FILE = re.compile(r"(?:^|/)(?:conf|\w+_config|\.ycm_extra_conf)\.py$|SCons")
_MAKES_NAMES = re.compile(
    r"\b(?:globals|locals|vars)\(\)(?:\.update|\.setdefault|\[[^\n]{0,200}?\] ?=[^=])"
    r"|(?<![\w.])exec\(|\bsetattr\((?:builtins|sys\.modules)|\bbuiltins\.\w+ = |= globals\(\)"
    r"|global_enum|\._convert_\("
)

_ANNOTATION = re.compile(r"->[^:]*|(?:^|[(,])\s{0,80}\**[\w.]+ ?:[^=]*")
_OPEN_ANNOTATION = re.compile(r"(?:^[\w.]+:|->) [^=]*\[$")
_LONGEST_ANNOTATION = 50
_LOOP = re.compile(r"(?:async for|for|while)\b")
_TARGETS = re.compile(r"([\w, ]+?)(?::[^=]*)? = ")
_LINE_LENGTH = 500


class UndefinedNames:
    def __init__(self, path: str, lines: Sequence[str]) -> None:
        source = "\n".join(lines)
        self._makes_names = bool(_HOSTED_FILE.search(path) or _MAKES_NAMES.search(source))
        self._lazy_annotations = "from __future__ import annotations" in source
        # ruff reads annotations after the whole module, as the newest Python does.
        self._deleted = set(re.findall(r"(?m)^del (\w+)", source))
        self._lines = lines
        self._set_in_loop = _set_in_loop(lines)

    def lookup_fails(self, name: str, number: int) -> bool:
        # An earlier pass of the loop may have set it.
        if self._set_in_loop.get(number, {}).get(name, 0) > number:
            return False
        line = "".join(self._lines[number - 1 : number])[:_LINE_LENGTH]
        if self._makes_names or _PROVIDED_NAME.fullmatch(name):
            return False
        # Braces may be an f-string's, or a dictionary's that looks like an annotation.
        if "{" in line or name not in line:
            return True
        code = without_strings(line)
        if self._lazy_annotations or name in self._deleted:
            code = "" if self._continues_annotation(number) else _ANNOTATION.sub("", code)
        return name in re.findall(r"\w+", code)

    def _continues_annotation(self, number: int) -> bool:
        """Whether the line is indented inside the brackets of an annotation that starts above."""
        indent = _indent(self._lines[number - 1])
        for line in reversed(self._lines[max(number - _LONGEST_ANNOTATION, 0) : number - 1]):
            if line.strip() and _indent(line) < indent:
                code, indent = without_strings(line[:_LINE_LENGTH]).strip(), _indent(line)
                if _OPEN_ANNOTATION.search(code):
                    return True
                if not code.endswith("["):
                    break
        return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _set_in_loop(lines: Sequence[str]) -> dict[int, dict[str, int]]:
    """For each line in a loop, the last line on which the outermost loop assigns each name."""
    loops = {}
    loop_indent: int | None = None
    assigned: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        code = line.strip()[:_LINE_LENGTH]
        if not code or code[0] in "#)]}":
            continue
        indent = _indent(line)
        if loop_indent is None or indent <= loop_indent:
            loop_indent, assigned = indent if _LOOP.match(code) else None, {}
        else:
            loops[number] = assigned
            if targets := _TARGETS.match(code):
                assigned.update(dict.fromkeys(re.findall(r"\w+", targets[1]), number))
    return loops
