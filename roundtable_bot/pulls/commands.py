"""Parse the `/roundtable` commands in a comment."""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import Refused
from roundtable_bot.pulls.host import Comment

VERBS = (
    "review",
    "status",
    "dismiss",
    "reopen",
    "ask",
    "debate",
    "plan",
    "revise",
    "fix",
    "prove",
    "drop-plan",
    "retire",
    "help",
)
FOR_ANYONE = ("help", "status")
MOST_IN_ONE_COMMENT = 50

_COMMAND = re.compile(r" {0,3}/roundtable(?:\s+|$)(\S*)\s*(.*)", re.IGNORECASE)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|code|pre)[\s>]", re.IGNORECASE)
_FINDINGS = re.compile(r"F\d+\b(?:(?:,? and |, ?| )F\d+\b)*[\s:,.-]*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SlashCommand:
    """One command, as it was typed."""

    id: str
    comment: Comment
    verb: str
    # The rest of its line, and that with the lines up to the next command.
    line: str
    text: str
    over_limit: bool = False
    # The finding in whose thread it was given.
    finding: str | None = None

    @property
    def by(self) -> str:
        return self.comment.author.login

    @property
    def is_full(self) -> bool:
        return self._first_word == "full"

    @property
    def _first_word(self) -> str:
        return "".join(self.line.lower().split()[:1]).strip("-.,!")

    def findings_and_rest(self) -> tuple[list[str], str]:
        """The ids that the text starts with, or else its thread's, and what follows them."""
        if ids := _FINDINGS.match(self.text):
            return re.findall(r"F\d+", ids[0].upper()), self.text[ids.end() :]
        return [self.finding] if self.finding else [], self.text

    def one_finding(self, example: str) -> tuple[str, str]:
        """As `findings_and_rest`, for a command that takes exactly one."""
        findings, rest = self.findings_and_rest()
        if len(findings) != 1:
            raise Refused(
                f"Name one finding: `/roundtable {example}`. For several, write one such line each."
            )
        return findings[0], rest

    def check_spelling(self) -> None:
        if self.over_limit:
            raise Refused(
                f"A comment can hold {MOST_IN_ONE_COMMENT} commands. "
                "Give this one and those after it in a new comment."
            )
        if self.verb not in VERBS:
            nearest = get_close_matches(self.verb, VERBS, 1, cutoff=0.5)
            hint = f"Did you mean `/roundtable {nearest[0]}`? " if nearest else ""
            raise Refused(
                f"There is no command `{shortened(self.verb, 40).replace('`', '')}`. "
                f"{hint}`/roundtable help` lists them."
            )
        mistyped = not self.is_full and get_close_matches(self._first_word, ["full"])
        if self.verb == "review" and mistyped:
            raise Refused("Did you mean `/roundtable review full`?")


def commands_in(comment: Comment) -> list[SlashCommand]:
    """Anyone with write access can edit anyone's comment, so an edited one is ignored."""
    if comment.edited or comment.author.is_bot or "/roundtable" not in comment.body.lower():
        return []
    lines = _lines(comment)
    commands = []
    for start, end in pairwise([*_command_lines(lines), len(lines)]):
        found = _COMMAND.match(lines[start])
        assert found
        verb, line = found[1].lower().rstrip(".,:!") or "help", found[2].strip()
        text = "\n".join([line, *lines[start + 1 : end]]).strip()
        key = f"{comment.key}-{start + 1}"
        commands.append(SlashCommand(key, comment, verb, line, text))
    # The first one too many is answered, for itself and the rest.
    excess = [replace(extra, over_limit=True) for extra in commands[MOST_IN_ONE_COMMENT:][:1]]
    return commands[:MOST_IN_ONE_COMMENT] + excess


def without_commands(comment: Comment) -> str:
    lines = _lines(comment)
    commands = set(_command_lines(lines))
    return "\n".join(line for number, line in enumerate(lines) if number not in commands).strip()


def _lines(comment: Comment) -> list[str]:
    return re.split(r"\r\n?|\n", comment.body.lstrip("\ufeff"))


def _command_lines(lines: list[str]) -> Iterator[int]:
    """The command lines that Markdown shows as plain text: not in a quote, a list, code or HTML."""
    # Slow to load, and most runs read no command.
    from markdown_it import MarkdownIt

    # A tag that the writer cannot guess tells which candidates survive as text.
    tag = secrets.token_hex(8)
    tagged = (
        line.replace("/", f"/{tag}:{number}:", 1) if _COMMAND.match(line) else line
        for number, line in enumerate(lines)
    )
    quoting = 0
    for block in MarkdownIt().parse("\n".join(tagged)):
        for token in block.children or [block]:
            if token.type in ("html_block", "html_inline"):
                for closing in _QUOTING_TAG.findall(token.content):
                    quoting = max(quoting + (-1 if closing else 1), 0)
            is_plain = token.type == "text" and block.level == 1 and not quoting
            if is_plain and token.content.startswith(f"/{tag}:"):
                yield int(token.content.split(":")[1])
