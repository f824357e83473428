"""Where a file's patch removes and adds lines, for tying a report to the change."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from roundtable_bot.change.content import stored_form
from roundtable_bot.change.hunks import parse
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.change.tree import SYMLINK


@dataclass(slots=True)
class LineEdit:
    """Adjacent changed lines. A side with no lines starts at the line that follows the edit."""

    old_start: int
    new_start: int
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    @property
    def old_stop(self) -> int:
        return self.old_start + len(self.removed)

    @property
    def new_stop(self) -> int:
        return self.new_start + len(self.added)


class LineEdits:
    def __init__(self, file: FileChange) -> None:
        self.all: list[LineEdit] = []
        for hunk in parse(file.patch)[1]:
            span = hunk.span
            old, new = span.old_start + (not span.old_count), span.new_start + (not span.new_count)
            edit = None
            for line in hunk.lines:
                sign = line[0]
                if sign == " ":
                    edit = None
                elif sign in "+-":
                    if edit is None:
                        self.all.append(edit := LineEdit(old, new))
                    (edit.added if sign == "+" else edit.removed).append(line[1:])
                old, new = old + (sign in " -"), new + (sign in " +")

    def touches(self, first: int, last: int) -> bool:
        """Whether these lines of the head hold an added line, or code was deleted in or by them."""
        start = bisect_left(self.all, first, key=lambda edit: edit.new_stop)
        stop = bisect_right(self.all, last + 1, key=lambda edit: edit.new_start)
        return any(
            edit.new_start <= last and first < edit.new_stop
            if edit.added
            else any(map(str.strip, edit.removed))
            for edit in (self.all[index] for index in range(start, stop))
        )

    def old_line(self, line: int) -> int:
        """The base's number for a line of the head. All of an edit maps to its start."""
        index = bisect_right(self.all, line, key=lambda edit: edit.new_start)
        if not index:
            return line
        edit = self.all[index - 1]
        if line >= edit.new_stop:
            return edit.old_stop + line - edit.new_stop
        # A pure insertion replaces no line.
        return edit.old_start if edit.removed else 0

    def old_edit_start(self, old_line: int) -> int:
        """What `old_line` gives for whatever became of a line of the base."""
        index = bisect_right(self.all, old_line, key=lambda edit: edit.old_start)
        if index and old_line < self.all[index - 1].old_stop:
            return self.all[index - 1].old_start
        return old_line


def base_path(change: Change, file: FileChange) -> str | None:
    """The file's path at the base, unless it was a symlink or a filter's pointer file."""
    path = file.old_path
    if path is None or change.before.entries[path].mode == SYMLINK:
        return None
    data = change.before.read(path)
    return None if data is None or stored_form(path, data, None) else path
