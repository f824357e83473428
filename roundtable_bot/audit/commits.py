"""Whether a commit's diff is one that a panel approved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.audit.verification import Ruling
from roundtable_bot.change import filenames
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.history import default_branch, merge_base
from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError

LONGEST_REBASE = 100


@dataclass(frozen=True, slots=True)
class Match:
    """A ruling on the diff from `base` to the commit."""

    base: str
    ruling: Ruling


@dataclass(frozen=True, slots=True)
class CommitProof:
    commit: str
    matches: list[Match]

    @property
    def approved(self) -> bool:
        return any(match.ruling.verdict == "approved" for match in self.matches)


def commit_named(repository: Repository, ref: str) -> str:
    if commit := repository.resolve(ref):
        return commit
    raise UsageError(f"There is no commit {ref} here. Check the name, or fetch it first.")


def prove(
    repository: Repository, commit: str, base: str | None, rulings: Sequence[Ruling]
) -> CommitProof:
    if base is None and (whole := _on_all_it_brings(repository, commit, rulings)):
        return CommitProof(commit, whole)
    proof, tried = CommitProof(commit, []), set()
    for start in _starts(repository, commit, base, rulings):
        if start in tried:
            continue
        tried.add(start)
        for match in _matches(repository, start, commit, rulings):
            if match not in proof.matches:
                proof.matches.append(match)
        if proof.approved:
            break
    return proof


def _on_all_it_brings(
    repository: Repository, commit: str, rulings: Sequence[Ruling]
) -> list[Match]:
    """Rulings on an unmerged branch as a whole. An approval of its last commits yields to them."""
    # With no default branch, or too little history, only the recorded bases can be tried.
    with suppress(UsageError):
        target = commit_named(repository, default_branch(repository))
        if merge_base(repository, target, commit) != commit:
            return _matches(repository, target, commit, rulings)
    return []


def _matches(
    repository: Repository, start: str, commit: str, rulings: Sequence[Ruling]
) -> list[Match]:
    change = read_change(repository, start, commit)
    # The files too: a line that names the right diff could list fewer of them.
    ours = (change.digest, [(path, file.digest) for path, file in change.files.items()])
    return [
        Match(change.before.commit, ruling)
        for ruling in rulings
        if ours == (ruling.submission.diff, [(f.path, f.digest) for f in ruling.submission.files])
    ]


def _starts(
    repository: Repository, commit: str, base: str | None, rulings: Sequence[Ruling]
) -> Iterator[str]:
    """The commits at which this one's change may begin."""
    walk = ("rev-list", "--first-parent", "--skip=1", f"--max-count={LONGEST_REBASE}", commit, "--")
    ancestors = repository.git(*walk).decode().split()
    # Each topic's last review of this very commit, or of work that was to follow its parent.
    recorded = {
        (ruling.log, ruling.topic): ruling.submission.base
        for ruling in rulings
        if ruling.submission.head == commit or ruling.submission.base in ancestors[:1]
    }
    known = [start for start in recorded.values() if repository.resolve(start) == start]
    if base is None:
        yield from known
    target = commit_named(repository, base or default_branch(repository))
    if merge_base(repository, target, commit) != commit:
        # Not merged yet, so all that it would bring in counts, and not its last commits alone.
        yield target
        return
    yield from known
    reviewed = {frozenset(file.path for file in ruling.submission.files) for ruling in rulings}
    for ancestor in ancestors:
        listing = repository.git(
            "diff-tree", "-r", "-z", "--name-only", "--no-renames", ancestor, commit
        )
        touched = set(map(filenames.decode, listing.split(b"\0")[:-1]))
        # A renamed file is listed under both its names.
        if any(paths <= touched and len(touched) <= 2 * len(paths) for paths in reviewed):
            yield ancestor
