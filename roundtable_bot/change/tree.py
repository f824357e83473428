"""`Tree`: reading, searching and exporting the files of one commit.

Paths are looked up in its listing, so none can name anything outside it.
"""

import hashlib
import posixpath
import re
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from pathlib import Path
from weakref import WeakValueDictionary

from roundtable_bot.change import filenames
from roundtable_bot.change.content import as_utf8, is_binary
from roundtable_bot.change.lines import FileLines
from roundtable_bot.change.objects import (
    EXECUTABLE,
    FOLDER,
    SUBMODULE,
    SYMLINK,
    TreeEntry,
    damaged,
    hash_algorithm,
    parse_tree,
)
from roundtable_bot.change.process import GitFailed, GitTimedOut
from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import RoundtableError, UsageError

__all__ = ["EXECUTABLE", "SUBMODULE", "SYMLINK", "Tree", "TreeEntry"]

MAX_MATCHES = 200
_MATCH_MAX_CHARACTERS = 400
_PATTERN_MAX_CHARACTERS = 2_000
_SEARCH_MAX_BYTES = 16_000_000
_SEARCH_SECONDS = 20
_MAX_LINK_HOPS = 40
_FETCH_SECONDS = 900


@dataclass(frozen=True, slots=True)
class SearchMatch:
    path: str
    line: int
    text: str


class Tree:
    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        self._cached_lines = lru_cache(maxsize=16)(self._split)
        self._lines_in_memory: WeakValueDictionary[str, FileLines] = WeakValueDictionary()
        self._prefetch_lock, self._is_fetched = threading.Lock(), False

    @cached_property
    def entries(self) -> Mapping[str, TreeEntry]:
        """Every file, symlink and submodule, by path, in path order."""
        root = self.repository.read_object(f"{self.commit}^{{tree}}")
        if root is None:
            raise damaged(self.commit)
        files: list[tuple[bytes, TreeEntry]] = []
        folders = [(b"", root.id)]
        while folders:
            level, folders = folders, []
            self.repository.preload(tree_id for _, tree_id in level)
            for prefix, tree_id in level:
                for name, entry in parse_tree(self.repository.object_by_id(tree_id)):
                    if entry.mode == FOLDER:
                        folders.append((prefix + name + b"/", entry.id))
                    else:
                        files.append((prefix + name, entry))
        files.sort(key=itemgetter(0))
        return {filenames.decode(path): entry for path, entry in files}

    def prefetch(self, paths: Collection[str] | None = None) -> None:
        """Call this before reading many files, or all: a partial clone then fetches only once."""
        with self._prefetch_lock:
            if not self._is_fetched and (paths is None or paths):
                prefetch(self.repository, self.commit, paths=paths or ())
                self._is_fetched = paths is None

    def read(self, path: str, *, follow: bool = False) -> bytes | None:
        """A file's bytes. A symlink gives its target's name, unless it is followed."""
        found = (
            self.real_path(path) if follow else path if path in self.entries else normalise(path)
        )
        entry = self.entries.get(found or "")
        return None if entry is None or entry.mode == SUBMODULE else self.repository.blob(entry.id)

    def text(self, path: str, *, follow: bool = False) -> str | None:
        """Decoded as in patches, but without a byte order mark."""
        # A file can be 100 MB, so bytes that are already in memory are not read again.
        if not follow and (lines := self._lines_in_memory.get(path)):
            return lines.text()
        data = self.read(path, follow=follow)
        return (
            None if data is None else as_utf8(path, data)[0].decode("utf-8-sig", errors="replace")
        )

    def lines(self, path: str) -> Sequence[str] | None:
        """Lines as git numbers them, without the LF."""
        return self._cached_lines(path)

    def paths(self, folder: str = "") -> list[str]:
        """The files in a folder and below it."""
        folder = normalise(folder)
        if not folder:
            return list(self.entries)
        return [path for path in self.entries if path == folder or path.startswith(f"{folder}/")]

    def search(self, pattern: str, folder: str = "", most: int = MAX_MATCHES) -> list[SearchMatch]:
        """The first `most` lines of text files that match a regular expression."""
        if not 0 < len(pattern) <= _PATTERN_MAX_CHARACTERS or re.search(
            "[\0\n\ud800-\udfff]", pattern
        ):
            raise UsageError(
                f"A search pattern is one line of 1 to {_PATTERN_MAX_CHARACTERS} characters."
            )
        if not self.paths(folder):
            return []
        self.prefetch()
        output = self._grep(pattern, normalise(folder))
        matches: list[SearchMatch] = []
        binary: dict[str, bool] = {}
        for found in re.finditer(rb"(?m)^[^:]*:([^\0]*)\0(\d+)\0([^\n]*)", output):
            path = filenames.decode(found[1])
            if path not in binary:
                binary[path] = is_binary(path, self.read(path) or b"")
            if not binary[path]:
                text = found[3].decode(errors="replace")[:_MATCH_MAX_CHARACTERS]
                matches.append(SearchMatch(path, int(found[2]), text))
            if len(matches) == most:
                break
        return matches

    def export(self, folder: Path, *, links: bool = False) -> None:
        """Write the exact blobs into an empty folder, each under its path in `entries`.

        A symlink becomes a file that holds its target's name, unless `links` is set and it stays
        inside the tree.
        """
        self.prefetch()
        entries = {path: entry for path, entry in self.entries.items() if filenames.is_safe(path)}
        try:
            # With every folder made first, nothing is ever written through a link.
            for parent in {"", *(path.rpartition("/")[0] for path in entries)}:
                (folder / parent).mkdir(parents=True, exist_ok=True)
            for path, entry in entries.items():
                self._write(folder, path, entry, links)
        except OSError as error:
            raise RoundtableError(
                f"Cannot write {error.filename or folder}: {error.strerror}. "
                "Set TMPDIR to a folder with room for a copy of the repository's files."
            ) from error

    def _write(self, folder: Path, path: str, entry: TreeEntry, links: bool) -> None:
        target = folder / path
        if target.is_symlink() or target.exists():
            return  # Listed twice, or under two names that this file system takes for one.
        if entry.mode == SUBMODULE:
            target.mkdir()
            return
        data = self.repository.blob(entry.id)
        if entry.mode == SYMLINK and links and self.real_path(path) is not None:
            target.symlink_to(filenames.decode(data))
        else:
            target.write_bytes(data)
            if entry.mode == EXECUTABLE:
                target.chmod(0o755)

    def _split(self, path: str) -> Sequence[str] | None:
        if (data := self.read(path)) is None:
            return None
        lines = self._lines_in_memory[path] = FileLines(as_utf8(path, data)[0])
        return lines

    def real_path(self, path: str) -> str | None:
        """Where a path leads through symlinks; None if out of the tree or in a loop."""
        resolved: list[str] = []
        remaining = path.split("/")[::-1]
        hops = 0
        while remaining:
            part = remaining.pop()
            if part == "..":
                if not resolved:
                    return None
                resolved.pop()
            elif part not in ("", "."):
                entry = self.entries.get("/".join([*resolved, part]))
                if entry is None or entry.mode != SYMLINK:
                    resolved.append(part)
                    continue
                target = filenames.decode(self.repository.blob(entry.id))
                hops += 1
                if hops > _MAX_LINK_HOPS or not re.fullmatch(r"[^/\0][^\0]{0,1000}", target):
                    return None
                remaining += target.split("/")[::-1]
        return "/".join(resolved)

    def _grep(self, pattern: str, folder: str, syntax: str = "--perl-regexp") -> bytes:
        scope = [f":(literal){filenames.as_argument(folder)}"] if folder else []
        try:
            # With --text, neither a NUL byte nor an attribute hides a file.
            return self.repository.git(
                *("grep", "--text", "--null", "--line-number", "--full-name", "--no-column"),
                *("--no-color", "--no-textconv", "--no-recurse-submodules", syntax),
                *("-e", pattern, self.commit, "--", *scope),
                timeout=_SEARCH_SECONDS,
                limit=_SEARCH_MAX_BYTES,
            )
        except GitTimedOut as error:
            raise UsageError(
                f"The search took over {_SEARCH_SECONDS} seconds. "
                "Use a simpler pattern or name a folder."
            ) from error
        except GitFailed as error:
            if error.status == 1:
                return b""
            if "USE_LIBPCRE" in error.stderr and syntax == "--perl-regexp":
                return self._grep(pattern, folder, "--extended-regexp")
            raise UsageError(
                f"The search failed: {error.stderr.removeprefix('fatal: ')}. The pattern is a "
                "regular expression; put a backslash before a character to match it literally."
            ) from error


def normalise(path: str) -> str:
    """Without `.` and doubled slashes. A `..` that would leave the tree stays and names nothing."""
    normal = posixpath.normpath(path.lstrip("/"))
    return "" if normal == "." else normal


def prefetch(
    repository: Repository, commit: str, since: str | None = None, paths: Iterable[str] = ()
) -> None:
    """In a partial clone, fetch many blobs in one request, not each as it is read.

    These are all of a commit's, or both sides of those that changed `since`. `paths` narrows it.
    """
    if not any((repository.git_dir / "objects/pack").glob("*.promisor")):
        return
    empty_tree = hashlib.new(hash_algorithm(commit), b"tree 0\0").hexdigest()
    # Git fetches all that a diff needs at once. With this threshold, it then compares nothing.
    repository.git(
        *("-c", "core.bigFileThreshold=1", "diff-tree", "-r", "--shortstat", "--no-renames"),
        *(since or empty_tree, commit, "--"),
        *(f":(literal){filenames.as_argument(path)}" for path in paths),
        timeout=_FETCH_SECONDS,
    )
