"""`read_change`: the diff from a merge base to a head, which is the same on every machine."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change.changed_files import FilePair, changed_files
from roundtable_bot.change.history import merge_base
from roundtable_bot.change.hunks import replacement
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.change.objects import hash_algorithm
from roundtable_bot.change.patches import content_of, digest_of, file_change, latest, text_of
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.summaries.notebooks import abridge_notebook
from roundtable_bot.change.tree import Tree, prefetch
from roundtable_bot.errors import RoundtableError, UsageError

MAX_PATCH_BYTES = 100_000_000


def read_change(repository: Repository, base: str, head: str) -> Change:
    """What `head` did since it left the branch whose tip is `base`."""
    before = Tree(repository, merge_base(repository, base, head))
    after = Tree(repository, repository.resolve(head) or head)
    tip = before if base == before.commit else Tree(repository, base)
    prefetch(repository, after.commit, since=before.commit)
    with _scratch_repository(repository, after.commit) as scratch:
        pairs = changed_files(scratch, tip, before.commit, after.commit)
        edited = [pair for pair in pairs if _is_edit(pair)]
        others = [pair for pair in pairs if not _is_edit(pair)]
        room = _bytes_left_for_edits(edited, others)
        files = [*_diff_edits(repository, scratch, edited, room)]
    files += [_whole_file_change(repository, pair) for pair in others]
    files.sort(key=lambda file: file.path)
    by_path = {
        file.path: abridge_notebook(file, before, after) if _is_notebook(file) else file
        for file in files
    }
    if len(by_path) != len(files):
        raise UsageError("The head lists a path twice. Run `git fsck`, and make the commit again.")
    return Change(before, after, by_path, digest_of([file.digest for file in by_path.values()]))


def _is_notebook(file: FileChange) -> bool:
    return file.content == "text" and file.path.lower().endswith(".ipynb")


def _is_edit(pair: FilePair) -> bool:
    """Whether there are two texts to compare line by line."""
    old, new = pair
    return bool(old and new and old.id != new.id and content_of(old) == content_of(new) == "text")


def _is_shown_whole(pair: FilePair) -> bool:
    old, new = pair
    same = old and new and old.id == new.id and content_of(old) == content_of(new)
    # Text that binary content replaces is shown as a deletion would be.
    return not same and any(side and not side.binary for side in pair)


def _bytes_left_for_edits(edited: list[FilePair], others: list[FilePair]) -> int:
    """How many bytes of patch are left after the files that are shown whole."""
    shown = [side for pair in others if _is_shown_whole(pair) for side in pair]
    whole = [side for side in shown if side and not side.binary]
    room = MAX_PATCH_BYTES - sum(side.size for side in whole)
    texts = [*whole, *(side for pair in edited for side in pair if side)]
    if room < 0 or any(side.size > MAX_PATCH_BYTES for side in texts):
        raise _too_large(max(texts, key=lambda side: side.size).path)
    return room


def _too_large(largest: str) -> UsageError:
    return UsageError(
        f"The change has over {MAX_PATCH_BYTES // 1_000_000} MB of text; the largest file is "
        f"{largest}. Split the change, or mark data files `-diff` in .gitattributes "
        "on the base branch."
    )


def _whole_file_change(repository: Repository, pair: FilePair) -> FileChange:
    old, new = (text_of(repository, side if _is_shown_whole(pair) else None) for side in pair)
    encoding, added = new.encoding, str(new)
    # Each copy of a large file is dropped as soon as the next one is made.
    del new
    parts = replacement(str(old), added)
    del added
    return file_change(pair, parts, old, encoding)


def _diff_edits(
    repository: Repository, scratch: Repository, pairs: list[FilePair], room: int
) -> Iterator[FileChange]:
    """All pairs go through one git, as two trees of numbered files: no real name is parsed."""
    if not pairs:
        return
    sides = [side for pair in pairs for side in pair if side]
    converted = {side.id: text for side in sides if (text := text_of(repository, side)).encoding}
    write = partial(_write_object, scratch, hash_algorithm(sides[0].id))
    new_ids = {blob_id: write("blob", text.data) for blob_id, text in converted.items()}
    ids = [new_ids.get(side.id, side.id) for side in sides]
    trees = write("tree", _numbered_tree(ids[::2])), write("tree", _numbered_tree(ids[1::2]))
    output = scratch.git("diff-tree", "--patch", "--text", "--no-renames", *trees, limit=room + 1)
    if len(output) > room:
        raise _too_large(max(sides, key=lambda side: side.size).path)
    patches = _hunks_by_number(output)
    del output
    for number, pair in enumerate(pairs):
        new = latest(pair)
        if number not in patches and ids[2 * number] != ids[2 * number + 1]:
            raise RoundtableError(f"git gave no patch for {new.path}. Run `git fsck`.")
        encoding = converted[new.id].encoding if new.id in converted else None
        parts = [patches.pop(number, "")]
        yield file_change(pair, parts, text_of(repository, pair[0]), encoding)


def _numbered_tree(blob_ids: list[str]) -> bytes:
    # Padded, since a tree's names must be in order.
    return b"".join(
        b"100644 %08d\0%b" % (n, bytes.fromhex(each)) for n, each in enumerate(blob_ids)
    )


def _write_object(scratch: Repository, algorithm: str, kind: str, data: bytes) -> str:
    """Write a loose object, which saves a process, and return its id."""
    content = f"{kind} {len(data)}\0".encode() + data
    object_id = hashlib.new(algorithm, content).hexdigest()
    file = scratch.git_dir / "objects" / object_id[:2] / object_id[2:]
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(zlib.compress(content, level=0))
    return object_id


def _hunks_by_number(output: bytes) -> dict[int, str]:
    # A line of content always starts with its sign, so it cannot match.
    headers = list(re.finditer(rb"(?m)^diff --git a/(\d+) b/\d+\n(?:[^@d].*\n)*", output))
    starts = [*(header.start() for header in headers), len(output)]
    view = memoryview(output)
    return {
        int(header[1]): str(view[header.end() : end], "utf-8", "surrogateescape")
        for header, end in zip(headers, starts[1:], strict=True)
        if header.end() < end
    }


@contextmanager
def _scratch_repository(source: Repository, commit: str) -> Iterator[Repository]:
    """A temporary repository that borrows the objects of `source`, but no setting or attribute.

    No flag of git turns off all that can shape a diff, so diffs are made where none of it exists.
    """
    with TemporaryDirectory(prefix="roundtable-") as name:
        folder = Path(name)
        (folder / "refs").mkdir()
        (folder / "objects/info").mkdir(parents=True)
        (folder / "objects/info/alternates").write_bytes(bytes(source.git_path("objects")) + b"\n")
        (folder / "HEAD").write_text("ref: refs/heads/none\n")
        (folder / "config").write_text(
            f"[core]\nrepositoryFormatVersion = 1\nbare = true\nattributesFile = {os.devnull}\n"
            f"[extensions]\nobjectFormat = {hash_algorithm(commit)}\n"
        )
        settings = {
            "GIT_DIR": name,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
            "GIT_ATTR_NOSYSTEM": "1",
            # In a receive hook, the objects from before the push are found only through this.
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.environ.get(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES", ""
            ),
        }
        yield Repository(folder, None, settings)
