"""Validates what callers send: enum values, names and sizes."""

import re
from collections.abc import Sequence
from typing import TypeVar

from roundtable_bot.errors import Refused

LONGEST_NAME = 500
LONGEST_DESCRIPTION = 50_000
LONGEST_MESSAGE = 500_000
LONGEST_TIMEOUT = 366 * 86_400
MOST_PHASES = 100

Word = TypeVar("Word", bound=str)

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def one_of(what: str, given: str, words: Sequence[Word]) -> Word:
    for word in words:
        if word.upper() == given.strip().upper():
            return word
    raise Refused(f"{quoted(given)} is not a valid {what}. Use {', '.join(words).upper()}.")


def check_name(what: str, name: str) -> None:
    check_size(what, name, LONGEST_NAME)
    if not name.strip() or _UNPRINTABLE.search(name):
        raise Refused(f"The {what} must be one line of text that is not blank.")


def check_size(what: str, text: str, longest: int) -> None:
    if len(text) > longest:
        raise Refused(
            f"The {what} is too long: {len(text):,} characters, and the limit is {longest:,}. "
            "Nothing was stored. Shorten it and call again."
        )


def normalize_role(role: str) -> str:
    return role.strip().lower()


def quoted(name: str) -> str:
    """A caller's text, made safe and short enough for an error message."""
    return f"'{_UNPRINTABLE.sub(' ', name[:LONGEST_NAME])}'"
