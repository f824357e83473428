"""Checking that the log's git commits only ever added lines.

The hash chain cannot show that lines were removed from its end; the ref's history can.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from roundtable_bot.log.codec import BadLine, ChainEnd, LineError, NewerLine, decode
from roundtable_bot.log.reader import Snapshot
from roundtable_bot.log.topics import Position, parse_path, paths_of

_RAW = re.compile(rb":\d+ \d+ (\w+) (\w+) \w+\0([^\0]*)\0|(\w+)\0")


@dataclass(frozen=True, slots=True)
class _Edit:
    commit: str
    old: str
    new: str
    merges: bool


@dataclass
class History:
    # The first line that each topic has lost.
    losses: dict[str, LineError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def history_of(snapshot: Snapshot, topic: str | None) -> History:
    commits = snapshot.repository.git(
        "rev-list", "--topo-order", "--reverse", "--parents", snapshot.tip
    )
    history = History()
    first = snapshot.repository.read_object(commits.split()[0].decode())
    if first and b"\nparent " in first.data.partition(b"\n\n")[0]:
        history.notes.append(
            f"This clone has only the end of the history of {snapshot.ref}, so lines that were "
            "removed earlier would not show. Run `git fetch --unshallow`."
        )
    for (name, number), edits in sorted(_edits(snapshot, topic, commits).items()):
        try:
            history.notes += _check_file(snapshot, name, number, edits)
        except LineError as loss:
            history.losses.setdefault(name, loss)
    return history


def _edits(
    snapshot: Snapshot, topic: str | None, commits: bytes
) -> dict[tuple[str, int], list[_Edit]]:
    """What each commit did to each file, oldest first; a merge, against each of its parents."""
    merges = {ids[0] for line in commits.splitlines() if len(ids := line.split()) > 2}
    options = ("--stdin", "-r", "-m", "-z", "--root", "--raw", "--no-renames", "--no-abbrev")
    raw = snapshot.repository.git("diff-tree", *options, "--", *paths_of(topic), stdin=commits)
    edits, commit = defaultdict(list), b""
    for old, new, path, heading in _RAW.findall(raw):
        if heading:
            commit = heading
            continue
        name, number = parse_path(path.decode(errors="replace"))
        if name and number:
            edits[name, number].append(
                _Edit(commit.decode(), old.decode(), new.decode(), commit in merges)
            )
    return edits


def _check_file(snapshot: Snapshot, topic: str, number: int, edits: list[_Edit]) -> list[str]:
    """Raises LineError for a line that is gone. One that was put back only earns a note."""

    def read(blob: str) -> bytes:
        if not blob.strip("0"):
            return b""
        if found := snapshot.repository.read_object(blob):
            return found.data.replace(b"\r\n", b"\n")
        position = Position(number, 1, topic)
        raise LineError(
            position, f"{position} has a history that git cannot read. Run `git fsck` to see why."
        )

    def first_difference(written: bytes, content: bytes) -> Position:
        pairs = zip(written.split(b"\n")[:-1], content.split(b"\n")[:-1], strict=False)
        same = [ours == theirs for ours, theirs in pairs]
        return Position(number, [*same, False].index(False) + 1, topic)

    written, bad_commit, notes = b"", "", []
    # Lines that the file must still begin with, and the commit that first went against them.
    required: list[tuple[bytes, str]] = []
    for edit in edits:
        content = read(edit.new)
        if edit.merges:
            required.append((_valid_prefix(read(edit.old)), edit.commit))
        if not bad_commit and not content.startswith(written):
            written = _valid_prefix(written)
        if content.startswith(written):
            written, bad_commit = content, ""
        elif not bad_commit:
            bad_commit = edit.commit
            position = first_difference(written, content)
            notes.append(f"{position} was changed by commit {bad_commit[:12]}, and restored since.")

    blob = snapshot.topics[topic].blobs.get(number, "") if topic in snapshot.topics else ""
    now = read(blob)
    for lines, commit in [(written, bad_commit or snapshot.tip), *required]:
        if not now.startswith(lines):
            problem = f"was removed or rewritten by commit {commit[:12]}"
            raise BadLine(first_difference(lines, now), problem)
    return notes


def _valid_prefix(content: bytes) -> bytes:
    """The lines before the first broken one. Taking the rest away is a repair, not a loss."""
    lines = [line + b"\n" for line in content.split(b"\n")[:-1]]
    try:
        first = json.loads(lines[0])
        end = ChainEnd(first["seq"] - 1, first["prev"])
    except (LookupError, ValueError, TypeError, RecursionError):
        return b""
    for index, line in enumerate(lines):
        try:
            end = decode(line[:-1], end, Position(0, 0, "")).end
        except BadLine:
            return b"".join(lines[:index])
        except NewerLine:
            # A newer release wrote the rest, so it may well be valid.
            break
    return b"".join(lines)
