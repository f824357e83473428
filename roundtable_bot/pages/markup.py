"""Untrusted Markdown and source code as HTML that can only be text."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments import token
from pygments.lexer import LexerMeta
from pygments.lexers import find_lexer_class_for_filename

from roundtable_bot.render import plain

# A longer text is shown as it is, so that no one message or file makes the page slow.
LONGEST_FORMATTED = 50_000
LONGEST_HIGHLIGHTED_LINE = 500

_CLASSES = (
    (token.Comment, "comment"),
    (token.String, "string"),
    (token.Number, "literal"),
    (token.Keyword.Constant, "literal"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "name"),
    (token.Name.Class, "name"),
    (token.Name.Tag, "name"),
)
_CODE_SPAN = re.compile(r"`([^`\n]+)`")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


_PARSER = _Parser("js-default", {"html": False, "breaks": True, "tasklists": True}).disable("image")


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    """Without raw HTML, images or links that are not http."""
    text = plain(text)
    if len(text) > LONGEST_FORMATTED:
        return Markup('<pre class="long" tabindex="0">{}</pre>').format(text)
    tokens = _PARSER.parse(text)
    for each in tokens:
        # A table's alignment is an inline style, which the page's policy forbids.
        each.attrs.pop("style", None)
        if each.type in ("heading_open", "heading_close"):
            each.tag = f"h{min(int(each.tag[1]) + 2, 6)}"
        for child in each.children or ():
            if child.type == "link_open":
                child.attrs.update(rel="noopener noreferrer nofollow", target="_blank")
    html: str = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # What scrolls must take the focus, and a checkbox needs a name. Only the parser writes a `<`.
    html = re.sub("<(pre|table)>", r'<\1 tabindex="0">', html)
    return Markup(html.replace("<input ", '<input aria-label="Done" '))


def with_code(text: str) -> Markup:
    """One line, such as a title, in which only code spans are formatted."""
    parts = enumerate(_CODE_SPAN.split(text))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in parts)


def highlighted(path: str, lines: Sequence[str]) -> Sequence[str]:
    """One item for each line. It is plain text, for the template to escape, if it is not Markup."""
    text, lexer = "\n".join(lines) + "\n", _lexer_for(PurePosixPath(path).name)
    longest = max(map(len, lines), default=0)
    if not lexer or len(text) > LONGEST_FORMATTED or longest > LONGEST_HIGHLIGHTED_LINE:
        return lines
    tokens = [(kind, value) for _, kind, value in lexer().get_tokens_unprocessed(text)]
    # Some lexers drop or rewrite text, and a reviewer must see the code as it is.
    if "".join(value for _, value in tokens) != text:
        return lines
    html = []
    for kind, value in tokens:
        name, parts = _class_of(kind), str(escape(value)).split("\n")
        html.append("\n".join(f'<span class="{name}">{p}</span>' if name else p for p in parts))
    return [Markup(line) for line in "".join(html).split("\n")[:-1]]


@cache
def _class_of(kind: tuple[str, ...]) -> str | None:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), None)


@lru_cache(maxsize=1024)
def _lexer_for(name: str) -> LexerMeta | None:
    return find_lexer_class_for_filename(name)
