"""Keeps what `setup` made, for one topic, while the files that it depends on are unchanged.

A set-up is one tar file. Code under review wrote it, so it is unpacked only inside the sandbox.
"""

import hashlib
import json
import os
import posixpath
import shutil
import tarfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from roundtable_bot.change.objects import hash_algorithm
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.config.prove import ProveConfig
from roundtable_bot.core.text import digest
from roundtable_bot.errors import TurnError

DEPENDENCY_FILES = (
    *("*.lock", "*-lock.*", "*.lockb", "*.lockfile", "Makefile", ".tool-versions", "mise.toml"),
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", ".python-version"),
    *("*requirements*.txt", "*requirements*.in", "**/requirements/", "constraints*.txt"),
    *("pylock*.toml", "environment.y*ml"),
    *("package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc*", ".nvmrc"),
    *("go.mod", "go.sum", "go.work", "Cargo.toml", "rust-toolchain*", "Gemfile", "*.gemspec"),
    *("pom.xml", "*.gradle", "*.gradle.kts", "*.versions.toml", "composer.json", "mix.exs"),
    *("*.csproj", "packages.lock.json", "Directory.*.props", "CMakeLists.txt", "Package.*"),
)
# Enough for the base, the head and a fix.
KEPT_PER_TOPIC = 3
KEPT_SECONDS = 14 * 86_400

# Every package has these, often with the same few words in them.
_PACKAGE_FILES = ("__init__", "__main__", "index")

_ARCHIVE, _COPIED = "setup.tar", "copied.json"


class Setups:
    def __init__(self, git_dir: Path, topic: str, config: ProveConfig) -> None:
        self._root = git_dir / "roundtable-setups"
        self._folder = self._root / digest(topic)
        self._config = config
        self._patterns = Patterns((*DEPENDENCY_FILES, *config.dependency_files))

    def key(self, tree: Tree) -> str:
        # A script that the command names is a dependency too.
        named = set(map(posixpath.normpath, (self._config.setup or "").split()))
        files = [
            (path, entry.id)
            for path, entry in tree.entries.items()
            if path in named or self._patterns.matches(path)
        ]
        return digest(self._config.setup, self._config.mounts, files)

    def find(self, tree: Tree) -> Path | None:
        for kept in self._folder.glob(f"{self.key(tree)}-*"):
            try:
                copied = json.loads((kept / _COPIED).read_bytes())
            except (FileNotFoundError, ValueError):
                continue
            if copied == _blobs_beside(tree, copied):
                os.utime(kept)
                return kept / _ARCHIVE
        return None

    @contextmanager
    def adding(self, tree: Tree) -> Iterator[Path]:
        """Yields an empty file for the archive, which is kept unless the block raises."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._folder, prefix="unfinished-") as scratch:
            archive = Path(scratch, _ARCHIVE)
            archive.touch()
            yield archive
            copied = _blobs_beside(tree, _copied_files(archive, tree))
            Path(scratch, _COPIED).write_text(json.dumps(copied))
            name = Path(scratch).name.removeprefix("unfinished")
            os.rename(scratch, self._folder / f"{self.key(tree)}{name}")
        self._remove_old()

    def _remove_old(self) -> None:
        newest_first = sorted(self._folder.glob("[0-9a-f]*"), key=os.path.getmtime, reverse=True)
        limit = time.time() - KEPT_SECONDS
        unused = [kept for kept in self._root.glob("*/*") if os.path.getmtime(kept) < limit]
        for kept in (*newest_first[KEPT_PER_TOPIC:], *unused):
            shutil.rmtree(kept, ignore_errors=True)


def _blobs_beside(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """The blobs of these files and of like ones beside them, so that an added file counts too."""
    kinds = set(map(_kind, paths))
    return {path: entry.id for path, entry in tree.entries.items() if _kind(path) in kinds}


def _kind(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), posixpath.splitext(path)[1]


def _copied_files(archive: Path, tree: Tree) -> Iterator[str]:
    """The tree's files of which set-up made a copy, as `pip install .` does.

    A test would run that copy, so the set-up is of no use for a tree in which they differ.
    """
    by_name: dict[str, dict[str, list[str]]] = {}
    for path, entry in tree.entries.items():
        by_name.setdefault(posixpath.basename(path), {}).setdefault(entry.id, []).append(path)
    kinds = Counter(map(_kind, tree.entries))

    def is_chance(path: str, copy: str) -> bool:
        """If this package had been copied under another name, its other files would show it."""
        ours, theirs = PurePosixPath(path), PurePosixPath(copy)
        is_elsewhere = ours.parent.name not in ("", theirs.parent.name)
        return is_elsewhere and ours.stem in _PACKAGE_FILES and kinds[_kind(path)] > 1

    try:
        with tarfile.open(archive, "r:") as members:
            for member in members:
                candidates = by_name.get(posixpath.basename(member.name))
                is_plain = member.isfile() and member.size and not member.issparse()
                if candidates and is_plain and (file := members.extractfile(member)):
                    blob = hashlib.new(hash_algorithm(tree.commit), b"blob %d\0" % member.size)
                    while data := file.read(1 << 20):
                        blob.update(data)
                    same = candidates.get(blob.hexdigest(), ())
                    yield from (path for path in same if not is_chance(path, member.name))
    except tarfile.TarError as error:
        raise TurnError(f"What `prove.setup` made cannot be read ({error}). Run again.") from None
