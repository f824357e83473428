"""Taking over another topic's record: that of a branch's former name, or of a commit hook.

A join only adds findings. The one thing that it can do to a finding that stands is to pass on a
person's dismissal of those very lines at a hook.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from roundtable_bot.core.matching import groups as matching
from roundtable_bot.core.reports import Place, Report, Severity, rank
from roundtable_bot.core.review.bindings import dismissal_covers
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding, Remark
from roundtable_bot.core.review.merging import fresh_ids
from roundtable_bot.core.review.people import Dismissals, FindingDismissed, FindingReopened
from roundtable_bot.core.review.proofs import Attempt, Proof
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.review.submitting import Submit
from roundtable_bot.core.state import OMIT_IF_DEFAULT, Command, Event, InvalidEvent, Part, State
from roundtable_bot.core.text import Name
from roundtable_bot.errors import Refused

# A topic and a finding's id in it.
Origin = tuple[str, str]


class Joins(Part):
    keys: set[str] = field(default_factory=set)
    # The topics whose events were copied here, and how many each had then.
    copied: list[tuple[str, int]] = field(default_factory=list)
    # When each topic's record was last taken over.
    joined_at: dict[str, float] = field(default_factory=dict)
    # By finding: what it was in other topics.
    origins: dict[str, list[Origin]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class CarriedFinding:
    id: Name
    # Its id in the source.
    was: Name
    phase: Name
    place: Place
    # The first is the one to show.
    wordings: tuple[Report, ...]
    ratings: tuple[tuple[Name, Severity], ...]
    check: Name | None = None
    outdated: bool = False
    # Only of a dismissed finding: a vote had made it advice, so it covers no blocker.
    lowered: bool = False
    dismissal: Remark | None = None
    replies: tuple[Remark, ...] = ()
    # The attempt that proved it. Its test is run again on this change.
    proof: Attempt | None = None

    def as_finding(self) -> Finding:
        """No vote comes along, so one that can block gets a new one."""
        return Finding(
            self.id,
            self.phase,
            self.wordings[0],
            self.place,
            self.check,
            list(self.wordings),
            dict(self.ratings),
            carried=True,
            blocked_earlier=True,
            outdated=self.outdated,
            lowered=self.lowered,
            upheld_blob=self.wordings[0].place.blob,
            dismissal=self.dismissal,
            replies=list(self.replies),
            proof=Proof([self.proof], self.proof) if self.proof and self.proof.proves else Proof(),
        )


class RecordJoined(Event):
    """What was taken from the topic of a branch's former name, or of a commit hook."""

    source: Name
    # Identifies the rename or the dismissal, so that it is taken over only once.
    key: Name
    # How many of the events before this one were copied from the source.
    copied: int = 0
    findings: tuple[CarriedFinding, ...] = ()
    # Findings that this topic had already: the id here, and the id in the source.
    same: tuple[tuple[Name, Name], ...] = ()
    # What the source had taken over. Taking a dismissal again would undo its reopening.
    source_keys: tuple[Name, ...] = field(default=(), metadata=OMIT_IF_DEFAULT)

    def validate(self, state: State) -> None:
        review = state[Review]
        if self.key in state[Joins].keys:
            raise InvalidEvent(f"takes over the same record of {self.source} again")
        for carried, fresh in zip(self.findings, fresh_ids(review), strict=False):
            if carried.id != fresh:
                raise InvalidEvent(f"puts a finding of {self.source} in the place of {carried.id}")
            if carried.lowered and not carried.dismissal:
                raise InvalidEvent(f"lowers {carried.id} without a vote")

    def apply(self, state: State) -> None:
        joins = state.edit(Joins)
        joins.keys.update((self.key, *self.source_keys))
        joins.joined_at[self.source] = state.updated_at
        pairs = [*self.same, *((carried.id, carried.was) for carried in self.findings)]
        if self.copied:
            joins.copied.append((self.source, state.events - 1))
            pairs += [(name, name) for name in state[Review].findings]
        for name, was in pairs:
            joins.origins.setdefault(name, []).append((self.source, was))
        for carried in self.findings:
            review = state.edit(Review)
            review.findings[carried.id] = finding = carried.as_finding()
            finding.epoch = review.epoch
            if carried.dismissal:
                state.edit(Dismissals).bindings[carried.id] = review.current.binding


class CopyEvent(Command):
    """Store an event of another topic with its own time, unless the join `key` is done."""

    event: Event
    at: float
    seq: int
    key: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if self.key in state[Joins].keys:
            return ()
        if state.events != self.seq - 1:
            raise Refused(f"Another run has just written to {state.topic}. Run again.")
        return [self.event]


class FinishCopy(Command):
    joined: RecordJoined

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return () if self.joined.key in state[Joins].keys else [self.joined]


class JoinRecord(Command):
    """Add the findings of a record that collides with this one. It follows `Submit`."""

    source: State
    key: str
    relocate: Callable[[Place], tuple[Place, bool]]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review, theirs = state[Review], self.source[Review]
        if self.key in state[Joins].keys or not review.current.files:
            return ()
        carried, same, ids = [], [], fresh_ids(review)
        submit, then = Submit(review.current, self.relocate), theirs.last_version
        for found in theirs.findings.values() if then else ():
            assert then
            move = submit.move(found)
            new = carry(found, then, move.place, lines_changed=move.lines_changed)
            # What was closed gets a vote too, since the reason may be gone. A check runs anyway.
            is_live_advice = not (found.closed or move.lines_changed)
            can_block = review.current.can_block(found.severity, move.place.path)
            if not (
                new.dismissal or (not found.check and (can_block or is_live_advice or new.proof))
            ):
                continue
            if twin := _twin(review, new.as_finding()):
                same.append((twin.id, found.id))
            else:
                carried.append(replace(new, id=next(ids)))
        keys = tuple(sorted(self.source[Joins].keys))
        return [RecordJoined(self.source.topic, self.key, 0, tuple(carried), tuple(same), keys)]


def carry(found: Finding, then: Submission, place: Place, *, lines_changed: bool) -> CarriedFinding:
    """`then` is the submission that it was judged under. It has no id of its own yet."""
    dismissal = None if lines_changed else found.dismissal
    return CarriedFinding(
        "",
        found.id,
        found.phase,
        place,
        tuple(dict.fromkeys((found.lead_report, *found.wordings))),
        tuple(found.ratings(then).items()),
        found.check,
        found.outdated or lines_changed,
        bool(dismissal) and found.is_lowered(then),
        dismissal,
        tuple(found.replies),
        found.proof.accepted,
    )


def _twin(review: Review, new: Finding) -> Finding | None:
    """The same finding in this topic, if it weighs no less."""

    def identity(found: Finding) -> object:
        place = found.place
        return found.phase, found.check, found.lead_report.title, place.path, place.line

    for found in review.findings.values():
        is_weaker = rank(found.severity) < rank(new.severity) or (
            new.proof.accepted and not found.proof.accepted
        )
        if identity(found) == identity(new) and not is_weaker:
            status = found.status(review.current)
            is_advice = status == "advisory" and not found.blocks(review.current)
            if status in BLOCKING_STATUSES or is_advice or (found.dismissal and new.dismissal):
                return found
    return None


class TakeDismissal(Command):
    """Pass on a dismissal of uncommitted work, whose lines are in this change as they were."""

    source: str
    key: str
    carried: CarriedFinding

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review, remark = state[Review], self.carried.dismissal
        assert remark
        if self.key in state[Joins].keys:
            return ()
        covered = _covered(review, self.carried.as_finding())
        if not covered:
            new = replace(self.carried, id=next(fresh_ids(review)))
            return [RecordJoined(self.source, self.key, findings=(new,))]
        same = tuple((found.id, self.carried.was) for found in covered)
        return [
            RecordJoined(self.source, self.key, same=same),
            *(FindingDismissed(f.id, remark.by, remark.text) for f in covered if not f.dismissal),
        ]


def _covered(review: Review, dismissed: Finding) -> list[Finding]:
    """The open findings that only repeat a dismissed one, by the rule for new reports."""
    submission, covered = review.current, []
    known = [[replace(wording, place=dismissed.place) for wording in dismissed.wordings]]
    for found in review.findings_in(submission.panel(dismissed.phase).phase):
        reports = [replace(wording, place=found.place) for wording in found.wordings]
        if (
            found.check == dismissed.check
            and found.status(submission) not in ("cleared", "fixed")
            and all(dismissal_covers(dismissed, report, submission) for report in reports)
            and len(matching.group(reports, known)[0]) == len(reports)
        ):
            covered.append(found)
    return covered


class TakeReopening(Command):
    """Undo here what was passed on from a finding that has since been reopened."""

    origin: Origin
    key: str
    by: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        joins, findings = state[Joins], state[Review].findings
        names = [name for name, origins in joins.origins.items() if self.origin in origins]
        if not names or self.key in joins.keys:
            return ()
        undone = (FindingReopened(name, self.by) for name in names if findings[name].dismissal)
        return [RecordJoined(self.origin[0], self.key), *undone]
