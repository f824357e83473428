"""Parses `Plan: NAME` lines in a commit message or a pull request's description."""

import re
from collections.abc import Iterator

from roundtable_bot.core.review.plan_choice import NO_PLAN, SeveralPlans
from roundtable_bot.core.text import shortened
from roundtable_bot.reviews.plan_files import checked_name, name_meant

# The line may be a list item or a heading, and may end in a remark.
_LINE = re.compile(
    r"""
    (?:(?:[-+*•]|\d{1,9}[.)]|\#{1,6}|\[[ x]\])\s+){0,4}
    [*_`]{0,3} plan [*_`]{0,3} \s? [:\uff1a] [*_]{0,3} \s*
    (?: \[ (?P<link>[^\]\s]+) \] \( [^)\s]* \) [*_.]{0,3} | (?P<word>\S+) )
    (?: \s+ (?: \( .* | [-\u2013\u2014]{1,2} \s .* ) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LABEL = re.compile(r"plan[*_`\s]{0,4}[:\uff1a]", re.IGNORECASE)
# A code span is matched so that markup inside it opens nothing.
_MARKUP = re.compile(
    r"`[^`\n]*`|<!--|-->|<(/?)(blockquote|code|pre)\b[^<>]*>|</?(?:b|br|em|i|p|strong)\s?/?>",
    re.IGNORECASE,
)
_SQUASHED = "Squashed commit of the following:"
_LONGEST_NAME_KEPT = 200


def names_in(text: str) -> list[str]:
    """The names on `Plan:` lines, as written, outside quotes, code blocks and comments."""
    if not _LABEL.search(text):
        return []
    lines = (_LINE.fullmatch(line.strip()) for line in _unquoted_lines(text))
    words = (found["link"] or found["word"] for found in lines if found)
    names = (shortened(_without_markup(word), _LONGEST_NAME_KEPT) for word in words)
    return list(dict.fromkeys(filter(None, names)))


def named_in(description: str) -> str | None:
    """The plan on a `Plan: NAME` line, outside quotes, code blocks and comments."""
    names = {name_meant(word, []) for word in names_in(description)} - {NO_PLAN}
    if len(names) > 1:
        raise SeveralPlans(list(names))
    return checked_name(names.pop()) if names else None


def _without_markup(word: str) -> str:
    word = word.lstrip("*`\"'“\u2018").rstrip("*`\"'”\u2019.,;\\")
    # A name may end in an underscore, but cannot start with one.
    return word.strip("_") if word.startswith("_") else word


def _unquoted_lines(text: str) -> list[str]:
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff"))
    if lines[0] == _SQUASHED:
        lines = [line.removeprefix("    ") for line in lines]
    for token in MarkdownIt().parse("\n".join(lines) + "\n"):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            # A row of tildes under a heading opens a fence too. One left open hides nothing.
            if token.type == "code_block" or token.content.count("\n") == end - start - 2:
                lines[start:end] = [""] * (end - start)
    return "".join(_outside_html_quotes("\n".join(lines))).split("\n")


def _outside_html_quotes(text: str) -> Iterator[str]:
    position, opened, closer = 0, 0, None
    for found in _MARKUP.finditer(text):
        tag = found[0] if found[2] is None else f"<{found[1]}{found[2].lower()}>"
        if closer:
            if tag == closer:
                quoted = text[opened : found.start()]
                is_span = closer == "</code>" and "\n" not in quoted
                yield quoted.partition(">")[2] if is_span else "\n" * quoted.count("\n")
                position, closer = found.end(), None
        elif tag.startswith("<"):
            yield text[position : found.start()]
            if tag == "<!--" or (found[2] and not found[1]):
                position = opened = found.start()
                closer = "-->" if tag == "<!--" else f"</{tag[1:]}"
            else:
                position = found.end()
                yield "\n" if tag.lower().startswith("<br") else ""
    yield text[position:]
