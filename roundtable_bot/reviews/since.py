"""What changed since the last commit whose review was finished."""

from dataclasses import dataclass

from roundtable_bot.core.review.bindings import VersionChange
from roundtable_bot.core.review.findings import BLOCKING_STATUSES
from roundtable_bot.core.review.state import Review


@dataclass(frozen=True, slots=True)
class SinceLastReview:
    head: str
    # The files whose patch differs, with those that joined or left the change.
    files: list[str]
    # Ids of findings. One that was closed and stands again is new.
    new: list[str]
    fixed: list[str]
    cleared: list[str]
    still_blocking: list[str]


def since_last_review(review: Review) -> SinceLastReview | None:
    last, current = review.last_review, review.current
    if last is None or last.submission.head == current.head or current.waiting:
        return None
    standing = (*BLOCKING_STATUSES, "advisory")
    since = SinceLastReview(
        last.submission.head,
        sorted(VersionChange(last.submission, current).changed),
        new=[],
        fixed=[],
        cleared=[],
        still_blocking=[],
    )
    for name, finding in review.findings.items():
        before, now = last.statuses.get(name), finding.status(current)
        if before not in standing:
            if now in standing:
                since.new.append(name)
        elif now == "fixed":
            since.fixed.append(name)
        elif now == "cleared":
            since.cleared.append(name)
        elif now in BLOCKING_STATUSES:
            (since.new if before == "advisory" else since.still_blocking).append(name)
    return since
