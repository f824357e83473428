"""Finds where a name is defined and used, by a search and the shape of each line.

It needs no grammar for each language, and also sees what macros hold.
"""

import re
from dataclasses import dataclass
from posixpath import splitext

from roundtable_bot.change.tree import SearchMatch, Tree
from roundtable_bot.errors import UsageError

MOST_LINES = 5_000

_MODIFIERS = (
    r"(?:(?:pub(?:\([^)]*\))?|export|default|declare|public|private|protected|internal|static|final"
    r'|abstract|sealed|open|data|override|readonly|async|unsafe|const|extern(?: "\w+")?)\s+)*'
)
_KEYWORD = (
    r"(?:def|class|fn|fun|func(?: \([^)]*\))?|function ?\*?|struct|enum|union|trait|interface|type"
    r"|mod|module|namespace|record|object|protocol|macro_rules!|#\s*define)"
)
_NOT_A_TYPE = r"(?!(?:return|await|new|else|if|while|match|for|in|throw|yield|assert|with|case)\b)"
_DEFINITIONS = (
    rf"\s*{_MODIFIERS}{_KEYWORD}\s+(?:self\.)?NAME(?![\w$])(?!,| as |$(?<=type NAME))",
    # A variable counts at the top level, or where it is a constant or holds a function.
    rf"{_MODIFIERS}(?:(?:const|let|var|val)\s+)?NAME\s*(?::[^=]+)?=(?!=)",
    rf"\s*{_MODIFIERS}(?:const|static)\s+(?:mut\s+)?NAME\s*:",
    rf"\s*{_MODIFIERS}NAME\s*(?::[^=]+)?=\s*(?:async\s*)?(?:function[ (*]|<|\(.*=>|\($)",
    r"\s*NAME:\s*(?:async\s*)?\(.*=>",
    # A method or a C function has no keyword: its parameters are followed by a body.
    rf"\s*{_NOT_A_TYPE}(?:[\w<>\[\],:]+[\s*&]+)*(?:\w+::|#)?NAME\s*(?:<.*>)?"
    r"\((?:[^()]|\([^()]*\))*\)\s*(?::.+|const|throws .+)?\s*\{\s*\}?$",
)


@dataclass(frozen=True, slots=True)
class Symbol:
    definitions: list[SearchMatch]
    uses: list[SearchMatch]
    # The search stopped at `MOST_LINES`.
    is_cut: bool


def find_symbol(tree: Tree, name: str, folder: str = "") -> Symbol:
    """Of a qualified name such as `Pool.close` or `Pool::close`, the last part is looked for."""
    word = re.split(r"\.|::|#", name.strip().removesuffix("()").removesuffix("!"))[-1]
    if not re.fullmatch(r"[\w$]{1,200}", word):
        raise UsageError("`name` must be one identifier. Use `search` for a pattern.")
    escaped, edge = re.escape(word), "[^A-Za-z0-9_]"
    matches = tree.search(f"(^|{edge}){escaped}({edge}|$)", folder, most=MOST_LINES)
    defines = re.compile("|".join(_DEFINITIONS).replace("NAME", escaped))
    symbol = Symbol([], [], len(matches) == MOST_LINES)
    for match in matches:
        line = match.text.lstrip("\ufeff").rstrip()
        (symbol.definitions if defines.match(line) else symbol.uses).append(match)
    # Code in the definition's language comes before changelogs and docs.
    suffixes = {splitext(match.path)[1] for match in symbol.definitions}
    symbol.uses.sort(key=lambda match: splitext(match.path)[1] not in suffixes)
    return symbol
