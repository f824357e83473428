"""What git makes of a merge by itself. The merge's own change is what differs from that."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import commit_index, git_with_index, store_blobs
from roundtable_bot.change.repository import GitFailed, Repository
from roundtable_bot.change.tree import SUBMODULE, Tree

_MESSAGE = "The merge as git makes it"
_UNKNOWN_OPTION = 129


def merge_heads(repository: Repository) -> list[str]:
    """The commits that are being merged into HEAD: none, one, or several for an octopus."""
    listing = repository.git_path("MERGE_HEAD")
    lines = listing.read_text(errors="replace").split() if listing.exists() else []
    return list(filter(None, map(repository.resolve, lines)))


def automatic_merge(result: Tree, head: str, others: list[str], date: str) -> str | None:
    """A commit to compare `result` with. None if git is older than 2.39, and cannot tell.

    At each conflict it holds a side that `result` did not keep, so every resolution shows as a
    change. Markers would too, but the checks pass over a file that did not parse before.
    """
    repository = result.repository
    for other in others:
        try:
            tree, conflicted = _merge_tree(repository, head, other)
        except GitFailed as error:
            if error.status == _UNKNOWN_OPTION:
                return None
            raise
        with TemporaryDirectory(prefix="roundtable-") as folder:
            index = Path(folder, "index")
            git_with_index(repository, index, "read-tree", tree)
            merged = commit_index(repository, index, [head, other], _MESSAGE, date)
            if conflicted:
                trees = (Tree(repository, commit) for commit in (merged, head, other))
                records = b"".join(_sides_not_kept(conflicted, result, *trees))
                git_with_index(
                    repository, index, "update-index", "-z", "--index-info", stdin=records
                )
                merged = commit_index(repository, index, [head, other], _MESSAGE, date)
        head = merged
    return head


def _merge_tree(repository: Repository, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged tree and its conflicted paths."""
    # A merge driver or a filter may be a script under review. A driver that fails is a conflict.
    drivers = (key for key in repository.config() if re.fullmatch(r"merge\..*\.driver", key))
    settings = [f"{key}=exit 1" for key in drivers]
    settings += ["merge.renormalize=false", "merge.conflictStyle=merge"]
    output = repository.git(
        *(word for setting in settings for word in ("-c", setting)),
        *("merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories"),
        stdin=f"{ours} {theirs}\n".encode(),
    )
    _, tree, *paths = output.split(b"\0")
    return tree.decode(), [filenames.decode(path) for path in paths if path]


def _sides_not_kept(
    paths: list[str], result: Tree, merged: Tree, ours: Tree, theirs: Tree
) -> Iterator[bytes]:
    """Records for `git update-index --index-info`."""
    for path in paths:
        marked = _content(merged, path)
        text = _without_markers(marked, _content(result, path), ours.commit, theirs.commit)
        if text != marked:
            facts = f"{merged.entries[path].mode} {store_blobs(result.repository, [text])[0]}"
        else:
            # The conflict is over the whole file: it is binary, say, or one side deleted it.
            kept_ours = _entry(result, path) == _entry(ours, path)
            facts = _entry(theirs if kept_ours else ours, path)
        yield f"{facts}\t".encode() + filenames.encode(path) + b"\0"


def _without_markers(marked: bytes, resolved: bytes, ours: str, theirs: str) -> bytes:
    conflict = re.compile(
        rb"^<+ %b[^\n]*\n(.*?)^={7,}\r?\n(.*?)^>+ %b[^\n]*\n" % (ours.encode(), theirs.encode()),
        re.MULTILINE | re.DOTALL,
    )
    # The ends of the file count as context too.
    resolved = b"\0" + resolved + b"\0"

    def side_not_kept(found: re.Match[bytes]) -> bytes:
        start, end = found.span()
        before = marked[marked.rfind(b"\n", 0, start - 1) + 1 : start] if start else b"\0"
        after = marked[end : marked.find(b"\n", end) + 1 or None] or b"\0"
        return found[2] if before + found[1] + after in resolved else found[1]

    return conflict.sub(side_not_kept, marked)


def _content(tree: Tree, path: str) -> bytes:
    entry = tree.entries.get(path)
    return tree.repository.blob(entry.id) if entry and entry.mode != SUBMODULE else b""


def _entry(tree: Tree, path: str) -> str:
    entry = tree.entries.get(path)
    return f"{entry.mode} {entry.id}" if entry else f"0 {'0' * len(tree.commit)}"
