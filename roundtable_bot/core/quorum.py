"""Quorum arithmetic. Every count is out of all the seats, whether they answered or not."""

from typing import Literal

Quorum = Literal["all", "majority", "any_one"] | int


def needed(quorum: Quorum, seats: int) -> int:
    """How many approvals make the quorum. At least one, so that no answer never approves."""
    if isinstance(quorum, int):
        return max(quorum, 1)
    return max({"all": seats, "majority": seats // 2 + 1, "any_one": 1}[quorum], 1)


def is_majority(count: int, seats: int) -> bool:
    return count * 2 > seats


def clears(refutations: int, quorum: Quorum, seats: int) -> bool:
    """Whether so many refutations clear a finding: a quorum, and at least half of the seats."""
    return refutations >= needed(quorum, seats) and refutations * 2 >= seats


def lowers(votes: int, quorum: Quorum, seats: int) -> bool:
    """Whether so many votes against blocking make a finding advisory: a quorum, and a majority."""
    return votes >= needed(quorum, seats) and is_majority(votes, seats)
