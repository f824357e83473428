"""Tells a value that may be a live secret from one that somebody made up."""

import re
from itertools import pairwise

_WORDS = re.compile(
    r"example|placeholder|dummy|fake|sample|redacted|change_?me|replace|your[_-]|not[_-]?a?[_-]?real"
    r"|[_-]here|xxxxx|(?<![a-z])test|secret|passw",
    re.IGNORECASE,
)
# Providers start real keys with these words too, as in `secret_…` and `sk_test_…`.
_LABEL = re.compile(r"\A(?:[a-z]{2}_)?(?:secret|test)_(?=[A-Za-z0-9]{24})")
_REFERENCE = re.compile(r"^[$%]|[<{(\[].*[>})\]]|\.\.\.|\*\*\*|\s")
_PRONOUNCEABLE = re.compile(r"(?=...)(?!.*[^aeiouy]{4})[a-z]*[aeiouy][a-z]*")
_TAIL = 32
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HEX_OR_UUID = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{16,}", re.IGNORECASE)
_NOT_A_SECRET = re.compile(
    r"^\$[A-Z_\d]+$|[$#]\{\w|\$\(\w+\)|\{\{|%\(\w+\)|^[<{%].*[>}%]$"  # a reference
    r"|^[A-Z]+(?:_[A-Z]+)+$"  # a variable's name
    r"|://|\.[a-z]{2,4}(?::\d+|/.*)?$"  # an address or a file
    r"|^\$[\w-]{1,20}\$.*\$|\\x[0-9a-f]{2}"  # a password's hash, or escaped bytes
    r"|^\d{4}-\d\d-\d\d|\*\*\*|^,"  # a date, a masked value, or the code after a string
)
# Nearly half of the alphabet, but a sixth of English text.
_RARE_LETTER = re.compile(r"[bfgjkpqvwxyz]", re.IGNORECASE)


def is_placeholder(value: str) -> bool:
    """Whether it says so, or is mostly a run such as 0000 or abcd."""
    tail = value[-_TAIL:].lower()
    steps = sum(ord(after) - ord(before) in (0, 1) for before, after in pairwise(tail))
    dull = len(set(tail[len(tail) // 4 :])) < 5
    return bool(_WORDS.search(value.removeprefix("AGE-SECRET"))) or dull or steps > 0.6 * len(tail)


def is_random(value: str) -> bool:
    """Whether a value of no known shape looks generated, as no word, name or date does."""
    if not 12 <= len(value) <= 200 or _REFERENCE.search(value) or is_placeholder(value):
        return False
    pieces = _PIECE.findall(value)
    letters = sum(map(len, pieces))
    mixed = any(map(str.isdigit, pieces)) and any(map(str.isalpha, pieces))
    in_words = sum(len(piece) for piece in pieces if _PRONOUNCEABLE.fullmatch(piece.lower()))
    return mixed and in_words < 0.6 * letters and 0.75 * len(value) < letters < 5 * len(pieces)


def looks_generated(value: str) -> bool:
    """Wider than `is_random`, for a value whose name says that it is secret.

    It may hold punctuation, or only letters.
    """
    if (rest := _LABEL.sub("", value)) != value:
        return not value.startswith("pk_") and is_random(rest)
    core = re.sub(r"[^A-Za-z0-9]", "", value)
    if len(core) < max(10, len(value) / 3) or _NOT_A_SECRET.search(value) or is_placeholder(value):
        return False
    if _HEX_OR_UUID.fullmatch(value) or is_random(value[:200]):
        return True
    pieces = _PIECE.findall(value)
    letters = sum(map(str.isalpha, core))
    if len(value) < 16 or letters < 0.4 * len(core):
        return False
    # Chance switches between cases, digits and signs far more often than a name does.
    if len(core) < 2.7 * len(pieces):
        return True
    words = [piece for piece in pieces if _PRONOUNCEABLE.fullmatch(piece.lower())]
    is_name = len(pieces) > 1 and sum(map(len, words)) > 0.5 * len(core) and len(words) > 1
    return not is_name and len(_RARE_LETTER.findall(core)) > 0.25 * letters
