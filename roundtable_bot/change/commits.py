"""Making commits through a temporary index: the working tree, its index and refs are untouched."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change import filenames
from roundtable_bot.change.objects import FILE
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import SUBMODULE, Tree, TreeEntry
from roundtable_bot.errors import UsageError

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "roundtable-bot"), ("EMAIL", "roundtable-bot@localhost"))
}


@dataclass(frozen=True, slots=True)
class TemporaryIndex:
    repository: Repository
    path: Path

    def git(self, *args: str, stdin: bytes | None = None) -> bytes:
        settings = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
        env = {"GIT_INDEX_FILE": str(self.path)}
        return self.repository.git(*settings, *args, stdin=stdin, env=env)

    def update(self, entries: Mapping[str, TreeEntry]) -> None:
        records = (
            f"{entry.mode} {entry.id}\t".encode() + filenames.encode(path) + b"\0"
            for path, entry in entries.items()
        )
        self.git("update-index", "-z", "--index-info", stdin=b"".join(records))

    def commit(self, parents: list[str], message: str, date: str = "") -> str:
        commit = self.repository.git(
            *("commit-tree", "--no-gpg-sign", self.git("write-tree").decode().strip()),
            *(word for parent in parents for word in ("-p", parent)),
            stdin=message.replace("\0", "").rstrip("\n").encode(errors="replace") + b"\n",
            env={**_IDENTITY, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date},
        )
        return commit.decode().strip()


@contextmanager
def temporary_index(repository: Repository, tree: str | None = None) -> Iterator[TemporaryIndex]:
    """An index of the files in `tree`, or else a copy of the repository's own, if it has one."""
    with TemporaryDirectory(prefix="roundtable-") as folder:
        index = TemporaryIndex(repository, Path(folder, "index"))
        if tree:
            index.git("read-tree", tree)
        else:
            # With its time, by which git notices a file edited in the instant it was staged.
            with suppress(FileNotFoundError):
                shutil.copy2(repository.git_path("index"), index.path)
        yield index


def removal(commit: str) -> TreeEntry:
    """The entry that makes `TemporaryIndex.update` remove a path."""
    return TreeEntry("0", "0" * len(commit))


def commit_files(
    repository: Repository, parent: str, files: Mapping[str, bytes | None], message: str
) -> str:
    """A commit on `parent` with these files written; None deletes. Files keep their modes."""
    entries = Tree(repository, parent).entries
    written = {path: data for path, data in files.items() if data is not None}
    remaining = {*written, *(entries.keys() - files.keys())}
    folders = {folder for path in remaining for folder in filenames.parents(path)}
    for path in files:
        if not filenames.is_safe(path):
            raise UsageError(
                f"Cannot commit {path!r}: a path must lie inside the repository's files."
            )
        # git would silently drop whatever is in the way.
        if path in written and (
            path in folders
            or remaining.intersection(filenames.parents(path))
            or (path in entries and entries[path].mode == SUBMODULE)
        ):
            raise UsageError(
                f"Cannot commit {path!r}: a folder or file is in the way. Use another path."
            )
    changes = {path: removal(parent) for path in files if path in entries and path not in written}
    for path, blob_id in zip(written, store_blobs(repository, [*written.values()]), strict=True):
        changes[path] = TreeEntry(entries[path].mode if path in entries else FILE, blob_id)
    with temporary_index(repository, parent) as index:
        index.update(changes)
        return index.commit([parent], message)


def store_blobs(repository: Repository, blobs: Sequence[bytes]) -> list[str]:
    """Write blobs, unfiltered and in one go, and return their ids."""
    if not blobs:
        return []
    with TemporaryDirectory(prefix="roundtable-") as folder:
        files = [Path(folder, str(number)) for number in range(len(blobs))]
        for file, blob in zip(files, blobs, strict=True):
            file.write_bytes(blob)
        listing = b"".join(bytes(file) + b"\n" for file in files)
        ids = repository.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing)
    return ids.decode().split()
