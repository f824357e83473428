"""The values that the page of a review or a plan shows."""

from collections.abc import Mapping
from typing import Any

from roundtable_bot.audit.timeline import Timeline
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.review.gate import relayed_turns
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Submission
from roundtable_bot.core.state import State, Task
from roundtable_bot.errors import UsageError
from roundtable_bot.pages.checkout import plan_paths
from roundtable_bot.pages.diffs import Code, file_views
from roundtable_bot.pages.round_table import SeatStatus, markers
from roundtable_bot.reviews.appeals import appeal_results
from roundtable_bot.reviews.report import ReviewReport
from roundtable_bot.runner.activity import Activity

MOST_FINDINGS = 500

_AT_REST: dict[str, SeatStatus] = {
    "approved": ("approved", "good"),
    "overruled": ("overruled", "idle"),
    "rejected": ("rejected", "bad"),
    "failed": ("failed", "wary"),
    "waiting": ("waiting", "idle"),
}


class CodeCache:
    """Keeps the last diff that was read, since a page that is being watched asks for it again."""

    def __init__(self, repository: Repository, environ: Mapping[str, str]) -> None:
        self._repository, self._environ = repository, environ
        self._last: tuple[tuple[str, str], Code] | None = None

    def of(self, submission: Submission) -> Code | None:
        """None if this clone lacks the commits, or their history."""
        commits = (submission.base, submission.head)
        if not self._last or self._last[0] != commits:
            if not all(map(self._repository.resolve, commits)):
                return None
            try:
                self._last = commits, Code(self._repository, submission, self._environ)
            except UsageError:
                return None
        return self._last[1]


def review_values(timeline: Timeline, activity: Activity, cache: CodeCache) -> dict[str, Any]:
    state, report = timeline.state, timeline.report
    assert report
    review, findings = state[Review], report.findings[:MOST_FINDINGS]
    code = cache.of(review.current)
    # The lines of a closed finding may hold other code by now.
    closed = [each for each in findings if each.status in ("fixed", "cleared")]
    standing = [each for each in findings if each.status not in ("fixed", "cleared")]
    seats = _seats(state, report, activity)
    # The gate gives one reason for each blocker first. The page names them by title instead.
    lists_blockers = report.verdict == "changes_requested"
    return {
        "report": report,
        "review": review,
        "reasons": report.reasons[len(report.blockers) if lists_blockers else 0 :],
        "run": activity.run,
        "seats": seats,
        "markers": markers(seats),
        "has_code": code is not None,
        "plans": {path: code.text(path) for path in plan_paths(review)} if code else {},
        "files": file_views(report, standing, code),
        "general": [each for each in standing if not each.path],
        "closed": closed,
        "left_out": len(report.findings) - len(findings),
        "appeals": {each.id: list(appeal_results(state, each.id))[-1:] for each in standing},
    }


def _seats(state: State, report: ReviewReport, activity: Activity) -> dict[str, SeatStatus]:
    tasks, seats = dict(activity.turns), {}
    relayed = {turn.seat for turn in relayed_turns(state)}
    is_judging = activity.run and not set(tasks.values()) <= {Task.PLAN, Task.FIX}
    reported = state[Review].readings[report.phase].uncounted_seats
    for seat in report.seats:
        has_read = seat.status in ("approved", "rejected") or (
            seat.status == "waiting" and seat.name in reported
        )
        status, task = _AT_REST[seat.word], tasks.get(seat.name)
        if seat.name in relayed:
            status = "waits for a reply", "paused"
        elif task in (Task.REVIEW, Task.VOTE) and activity.run == "stopped":
            status = "stopped", "wary"
        elif task in (Task.REVIEW, Task.VOTE):
            status = "reading" if task == Task.REVIEW else "voting", "busy"
        elif is_judging and has_read:
            # A vote may follow, so it has given no verdict.
            status = "has read", "idle"
        seats[seat.name] = status
    return seats
