"""Which files a change touches, which of them were renamed, and which are text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import temporary_index
from roundtable_bot.change.content import is_binary, may_rewrite, stored_form
from roundtable_bot.change.objects import FILE, TreeEntry
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import SUBMODULE, SYMLINK, Tree
from roundtable_bot.errors import UsageError

MAX_FILES = 20_000
# Above this, a blob is judged by its start and, if binary, never read further.
_LARGE_BYTES = 8_000_000
_START_BYTES = 1_000_000
_PRELOAD_BYTES = 100_000
_MAX_RENAME_CANDIDATES = 2_000
_GENERATED = "linguist-generated"
_ATTRIBUTES = ("diff", "filter", _GENERATED)


@dataclass(frozen=True, slots=True)
class FileVersion:
    """A file as it is on one side of the change."""

    path: str
    mode: str
    id: str
    size: int = 0
    binary: bool = False
    binary_by_attribute: bool = False
    # For a placeholder of the real content, what it is, such as "A Git LFS pointer".
    stored_form: str | None = None
    # Text that a filter on the base branch may turn into something else in a checkout.
    filtered: bool = False
    generated: bool = False


FilePair = tuple[FileVersion | None, FileVersion | None]


def changed_files(scratch: Repository, base: Tree, before: str, after: str) -> list[FilePair]:
    pairs = _compare(scratch, before, after, "--no-renames")
    if len(pairs) > MAX_FILES:
        raise UsageError(
            f"The change touches {len(pairs):,} files; the limit is {MAX_FILES:,}. "
            "Check that the base is the right one, or split the change."
        )
    sides = _classify(scratch, base, [side for pair in pairs for side in pair if side])
    if any(old is None for old, _ in pairs) and any(new is None for _, new in pairs):
        # git would load whole files to see how alike they are.
        large = {side.path for side in sides.values() if side.binary and side.size > _LARGE_BYTES}
        others = [f":(exclude,literal){filenames.as_argument(path)}" for path in large]
        found = _compare(scratch, before, after, "-M", f"-l{_MAX_RENAME_CANDIDATES}", paths=others)
        renames: list[FilePair] = [
            (old, new) for old, new in found if old and new and old.path != new.path
        ]
        renames += _exact_renames(pairs, large)
        moved = {side for pair in renames for side in pair}
        pairs = renames + [(old, new) for old, new in pairs if (old or new) not in moved]
    return [(old and sides[old], new and sides[new]) for old, new in pairs]


def _compare(
    scratch: Repository, before: str, after: str, *options: str, paths: Iterable[str] = ()
) -> list[FilePair]:
    output = scratch.git("diff-tree", "-r", "-z", "--raw", *options, before, after, "--", *paths)
    fields = iter(output.split(b"\0")[:-1])
    pairs: list[FilePair] = []
    for record in fields:
        old_mode, new_mode, old_id, new_id, status = record[1:].decode().split()
        old_path = filenames.decode(next(fields))
        new_path = filenames.decode(next(fields)) if status.startswith("R") else old_path
        old = None if status == "A" else FileVersion(old_path, old_mode, old_id)
        new = None if status == "D" else FileVersion(new_path, new_mode, new_id)
        pairs.append((old, new))
    return pairs


def _exact_renames(pairs: list[FilePair], paths: set[str]) -> list[FilePair]:
    gone = {old.id: old for old, new in pairs if old and not new and old.path in paths}
    added = [new for old, new in pairs if new and not old and new.path in paths]
    return [(gone.pop(new.id), new) for new in added if new.id in gone]


def _classify(
    scratch: Repository, base: Tree, sides: list[FileVersion]
) -> dict[FileVersion, FileVersion]:
    """Each side with its size and kind of content."""
    repository = base.repository
    sizes = _sizes(repository, {side.id for side in sides if side.mode != SUBMODULE})
    attributes = _attributes(scratch, base, {side.path for side in sides})
    repository.preload(blob_id for blob_id, size in sizes.items() if size <= _PRELOAD_BYTES)
    classified = {}
    for side in sides:
        size = sizes.get(side.id, 0)
        if side.mode in (SUBMODULE, SYMLINK):
            classified[side] = replace(side, size=size)
            continue
        if size > _LARGE_BYTES:
            start = repository.git("cat-file", "blob", side.id, limit=_START_BYTES)
        else:
            start = repository.blob(side.id)
        diff, base_filter = (attributes.get((side.path, name)) for name in ("diff", "filter"))
        if base_filter in ("set", "unset"):
            base_filter = None
        form = stored_form(side.path, start, base_filter)
        by_content = form is not None or (diff != "set" and is_binary(side.path, start))
        binary = by_content or diff == "unset"
        classified[side] = replace(
            side,
            size=size,
            binary=binary,
            binary_by_attribute=binary and not by_content,
            stored_form=form,
            filtered=not binary and may_rewrite(base_filter),
            generated=attributes.get((side.path, _GENERATED)) in ("set", "true"),
        )
    return classified


def _sizes(repository: Repository, ids: set[str]) -> dict[str, int]:
    stdin = "".join(f"{blob_id}\n" for blob_id in ids).encode()
    answer = repository.git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=stdin)
    words = answer.decode().split()
    # A missing blob is reported by whatever goes on to read it.
    return {
        name: int(size)
        for name, size in zip(words[::2], words[1::2], strict=True)
        if size.isdigit()
    }


def _attributes(scratch: Repository, base: Tree, paths: set[str]) -> Mapping[tuple[str, str], str]:
    """The `_ATTRIBUTES`, by path and name, going by the base branch alone."""
    folders = {"", *(f"{folder}/" for path in paths for folder in filenames.parents(path))}
    files = base.entries.keys() & {f"{folder}.gitattributes" for folder in folders}
    base.prefetch(files)
    entries = {
        path: TreeEntry(FILE, entry.id)
        for path in files
        if (entry := base.entries[path]).mode not in (SUBMODULE, SYMLINK) and base.read(path)
    }
    if not entries:
        return {}
    stdin = b"".join(filenames.encode(path) + b"\0" for path in paths if filenames.is_safe(path))
    # In the scratch repository's own index, the attributes would also shape the diffs that follow.
    with temporary_index(scratch) as index:
        index.update(entries)
        output = index.git("check-attr", "--cached", "-z", "--stdin", *_ATTRIBUTES, stdin=stdin)
    fields = output.split(b"\0")[:-1]
    return {
        (filenames.decode(path), name.decode()): value.decode(errors="replace")
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        if value != b"unspecified"
    }
