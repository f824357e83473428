"""`verify --commit`: whether a commit's diff is one that a panel approved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from roundtable_bot.audit.verification import DiffVerdict
from roundtable_bot.change import filenames
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.history import default_branch, merge_base
from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError

LONGEST_REBASE = 100


@dataclass(frozen=True, slots=True)
class DiffMatch:
    """A verdict on the diff from `base` to the commit."""

    base: str
    review: DiffVerdict


@dataclass(frozen=True, slots=True)
class CommitProof:
    commit: str
    matches: list[DiffMatch]

    @property
    def approved(self) -> bool:
        return any(match.review.verdict == "approved" for match in self.matches)


def commit_named(repository: Repository, ref: str) -> str:
    if commit := repository.resolve(ref):
        return commit
    raise UsageError(f"There is no commit {ref} here. Check the name, or fetch it first.")


def prove(
    repository: Repository, commit: str, base: str | None, reviews: Sequence[DiffVerdict]
) -> CommitProof:
    if base is None and (whole := _whole_branch_matches(repository, commit, reviews)):
        return CommitProof(commit, whole)
    proof, tried = CommitProof(commit, []), set()
    for start in _candidate_bases(repository, commit, base, reviews):
        if start in tried:
            continue
        tried.add(start)
        for match in _matches(repository, start, commit, reviews):
            if match not in proof.matches:
                proof.matches.append(match)
        if proof.approved:
            break
    return proof


def _whole_branch_matches(
    repository: Repository, commit: str, reviews: Sequence[DiffVerdict]
) -> list[DiffMatch]:
    """Verdicts on a whole unmerged branch. They override an approval of its last commits."""
    # With no default branch, or too little history, only the recorded bases can be tried.
    with suppress(UsageError):
        target = commit_named(repository, default_branch(repository))
        if merge_base(repository, target, commit) != commit:
            return _matches(repository, target, commit, reviews)
    return []


def _matches(
    repository: Repository, start: str, commit: str, reviews: Sequence[DiffVerdict]
) -> list[DiffMatch]:
    change = read_change(repository, start, commit)
    # The files too: a line that names the right diff could list fewer of them.
    ours = (change.digest, [(path, file.digest) for path, file in change.files.items()])
    return [
        DiffMatch(change.before.commit, review)
        for review in reviews
        if ours == (review.submission.diff, [(f.path, f.digest) for f in review.submission.files])
    ]


def _candidate_bases(
    repository: Repository, commit: str, base: str | None, reviews: Sequence[DiffVerdict]
) -> Iterator[str]:
    """The commits at which this one's change may begin."""
    walk = ("rev-list", "--first-parent", "--skip=1", f"--max-count={LONGEST_REBASE}", commit, "--")
    ancestors = repository.git(*walk).decode().split()
    # Each topic's last review of this very commit, or of work that was to follow its parent.
    recorded = {
        (review.log, review.topic): review.submission.base
        for review in reviews
        if review.submission.head == commit or review.submission.base in ancestors[:1]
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
    reviewed = {frozenset(file.path for file in review.submission.files) for review in reviews}
    for ancestor in ancestors:
        listing = repository.git(
            "diff-tree", "-r", "-z", "--name-only", "--no-renames", ancestor, commit
        )
        touched = set(map(filenames.decode, listing.split(b"\0")[:-1]))
        # A renamed file is listed under both its names.
        if any(paths <= touched and len(touched) <= 2 * len(paths) for paths in reviewed):
            yield ancestor
