"""Checking the record: every file, line, event and verdict of a topic, or of all topics."""

from dataclasses import dataclass, field
from pathlib import Path

from roundtable_bot.audit.history import history_of
from roundtable_bot.audit.replay import Damage, Line, replay, stray_message
from roundtable_bot.audit.rules import Rules
from roundtable_bot.audit.shelves import NoSuchTopic, Topic, shelves_in
from roundtable_bot.change.repository import GitFailed
from roundtable_bot.core.review.gate import gate
from roundtable_bot.core.review.state import Review, Verdict
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import State
from roundtable_bot.errors import LogError

NO_LOG = (
    "There is no log here, so there is nothing to verify. Review a branch first, or for pull "
    "requests run `git fetch`. If the log's branch has another name, set ROUNDTABLE_LOG_BRANCH."
)


@dataclass(frozen=True, slots=True)
class Ruling:
    """The last word of one topic on one diff."""

    topic: str
    log: str
    submission: Submission
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Checked:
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
    topics: list[Checked] = field(default_factory=list)
    # Faults that belong to no topic.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)

    @property
    def holds(self) -> bool:
        return not self.problems and not any(topic.problem for topic in self.topics)


def verify(folder: Path, name: str | None) -> Verification:
    result = Verification()
    try:
        for shelf in shelves_in(folder, name):
            result.logs[shelf.ref] = shelf.tip
            history = history_of(shelf, name)
            result.notes += history.notes
            result.problems += map(stray_message, shelf.strays)
            for topic in {**shelf.topics, **history.losses}:
                _check(shelf.topic(topic), history.losses.get(topic), result)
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


def _check(topic: Topic, loss: Damage | None, result: Verification) -> None:
    referee = _Referee(topic)
    try:
        replayed = replay(topic, referee)
    except Damage as damage:
        # On one line, the history says more about a file that is gone, and less about the rest.
        gone = damage.spot.file not in topic.blobs
        if not (loss and (loss.spot < damage.spot or (gone and loss.spot == damage.spot))):
            loss = damage
    if loss:
        result.topics.append(Checked(topic.id, topic.shelf.ref, str(loss)))
        return
    review, reached = replayed.state[Review], replayed.gate
    result.rulings += referee.rulings.values()
    result.topics.append(
        Checked(
            topic.id,
            topic.shelf.ref,
            kind=replayed.state.kind,
            events=replayed.state.events,
            verdict=reached.verdict if reached else None,
            reasons=reached.reasons if reached else (),
            head=review.current.head if reached else None,
            bypass=review.merge.bypass if review.merge else None,
        )
    )


class _Referee(Rules):
    """Also works out how each diff stood when the topic left it, recorded or not."""

    def __init__(self, topic: Topic) -> None:
        super().__init__()
        self.topic = topic
        # By diff, the latest last.
        self.rulings: dict[str, Ruling] = {}

    def before(self, state: State, line: Line) -> None:
        super().before(state, line)
        if isinstance(line.event, ChangeSubmitted):
            self._rule(state)

    def finish(self, state: State, last: Line) -> None:
        super().finish(state, last)
        self._rule(state)

    def _rule(self, state: State) -> None:
        if (submission := state[Review].submission) and submission.files:
            self.rulings.pop(submission.diff, None)
            self.rulings[submission.diff] = Ruling(
                self.topic.id, self.topic.shelf.ref, submission, gate(state).verdict
            )
