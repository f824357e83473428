"""Building one `FileChange`: its patch header, note and digest.

Text here keeps its undecodable bytes, as surrogates, until it is shown.
"""

import hashlib
import json
import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from roundtable_bot.change import filenames
from roundtable_bot.change.changed_files import FilePair, FileVersion
from roundtable_bot.change.content import PADDED, as_utf8
from roundtable_bot.change.hunks import HunkText, parse
from roundtable_bot.change.lines import LineNumbers, blocks, lines_of
from roundtable_bot.change.model import FileChange
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import SUBMODULE, SYMLINK

# How many of a hunk's opening lines tell one place in a file from another.
_WINDOW = 12
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class FileText:
    data: bytes = b""
    # How the file is stored, if `data` was converted from that.
    encoding: str | None = None

    def __str__(self) -> str:
        return self.data.decode(errors="surrogateescape")


def text_of(repository: Repository, side: FileVersion | None) -> FileText:
    if side is None or side.binary:
        return FileText()
    if side.mode == SUBMODULE:
        return FileText(f"Subproject commit {side.id}\n".encode())
    return FileText(*as_utf8(side.path, repository.blob(side.id)))


def latest(pair: FilePair) -> FileVersion:
    """The new version or, for a deleted file, the old one."""
    side = pair[1] or pair[0]
    assert side is not None
    return side


def content_of(side: FileVersion) -> Literal["text", "binary", "symlink", "submodule"]:
    if side.mode in (SYMLINK, SUBMODULE):
        return "symlink" if side.mode == SYMLINK else "submodule"
    return "binary" if side.binary else "text"


def file_change(
    pair: FilePair, parts: list[str], old_text: FileText, new_encoding: str | None
) -> FileChange:
    """`parts`, joined, are the hunks. The list is emptied, to free their memory."""
    old, new = pair
    header = _header(pair, any(parts))
    note = _note(pair, old_text.encoding, new_encoding)
    patch = "".join([header, *parts])
    parts.clear()
    _, hunks = parse(patch)
    # Where the patch leaves bytes out, the blob ids stand in for them.
    padded = PADDED in (old_text.encoding, new_encoding)
    identity = [
        header,
        note,
        [side.id for side in pair if side and (side.binary or padded)] if _differs(pair) else [],
        _occurrence_counts(str(old_text), hunks) if old and new else [],
    ]
    return FileChange(
        path=latest(pair).path,
        old_path=old.path if old else None,
        kind=_kind(pair),
        content=content_of(latest(pair)),
        patch=_printable(patch),
        digest=_digest_with_lines(identity, hunks),
        hunks=tuple(hunk.span for hunk in hunks),
        added=LineNumbers(
            number
            for hunk in hunks
            for number, line in hunk.numbered()
            if number and line[0] == "+"
        ),
        note=note,
        filtered=latest(pair).filtered,
        generated=all(side.generated for side in pair if side),
    )


def _printable(patch: str) -> str:
    if patch.isascii() or not _UNDECODED.search(patch):
        return patch
    return patch.encode(errors="surrogateescape").decode(errors="replace")


def _digest_with_lines(identity: Sequence[object], hunks: list[HunkText]) -> str:
    """`digest_of([*identity, [each hunk's lines]])`, without all of that JSON in memory."""
    digest = hashlib.sha256(f"{json.dumps(identity)[:-1]}, [".encode())
    for number, hunk in enumerate(hunks):
        digest.update(b", [" if number else b"[")
        for index, block in enumerate(blocks(hunk.text, hunk.start, hunk.end)):
            digest.update(b", " if index else b"")
            digest.update(json.dumps(lines_of(block))[1:-1].encode())
        digest.update(b"]")
    digest.update(b"]]")
    return digest.hexdigest()


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _differs(pair: FilePair) -> bool:
    old, new = pair
    return not (old and new and old.id == new.id)


def _kind(pair: FilePair) -> Literal["added", "modified", "renamed", "deleted"]:
    old, new = pair
    if old and new:
        return "modified" if old.path == new.path else "renamed"
    return "added" if new else "deleted"


def _header(pair: FilePair, has_hunks: bool) -> str:
    """As git writes it, less the blob ids and similarity, which a rebase changes."""
    old, new = pair
    last = latest(pair)
    a, b = filenames.quoted(f"a/{(old or last).path}"), filenames.quoted(f"b/{last.path}")
    lines = [f"diff --git {a} {b}"]
    if old and new:
        if old.mode != new.mode:
            lines += [f"old mode {old.mode}", f"new mode {new.mode}"]
        if old.path != new.path:
            lines += [
                f"rename from {filenames.quoted(old.path)}",
                f"rename to {filenames.quoted(new.path)}",
            ]
    else:
        lines.append(f"{'new' if new else 'deleted'} file mode {last.mode}")
    a, b = a if old else "/dev/null", b if new else "/dev/null"
    if has_hunks:
        # The tab tells other tools where a name with spaces ends.
        lines += [
            f"{sign} {name}" + "\t" * (" " in name) for sign, name in (("---", a), ("+++", b))
        ]
    elif last.binary and _differs(pair):
        lines.append(f"Binary files {a} and {b} differ")
    return "".join(f"{line}\n" for line in lines)


def _note(pair: FilePair, old_encoding: str | None, new_encoding: str | None) -> str | None:
    old, new = pair
    notes = []
    if latest(pair).mode == SUBMODULE:
        notes.append("A submodule pointer: the submodule's contents were not reviewed.")
    if latest(pair).binary_by_attribute:
        notes.append("Marked as binary by .gitattributes on the base branch.")
    if new and new.filtered:
        notes.append("Read as stored: its git filter was not run.")
    if form := latest(pair).stored_form:
        notes.append(f"{form}: the content was not read.")
    elif old and new and old.stored_form and not new.binary:
        notes.append("The earlier content was stored through a git filter, and is not shown.")
    elif old and new and content_of(old) != content_of(new):
        notes.append(f"Changed from {content_of(old)} to {content_of(new)}.")
        if new.binary:
            notes.append("The binary content was not reviewed.")
    elif old and new and old_encoding != new_encoding:
        notes.append(f"Re-encoded from {old_encoding or 'utf-8'} to {new_encoding or 'utf-8'}.")
    elif new_encoding:
        notes.append(f"Stored as {new_encoding}.")
    return " ".join(notes) or None


def _occurrence_counts(old_text: str, hunks: list[HunkText]) -> list[int]:
    """For each hunk, how many earlier places in the old file open with the same lines.

    Unlike a line number, this survives a rebase; yet it tells identical places apart.
    """
    openings = {
        hunk.span.old_start - 1: tuple(
            islice((line[1:] for line in hunk.lines if line[0] in "- "), _WINDOW)
        )
        for hunk in hunks
        if hunk.span.old_count
    }
    wanted = set(openings.values())
    lengths: dict[str, set[int]] = {}
    for opening in wanted:
        lengths.setdefault(opening[0], set()).add(len(opening))
    lines = chain.from_iterable(map(lines_of, blocks(old_text)))
    lines = chain(lines, [""] if old_text.endswith("\n") else [])
    ahead = deque(islice(lines, _WINDOW))
    seen: Counter[tuple[str, ...]] = Counter()
    counts = []
    for index in range(max(openings, default=-1) + 1):
        if index in openings:
            counts.append(seen[openings[index]])
        for length in lengths.get(ahead[0], ()):
            if (window := tuple(islice(ahead, length))) in wanted:
                seen[window] += 1
        ahead.popleft()
        ahead.extend(islice(lines, 1))
    return counts
