"""A review's diff as rows to show, with each finding after the lines that it is about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from roundtable_bot.change import hunks
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import FileChange
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.masking import MASK, Masker
from roundtable_bot.pages.markup import LONGEST_FORMATTED, highlighted
from roundtable_bot.render import plain
from roundtable_bot.reviews.report import ReviewFile, ReviewFinding, ReviewReport
from roundtable_bot.runner.redaction import learn_change, learn_checkout, learn_text

# Beyond these, a file shows only the lines of its findings, or nothing.
MOST_ROWS = 4000
MOST_ROWS_IN_FILE = 1500
MOST_FILES = 300
LARGEST_FILE = 1_000_000
LONGEST_LINE = 2000
# Colours are most of a large page's cost, so only this many characters get them.
MOST_HIGHLIGHTED = 300_000
MOST_MARKED_LINES = 30
CONTEXT_LINES = 3

_MODE = re.compile(r"^(?:old|new) mode (\d+)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Row:
    sign: str
    old: int | None
    new: int | None
    # The head's line at which it stands, which for a removed line is the next one.
    at: int


@dataclass
class Block:
    """Rows that follow each other in the file, and the findings that end on the last of them."""

    rows: list[tuple[Row, str]] = field(default_factory=list)
    findings: list[ReviewFinding] = field(default_factory=list)
    after_gap: bool = False


@dataclass
class FileView:
    path: str
    # None for a file that is not in the change, but has a finding.
    listed: ReviewFile | None
    findings: list[ReviewFinding]
    change: FileChange | None = None
    blocks: list[Block] = field(default_factory=list)
    marked: set[int] = field(default_factory=set)
    added: int = 0
    removed: int = 0
    is_cut: bool = False

    @property
    def modes(self) -> list[str]:
        """The old and the new, if they differ. That may be all that changed."""
        return _MODE.findall(self.change.patch.partition("\n@@")[0]) if self.change else []


class Code:
    """The commits of one review. They are read from git, so their secrets are masked here."""

    def __init__(
        self, repository: Repository, submission: Submission, environ: Mapping[str, str]
    ) -> None:
        self.change = read_change(repository, submission.base, submission.head)
        self._masker = Masker(environ, submission.key_variables)
        learn_checkout(self._masker, environ, repository)
        learn_change(self._masker, self.change)
        self._lines: dict[tuple[str, str], Sequence[str]] = {}
        self._to_highlight = MOST_HIGHLIGHTED

    def text(self, path: str) -> str:
        return "\n".join(self._masked(self.change.after, path))

    def lines(self, tree: Tree, path: str) -> Sequence[str]:
        if (key := (tree.commit, path)) not in self._lines:
            lines = self._masked(tree, path)
            self._lines[key] = highlighted(path, lines) if self._to_highlight > 0 else lines
            self._to_highlight -= min(sum(map(len, lines)), LONGEST_FORMATTED)
        return self._lines[key]

    def _masked(self, tree: Tree, path: str) -> list[str]:
        found = tree.repository.read_object(tree.entries[path].id) if path in tree.entries else None
        if not found or len(found.data) > LARGEST_FILE:
            return []
        text = (tree.text(path) or "").replace("\r\n", "\n").removesuffix("\n")
        # The review learned only of the secrets that the change adds.
        learn_text(self._masker, text)
        lines, masked = text.split("\n"), self._masker.mask(text).split("\n")
        if len(masked) != len(lines):
            # A secret of several lines became one mask, and the lines must keep their numbers.
            kept = set(masked)
            masked = [line if line in kept else MASK for line in map(self._masker.mask, lines)]
        return [plain(line[:LONGEST_LINE]) + "…" * (len(line) > LONGEST_LINE) for line in masked]


def file_views(
    report: ReviewReport, findings: Sequence[ReviewFinding], code: Code | None
) -> list[FileView]:
    """Files with findings come first, in the order of the findings."""
    by_path = defaultdict(list)
    for finding in findings:
        if finding.path:
            by_path[finding.path].append(finding)
    listed = {file.path: file for file in report.files}
    paths = list(dict.fromkeys([*by_path, *listed]))[: max(MOST_FILES, len(by_path))]
    views, room = [FileView(path, listed.get(path), by_path[path]) for path in paths], MOST_ROWS
    for view in views:
        rows = _rows(view, code, min(room, MOST_ROWS_IN_FILE)) if code else []
        room -= len(rows)
        view.blocks = list(_blocks(rows, view.findings))
    return views


def _rows(view: FileView, code: Code, room: int) -> list[tuple[Row, str]]:
    view.change = file = code.change.files.get(view.path)
    if file and file.content not in ("text", "symlink"):
        return []
    rows: list[Row] = []
    if file:
        view.removed, view.added = _counts(file)
        view.is_cut = sum(hunk.new_count for hunk in file.hunks) + view.removed > room
        if not view.is_cut and view.listed and view.listed.status != "ignored":
            rows = list(_patch_rows(file))
    shown = {row.new for row in rows}
    for lines in filter(None, map(_lines_of, view.findings)):
        view.marked.update(lines)
        for number in range(max(lines.start - CONTEXT_LINES, 1), lines.stop + CONTEXT_LINES):
            if number not in shown:
                shown.add(number)
                rows.append(
                    Row("+" if file and number in file.added else " ", None, number, number)
                )
    if not rows:
        return []
    rows.sort(key=lambda row: row.at)
    new = code.lines(code.change.after, view.path)
    has_removed = any(row.new is None for row in rows)
    old_path = file.old_path if file and has_removed else None
    old = code.lines(code.change.before, old_path) if old_path else ()
    sources = ((row, new, row.new) if row.new else (row, old, row.old or 0) for row in rows)
    found = [(row, lines[number - 1]) for row, lines, number in sources if number <= len(lines)]
    view.is_cut |= bool(file and ((file.added and not new) or (has_removed and not old)))
    return found


def _counts(file: FileChange) -> tuple[int, int]:
    added = len(file.added)
    return sum(hunk.old_count - hunk.new_count for hunk in file.hunks) + added, added


def _patch_rows(file: FileChange) -> Iterator[Row]:
    for hunk in hunks.parse(file.patch)[1]:
        old, new = hunk.span.old_start, hunk.span.new_start
        for sign in (line[0] for line in hunk.lines if line[0] != "\\"):
            yield Row(sign, None if sign == "+" else old, None if sign == "-" else new, new)
            old, new = old + (sign != "+"), new + (sign != "-")


def _lines_of(finding: ReviewFinding) -> range:
    if not finding.line:
        return range(0)
    last = min(finding.end_line or finding.line, finding.line + MOST_MARKED_LINES - 1)
    return range(finding.line, last + 1)


def _blocks(rows: list[tuple[Row, str]], findings: Sequence[ReviewFinding]) -> Iterator[Block]:
    numbers, ending = {row.new for row, _ in rows}, defaultdict(list)
    for finding in findings:
        ending[max((n for n in _lines_of(finding) if n in numbers), default=0)].append(finding)
    if 0 in ending:
        yield Block(findings=ending[0])
    block, following = Block(), 1
    for row, text in rows:
        if row.at > following:
            if block.rows:
                yield block
            block = Block(after_gap=True)
        block.rows.append((row, text))
        following = row.at + (row.new is not None)
        if row.new and row.new in ending:
            block.findings = ending[row.new]
            yield block
            block = Block()
    if block.rows:
        yield block
