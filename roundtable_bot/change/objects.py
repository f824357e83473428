"""Reading git objects through one long-lived `git cat-file --batch`, and parsing tree objects."""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from roundtable_bot.change.process import GitProcess
from roundtable_bot.errors import RoundtableError

FOLDER, FILE, EXECUTABLE, SYMLINK, SUBMODULE = "040000", "100644", "100755", "120000", "160000"

_HEADER = re.compile(rb"([0-9a-f]{40,64}) (blob|tree|commit|tag) (\d+)\n")
# What would break the line protocol, or end git with "outside repository".
_INVALID_NAME = re.compile(r"[\0\n\ud800-\udc7f\udd00-\udfff]|\r$|^[^:]*:\.\.?/")
_MAX_CACHED_BYTES = 32_000_000
# So many ids fit in the smallest pipe, so writing them cannot block while git waits to answer.
IDS_PER_REQUEST = 60


@dataclass(frozen=True, slots=True)
class GitObject:
    id: str
    type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class TreeEntry:
    mode: str
    id: str


def hash_algorithm(object_id: str) -> str:
    return "sha256" if len(object_id) == 64 else "sha1"


def damaged(object_id: str) -> RoundtableError:
    return RoundtableError(
        f"The repository lacks object {object_id}, or it is damaged. "
        "Run `git fsck`, or fetch or clone again."
    )


def parse_tree(tree: GitObject) -> list[tuple[bytes, TreeEntry]]:
    """The names and entries of one tree object."""
    width = len(tree.id) // 2
    records = re.findall(rb"(?s)([0-7]+) ([^\0]+)\0(.{%d})|.+" % width, tree.data)
    # The last alternative matches whatever is not an entry.
    if tree.type != "tree" or (records and not records[-1][0]):
        raise damaged(tree.id)
    return [(name, TreeEntry(_canonical(mode), raw_id.hex())) for mode, name, raw_id in records]


@lru_cache(maxsize=16)
def _canonical(mode: bytes) -> str:
    """The mode as git reads it: old repositories also have modes such as 100664."""
    bits = int(mode, 8)
    file = EXECUTABLE if bits & 0o100 else FILE
    return {0o04: FOLDER, 0o10: file, 0o12: SYMLINK}.get(bits >> 12 & 0o17, SUBMODULE)


class ObjectReader:
    """The part of `Repository` that reads objects. Threads may share it."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._folder, self._env = folder, dict(env)
        self._process: GitProcess | None = None
        self._lock = threading.RLock()
        self._cache: dict[str, GitObject] = {}
        self._cached_bytes = 0

    def start(self, *args: str, env: Mapping[str, str] | None = None) -> GitProcess:
        """A running git, which the caller must stop."""
        return GitProcess(self._folder, args, {**self._env, **(env or {})})

    def read_object(self, name: str) -> GitObject | None:
        """By id, ref or `commit:path`. A ref is looked up afresh each time."""
        return None if not name or _INVALID_NAME.search(name) else self.read_objects([name])[0]

    def object_by_id(self, object_id: str) -> GitObject:
        """An object that must exist. Cached, since the diff and each check read the same files."""
        with self._lock:
            found = self._cache.get(object_id) or self._remember(self.read_object(object_id))
        if found is None:
            raise damaged(object_id)
        return found

    def blob(self, blob_id: str) -> bytes:
        return self.object_by_id(blob_id).data

    def preload(self, ids: Iterable[str]) -> None:
        """Cache small objects, many to a request: waiting for git costs more than reading one."""
        with self._lock:
            wanted = [each for each in dict.fromkeys(ids) if each not in self._cache]
            for start in range(0, len(wanted), IDS_PER_REQUEST):
                if self._cached_bytes < _MAX_CACHED_BYTES // 2:
                    for found in self.read_objects(wanted[start : start + IDS_PER_REQUEST]):
                        self._remember(found)

    def update_environment(self, env: Mapping[str, str]) -> None:
        """For every git that is started from now on, the one that reads objects included."""
        with self._lock:
            self._env.update(env)
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._process:
                self._process.stop()
            self._process = None

    def _remember(self, found: GitObject | None) -> GitObject | None:
        if found and self._cached_bytes + len(found.data) <= _MAX_CACHED_BYTES:
            self._cache[found.id] = found
            self._cached_bytes += len(found.data)
        return found

    def read_objects(self, names: Sequence[str]) -> list[GitObject | None]:
        """At most IDS_PER_REQUEST valid names, in one exchange with git."""
        with self._lock:
            # Taken out while in use: an interrupted exchange must not answer the next request.
            process, self._process = self._process or self.start("cat-file", "--batch"), None
            try:
                process.stdin.write("\n".join([*names, ""]).encode(errors="surrogateescape"))
                process.stdin.flush()
                found = [_receive(process) for _ in names]
                self._process = process
            except (BrokenPipeError, EOFError):
                process.stop()
                raise process.failure() from None
            finally:
                if self._process is None:
                    process.stop()
            return found


def _receive(process: GitProcess) -> GitObject | None:
    line = process.stdout.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    header = _HEADER.fullmatch(line)
    if not header:
        return None
    data = process.stdout.read(int(header[3]))
    if process.stdout.read(1) != b"\n":
        raise EOFError
    return GitObject(header[1].decode(), header[2].decode(), data)
