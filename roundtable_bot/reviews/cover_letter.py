"""A coding agent's plan, or its account of a change, reviewed as one more new file."""

from dataclasses import dataclass
from itertools import chain, count

from roundtable_bot.change.commits import commit_files
from roundtable_bot.change.model import Change, FileChange, Hunk
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.text import digest


@dataclass(frozen=True, slots=True)
class CoverLetter:
    """As a file, it can hold findings, and an approval of one text does not count for another."""

    text: str
    # It is reviewed by the rules and the seats of the planning phase.
    is_plan: bool

    def add_to(self, change: Change) -> tuple[Change, str]:
        """The change with the letter as its last file, and that file's path."""
        path = _free_path(change)
        lines = self.text.removesuffix("\n").split("\n")
        # Not made by git, where an attribute or a NUL could turn it into a file that nobody reads.
        header = f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n"
        file = FileChange(
            path,
            old_path=None,
            kind="added",
            content="text",
            patch=header + "".join(f"+{line}\n" for line in lines),
            digest=digest(self.text),
            hunks=(Hunk(0, 0, 1, len(lines)),),
            added=frozenset(range(1, len(lines) + 1)),
        )
        repository = change.after.repository
        commit = commit_files(repository, change.after.commit, {path: self.text.encode()}, path)
        files = {**change.files, path: file}
        after = Tree(repository, commit)
        return Change(change.before, after, files, digest(change.digest, file.digest)), path


def _free_path(change: Change) -> str:
    """`SUBMISSION.md`, unless that would hide a file, a folder or a deletion from the reviewers."""
    names = chain(["SUBMISSION.md"], (f"SUBMISSION-{number}.md" for number in count(2)))
    return next(n for n in names if not (change.before.paths(n) or change.after.paths(n)))
