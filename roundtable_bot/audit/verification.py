"""`verify`: checking a log's files, events and verdicts, and whether a commit was approved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from roundtable_bot.audit.history import history_of
from roundtable_bot.change import filenames
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.history import default_branch, merge_base
from roundtable_bot.change.repository import GitFailed, Repository
from roundtable_bot.core.engine import Validator
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.joining import Joins
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import InvalidEvent, State
from roundtable_bot.errors import LogError, UsageError
from roundtable_bot.log.codec import BadLine, Line, LineError
from roundtable_bot.log.local import NoSuchTopic, readable_stores
from roundtable_bot.log.reader import Observer, TopicFiles, snapshots, stray_message
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import is_pull_topic, is_topic_id, topic_id
from roundtable_bot.render import render
from roundtable_bot.reviews.renames import former_topic

NO_LOG = (
    "There is no log here, so there is nothing to verify. Review a branch first, or for pull "
    "requests run `git fetch`. If the log's branch has another name, set ROUNDTABLE_LOG_BRANCH."
)
LONGEST_REBASE = 100


@dataclass(frozen=True, slots=True)
class DiffVerdict:
    """A topic's last verdict on one diff."""

    topic: str
    log: str
    submission: Submission
    verdict: Verdict
    at: float
    # The topics whose record this one took over: a branch's former name, or a commit hook's.
    sources: frozenset[str]
    # In a CommitProof, the commit from which the diff leads to the one that was asked about.
    base: str = ""


@dataclass(frozen=True, slots=True)
class TopicResult:
    topic: str
    log: str
    # What is wrong with the first bad line. If there is one, nothing below is known.
    problem: str | None = None
    kind: str | None = None
    events: int = 0
    verdict: Verdict | None = None
    reasons: tuple[str, ...] = ()
    head: str | None = None
    bypass: str | None = None


@dataclass
class Verification:
    # The commit at which each log was read.
    logs: dict[str, str] = field(default_factory=dict)
    topics: list[TopicResult] = field(default_factory=list)
    # Faults that belong to no topic.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reviews: list[DiffVerdict] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.problems and not any(topic.problem for topic in self.topics)

    def as_json(self, proof: "CommitProof | None") -> dict[str, Any]:
        return {
            "holds": self.passed,
            "logs": self.logs,
            "topics": [asdict(topic) for topic in self.topics],
            "problems": self.problems,
            "notes": self.notes,
            "commit": proof and proof.as_json(),
            "limits": " ".join(render("audit/limits.txt").split()),
        }


def verify(folder: Path, name: str | None, remote: str | None = None) -> Verification:
    result = Verification()
    try:
        stores = readable_stores(folder, remote)
        for only in _topics_named(name, stores) if name else [None]:
            result = Verification()
            _check_logs(stores, only, result)
            if result.topics:
                break
    except LogError as error:
        result.problems.append(str(error))
    except GitFailed as error:
        result.problems.append(f"The log cannot be read: {error}. Run `git fsck` to see why.")
    result.topics.sort(key=lambda checked: checked.topic)
    if not result.topics and not result.problems:
        if name and result.logs:
            raise NoSuchTopic(name)
        result.problems.append(NO_LOG)
    return result


def _topics_named(name: str, stores: Sequence[Store]) -> Iterator[str]:
    """The id comes first even if no log has it, since it may have been deleted."""
    if is_topic_id(name):
        yield name
    # A local branch of that name must not vouch for a pull request whose log was not fetched.
    if not is_pull_topic(name):
        yield former_topic(stores[0], name) or topic_id("branch", name)


def _check_logs(stores: Sequence[Store], only: str | None, result: Verification) -> None:
    for snapshot in snapshots(stores, only):
        result.logs[snapshot.ref] = snapshot.tip
        history = history_of(snapshot, only)
        result.notes += history.notes
        result.problems += map(stray_message, snapshot.strays)
        for topic in {**snapshot.topics, **history.losses}:
            _check(snapshot.topic(topic), history.losses.get(topic), result)


def _check(topic: TopicFiles, loss: LineError | None, result: Verification) -> None:
    checker = _RuleChecker(topic)
    try:
        state, reached = topic.replay(checker)
    except LineError as damage:
        # The earlier line is reported. On a tie the history says more only if the file is gone.
        gone = damage.position.file not in topic.blobs
        faults = (loss, damage) if gone else (damage, loss)
        loss = min(filter(None, faults), key=lambda fault: fault.position)
    if loss:
        result.topics.append(TopicResult(topic.id, topic.snapshot.ref, str(loss)))
        return
    review = state[Review]
    result.reviews += checker.reviews.values()
    result.topics.append(
        TopicResult(
            topic.id,
            topic.snapshot.ref,
            kind=state.kind,
            events=state.events,
            verdict=reached.verdict if reached else None,
            reasons=reached.reasons if reached else (),
            head=review.current.head if reached else None,
            bypass=review.merge.bypass if review.merge else None,
        )
    )


class _RuleChecker(Observer):
    """Validates each event, and notes each diff's last verdict, whether it was recorded or not."""

    def __init__(self, topic: TopicFiles) -> None:
        self.topic, self.validator = topic, Validator()
        # By diff, the latest last.
        self.reviews: dict[str, DiffVerdict] = {}

    def before(self, state: State, line: Line) -> None:
        try:
            self.validator.check(state, line.event)
        except InvalidEvent as error:
            raise BadLine(line.position, error.problem) from None
        if isinstance(line.event, ChangeSubmitted):
            self._note_verdict(state)

    def finish(self, state: State, last: Line) -> None:
        try:
            self.validator.check_end()
        except InvalidEvent as error:
            following = last.position._replace(line=last.position.line + 1)
            raise BadLine(following, error.problem) from None
        self._note_verdict(state)

    def _note_verdict(self, state: State) -> None:
        if (submission := state[Review].submission) and submission.files:
            self.reviews.pop(submission.diff, None)
            self.reviews[submission.diff] = DiffVerdict(
                self.topic.id,
                self.topic.snapshot.ref,
                submission,
                gate(state).verdict,
                state.updated_at,
                frozenset(state[Joins].joined_at),
            )


@dataclass(frozen=True, slots=True)
class CommitProof:
    commit: str
    matches: list[DiffVerdict]

    @property
    def approved(self) -> bool:
        return any(match.verdict == "approved" for match in self.matches)

    def as_json(self) -> dict[str, Any]:
        reviews = [
            {
                "topic": match.topic,
                "log": match.log,
                "verdict": match.verdict,
                "base": match.base,
                "reviewed_head": match.submission.head,
            }
            for match in self.matches
        ]
        return {"commit": self.commit, "approved": self.approved, "reviews": reviews}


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
) -> list[DiffVerdict]:
    """Verdicts on a whole unmerged branch. They override an approval of its last commits."""
    # With no default branch, or too little history, only the recorded bases can be tried.
    with suppress(UsageError):
        target = commit_named(repository, default_branch(repository))
        if merge_base(repository, target, commit) != commit:
            return _matches(repository, target, commit, reviews)
    return []


def _matches(
    repository: Repository, start: str, commit: str, reviews: Sequence[DiffVerdict]
) -> list[DiffVerdict]:
    change = read_change(repository, start, commit)
    # The files too: a line that names the right diff could list fewer of them.
    ours = (change.digest, [(path, file.digest) for path, file in change.files.items()])
    matches = [
        replace(review, base=change.before.commit)
        for review in reviews
        if ours == (review.submission.diff, [(f.path, f.digest) for f in review.submission.files])
    ]
    # Where a record went on under another name, the later verdict may have withdrawn an approval.
    return [
        match
        for match in matches
        if not any(match.topic in later.sources and later.at > match.at for later in matches)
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
