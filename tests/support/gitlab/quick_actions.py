"""The lines that GitLab would run. Its versions find them in two ways, and either counts here."""

import re

from markdown_it import MarkdownIt

NAMES = "approve|assign|close|draft|label|lock|merge|ready|rebase|reopen|shrug|target_branch|title"
_COMMAND = re.compile(rf"/({NAMES})(?: .*|\s*)", re.IGNORECASE)


def quick_actions_in(text):
    lines = text.replace("\r", "").strip().split("\n")
    numbers = sorted({*_outside_fences(lines), *_in_paragraphs(lines)})
    return [found[1].lower() for n in numbers if (found := _COMMAND.fullmatch(lines[n]))]


def _outside_fences(lines):
    """Older versions know only a block that ends in exactly three backticks."""
    end = -1
    for number, line in enumerate(lines):
        if number > end and line.startswith("```") and "```" in lines[number + 1 :]:
            end = lines.index("```", number + 1)
        elif number > end:
            yield number


def _in_paragraphs(lines):
    if any(line.startswith("/") for line in lines):
        for token in MarkdownIt().parse("\n".join(lines)):
            if token.type == "paragraph_open" and token.level == 0:
                yield from range(*token.map)
