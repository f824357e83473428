"""A renamed or copied branch keeps its record.

If the new name's topic is empty, or is an earlier state of the same record, the events are copied.
Otherwise the records collide, and the findings are joined. The old topic is never changed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from roundtable_bot.change.reflog import Reflog, Rename, branch_reflog
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.snapshot import start_of
from roundtable_bot.core.engine import apply
from roundtable_bot.core.review.joining import CopyEvent, FinishCopy, Joins, RecordJoined
from roundtable_bot.core.review.people import ChangeMerged
from roundtable_bot.core.review.plan_choice import ChoosePlan, PlanChosen, PlanFinished, TopicPlan
from roundtable_bot.core.review.submitting import ChangeSubmitted, CloseRound
from roundtable_bot.core.state import Event, State
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.log.codec import Line
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import is_topic_id, topic_id


@dataclass(frozen=True, slots=True)
class FormerRecord:
    topic: str
    key: str
    # Up to where other work took over the name, if it did.
    lines: list[Line]
    # By other work, or by the original of a copy.
    name_is_in_use: bool

    def replay(self) -> State:
        """The reports of an interrupted round count too."""
        state = State(self.topic)
        for line in self.lines:
            apply(state, line.event, line.at)
        for event in CloseRound().decide(state, state.updated_at):
            apply(state, event, state.updated_at)
        return state


def follow_renames(journal: Journal) -> list[FormerRecord]:
    """Bring the checked-out branch's records to its `journal`. Returns those that collide."""
    colliding = []
    for former in former_records(journal):
        ours, theirs = [line.event for line in journal.history()], former.lines
        if ours == [line.event for line in theirs[: len(ours)]]:
            new = theirs[len(ours) :]
            journal.submit(
                *(CopyEvent(line.event, line.at, line.end.seq, former.key) for line in new),
                FinishCopy(RecordJoined(former.topic, former.key, copied=len(new))),
            )
        else:
            colliding.append(former)
    plans = (former.replay()[TopicPlan] for former in colliding)
    if plan := next((plan for plan in plans if plan != TopicPlan()), None):
        journal.submit(ChoosePlan(PlanChosen(plan.name, "the branch's rename", plan.set_aside)))
    return colliding


def former_records(journal: Journal, branch: str | None = None) -> Iterator[FormerRecord]:
    """Those that a branch's topic has not taken over yet, newest first. By default, this one's."""
    store = journal.store
    reflog = branch_reflog(store.repository, branch) if store.checked_tip() else Reflog()
    seen = {journal.topic}
    for rename in reflog.renames:
        topic, key = topic_id("branch", rename.old_name), _key(rename)
        if topic not in seen and key not in journal.read()[Joins].keys:
            lines = list(Journal(store, topic).history())
            if own := _own_lines(store.repository, lines, rename, reflog):
                exists = f"refs/heads/{rename.old_name}" in store.repository.branches()
                yield FormerRecord(topic, key, own, exists or len(own) < len(lines))
        seen.add(topic)


def named_record(name: str, stores: Sequence[Store]) -> str:
    """`name`, which is a topic's or a branch's, or the topic that has that branch's last review.

    A topic in any of the stores wins over a branch, whose records are in the first.
    """
    is_topic = is_topic_id(name) and any(store.has_topic(name) for store in stores)
    return name if is_topic else former_topic(stores[0], name) or name


def former_topic(store: Store, branch: str) -> str | None:
    """A renamed branch's record stays under its old name until its next review."""
    former = list(former_records(Journal(store, topic_id("branch", branch)), branch))
    return last_of([], former).topic if former else None


def last_of(states: list[State], former: list[FormerRecord]) -> State:
    latest = max([*(each.replay() for each in former), *states], key=lambda state: state.updated_at)
    if any(each.topic == latest.topic and each.name_is_in_use for each in former):
        raise UsageError(
            "This branch was copied or renamed, and other work has its old name. Run "
            "`roundtable-bot local` first, on this branch, which brings its record along."
        )
    return latest


def _key(rename: Rename) -> str:
    return digest(*rename.identity)


def _own_lines(
    repository: Repository, lines: list[Line], rename: Rename, reflog: Reflog
) -> list[Line]:
    """Leave out the reviews of whatever has had the old name since."""
    commits, keys = set(reflog.commits), set(map(_key, reflog.renames))

    def is_own(event: Event) -> bool:
        head = isinstance(event, ChangeSubmitted) and event.submission.head
        return bool(head and (head in commits or start_of(repository, head) in commits))

    # Git keeps whole seconds. In the rename's second, a review of this branch came before it.
    close = (line.at for line in lines if int(line.at) == rename.at and is_own(line.event))
    reviewed_at = max(close, default=0)
    for index, line in enumerate(lines):
        event = line.event
        if line.at < rename.at or line.at <= reviewed_at:
            continue
        if isinstance(event, RecordJoined) and event.copied and event.key not in keys:
            return lines[: index - event.copied]
        if isinstance(event, ChangeSubmitted) and not is_own(event):
            own = lines[:index]
            # A run stores these just before its submission.
            while own and isinstance(own[-1].event, PlanChosen | PlanFinished | ChangeMerged):
                own.pop()
            return own
    return lines
