"""The commits that changed some lines of a file, from one commit backwards."""

import re
from dataclasses import dataclass

from roundtable_bot.change import filenames
from roundtable_bot.change.history import shallow_commits
from roundtable_bot.change.process import GitFailed
from roundtable_bot.change.tree import Tree
from roundtable_bot.errors import UsageError

_SECONDS = 20
_MAX_BYTES = 2_000_000
# A user's settings must neither run a program nor add notes, which may be newer than the commit.
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-show-signature", "--no-notes", "--no-color")
# A line of a patch starts with its sign, so only an entry starts a line with a NUL.
_ENTRY = re.compile(r"^\0(\w+) (\S*)\n([^\0]*)\0(.*?)(?=^\0|\Z)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class LineEdit:
    commit: str
    date: str
    message: str
    patch: str
    # A shallow clone ends here, so git credits this commit with all that is older.
    is_cut_off: bool


def line_history(tree: Tree, path: str, start: int, end: int, most: int) -> list[LineEdit]:
    """The newest first. It follows renames."""
    try:
        output = tree.repository.git(
            *("log", *_PLAIN, "--no-follow", f"--max-count={most}"),
            *("--format=%x00%H %as%n%B%x00", f"-L{start},{end}:{filenames.as_argument(path)}"),
            *(tree.commit, "--"),
            timeout=_SECONDS,
            limit=_MAX_BYTES,
        )
    except GitFailed as error:
        # As when it is slow, or a partial clone cannot fetch. The review needs no old version.
        raise UsageError("Git could not give this history. Go on without it.") from error
    cut_off = shallow_commits(tree.repository)
    return [
        LineEdit(commit, date, message.strip(), patch.strip("\n"), commit in cut_off)
        for commit, date, message, patch in _ENTRY.findall(output.decode(errors="replace"))
    ]
