"""Which of people's approvals count, for a path's `approvers` and for `stand_ins`.

"Before" and "after" go by the ids of the host's reviews, since its clock and ours can differ.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from roundtable_bot.core.review.submission import ApproverRule, Submission
from roundtable_bot.core.state import Part
from roundtable_bot.core.text import Name

ReviewState = Literal["approved", "changes_requested", "dismissed"]
# A review's epoch, a phase and a seat.
SeatFailure = tuple[int, str, str]


@dataclass(frozen=True, slots=True)
class PersonReview:
    """A review on the host that gives a verdict, or did. One that only comments is none."""

    # Later reviews have higher ids.
    id: int
    by: str
    state: ReviewState
    commit: str


@dataclass(frozen=True, slots=True)
class Approval:
    id: int
    by: Name
    # The entries of the config's lists that cover this person: their login, or teams.
    listed_as: tuple[Name, ...]

    def is_by_one_of(self, people: Sequence[str]) -> bool:
        return any(name in people for name in self.listed_as)


def standing_approvals(
    reviews: Iterable[PersonReview], head: str, author: str
) -> list[PersonReview]:
    """Each person's latest review, if it approves this head and is not the author's own."""
    latest = {review.by.lower(): review for review in sorted(reviews, key=lambda each: each.id)}
    return [
        review
        for login, review in latest.items()
        if (review.state, review.commit) == ("approved", head) and login != author.lower()
    ]


class Approvals(Part):
    head: str = ""
    given: tuple[Approval, ...] = ()
    # The base branch, and the newest review when a change to it was seen. None until that is known.
    base: str | None = None
    newest_at_base: int | None = 0
    # The newest review when each failure was first seen.
    newest_at_failure: dict[SeatFailure, int] = field(default_factory=dict)

    def note_base(self, base: str) -> None:
        if self.base not in (None, base):
            self.newest_at_base = None
        self.base = base

    def counting(self, submission: Submission) -> list[Approval]:
        """Those for this head and base."""
        if self.head != submission.head or self.newest_at_base is None:
            return []
        return [approval for approval in self.given if approval.id > self.newest_at_base]

    def unmet_rules(self, submission: Submission) -> list[ApproverRule]:
        counting = self.counting(submission)
        return [
            rule
            for rule in submission.approvers
            if not any(approval.is_by_one_of(rule.people) for approval in counting)
        ]

    def by_stand_ins(self, submission: Submission) -> list[Approval]:
        return [
            each for each in self.counting(submission) if each.is_by_one_of(submission.stand_ins)
        ]

    def follows(self, approval: Approval, failures: Iterable[SeatFailure]) -> bool:
        return all(approval.id > self.newest_at_failure.get(each, approval.id) for each in failures)
