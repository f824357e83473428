"""Credentials that the change adds. Nothing is sent anywhere to verify them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.keys import Keys
from roundtable_bot.checks.placeholders import is_placeholder, is_random
from roundtable_bot.checks.roles import is_illustration
from roundtable_bot.core.reports import Place, Report, Severity
from roundtable_bot.masking import shapes

_ASSIGNED = "hard-coded secret"
# These turn up in working code that leaks nothing: expired, public or meant for a browser.
_DOUBTFUL = (_ASSIGNED, shapes.AUTHORIZATION, shapes.WEB_TOKEN, shapes.GOOGLE_KEY)
_KEYWORD = re.compile(r"key|pass|pwd|secret|contrase")
_WORD = re.compile(r"[^\s'\"`]{12,}")
_LONGEST_ASSIGNMENT = 300
_KEY_LINE = re.compile(r"(?:\\n)*+([A-Za-z0-9+/=]{40,})")
_LOCAL_HOST = re.compile(
    r"@(?:[\w-]+(?![\w.-])|127\.|[\w.-]*(?:example|\.test\b|\.local|\.invalid))"
)
_PRAGMA = re.compile(r"pragma: ?(?:allow|white)list[ -]secret|gitleaks:allow")
_NEXT_LINE_PRAGMA = re.compile(r"pragma: ?allowlist[ -]nextline[ -]secret")


@dataclass(frozen=True, slots=True)
class _Secret:
    kind: str
    # A private key has one value for each of its lines.
    values: tuple[str, ...]
    line: int
    end_line: int
    doubtful: bool


def check(change: Change, files: Sequence[FileChange], enabled: Set[str]) -> Iterator[Report]:
    keys = Keys()
    for file in files:
        lines = (change.after.lines(file.path) or []) if file.added else []
        added = [
            secret
            for secret in _scan(file.path, lines, file.added)
            if not file.added.isdisjoint(range(secret.line, secret.end_line + 1))
        ]
        seen = _values_before(change, file) if added else set()
        for secret in added:
            if not seen.issuperset(secret.values):
                yield from _reports(file, lines, secret, keys)
                # A value that is only excused here may be in earnest further down.
                if _severity(file, lines, secret) in ("high", "critical"):
                    seen.update(secret.values)


def secrets_in(change: Change, files: Sequence[FileChange]) -> set[str]:
    """The secret values that a reader of these patches sees."""
    values: set[str] = set()
    for file in files:
        lines = [line[1:] for line in file.patch.split("\n")]
        values.update(_values(file.path, lines))
    # A change must not be able to have its own ids masked out of the log.
    return values - {change.before.commit, change.after.commit}


def secrets_in_text(text: str) -> set[str]:
    return _values("", text.split("\n"))


def _values(path: str, lines: Sequence[str]) -> set[str]:
    everywhere = range(1, len(lines) + 1)
    return {value for secret in _scan(path, lines, everywhere) for value in secret.values}


def _values_before(change: Change, file: FileChange) -> set[str]:
    return _values(file.path, change.before.lines(file.old_path) or []) if file.old_path else set()


def _scan(path: str, lines: Sequence[str], assignments_on: Iterable[int]) -> list[_Secret]:
    shaped = list(_shaped(lines))
    taken = {number for secret in shaped for number in range(secret.line, secret.end_line + 1)}
    assigned = [
        _Secret(_ASSIGNED, (value,), number, number, doubtful=True)
        for number in assignments_on
        if number not in taken
        for value in _assigned(path, "".join(lines[number - 1 : number]))
    ]
    return sorted([*shaped, *assigned], key=lambda secret: secret.line)


def _shaped(lines: Sequence[str]) -> Iterator[_Secret]:
    text = "\n".join(lines)
    matches = list(shapes.find_credentials(text))
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0)) if matches else []
    covered = 0
    # A provider's token says more than the header or the URL that carries it.
    for found in sorted(matches, key=lambda found: (found.start, found.kind in shapes.CARRIERS)):
        value = text[found.start : found.end]
        if found.start < covered or not (values := _live_values(found.kind, value)):
            continue
        covered = found.end
        local = found.kind == shapes.URL_PASSWORD and _LOCAL_HOST.match(text, covered, covered + 99)
        first, last = bisect_right(starts, found.start), bisect_right(starts, found.end - 1)
        yield _Secret(found.kind, values, first, last, found.kind in _DOUBTFUL or bool(local))


def _live_values(kind: str, value: str) -> tuple[str, ...]:
    if kind == shapes.PRIVATE_KEY:
        return tuple(line for line in _KEY_LINE.findall(value) if not is_placeholder(line[-64:]))
    live = is_random(value) if kind in shapes.CARRIERS else not is_placeholder(value)
    return (value,) if live else ()


def _assigned(path: str, line: str) -> set[str]:
    """Random values given to names such as `password`."""
    # The library is slow to load and slow on each line, so it sees only the likely ones.
    if len(line) > _LONGEST_ASSIGNMENT or not _KEYWORD.search(line.lower()):
        return set()
    words = (part for word in _WORD.findall(line) for part in (word, word.partition("=")[2]))
    if not any(map(is_random, words)):
        return set()
    detector = shapes.library_plugin("keyword.KeywordDetector")
    # The library does not know that values in a .env file have no quotes.
    name = "env.ini" if ".env" in path else path.lower()
    found = detector.analyze_line(filename=name, line=line.strip())
    return {secret.secret_value for secret in found if is_random(secret.secret_value)}


def _severity(file: FileChange, lines: Sequence[str], secret: _Secret) -> Severity | None:
    illustration = is_illustration(file.path)
    if illustration and secret.doubtful:
        return None
    above = lines[secret.line - 2][-200:] if secret.line > 1 else ""
    if _PRAGMA.search(lines[secret.line - 1][-200:]) or _NEXT_LINE_PRAGMA.search(above):
        return "low"
    # Tests need keys of their own making, but no test needs a provider's live token.
    home_made = illustration and secret.kind in (shapes.PRIVATE_KEY, shapes.URL_PASSWORD)
    if secret.doubtful or home_made:
        return "medium"
    return "high" if secret.kind == shapes.URL_PASSWORD else "critical"


def _reports(
    file: FileChange, lines: Sequence[str], secret: _Secret, keys: Keys
) -> Iterator[Report]:
    severity = _severity(file, lines, secret)
    if severity is None:
        return
    rule = secret.kind.lower().replace(" ", "-")
    yield Report(
        source="secrets",
        place=Place(
            file.path, secret.line, secret.end_line if secret.end_line > secret.line else None
        ),
        severity=severity,
        title=f"Possible secret: {secret.kind}",
        body=(
            "A comment marks this value as no secret. Make sure that it is right."
            if severity == "low"
            else "If this value is real, revoke it: it stays in git's history after the line is "
            "gone. Read it from the environment instead. If it is no secret, add the comment "
            "`pragma: allowlist secret` to the line."
        ),
        rule=rule,
        # Nothing from the line goes in: a digest would let a weak password be guessed.
        key=keys.next(file.path, rule, severity),
    )
