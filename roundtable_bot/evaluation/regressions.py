"""Cases that point at real commits: those that needed a later fix, and those that did not."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.case import Case, Defect, DefectLocation
from roundtable_bot.evaluation.history import MOST_COMMITS, MOST_PATHS, says_fix
from roundtable_bot.evaluation.origins import BlamedLine, blamed_lines, brought_in
from roundtable_bot.evaluation.reversal import is_source

MOST_CHANGED_LINES = 400
MOST_PLACES = 100
# Time enough for a fix to have come.
CLEAN_AFTER_DAYS = 90

_REGRESSION = re.compile(r"(?i)^revert\b|: revert\b|\bregress(?:ed|ion)\b(?! test)")
_NO_BEHAVIOUR = re.compile(
    r"(?i)^(?:chore|ci|docs?|style|tests?)\b|\b(?:typos?|typing|types|lint\w*|clippy|mypy|bump)\b"
)


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parent: str
    seconds: int
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def names(self, other: "Commit") -> bool:
        """By its id, or by the pull request that its subject ends with."""
        number = re.search(r"(#\d+)\)$", other.subject)
        by_number = number and re.search(rf"{number[1]}\b", self.message)
        return other.id[:7] in self.message or bool(by_number)


def regression_cases(repository: Repository, head: str, most: int, folder: Path) -> dict[str, Case]:
    """Up to half are presumed clean. `folder` is where the cases will be written."""
    commits, source = _commits(repository, head), _path_from(folder, repository)
    newest = max((commit.seconds for commit in commits.values()), default=0)
    defective: dict[str, Case] = {}
    clean: dict[str, Case] = {}
    suspects: set[str] = set()
    seen: set[frozenset[str]] = set()

    def case(commit: Commit, note: str, *defects: Defect) -> Case:
        return Case(
            label="defective" if defects else "presumed-clean",
            labelled_by="blame",
            note=note,
            defects=defects,
            repository=source,
            base=commit.parent,
            head=commit.id,
        )

    # Later commits come first, so a commit's fixes have been seen by the time it is reached.
    for commit in commits.values():
        wants_defective, wants_clean = len(defective) < most - most // 2, len(clean) < most // 2
        if not wants_defective and not wants_clean:
            break
        if says_fix(commit.subject) or _REGRESSION.search(commit.message):
            blamed = _blamed_by(repository, commit)
            suspects.update(blamed)
            for origin, defect in _origins(repository, commit, blamed, commits):
                # A backport repeats a defect and its fix.
                words = _corrected_words(blamed[origin.id])
                if words not in seen and len(defective) < most - most // 2:
                    seen.add(words)
                    note = f"Commit {commit.id} later fixed lines that this one wrote."
                    defective.setdefault(f"{origin.id[:12]}-regression", case(origin, note, defect))
        is_old = newest - commit.seconds >= CLEAN_AFTER_DAYS * 86_400
        if (
            wants_clean
            and is_old
            and commit.id not in suspects
            and _can_be_case(repository, commit)
        ):
            note = "No later fix was blamed on it. Nobody has checked it for defects."
            clean[f"{commit.id[:12]}-unfixed"] = case(commit, note)
    if not defective:
        raise UsageError(
            f"The last {MOST_COMMITS:,} commits hold no fix that can be traced to a small commit. "
            "Fetch more history if this clone is shallow, or leave out --regressions."
        )
    return {**defective, **clean}


def _commits(repository: Repository, head: str) -> dict[str, Commit]:
    listing = repository.git(
        *("rev-list", "--min-parents=1", "--max-parents=1", f"--max-count={MOST_COMMITS}"),
        *("--date-order", "--format=%P %ct %B%x00", head, "--"),
    ).decode(errors="replace")
    return {
        commit: Commit(commit, parent, int(seconds), message.strip())
        for commit, parent, seconds, message in re.findall(
            r"commit (\w+)\n(\w+) (\d+) ([^\0]*)\0", listing
        )
    }


def _path_from(folder: Path, repository: Repository) -> str:
    """Relative for cases inside the project, so that they work in every clone."""
    top = repository.top or repository.git_dir
    folder = folder.resolve()
    return os.path.relpath(top, folder) if folder.is_relative_to(top) else str(top)


def _small_change(repository: Repository, commit: Commit) -> Change | None:
    counts = repository.git("diff-tree", "-r", "--numstat", commit.parent, commit.id).decode(
        errors="replace"
    )
    rows = re.findall(r"(?m)^(\d+)\t(\d+)\t(.*)$", counts)
    lines = sum(int(added) + int(removed) for added, removed, _ in rows)
    small = len(rows) <= MOST_PATHS and lines <= MOST_CHANGED_LINES
    if small and any(is_source(path) for *_, path in rows):
        return read_change(repository, commit.parent, commit.id)
    return None


def _can_be_case(repository: Repository, commit: Commit) -> bool:
    return not _NO_BEHAVIOUR.search(commit.subject) and bool(_small_change(repository, commit))


def _blamed_by(repository: Repository, fix: Commit) -> dict[str, list[BlamedLine]]:
    blamed = defaultdict(list)
    if change := _small_change(repository, fix):
        paths = [p for p, file in change.files.items() if file.kind == "modified" and is_source(p)]
        for line in blamed_lines(repository, change, paths):
            blamed[line.commit].append(line)
    return blamed


def _origins(
    repository: Repository,
    fix: Commit,
    blamed: dict[str, list[BlamedLine]],
    commits: dict[str, Commit],
) -> Iterator[tuple[Commit, Defect]]:
    """Blamed commits that the fix names, or the one that wrote all that it corrected."""
    if _NO_BEHAVIOUR.search(fix.subject):
        return
    for commit, lines in blamed.items():
        origin = commits.get(commit)
        if not origin or not (fix.names(origin) or len(blamed) == 1):
            continue
        if _can_be_case(repository, origin) and (
            fix.names(origin) or brought_in(repository, lines)
        ):
            yield origin, Defect(what=f"What this fixed: {fix.subject}", at=_places(lines))


def _corrected_words(lines: list[BlamedLine]) -> frozenset[str]:
    return frozenset(f"{b.path} {word}" for b in lines for word in b.fix.removed + b.fix.added)


def _places(lines: list[BlamedLine]) -> tuple[DefectLocation, ...]:
    spans: list[tuple[str, int, int]] = []
    for path, line in sorted({(blamed.path, blamed.line) for blamed in lines}):
        follows = spans and spans[-1][::2] == (path, line - 1)
        spans.append((path, spans.pop()[1] if follows else line, line))
    return tuple(DefectLocation(path=p, line=a, end_line=b) for p, a, b in spans[:MOST_PLACES])
