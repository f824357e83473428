"""Templates, and the filters that keep untrusted text from being anything but text."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent
# A wheel carries the templates inside the package; a checkout keeps them beside it.
TEMPLATES = _PACKAGE / "templates"
if not TEMPLATES.is_dir():
    TEMPLATES = _PACKAGE.parent / "templates"

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNNER_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|~$!]")
# Hosts look for these after Markdown has undone its escapes. On Gitea, `[[a.png]]` is an image.
_AUTOLINK = re.compile(r"(@|[#!](?=\d)|\[(?=\\\[)|\bGH(?=-\d)|:(?=//)|\bwww(?=\.))", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)])|(?=[-+=#/]))")
_CODE_SPAN = re.compile(r"`([^`\n]{1,500})`")
_FENCE = re.compile(r" {0,3}`{3,} *([\w+#-]*)")
_HEADING = re.compile(r" {0,3}#{1,6} +(?=\S)")
# In escaped text: a bold phrase, or else an escape or a code span, which are stepped over.
_BOLD = re.compile(r"\\\*\\\*(?! )((?:[^\\`]|\\[^*]|`[^`]*`)++)(?<! )\\\*\\\*|\\.|`[^`]*`")
_ZERO_WIDTH = "\u200b"


def render(template: str, /, **values: object) -> str:
    """Fill in a file under `templates/`. Files named `*.html` escape their values."""
    return _environment().get_template(template).render(values)


def render_parts(template: str, /, **values: object) -> Iterator[str]:
    """As `render`, for a text that is too long to keep in memory."""
    return _environment().get_template(template).generate(values)


def plain(text: str) -> str:
    """Text for a terminal or a runner's log: no escape sequences and no workflow commands."""
    visible = _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))
    return _RUNNER_COMMAND.sub(lambda found: found.group() + _ZERO_WIDTH, visible)


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def code(text: str) -> str:
    """A Markdown code span."""
    text = one_line(text).replace("<!--", f"<{_ZERO_WIDTH}!--")
    ticks = "`" * (_longest_backtick_run(text) + 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fence(text: str, language: str = "") -> str:
    """A fenced block that the text cannot close."""
    ticks = "`" * max(3, _longest_backtick_run(text) + 1)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def code_block(text: str) -> str:
    """As `fence`, for a comment on a host, where the text must not pass for one of our marks."""
    return fence(plain(text).replace("<!--", f"<{_ZERO_WIDTH}!--"))


def inline(text: str) -> str:
    """One line of Markdown, also fit for a table cell. Only code spans keep their meaning."""
    parts = _CODE_SPAN.split(one_line(text))
    # A bar ends a table cell even inside a code span, and adjacent spans would run together.
    escaped = "".join(
        code(part) + ("" if parts[index + 1] or index + 2 == len(parts) else " ")
        if index % 2 and "|" not in part
        else _escape(part)
        for index, part in enumerate(parts)
    )
    return _BLOCK_START.sub(lambda found: found.group() + "\\", escaped)


def prose(text: str) -> str:
    """Markdown paragraphs. Code, bullets and bold survive; links, images, HTML, mentions do not."""
    blocks: list[tuple[str | None, list[str]]] = [(None, [])]
    for line in plain(text).split("\n"):
        marker, in_code = _FENCE.fullmatch(line.rstrip()), blocks[-1][0] is not None
        if marker and not (in_code and marker[1]):
            blocks.append((None if in_code else marker[1], []))
        else:
            blocks[-1][1].append(line)
    return "\n\n".join(filter(None, (_block(*block) for block in blocks)))


def _block(language: str | None, lines: list[str]) -> str:
    if language is None:
        return "\n".join(map(_prose_line, lines)).strip()
    text = "\n".join(lines).replace("<!--", f"<{_ZERO_WIDTH}!--")
    return fence(text, "" if language.lower() == "suggestion" else language)


def _prose_line(line: str) -> str:
    if heading := _HEADING.match(line):
        # A real heading could pass for our own verdict.
        title = inline(line[heading.end() :].replace("**", ""))
        return f"\n**{title}**\n" if title else ""
    bullet = re.match(r"\s*([-*]|\d{1,3}\.) +(?=\S)", line)
    text = f"{bullet[1]} {inline(line[bullet.end() :])}" if bullet else inline(line)
    return _BOLD.sub(lambda found: f"**{found[1]}**" if found[1] else found[0], text)


def _escape(text: str) -> str:
    text = _AUTOLINK.sub(rf"\1{_ZERO_WIDTH}", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        plain=plain,
        one_line=one_line,
        code=code,
        fence=fence,
        code_block=code_block,
        inline=inline,
        prose=prose,
    )
    return environment
