"""A pull request's diff as a host cuts it, which decides where a comment may go."""

import re
from dataclasses import dataclass
from functools import lru_cache

PATCH_LIMIT = 500_000
HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*", re.MULTILINE)
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


@dataclass(frozen=True)
class ChangedFile:
    path: str
    previous_path: str | None
    status: str
    blob: str
    patch: str | None
    additions: int
    deletions: int

    def hunk_around(self, side, first, last):
        """The header of the one hunk that shows all these lines, if there is one."""
        for hunk in HUNK.finditer(self.patch or ""):
            start, length = hunk.group(1, 2) if side == "LEFT" else hunk.group(3, 4)
            if int(start) <= first <= last < int(start) + int(length or 1):
                return hunk.group()
        return None


@lru_cache(maxsize=16)
def changed_files(remote, base, head):
    diff = ("diff", "--find-renames", f"{base}...{head}")
    fields = iter(remote.attempt(*diff, "--raw", "--no-abbrev", "-z").decode().split("\0")[:-1])
    text = remote.attempt(*diff).decode(errors="replace")
    sections = iter(f"\n{text}".split("\ndiff --git ")[1:])
    files = []
    for entry in fields:
        *_, blob, status = entry.split()
        previous = next(fields) if status[0] == "R" else None
        section = next(sections)
        if status == "T":  # Git prints a change of type as a removal and an addition.
            section = next(sections)
        start = HUNK.search(section)
        patch = section[start.start() :].removesuffix("\n") if start else ""
        shown = patch if 0 < len(patch) <= PATCH_LIMIT else None
        counts = patch.count("\n+"), patch.count("\n-")
        files.append(ChangedFile(next(fields), previous, STATUSES[status[0]], blob, shown, *counts))
    return files


def followed_line(remote, thread, head):
    """Where a thread's line is in `head`, or None if it was changed."""
    patch = remote.attempt("diff", "-U0", thread.commit, head, "--", f":(literal){thread.path}")
    if patch is None:
        return None
    line = thread.original_line
    if thread.side == "LEFT":
        return line
    first = thread.original_start_line or line
    for hunk in HUNK.finditer(patch.decode(errors="replace")):
        start, removed, added = int(hunk[1]), int(hunk[2] or 1), int(hunk[4] or 1)
        if start + max(removed, 1) <= first:
            line += added - removed
        elif start + (removed == 0) <= thread.original_line:
            return None
    return line
