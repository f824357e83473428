"""The check `secrets`: credentials that the change adds. None is sent anywhere to be verified."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from roundtable_bot.change.lines import blocks, lines_of
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.base import ReportKeys
from roundtable_bot.checks.file_kinds import is_illustration
from roundtable_bot.core.reports import Place, Report, Severity
from roundtable_bot.masking import credentials
from roundtable_bot.masking.assignments import ASSIGNED, find_assigned
from roundtable_bot.masking.placeholders import is_placeholder, is_random

# These turn up in working code that leaks nothing: expired, public or meant for a browser.
_DOUBTFUL = (ASSIGNED, credentials.AUTHORIZATION, credentials.WEB_TOKEN, credentials.GOOGLE_KEY)
# A large patch is scanned in blocks, and a private key must be whole in one of them.
_LONGEST_SECRET = 32_000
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
    keys = ReportKeys()
    for file in files:
        text = (change.after.text(file.path) or "") if file.added else ""
        added = [
            secret
            for secret in _scan_in_blocks(text)
            if not file.added.isdisjoint(range(secret.line, secret.end_line + 1))
        ]
        before = change.before.text(file.old_path) if added and file.old_path else None
        seen = secrets_in_text(before or "")
        for secret in added:
            if not seen.issuperset(secret.values) and (severity := _severity(change, file, secret)):
                yield _report(file, secret, severity, keys)


def secrets_in(change: Change, files: Sequence[FileChange]) -> set[str]:
    """The secret values that a reader of these patches sees."""
    values: set[str] = set()
    for file in files:
        for block in blocks(file.patch, overlap=_LONGEST_SECRET):
            values |= secrets_in_text("\n".join(line[1:] for line in block.split("\n")))
    # A change must not be able to have its own ids masked out of the log.
    return values - {change.before.commit, change.after.commit}


def secrets_in_text(text: str) -> set[str]:
    return {value for secret in _scan(text) for value in secret.values}


def _scan_in_blocks(text: str) -> Iterator[_Secret]:
    """As `_scan`, which makes copies of all that it is given."""
    before = covered = 0
    for own, block in zip(blocks(text), blocks(text, overlap=_LONGEST_SECRET), strict=True):
        # What starts in the overlap is the next block's, unless it is inside a key found here.
        first, last = covered + 1, before + len(lines_of(own))
        for secret in _scan(block):
            if first <= (line := before + secret.line) <= last:
                covered = max(covered, before + secret.end_line)
                yield replace(secret, line=line, end_line=before + secret.end_line)
        before = last


def _scan(text: str) -> Iterator[_Secret]:
    """Each occurrence, in order."""
    well_known = list(_well_known(text))
    ends = [found.end for found, _ in well_known]
    # A provider's token says more than the name that it is given to.
    assigned = [
        (found, (text[found.start : found.end],))
        for found in dict.fromkeys(find_assigned(text))
        if (at := bisect_right(ends, found.start)) == len(ends)
        or well_known[at][0].start >= found.end
    ]
    line, position = 1, 0
    for found, values in sorted([*well_known, *assigned], key=lambda each: each[0].start):
        line, position = line + text.count("\n", position, found.start), found.start
        end_line = line + text.count("\n", found.start, found.end - 1)
        in_url = found.kind == credentials.URL_PASSWORD
        local = in_url and _LOCAL_HOST.match(text, found.end, found.end + 99)
        yield _Secret(found.kind, values, line, end_line, found.kind in _DOUBTFUL or bool(local))


def _well_known(text: str) -> Iterator[tuple[credentials.CredentialMatch, tuple[str, ...]]]:
    matches = credentials.find_credentials(text)
    covered = 0
    # A provider's token says more than the header or the URL that carries it.
    for found in sorted(
        matches, key=lambda found: (found.start, found.kind in credentials.CARRIERS)
    ):
        value = text[found.start : found.end]
        if found.start >= covered and (values := _live_values(found.kind, value)):
            covered = found.end
            yield found, values


def _live_values(kind: str, value: str) -> tuple[str, ...]:
    if kind == credentials.PRIVATE_KEY:
        return tuple(line for line in _KEY_LINE.findall(value) if not is_placeholder(line[-64:]))
    live = is_random(value) if kind in credentials.CARRIERS else not is_placeholder(value)
    return (value,) if live else ()


def _severity(change: Change, file: FileChange, secret: _Secret) -> Severity | None:
    illustration = is_illustration(file.path)
    if illustration and secret.doubtful:
        return None
    lines = change.after.lines(file.path) or []
    above = lines[secret.line - 2][-200:] if secret.line > 1 else ""
    if _PRAGMA.search(lines[secret.line - 1][-200:]) or _NEXT_LINE_PRAGMA.search(above):
        return "low"
    # Tests need keys of their own making, but no test needs a provider's live token.
    is_self_made = secret.kind in (credentials.PRIVATE_KEY, credentials.URL_PASSWORD)
    if secret.doubtful or (illustration and is_self_made):
        return "medium"
    return "high" if secret.kind == credentials.URL_PASSWORD else "critical"


def _report(file: FileChange, secret: _Secret, severity: Severity, keys: ReportKeys) -> Report:
    rule = secret.kind.lower().replace(" ", "-")
    first, last = secret.line, secret.end_line
    return Report(
        source="secrets",
        place=Place(file.path, first, last if last > first else None),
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
