"""Whether the log's own commits only ever added lines. A chain cannot show that its end is gone."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from roundtable_bot.audit.blobs import Blobs
from roundtable_bot.audit.replay import Damage, Spot
from roundtable_bot.audit.shelves import Shelf, pathspecs, topic_file
from roundtable_bot.errors import LogError
from roundtable_bot.log.codec import BadLine, ChainEnd, decode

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
    losses: dict[str, Damage] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def history_of(shelf: Shelf, topic: str | None) -> History:
    commits = shelf.repository.git("rev-list", "--topo-order", "--reverse", "--parents", shelf.tip)
    history = History()
    first = shelf.repository.read_object(commits.split()[0].decode())
    if first and b"\nparent " in first.data.partition(b"\n\n")[0]:
        history.notes.append(
            f"This clone has only the end of the history of {shelf.ref}, so lines that were "
            "removed earlier would not show. Run `git fetch --unshallow`."
        )
    files = sorted(_edits(shelf, topic, commits).items())
    versions = Blobs(shelf.repository, (edit.new for _, edits in files for edit in edits))
    for (name, number), edits in files:
        try:
            history.notes += _check_file(shelf, versions, name, number, edits)
        except Damage as loss:
            history.losses.setdefault(name, loss)
    return history


def _edits(shelf: Shelf, topic: str | None, commits: bytes) -> dict[tuple[str, int], list[_Edit]]:
    """What each commit did to each file, oldest first; a merge, against each of its parents."""
    merges = {ids[0] for line in commits.splitlines() if len(ids := line.split()) > 2}
    options = ("--stdin", "-r", "-m", "-z", "--root", "--raw", "--no-renames", "--no-abbrev")
    raw = shelf.repository.git("diff-tree", *options, "--", *pathspecs(topic), stdin=commits)
    edits, commit = defaultdict(list), b""
    for old, new, path, heading in _RAW.findall(raw):
        if heading:
            commit = heading
        elif file := topic_file(path.decode(errors="replace")):
            edits[file].append(_Edit(commit.decode(), old.decode(), new.decode(), commit in merges))
    return edits


def _check_file(
    shelf: Shelf, versions: Blobs, topic: str, number: int, edits: list[_Edit]
) -> list[str]:
    """Raises Damage for a line that is gone. One that was put back only earns a note."""

    def read(blob: str) -> bytes:
        if not blob.strip("0"):
            return b""
        if (found := versions.read(blob)) is not None:
            return found.replace(b"\r\n", b"\n")
        spot = Spot(number, 1, topic)
        raise Damage(spot, f"{spot} has a history that git cannot read. Run `git fsck` to see why.")

    def spot_where(written: bytes, content: bytes) -> Spot:
        pairs = zip(written.split(b"\n")[:-1], content.split(b"\n")[:-1], strict=False)
        same = [ours == theirs for ours, theirs in pairs]
        return Spot(number, [*same, False].index(False) + 1, topic)

    written, culprit, notes = b"", "", []
    # Lines that the file must still begin with, and the commit that first went against them.
    owed: list[tuple[bytes, str]] = []
    for edit in edits:
        content = read(edit.new)
        if edit.merges:
            owed.append((_sound_part(read(edit.old)), edit.commit))
        if not culprit and not content.startswith(written):
            written = _sound_part(written)
        if content.startswith(written):
            written, culprit = content, ""
        elif not culprit:
            culprit = edit.commit
            spot = spot_where(written, content)
            notes.append(f"{spot} was changed by commit {culprit[:12]}, and restored since.")

    blob = shelf.topics[topic].blobs.get(number, "") if topic in shelf.topics else ""
    now = read(blob)
    for lines, commit in [(written, culprit or shelf.tip), *owed]:
        if not now.startswith(lines):
            problem = f"was removed or rewritten by commit {commit[:12]}"
            raise Damage.at(spot_where(lines, now), problem)
    return notes


def _sound_part(content: bytes) -> bytes:
    """The lines before the first broken one. Taking the rest away is a repair, not a loss."""
    return b"".join(line + b"\n" for line in _sound_lines(content.split(b"\n")[:-1]))


def _sound_lines(lines: list[bytes]) -> Iterator[bytes]:
    try:
        first = json.loads(lines[0])
        link = ChainEnd(first["seq"] - 1, first["prev"])
    except (LookupError, ValueError, TypeError, RecursionError):
        return
    for index, line in enumerate(lines):
        try:
            link = decode(line, link, "").link
        except BadLine:
            return
        except LogError:
            # A newer release wrote these, so they may well be sound.
            yield from lines[index:]
            return
        yield line
