"""The check `conflicts`: markers left behind by a merge."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.base import ReportKeys
from roundtable_bot.checks.file_kinds import is_fixture, is_prose, is_test
from roundtable_bot.core.reports import Place, Report

# Git labels the outer markers. A bare row of any of these signs can be a heading's underline.
_MARKER = re.compile(r"(<{7,}|>{7,}) [^<>\s]|(={7,})\r?$")
_USUAL_WIDTH = 7
_FENCE = re.compile(r" {0,3}(?:```|~~~)|(?:----|\.\.\.\.)\r?$")
_STRING_DELIMITER = re.compile("\"\"\"|'''|`")


@dataclass(frozen=True, slots=True)
class _Marker:
    line: int
    sign: str
    width: int
    # In a code block or a test's string.
    quoted: bool


def check(change: Change, files: Sequence[FileChange], enabled: Set[str]) -> Iterator[Report]:
    for file in files:
        yield from _find_conflicts(change, file)


def explains_breakage(change: Change, file: FileChange, line: int, enabled: Set[str]) -> bool:
    """Whether this check already says why the file does not parse at this line."""
    for report in _find_conflicts(change, file) if "conflicts" in enabled else ():
        first = report.place.line or 0
        # A parser may notice a marker one line early or late.
        near = first - 1 <= line <= (report.place.end_line or first) + 1
        if near and (report.severity == "high" or is_fixture(file.path)):
            return True
    return False


def _find_conflicts(change: Change, file: FileChange) -> Iterator[Report]:
    if "<<<<<<<" not in file.patch and ">>>>>>>" not in file.patch:
        return
    on_purpose, keys = _is_merge_fixture(change, file), ReportKeys()
    for conflict in _conflicts(_markers(file.path, change.after.lines(file.path) or [])):
        first, last = conflict[0].line, conflict[-1].line
        # A new conflict in the place of an old one adds no marker, only lines between them.
        is_whole = (conflict[0].sign, conflict[-1].sign) == ("<", ">")
        rewritten = is_whole and any(line in file.added for line in range(first, last))
        added = [marker for marker in conflict if rewritten or marker.line in file.added]
        if all(marker.sign == "=" for marker in added):
            continue
        signs = {marker.sign for marker in added if not marker.quoted}
        # In prose, a run of closing brackets can be a deeply quoted reply.
        real = "<" in signs or (">" in signs and (not is_prose(file.path) or "=" in signs))
        place = Place(file.path, first, last if last > first else None)
        yield _report(place, keys, blocks=real and not on_purpose)


def _conflicts(markers: Iterable[_Marker]) -> list[list[_Marker]]:
    """Git writes wider markers where renames collide, and for `conflict-marker-size`.

    Banners and logs have such rows too, so these count only as a whole set of one width.
    """
    by_width: dict[int, list[_Marker]] = {}
    for marker in markers:
        by_width.setdefault(marker.width, []).append(marker)
    found = (
        conflict
        for width, same in by_width.items()
        for conflict in _grouped(same)
        if width == _USUAL_WIDTH or {marker.sign for marker in conflict} == set("<=>")
    )
    return sorted(found, key=lambda conflict: conflict[0].line)


def _grouped(markers: Iterable[_Marker]) -> Iterator[list[_Marker]]:
    """The markers of each conflict, or of what is left of one."""
    conflict: list[_Marker] = []
    for marker in markers:
        opened = bool(conflict) and conflict[0].sign == "<"
        if conflict and (marker.sign == "<" or (marker.sign == "=" and not opened)):
            yield conflict
            conflict = []
        conflict.append(marker)
        if marker.sign == ">":
            yield conflict
            conflict = []
    if conflict:
        yield conflict


def _is_merge_fixture(change: Change, file: FileChange) -> bool:
    """Fixtures have real conflicts too, so one counts only if it is new or always had markers."""
    return is_fixture(file.path) and (
        file.old_path is None or "<<<<<<< " in (change.before.text(file.old_path) or "")
    )


def _markers(path: str, lines: Sequence[str]) -> Iterator[_Marker]:
    prose, test = is_prose(path), is_test(path)
    fenced = prose and not path.lower().endswith((".rst", ".txt"))
    quoted = False
    for number, line in enumerate(lines, 1):
        if found := _MARKER.match(line):
            yield _Marker(number, line[0], len(found[1] or found[2]), quoted)
        elif fenced:
            quoted ^= bool(_FENCE.match(line))
        elif test and not prose:
            quoted ^= len(_STRING_DELIMITER.findall(line)) % 2 == 1


def _report(place: Place, keys: ReportKeys, *, blocks: bool) -> Report:
    advice = (
        "Finish the merge and remove the markers."
        if blocks
        else "They look like an example or a test's input. If they are not, finish the merge."
    )
    return Report(
        source="conflicts",
        place=place,
        severity="high" if blocks else "low",
        title="Unresolved merge conflict" if blocks else "Conflict markers, perhaps on purpose",
        body=f"The change adds conflict markers here. {advice}",
        rule="conflict-marker",
        key=keys.next(place.path or "", "conflict-marker", str(blocks)),
    )
