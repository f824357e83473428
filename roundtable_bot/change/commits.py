"""Making commits by plumbing: no working tree, index or ref is touched."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change import filenames
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import SUBMODULE, Tree
from roundtable_bot.errors import UsageError

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "roundtable-bot"), ("EMAIL", "roundtable-bot@localhost"))
}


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
    ids = dict(zip(written, store_blobs(repository, list(written.values())), strict=True))
    records = [
        (f"0 {'0' * len(entries[path].id)}", path)
        for path in files
        if path in entries and path not in ids
    ]
    records += [
        (f"{entries[path].mode if path in entries else '100644'} {ids[path]}", path) for path in ids
    ]
    listing = b"".join(
        f"{facts}\t".encode() + filenames.encode(path) + b"\0" for facts, path in records
    )
    with TemporaryDirectory(prefix="roundtable-") as folder:
        index = Path(folder, "index")
        git_with_index(repository, index, "read-tree", parent)
        git_with_index(repository, index, "update-index", "-z", "--index-info", stdin=listing)
        return commit_index(repository, index, [parent], message)


def git_with_index(
    repository: Repository, index: Path, *args: str, stdin: bytes | None = None
) -> bytes:
    """Run git on an index of our own."""
    settings = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
    return repository.git(*settings, *args, stdin=stdin, env={"GIT_INDEX_FILE": str(index)})


def commit_index(
    repository: Repository, index: Path, parents: list[str], message: str, date: str = ""
) -> str:
    tree = git_with_index(repository, index, "write-tree").decode().strip()
    commit = repository.git(
        *("commit-tree", "--no-gpg-sign", tree),
        *(word for parent in parents for word in ("-p", parent)),
        stdin=message.replace("\0", "").rstrip("\n").encode(errors="replace") + b"\n",
        env={**_IDENTITY, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date},
    )
    return commit.decode().strip()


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
