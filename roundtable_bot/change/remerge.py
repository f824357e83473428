"""Redoing a merge as git would by itself, so that only what a person changed in it is reviewed."""

import re

from roundtable_bot.change import filenames
from roundtable_bot.change.commits import removal, store_blobs, temporary_index
from roundtable_bot.change.process import GitFailed, config_options
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree, TreeEntry

_MESSAGE = "The merge as git makes it"
_UNKNOWN_OPTION = 129


def merge_heads(repository: Repository) -> list[str]:
    """The commits that are being merged into HEAD: none, one, or several for an octopus."""
    listing = repository.git_path("MERGE_HEAD")
    lines = listing.read_text(errors="replace").split() if listing.exists() else []
    return list(filter(None, map(repository.resolve, lines)))


def automatic_merge(result: Tree, head: str, others: list[str], date: str) -> str | None:
    """A commit to compare `result` with. None if git is older than 2.39, and cannot tell.

    At each conflict it has a side that `result` did not keep, so every resolution shows as a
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
        with temporary_index(repository, tree) as index:
            merged = index.commit([head, other], _MESSAGE, date)
            if conflicted:
                trees = [Tree(repository, commit) for commit in (merged, head, other)]
                index.update({path: _version_not_kept(path, result, *trees) for path in conflicted})
                merged = index.commit([head, other], _MESSAGE, date)
        head = merged
    return head


def _merge_tree(repository: Repository, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged tree and its conflicted paths."""
    # A merge driver or a filter may be a script under review. A driver that fails is a conflict.
    drivers = (key for key in repository.config() if re.fullmatch(r"merge\..*\.driver", key))
    settings = [f"{key}=exit 1" for key in drivers]
    settings += ["merge.renormalize=false", "merge.conflictStyle=merge"]
    output = repository.git(
        *config_options(settings),
        *("merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories"),
        stdin=f"{ours} {theirs}\n".encode(),
    )
    _, tree, *paths = output.split(b"\0")
    return tree.decode(), [filenames.decode(path) for path in paths if path]


def _version_not_kept(path: str, result: Tree, merged: Tree, ours: Tree, theirs: Tree) -> TreeEntry:
    marked = merged.read(path) or b""
    text = _without_markers(marked, result.read(path) or b"", ours.commit, theirs.commit)
    if text != marked:
        return TreeEntry(merged.entries[path].mode, store_blobs(result.repository, [text])[0])
    # The conflict is over the whole file: it is binary, say, or one side deleted it.
    kept_ours = result.entries.get(path) == ours.entries.get(path)
    return (theirs if kept_ours else ours).entries.get(path) or removal(result.commit)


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
