"""Renders untrusted Markdown as HTML, without raw HTML, images or links that are not http."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from roundtable_bot.render import plain

# A longer text is shown as it is, so that no one message makes the page slow.
LONGEST_FORMATTED = 50_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


_PARSER = _Parser("js-default", {"html": False, "breaks": True}).disable("image")


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    text = plain(text)
    if len(text) > LONGEST_FORMATTED:
        return Markup('<pre class="long" tabindex="0">{}</pre>').format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        # A table's alignment is an inline style, which the page's policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs.update(rel="noopener noreferrer nofollow", target="_blank")
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
