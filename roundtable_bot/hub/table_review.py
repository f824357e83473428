"""Has the configured seats review a table's submission, and posts their votes at the table.

It is the review that `local` runs, in a topic of its own for each phase of the table.
"""

from contextlib import suppress
from dataclasses import replace

from filelock import FileLock

from roundtable_bot.change import snapshot
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.history import is_ancestor
from roundtable_bot.change.model import Change
from roundtable_bot.core.review.gate import phase_gates
from roundtable_bot.core.review.submission import PLANNING
from roundtable_bot.core.table.inputs import LONGEST_MESSAGE
from roundtable_bot.core.table.members import NotFound
from roundtable_bot.core.table.messages import PostSeatVotes, SeatVote
from roundtable_bot.core.table.state import Table
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.tables import review_topics, table_topic
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.render import render
from roundtable_bot.reviews.cover_letter import CoverLetter
from roundtable_bot.reviews.job import ReviewJob, prepare_review
from roundtable_bot.reviews.local import branch_topic, trusted_base_for
from roundtable_bot.reviews.local_plans import local_request
from roundtable_bot.reviews.plan_files import find_plan, is_plan, name_meant, plans_in
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.reviews.plan_selection import PlanRequest
from roundtable_bot.reviews.report import ReviewReport
from roundtable_bot.reviews.review import review
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.seating import HOW_TO_SEAT


def trusted_base_of(hub: Hub) -> TrustedBase:
    """Read afresh for each run, from the default branch: never from the work under review."""
    return trusted_base_for(hub.checkout(), None, hub.environ, hub.config)[1]


def review_submission(hub: Hub, name: str) -> None:
    """Raises filelock.Timeout if another server is at it.

    The review's own claims would let two servers share its turns, but each would then have a whole
    budget, and try again what failed in the other.
    """
    lock = FileLock(hub.tables.folder / f"{table_topic(name)}.lock", blocking=False)
    # A run that is cancelled ends as if by Ctrl-C. A table may be deleted at any time.
    with lock, suppress(KeyboardInterrupt, NotFound):
        with hub.tables.lock:
            # A copy, since the table may move on during the review.
            table = replace(hub.tables.get(name))
            seats = table.pending_seats
        if not seats:
            return
        try:
            votes = _run_review(hub, table, seats)
        except (RoundtableError, OSError) as error:
            votes = [SeatVote(seat, "failed", str(error)) for seat in seats]
        finally:
            if all(each.id != table.id for each in hub.tables.all()):
                # What the run wrote after the deletion has put its review back on the page.
                hub.hide_reviews(review_topics(table))
        # A seat that the server's end cut short has not failed: the next server takes its turn.
        if not hub.runs.stopping.is_set():
            votes = [replace(v, text=hub.masker.mask(v.text)[:LONGEST_MESSAGE]) for v in votes]
            hub.tables.submit(name, PostSeatVotes(table.current.submission.id, votes))


def _run_review(hub: Hub, table: Table, seats: list[str]) -> list[SeatVote]:
    # Not the tables' store, whose lock every agent's call waits for.
    store = Store(hub.checkout(), masker=hub.masker)
    journal = Journal(store, review_topics(table)[len(table.approved_before)])
    job = _prepare(hub, table, journal)
    # A seat that is slow on one submission must not hold up the review of the next.
    run = job.trusted.run(hub.runs.progress(lambda: hub.tables.awaits_review(table)))
    report = review(journal, job, run)
    report = replace(report, warnings=[*report.warnings, *job.plan_notes, *_no_code(job)])
    # The report lists the seats of one phase of the config, and a seat may have failed in another.
    gates = phase_gates(journal.state)
    reached = gates[: report.phases.index(report.phase) + 1]
    results = [result for gate in reached for result in gate.seats]
    errors = {result.name: result.error for result in results if result.error}
    on_panel = {result.name for result in results}
    return [_vote(report, seat, errors.get(seat), seat in on_panel) for seat in seats]


def _no_code(job: ReviewJob) -> list[str]:
    """An approval of the planner's account alone must not pass for one of the work."""
    if PLANNING in job.phases or job.pieces.keys() != {job.cover_path}:
        return []
    return [
        "The seats read no code, only the submission: the server's working tree has no other "
        "change to read. Work in another checkout, or on the default branch before the panel was "
        "seated, is not reviewed."
    ]


def _vote(report: ReviewReport, seat: str, error: str | None, on_panel: bool) -> SeatVote:
    """Every seat votes as the gate does, so no quorum of seats can pass what it blocks."""
    text = render(
        "hub/seat-message.md", report=report, seat=seat, on_panel=on_panel, how_to_seat=HOW_TO_SEAT
    ).strip()
    if report.verdict == "changes_requested":
        return SeatVote(seat, "REJECTION", text)
    if error:
        return SeatVote(seat, "failed", f"{error}\n\n{text}")
    return SeatVote(seat, "APPROVAL" if report.verdict == "approved" else "withheld", text)


def _prepare(hub: Hub, table: Table, journal: Journal) -> ReviewJob:
    trusted, repository, round = trusted_base_of(hub), hub.checkout(), table.current
    if any(seat.is_relay for seat in trusted.config.seats or ()):
        raise UsageError("A relay seat cannot sit at a table. Have its agent join as a reviewer.")
    # The panel may have been seated after the submission, which then has no snapshot.
    head = round.head or snapshot.uncommitted(repository)
    letter = CoverLetter(round.submission.content, round.submission.phase.lower() == PLANNING)
    description = render(
        "hub/review-description.md",
        name=table.name,
        task=table.description,
        phase=round.submission.phase,
        approved=table.approved_before,
        # The seats' own findings come back in the review's vote.
        objections=[vote for vote in round.earlier_objections if vote.sender not in table.seats],
    )
    if letter.is_plan:
        # No diff, but the seats' tools still read the working tree.
        base, request = head, PlanRequest()
    else:
        base, request = _diff_base(table, trusted, head), _plan(trusted, head, letter, journal)
    return prepare_review(trusted, head, description, base=base, request=request, cover=letter)


def _diff_base(table: Table, trusted: TrustedBase, head: str) -> str:
    """The default branch or, if the work is committed on it, its tip when the panel was seated."""
    assert table.base
    repository, tip = trusted.base.repository, trusted.base.commit
    on_default_branch = is_ancestor(repository, f"{head}^", tip)
    if tip == table.base or not (on_default_branch and repository.resolve(table.base)):
        return tip
    since_seated = read_change(repository, table.base, tip)
    # A plan that was merged meanwhile is not part of the work.
    if is_plan(since_seated):
        return tip
    # An edit that undoes one of those commits would show in no diff from the older base.
    if both := _paths(since_seated) & _paths(read_change(repository, tip, head)):
        raise UsageError(
            f"{min(both)} has changed on the default branch since the panel was seated, and has "
            "edits that are not committed. One diff cannot show both. Commit the edits and submit "
            "again, or seat the panel at a new topic."
        )
    return table.base


def _paths(change: Change) -> set[str]:
    return {path for file in change.files.values() for path in file.paths}


def _plan(trusted: TrustedBase, head: str, letter: CoverLetter, journal: Journal) -> PlanRequest:
    """The plan that `local` would hold the work to, or a merged one that the submission names."""
    branch = Journal(journal.store, branch_topic(trusted.base.repository)).read()
    request = local_request(
        trusted.base,
        head,
        None,
        branch=branch,
        work=journal.read(),
        is_default_base=True,
        may_drop=False,
    )
    # In an agent's prose, a line such as "Plan: unchanged" is not a wrong name.
    merged = plans_in(trusted.base)
    named = [word for word in names_in(letter.text) if find_plan(name_meant(word, merged), merged)]
    return replace(request, written=[*request.written, *named])
