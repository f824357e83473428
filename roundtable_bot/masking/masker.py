"""Replaces known values, and anything shaped like a credential, with a mask."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping

from roundtable_bot.core.text import CUT
from roundtable_bot.masking.assignments import find_assigned
from roundtable_bot.masking.credentials import find_credentials

MASK = "[redacted]"

_SHORTEST = 8
# Past this many values, one walk over the text is quicker than a search for each.
_FEW_VALUES = 100
_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|(?<![A-Z])(?:KEY|PAT|PASS|AUTH))"
    r"S?(?:[_-](?:\d+|ID|BASE|B64|BASE64|JSON|VALUE|BEDROCK|PROD|DEV))?$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"(?:CACHE|PUBLIC|SORT|PARTITION|CONFIG)[_-]KEY|MAX_\w*TOKENS", re.I)
_ORDINARY = re.compile(
    r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[\d.]{1,11}|(.)\1*"
    r"|(?i:(?:not?|dummy|fake|your|lm)[-_ ](?:api[-_ ])?[a-z]{1,8}(?:[-_ ]here)?)"
)
_PATH = re.compile(r"(?:~|\.{1,2})?/|[A-Za-z]:\\")
_BASE64 = re.compile(r"(?=.*[A-Z])(?=.*\d)[A-Za-z0-9+/=]{40,}")
_ELLIPSIS = re.compile(rf" ?(?:{re.escape(CUT)}|…|\.\.\.)")
_HEX = re.compile(r"[0-9a-f]+")


class Masker:
    """Safe to share between threads. Masking twice gives the same text as masking once."""

    def __init__(self, environ: Mapping[str, str], names: Iterable[str] = ()) -> None:
        self._lock = threading.Lock()
        self._values: set[str] = set()
        self._lengths_by_start: dict[str, set[int]] = {}
        self._sources: set[str] = set()
        self.learn_variables(environ, names)

    def learn_variables(self, environ: Mapping[str, str], names: Iterable[str] = ()) -> None:
        """Hide the values of these variables, and of all whose names suggest a secret."""
        named = set(names)
        for name, value in environ.items():
            if name in named or (_SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name)):
                self.learn(value)

    def learn(self, secret: str) -> None:
        """Hide this value from now on, unless it is so ordinary that hiding it garbles text."""
        long_lines = [line for line in secret.splitlines() if len(line) >= 40]
        with self._lock:
            for value in filter(_worth_hiding, map(str.strip, [secret, *long_lines])):
                self._values.add(value)
                self._lengths_by_start.setdefault(value[:_SHORTEST], set()).add(len(value))

    def learn_once(self, source: str, secrets: Callable[[], Iterable[str]]) -> None:
        """As `learn`, for values that are costly to find. `source` is an id for where they are."""
        if source not in self._sources:
            for secret in secrets():
                self.learn(secret)
            self._sources.add(source)

    def mask(self, text: str) -> str:
        # Hiding one secret can uncover the start of the next.
        while (masked := MASK.join(map(self._hide, text.split(MASK)))) != text:
            text = masked
        return text

    def _hide(self, text: str) -> str:
        if len(text) < _SHORTEST:
            return text
        with self._lock:
            spans = list(self._known_spans(text))
        spans += [
            (found.start, found.end) for found in (*find_credentials(text), *find_assigned(text))
        ]
        kept: list[str] = []
        position = 0
        for start, end in sorted(spans):
            if start > position or not kept:
                kept.append(text[position:start])
            position = max(position, end)
        return MASK.join([*kept, text[position:]])

    def _known_spans(self, text: str) -> Iterator[tuple[int, int]]:
        for start in self._possible_starts(text):
            if end := self._end_of_cut_value(text, start):
                yield start, end
            for length in self._lengths_by_start[text[start : start + _SHORTEST]]:
                end = start + length
                if text[start:end] in self._values and not _inside_digest(text, start, end):
                    yield start, end

    def _end_of_cut_value(self, text: str, start: int) -> int | None:
        """Where a known value that starts here breaks off, as in `k9Xv2Qm7L…`."""
        longest = max(self._lengths_by_start[text[start : start + _SHORTEST]])
        cut = _ELLIPSIS.search(text, start + _SHORTEST, start + longest + len(CUT))
        if cut and any(value.startswith(text[start : cut.start()]) for value in self._values):
            return cut.start()
        return None

    def _possible_starts(self, text: str) -> Iterator[int]:
        starts = self._lengths_by_start
        if len(starts) > _FEW_VALUES:
            yield from (at for at in range(len(text)) if text[at : at + _SHORTEST] in starts)
            return
        for start in starts:
            at = -1
            while (at := text.find(start, at + 1)) >= 0:
                yield at


def _worth_hiding(value: str) -> bool:
    is_path = _PATH.match(value) and not _BASE64.fullmatch(value)
    return len(value) >= _SHORTEST and not is_path and not _ORDINARY.fullmatch(value)


def _inside_digest(text: str, start: int, end: int) -> bool:
    """Whether a value is only a part of a longer commit id or digest."""
    wider = (text[max(start - 4, 0) : end], text[start : end + 4])
    return any(len(part) > end - start and _HEX.fullmatch(part) for part in wider)
