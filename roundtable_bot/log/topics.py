"""Topic ids, and the paths and positions of their lines in the log's tree."""

import hashlib
import re
from collections.abc import Iterable
from itertools import chain, product
from typing import NamedTuple

from roundtable_bot.errors import UsageError

FOLDER = ".roundtable/topics"
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,159}")
_PATH = re.compile(rf"({re.escape(FOLDER)}/../({_ID.pattern}))\.(?:jsonl|more/(.+))", re.DOTALL)
_HASHED_BRANCH = re.compile(r"branch-(.*)-[0-9a-f]{10}")
_MOST_SLASHES = 6
_NUMBERED = re.compile(r"([0-9]{6,9})\.jsonl")


class Position(NamedTuple):
    """Where a line is stored. It prints as `path:line`, and sorts in the order of the log."""

    file: int
    line: int
    topic: str

    def __str__(self) -> str:
        return f"{file_of(self.topic, self.file)}:{self.line}" if self.line else "a new event"


def topic_id(kind: str, name: str) -> str:
    """A safe file name for any name. A hash keeps `fix/login` apart from `fix-login`."""
    slug = re.sub(r"[^A-Za-z0-9._-]+", "-", name)[:100]
    return f"{kind}-{name}" if slug == name else f"{kind}-{slug.strip('-')}-{_hash(name)[:10]}"


def topic_name(topic: str, branches: Iterable[str]) -> str:
    """The branch that an id with a hash stands for, or else the id. Commands take either.

    `branches` are full ref names. One that was deleted is found by putting its slashes back.
    """
    if not (found := _HASHED_BRANCH.fullmatch(topic)):
        return topic
    known = (ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in branches)
    first, *words = found[1].split("-", _MOST_SLASHES)
    guesses = product([first], *((f"/{word}", f"-{word}") for word in words))
    names = chain(map("".join, guesses), known)
    return next((name for name in names if topic_id("branch", name) == topic), topic)


def is_topic_id(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def is_pull_topic(name: str) -> bool:
    return re.fullmatch(r"pr-\d+", name) is not None


def file_of(topic: str, number: int = 1) -> str:
    """A long topic continues in numbered files, so that an append never rewrites much."""
    if not is_topic_id(topic):
        raise UsageError(f"{topic[:200]!r} is not a topic. `roundtable-bot log` lists them.")
    return f"{_stem(topic)}.jsonl" if number == 1 else f"{_stem(topic)}.more/{number:06}.jsonl"


def paths_of(topic: str | None) -> list[str]:
    """A topic's first file and the folder of its other files, or the folder of all topics."""
    return [FOLDER] if topic is None else [file_of(topic), f"{_stem(topic)}.more"]


def parse_path(path: str) -> tuple[str | None, int | None]:
    """The topic and number that `file_of` turns into this path.

    A stray file has no number, and has a topic only if it is in that topic's folder.
    """
    found = _PATH.fullmatch(path)
    if not found or found[1] != _stem(topic := found[2]):
        return None, None
    number = int(name[1]) if (name := _NUMBERED.fullmatch(found[3] or "")) else 1
    return topic, number if number and file_of(topic, number) == path else None


def _stem(topic: str) -> str:
    return f"{FOLDER}/{_hash(topic)[:2]}/{topic}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
