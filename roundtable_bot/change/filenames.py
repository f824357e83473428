"""Converting file names between git's bytes and text, and telling which are safe to write."""

import os
import re
from itertools import accumulate

_ESCAPE = rb"x(5c|[89a-f][0-9a-f])"
_NEEDS_QUOTES = re.compile(r'[\0-\x1f\x7f"\\]')
_SHORT_ESCAPES = {"\n": r"\n", "\t": r"\t", "\r": r"\r", '"': r"\"", "\\": r"\\"}


def decode(raw: bytes) -> str:
    r"""The name itself, with `\xe9` for a byte that is not UTF-8. No two names look the same."""
    if b"\\" in raw:
        raw = re.sub(rb"\\(?=" + _ESCAPE + rb")", rb"\\x5c", raw)
    return raw.decode(errors="backslashreplace")


def encode(path: str) -> bytes:
    """The inverse of `decode`."""
    return re.sub(rb"\\" + _ESCAPE, lambda match: bytes([int(match[1], 16)]), path.encode())


def quoted(path: str) -> str:
    """For a patch header, where a name must stay on its line."""
    escaped = _NEEDS_QUOTES.sub(
        lambda match: _SHORT_ESCAPES.get(match[0], f"\\{ord(match[0]):03o}"), path
    )
    return path if escaped == path else f'"{escaped}"'


def is_safe(path: str) -> bool:
    """Whether writing there stays inside a folder and out of its `.git`, on any file system."""
    if "\0" in path or re.match(r"[A-Za-z]:[/\\]", path):
        return False
    for part in re.split(r"[/\\]", path):
        # macOS ignores these invisible characters; Windows, trailing dots and stream names.
        plain = re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", part)
        if part == ".." or plain.split(":")[0].rstrip(". ").lower() in (".git", "git~1"):
            return False
    return not {"", "."} & set(path.split("/"))


def parents(path: str) -> list[str]:
    """`a` and `a/b` for `a/b/c`."""
    return list(accumulate(path.split("/")[:-1], "{}/{}".format))


def as_argument(path: str) -> str:
    """For git's command line."""
    return os.fsdecode(encode(path))
