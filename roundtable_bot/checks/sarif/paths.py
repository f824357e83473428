"""Which files of the repository a SARIF location can mean."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from roundtable_bot.change.model import Change
from roundtable_bot.checks.sarif.schema import ArtifactLocation, SarifRun

_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:/")
_MAX_BASES = 10


def location_uri(run: SarifRun, location: ArtifactLocation) -> str | None:
    """The location's URI, joined to the bases that the run defines."""
    if location.uri is None and 0 <= location.index < len(run.artifacts or ()):
        location = (run.artifacts or [])[location.index].location
    if location.uri is None:
        return None
    uri = location.uri.replace("\\", "/")
    for _ in range(_MAX_BASES):
        base = run.original_uri_base_ids.get(location.uri_base_id or "")
        if base is None or _ABSOLUTE.match(uri):
            break
        uri, location = posixpath.join((base.uri or "").replace("\\", "/"), uri), base
    return uri


class PathResolver:
    def __init__(self, change: Change, top: Path | None) -> None:
        self._entries = change.after.entries
        self._top = f"{top.as_posix()}/" if top else None
        self._found: dict[str, list[str]] = {}
        # The results' URIs that match no file, in order.
        self.unknown: dict[str, None] = {}

    def candidates(self, uri: str) -> list[str]:
        """Every file that the URI can mean, since the analyser may have run in any folder."""
        if uri not in self._found:
            # Some analysers do not percent-encode.
            self._found[uri] = self._find(unquote(uri)) or self._find(uri)
        return self._found[uri]

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        by_ending = defaultdict(list)
        for path in self._entries:
            for ending in _endings(_folded(path)):
                by_ending[ending].append(path)
        return by_ending

    def _find(self, uri: str) -> list[str]:
        path = posixpath.normpath(re.sub(r"(?i)^file:(?://(?:localhost)?)?", "", uri))
        if self._top and path.startswith(self._top):
            path = path.removeprefix(self._top)
            return [path] if path in self._entries else self._whole(path)
        endings = _endings(path)
        if not _ABSOLUTE.match(path) and not path.startswith("../"):
            # It ran in the top folder or in a subfolder, or else in the folder above.
            return self._ending_in(path) or self._whole("".join(endings[1:2]))
        # It ran in another checkout, or in a container that had the top or a subfolder mounted.
        closest = next(filter(None, map(self._ending_in, endings)), [])
        whole = [found for ending in endings for found in self._whole(ending)]
        return list(dict.fromkeys([*whole, *closest]))

    def _ending_in(self, ending: str) -> list[str]:
        found = self._by_ending.get(_folded(ending), [])
        return [path for path in found if path.endswith(ending)] or found

    def _whole(self, path: str) -> list[str]:
        if path in self._entries:
            return [path]
        return [each for each in self._ending_in(path) if each.count("/") == path.count("/")]


def _folded(path: str) -> str:
    """As the file systems of Windows and macOS compare names."""
    return unicodedata.normalize("NFC", path).casefold()


def _endings(path: str) -> list[str]:
    """The path, the path without its first folder, without its first two, and so on."""
    parts = path.split("/")[-100:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
