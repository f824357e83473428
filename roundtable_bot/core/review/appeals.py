"""Appeals: a person's reply calls a vote on one finding.

Each person has one appeal for each finding until its file changes, so that replying cannot re-roll
a finding away. If most seats say that the reply disputes nothing, that vote is undone and the
appeal is given back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from roundtable_bot.core.quorum import is_majority
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, InvalidEvent, Part, State
from roundtable_bot.core.text import Name

# Votes that spend no appeal still cost money. This caps them, until the file changes.
MOST_VOTES_CALLED = 3

# It is a check's finding, the person has no appeal left, or they may not spend the budget.
Refusal = Literal["check", "spent", "not_allowed"]
# A finding, a person, and a version of the finding's file.
Allowance = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class Appeal:
    by: str
    allowance: Allowance
    refusal: Refusal | None = None
    # The review's epoch and the finding's ballot. Once either moves on, the appeal is over.
    vote: tuple[int, int] | None = None
    # The indexes of the finding's replies that this vote answers.
    replies: range = range(0)
    # What it spent, and the finding as it was before. None if the vote was due anyway.
    undo: tuple[Allowance, Finding] | None = None
    withdrawn: bool = False


class Appeals(Part):
    by_finding: dict[str, list[Appeal]] = field(default_factory=dict)
    spent: set[Allowance] = field(default_factory=set)

    def current(self, review: Review, finding: Finding) -> Appeal | None:
        """The appeal that called the finding's present vote, if one did."""
        vote = (review.epoch, finding.ballot)
        return next(
            (each for each in self.by_finding.get(finding.id, ()) if each.vote == vote), None
        )

    def move_to_ballot(self, appeal: Appeal, review: Review, finding: Finding) -> None:
        """New reports came before its vote. They are not to be undone, so neither is that vote."""
        listed = self.by_finding[finding.id]
        vote = (review.epoch, finding.ballot)
        listed[listed.index(appeal)] = replace(appeal, vote=vote, undo=None)

    def spend(self, review: Review, finding: Finding, by: str) -> bool:
        """Use up a person's appeal, as the author's full review does. False if there was none."""
        allowance = _allowance(review, finding, by)
        was_left = allowance not in self.spent
        self.spent.add(allowance)
        return was_left

    def settle(self, state: State, now: float) -> Sequence[Event]:
        return [AppealWithdrawn(name) for name in self.by_finding if _is_undisputed(state, name)]


class FindingAppealed(Event):
    """It follows the reply's `FindingAnswered`. With a `refusal`, it calls no vote."""

    finding: Name
    by: str
    refusal: Refusal | None = None

    def validate(self, state: State) -> None:
        review = state[Review]
        finding = review.findings[self.finding]
        if finding.status(review.current) not in BLOCKING_STATUSES:
            raise InvalidEvent(f"appeals {finding.id}, which did not block")
        if not self.refusal and why_no_appeal(state, finding, self.by):
            raise InvalidEvent(f"calls a vote on {finding.id}, for which {self.by} had no appeal")

    def apply(self, state: State) -> None:
        review, appeals = state.edit(Review), state.edit(Appeals)
        finding = review.findings[self.finding]
        earlier = appeals.by_finding.setdefault(finding.id, [])
        allowance = _allowance(review, finding, self.by)
        if self.refusal:
            earlier.append(Appeal(self.by, allowance, self.refusal))
            return
        first, undo = max((each.replies.stop for each in earlier), default=0), None
        if not finding.awaits_vote(review.current):
            undo = (allowance, replace(finding.copy(), proof=replace(finding.proof)))
            appeals.spent.add(allowance)
        elif (joined := appeals.current(review, finding)) and not joined.withdrawn:
            first, undo = joined.replies.start, joined.undo
        finding.send_to_vote(review.current)
        vote, replies = (review.epoch, finding.ballot), range(first, len(finding.replies))
        earlier.append(Appeal(self.by, allowance, None, vote, replies, undo))


class AppealFinding(Command):
    """Call a vote on the reply that was just stored. A finding that does not block gets none."""

    finding: str
    by: str
    may_spend: bool = True

    def decide(self, state: State, now: float) -> Sequence[Event]:
        review = state[Review]
        finding = review.finding(self.finding)
        if finding.status(review.current) not in BLOCKING_STATUSES:
            return ()
        refusal = why_no_appeal(state, finding, self.by) or (
            None if self.may_spend else "not_allowed"
        )
        # Each refusal is answered once, so that replies cannot make us flood the thread.
        told = Appeal(self.by, _allowance(review, finding, self.by), refusal)
        if refusal and told in state[Appeals].by_finding.get(finding.id, ()):
            return ()
        return [FindingAppealed(finding.id, self.by, refusal)]


class AppealWithdrawn(Event):
    """Most seats said that the reply disputes nothing. The votes before it count again."""

    finding: Name

    def validate(self, state: State) -> None:
        if not _is_undisputed(state, self.finding):
            raise InvalidEvent(f"gives back an appeal on {self.finding} that was spent")

    def apply(self, state: State) -> None:
        review, appeals = state.edit(Review), state.edit(Appeals)
        now = review.findings[self.finding]
        appeal = appeals.current(review, now)
        assert appeal and appeal.undo
        allowance, before = appeal.undo
        proof = now.proof
        if proof.proved is before.proof.proved:
            proof.rejected_by, proof.is_rejected = (
                before.proof.rejected_by,
                before.proof.is_rejected,
            )
        restored = replace(
            before, place=now.place, dismissal=now.dismissal, proof=proof, ballot=now.ballot + 1
        )
        review.findings[now.id] = restored
        appeals.spent.discard(allowance)
        listed = appeals.by_finding[now.id]
        vote = (review.epoch, restored.ballot)
        listed[listed.index(appeal)] = replace(appeal, vote=vote, undo=None, withdrawn=True)


def _allowance(review: Review, finding: Finding, by: str) -> Allowance:
    """A finding that is in no changed file goes by the whole diff."""
    submission = review.current
    own = (file.digest for file in submission.files if file.path == finding.place.path)
    return finding.id, by.lower(), next(own, submission.diff)


def why_no_appeal(state: State, finding: Finding, by: str) -> Refusal | None:
    if finding.check:
        return "check"
    review, appeals = state[Review], state[Appeals]
    allowance = _allowance(review, finding, by)
    earlier = appeals.by_finding.get(finding.id, ())
    called = sum(each.allowance == allowance and not each.refusal for each in earlier)
    is_spent = allowance in appeals.spent and not finding.awaits_vote(review.current)
    return "spent" if is_spent or called >= MOST_VOTES_CALLED else None


def _is_undisputed(state: State, name: str) -> bool:
    review = state[Review]
    finding = review.findings[name]
    appeal = state[Appeals].current(review, finding)
    seats = len(review.current.panel(finding.phase).reviewers)
    undisputed = sum(vote.undisputed for vote in finding.votes.values())
    return bool(appeal and appeal.undo) and is_majority(undisputed, seats)
