"""Whether the change brought in a SARIF result, and where."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.edits import LineEdits
from roundtable_bot.checks.sarif.paths import PathResolver, location_uri
from roundtable_bot.checks.sarif.schema import Location, Region, SarifResult, SarifRun
from roundtable_bot.core.reports import Place, Severity

_WORD = re.compile(r"[^\W\d]\w*")
_FIRST_WORD = re.compile(r"""[\s"'-]*([^\W\d]\w{3,})""")
_DEFINITION = re.compile(
    r"\b(?:def|func|function|fn|class|struct|enum|interface|type|const|var|let|variable)\s+"
    r'(?:\([^()]{0,200}\)\s*)?"?(\w+)'
)
_UNDEFINED = re.compile(
    r"(?i)\bun(?:defined|declared|resolved)\b|not (?:defined|declared|found)|cannot find"
)
_UNUSED = re.compile(r"(?i)\bunused\b|(?:not|never) (?:used|read)")
_LINE_LENGTH = 1_000

_NO_LINE = "It names no line, so it may have been there before the change."
_UNTOUCHED = "The change does not touch these lines, so it may have been there before."
_AFTER_DELETION = "The change deletes `{}`, which it is about."
_IN_CODE_FLOW = "It involves {}:{}, which the change touches."
_AMBIGUOUS = (
    "Its path is ambiguous: it can also mean {}. If it does, dismiss this finding, or have the "
    "analyser write absolute paths."
)


@dataclass(frozen=True, slots=True)
class Blame:
    place: Place
    at_most: Severity = "critical"
    note: str = ""


@dataclass(frozen=True, slots=True)
class _Deleted:
    """Words that a file's patch deletes and does not add back."""

    words: frozenset[str]
    defined: frozenset[str]
    # Settings and instructions: words that opened a line, and that the file has lost entirely.
    settings: frozenset[str]


class Blamer:
    def __init__(self, change: Change, files: Sequence[FileChange], paths: PathResolver) -> None:
        self._change, self._paths = change, paths
        self._reviewed = {file.path: file for file in files}
        self._edits = cache(lambda path: LineEdits(self._reviewed[path]))
        self._deleted = cache(self._find_deleted)

    def blame(
        self, run: SarifRun, result: SarifResult, message: str, is_error: bool
    ) -> list[Blame]:
        """One for each place where the result counts against the change."""
        locations = [self._places(run, each) for each in result.locations or ()]
        physical = filter(None, (each.physical_location for each in result.locations or ()))
        if not any(location_uri(run, each.artifact_location) for each in physical):
            new = result.baseline_state == "new"
            return [Blame(Place()) if new else Blame(Place(), "medium", _NO_LINE)]
        # Each place, with all that its location can mean.
        kept = [(p, places) for places in locations for p in places if not self._ignored(p)]
        if any(locations) and not kept:
            return []
        found = {
            place: Blame(place, note=f"{note} {_ambiguity(place, places)}".strip())
            for place, places in kept
            if (note := self._cause(place, message)) is not None
        }
        if found:
            return list(found.values())
        changed = [(place, places) for place, places in kept if place.path in self._reviewed]
        place, places = next(iter(changed or kept), (Place(), []))
        doubt = _ambiguity(place, places)
        if result.baseline_state == "new":
            return [Blame(place, note=doubt)]
        if kept and (step := self._touched_step(run, result)):
            return [Blame(place, note=f"{_IN_CODE_FLOW.format(step.path, step.line)} {doubt}")]
        return [
            Blame(place, "low", f"{_UNTOUCHED} {_ambiguity(place, places)}")
            if place.line
            else Blame(place, "medium", f"{_NO_LINE} {_ambiguity(place, places)}")
            for place, places in changed
            if is_error or not place.line
        ]

    def _ignored(self, place: Place) -> bool:
        return place.path in self._change.files and place.path not in self._reviewed

    def _places(self, run: SarifRun, location: Location, *, main: bool = True) -> list[Place]:
        physical = location.physical_location
        uri = physical and location_uri(run, physical.artifact_location)
        if not physical or not uri:
            return []
        paths, region = self._paths.candidates(uri), physical.region or Region()
        if not paths and main:
            self._paths.unknown[uri] = None
        if len(paths) > 1:
            paths = self._narrowed(paths, region)
        return [self._place(path, region) for path in paths]

    def _narrowed(self, paths: list[str], region: Region) -> list[str]:
        """Without the changed files that lack the result's line or its snippet, if another fits."""
        unfit = {p for p in paths if p in self._reviewed and not self._fits(p, region)}
        others = [path for path in paths if path not in unfit]
        return others if unfit and any(self._fits(path, region) for path in others) else paths

    def _fits(self, path: str, region: Region) -> bool:
        if not region.start_line or region.start_line < 1:
            return True
        lines = self._change.after.lines(path) or []
        span = lines[region.start_line - 1 : max(region.end_line or 0, region.start_line)]
        quoted = "".join(((region.snippet and region.snippet.text) or "").split())
        text = "".join("".join(span).split())
        return bool(span) and (quoted in text or (bool(text) and text in quoted))

    def _place(self, path: str, region: Region) -> Place:
        first, last = region.start_line or 0, region.end_line or 0
        if first < 1 and region.char_offset >= 0:
            text, start = self._change.after.text(path) or "", region.char_offset
            first = text.count("\n", 0, start) + 1
            last = first + text.count("\n", start, start + max(region.char_length - 1, 0))
        elif first < 1 and region.byte_offset >= 0:
            data, start = self._change.after.read(path) or b"", region.byte_offset
            first = data.count(b"\n", 0, start) + 1
            last = first + data.count(b"\n", start, start + max(region.byte_length - 1, 0))
        if first < 1:
            return Place(path)
        if path in self._reviewed and (count := len(self._change.after.lines(path) or ())):
            # A span may end, or an error be reported, just past the last line.
            first, last = min(first, count) if first == count + 1 else first, min(last, count)
        return Place(path, first, last if last > first else None)

    def _touches(self, place: Place) -> bool:
        file = self._reviewed.get(place.path or "")
        if file is None or file.kind == "added":
            return file is not None
        first = place.line
        return first is not None and self._edits(file.path).touches(first, place.end_line or first)

    def _touched_step(self, run: SarifRun, result: SarifResult) -> Place | None:
        """A changed line on the way to the result, such as the source of tainted data."""
        threads = (thread for flow in result.code_flows for thread in flow.thread_flows)
        steps = [step.location for thread in threads for step in thread.locations]
        for location in (*steps, *result.related_locations):
            for place in self._places(run, location, main=False):
                if place.line and self._touches(place):
                    return place
        return None

    def _cause(self, place: Place, message: str) -> str | None:
        """A note on how the change caused a result at this place. None if it did not."""
        if self._touches(place):
            return ""
        path, mentioned = place.path or "", set(_WORD.findall(message))
        undefined = _UNDEFINED.search(message)
        names = mentioned & self._lost_definitions if undefined else set()
        settings: set[str] = set()
        if path in self._reviewed:
            settings = mentioned & self._deleted(path).settings
            if undefined or _UNUSED.search(message):
                names |= mentioned & self._deleted(path).words
        if names:
            lines = self._change.after.lines(path) or []
            names &= _words(lines[(place.line or 1) - 1 : place.end_line or place.line])
        return _AFTER_DELETION.format(min(names or settings)) if names or settings else None

    @cached_property
    def _lost_definitions(self) -> set[str]:
        return {name for path in self._reviewed for name in self._deleted(path).defined}

    def _find_deleted(self, path: str) -> _Deleted:
        edits = self._edits(path).all
        removed = [line[:_LINE_LENGTH] for edit in edits for line in edit.removed]
        if not removed:
            return _Deleted(frozenset(), frozenset(), frozenset())
        words = _words(removed) - _words(line for edit in edits for line in edit.added)
        defined = {name for line in removed for name in _DEFINITION.findall(line)}
        settings = words & {first[1] for line in removed if (first := _FIRST_WORD.match(line))}
        if settings:
            settings -= _words(self._change.after.lines(path) or ())
        return _Deleted(frozenset(words), frozenset(defined & words), frozenset(settings))


def _words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(line)}


def _ambiguity(place: Place, places: Sequence[Place]) -> str:
    other = next((each.path for each in places if each.path != place.path), None)
    return _AMBIGUOUS.format(other) if other else ""
