"""Merging a round's reports into findings, and dropping advice that was not raised again.

The log stores the outcome of a merge, so the matcher may change between releases.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.matching import groups as matching
from roundtable_bot.core.quorum import needed
from roundtable_bot.core.reports import Place, Report, rank
from roundtable_bot.core.review.appeals import Appeals
from roundtable_bot.core.review.bindings import dismissal_covers
from roundtable_bot.core.review.findings import BLOCKING_STATUSES, Finding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Panel, Submission
from roundtable_bot.core.review.turns import blind_turns
from roundtable_bot.core.state import Event, InvalidEvent, State
from roundtable_bot.core.text import Name

# The moderator's turn and the merge after it ask the same. The arguments are immutable values.
_grouped = lru_cache(maxsize=1)(matching.group)


@dataclass(frozen=True, slots=True)
class Group:
    """Labels of pending reports that are one defect. The first is the one to show."""

    finding: Name | None
    reports: tuple[str, ...]


class ReportsMerged(Event):
    """Which reports make which finding."""

    phase: Name
    groups: tuple[Group, ...]

    def validate(self, state: State) -> None:
        review = state[Review]
        pending, new_ids = review.readings[self.phase].pending, fresh_ids(review)
        if dropped := pending.keys() - (label for group in self.groups for label in group.reports):
            raise InvalidEvent(f"is a merge that drops the report {min(dropped)}")
        known = {found.id for found in review.findings_in(self.phase) if not found.check}
        for group in self.groups:
            if group.finding not in known and group.finding != next(new_ids):
                raise InvalidEvent(f"puts reports into {group.finding}, which cannot take them")
            found = review.findings.get(group.finding or "")
            if found and found.dismissal and review.current.format > 1:
                reports = (pending[label] for label in group.reports)
                if not all(dismissal_covers(found, report, review.current) for report in reports):
                    raise InvalidEvent(f"hides a report behind the dismissal of {found.id}")

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        reading = review.readings[self.phase]
        for group in self.groups:
            reports = [reading.pending.pop(label) for label in group.reports]
            assert group.finding
            if group.finding not in review.findings:
                finding = Finding(group.finding, self.phase, reports[0], reports[0].place)
                finding.raised_at = review.version
                review.findings[finding.id] = finding
            finding = review.findings[group.finding]
            appeal = state[Appeals].current(review, finding)
            was_voted = finding.is_fully_voted(review.current)
            _join(finding, reports, review.current)
            if appeal and not was_voted:
                state.edit(Appeals).move_to_ballot(appeal, review, finding)
            read_in = [reading.read_in.pop(label) for label in group.reports]
            finding.epoch, finding.read_in = review.epoch, read_in[0]
        reading.joined = ()


def _join(finding: Finding, reports: Sequence[Report], submission: Submission) -> None:
    reopens = bool(finding.wordings) and finding.status(submission) in ("cleared", "fixed")
    if reopens:
        finding.reopen()
        finding.proof.reconsider(submission)
        finding.carried, finding.blocked_earlier, finding.wordings = False, False, []
    if reopens or finding.outdated:
        finding.lead_report, finding.place, finding.outdated = reports[0], reports[0].place, False
    finding.upheld_blob = finding.place.blob
    _discard_outdated_votes(finding, reports, submission)
    known = {(w.source, w.severity, w.title, w.body) for w in finding.wordings}
    finding.wordings += [r for r in reports if (r.source, r.severity, r.title, r.body) not in known]
    for report in reports:
        before = finding.raised_by.get(report.source, report.severity)
        finding.raised_by[report.source] = max(before, report.severity, key=rank)
    finding.ballot += 1


def _discard_outdated_votes(
    finding: Finding, reports: Sequence[Report], submission: Submission
) -> None:
    """A refutation or a lower rating answered the wordings that there were then."""
    if finding.votes and submission.format > 1:
        if finding.is_fully_voted(submission) and finding.status(submission) in BLOCKING_STATUSES:
            # It blocks in spite of them, so voting again would only be a free appeal.
            return
        if any(submission.can_block(report.severity, finding.place.path) for report in reports):
            finding.discard_lower_votes(submission)
            return
        if finding.is_lowered(submission):
            return
    finding.votes = {seat: v for seat, v in finding.votes.items() if v.vote == "uphold"}


class CheckCounted(Event):
    """A check's reports become findings, with these ids. Its other findings are closed."""

    check: Name
    findings: tuple[Name, ...]

    def validate(self, state: State) -> None:
        review = state[Review]
        if self.findings != check_finding_ids(review, self.check, fresh_ids(review)):
            raise InvalidEvent(f"miscounts what {self.check} reported")

    def apply(self, state: State) -> None:
        review = state.edit(Review)
        submission = review.current
        for finding in review.findings.values():
            if finding.check == self.check:
                finding.closed = finding.closed or finding.obsolete_status(submission)
        phase = submission.panels[0].phase
        for name, report in zip(self.findings, review.check_reports.pop(self.check), strict=True):
            fresh = Finding(name, phase, report, report.place, self.check, [report])
            fresh.upheld_blob = report.place.blob
            if before := review.findings.get(name):
                fresh.replies = before.replies
                if submission.format == 1 or dismissal_covers(before, report, submission):
                    fresh.dismissal = before.dismissal
            review.findings[name] = fresh


def check_finding_ids(review: Review, check: str, new_ids: Iterator[str]) -> tuple[str, ...]:
    """A finding id for each report of a check: the one on its lines, or with its key, or new."""
    reports = review.check_reports[check]
    free = {found.id: found for found in review.findings.values() if found.check == check}
    names: dict[int, str] = {}
    if review.current.format > 1:
        placed: dict[Hashable, deque[str]] = {}
        for found in sorted(free.values(), key=lambda f: bool(f.closed)):
            placed.setdefault(_identity(found.lead_report, found.place), deque()).append(found.id)
        for index, report in enumerate(reports):
            if same := placed.get(_identity(report, report.place)):
                names[index] = free.pop(same.popleft()).id
    by_key = {found.lead_report.key: found for found in free.values()}
    for index, report in enumerate(reports):
        known = None if index in names else by_key.pop(report.key, None)
        if known and known.dismissal and review.current.format > 1:
            known = known if dismissal_covers(known, report, review.current) else None
        names[index] = names.get(index) or (known.id if known else next(new_ids))
    return tuple(names[index] for index in range(len(reports)))


def _identity(report: Report, place: Place) -> Hashable:
    return report.rule, report.title, place.path, place.line, place.end_line or place.line


def fresh_ids(review: Review) -> Iterator[str]:
    return (f"F{number}" for number in count(len(review.findings) + 1))


def merge_when_ready(state: State) -> list[Event]:
    """Merge once nobody is still reading, so that ids do not depend on who was quickest."""
    review, ledger = state[Review], state[Ledger]
    panels = review.current.panels
    return merge(
        review, [p for p in panels if not ledger.without_failed(blind_turns(review, ledger, p))]
    )


def merge(review: Review, panels: Iterable[Panel]) -> list[Event]:
    events: list[Event] = []
    ids = fresh_ids(review)
    for panel in panels:
        if review.readings[panel.phase].pending:
            groups = _with_moderator_joins(review, panel.phase, candidates(review, panel.phase))
            named = tuple(Group(group.finding or next(ids), group.reports) for group in groups)
            events.append(ReportsMerged(panel.phase, named))
        if panel is review.current.panels[0]:
            for check in sorted(review.check_reports):
                events.append(CheckCounted(check, check_finding_ids(review, check, ids)))
    return events


def candidates(review: Review, phase: str) -> list[Group]:
    """The pending reports as code groups them, most severe first. New defects have no id yet."""
    pending = review.readings[phase].pending
    labels = sorted(pending, key=lambda label: _sort_key(pending[label]))
    known = [f for f in review.findings_in(phase) if not f.check]

    # A report about an acceptance criterion has a key, which says exactly what it is.
    keyed: dict[str | None, list[str]] = {}
    for label in labels:
        keyed.setdefault(pending[label].key, []).append(label)
    free = keyed.pop(None, [])
    by_key = {finding.lead_report.key: finding.id for finding in known}
    groups = [(by_key.get(key), members) for key, members in keyed.items()]

    known = [finding for finding in known if finding.lead_report.key is None]
    reports = {label: pending[label] for label in free}
    groups += _take_dismissed(reports, [f for f in known if f.dismissal], review.current)
    groups += _matched(reports, [f for f in known if not f.dismissal])

    groups.sort(key=lambda group: min(_sort_key(pending[label]) for label in group[1]))
    for _, members in groups:
        best = matching.representative([pending[label] for label in members])
        members.insert(0, members.pop(best))
    return [Group(finding, tuple(members)) for finding, members in groups]


def _matched(
    reports: dict[str, Report], known: list[Finding]
) -> list[tuple[str | None, list[str]]]:
    labels = list(reports)
    wordings = tuple(tuple(replace(w, place=f.place) for w in f.wordings) for f in known)
    return [
        (known[at].id if at < len(known) else None, [labels[index] for index in indexes])
        for at, indexes in enumerate(_grouped(tuple(reports.values()), wordings))
        if indexes
    ]


def _take_dismissed(
    reports: dict[str, Report], dismissed: list[Finding], submission: Submission
) -> list[tuple[str | None, list[str]]]:
    """Take out of `reports` those that only repeat a dismissed finding."""
    by_id, groups = {finding.id: finding for finding in dismissed}, []
    for name, labels in _matched(reports, dismissed) if dismissed else ():
        if name is not None:
            covered = [
                label
                for label in labels
                if dismissal_covers(by_id[name], reports[label], submission)
            ]
            groups += [(name, covered)] if covered else []
            for label in covered:
                del reports[label]
    return list(groups)


def _sort_key(report: Report) -> tuple[int, str, int, str, str, str]:
    place = report.place
    where = (place.path or "", place.line or 0)
    return (-rank(report.severity), *where, report.source, report.title, report.body)


def _with_moderator_joins(review: Review, phase: str, groups: list[Group]) -> list[Group]:
    """Add the moderator's joins. It cannot hide a new defect in a dismissed finding."""
    named = {group.finding or group.reports[0]: group for group in groups}
    # Nothing is joined to a check's finding or a missed criterion, which have keys.
    joinable = {
        f.id for f in review.findings_in(phase) if not (f.check or f.lead_report.key or f.dismissal)
    }
    pending = review.readings[phase].pending
    keyless = {label for label, report in pending.items() if not report.key}
    for names in review.readings[phase].joined:
        new = [name for name in dict.fromkeys(names) if name in named and name in keyless]
        target = next((name for name in names if name in joinable), new[0] if new else None)
        for name in new:
            if target and name != target:
                kept = named.get(target, Group(target, ()))
                named[target] = Group(kept.finding, kept.reports + named.pop(name).reports)
    return list(named.values())


class AdviceDropped(Event):
    """Advice gets no vote. It is cleared when its file is read again and nobody raises it."""

    findings: tuple[Name, ...]

    def validate(self, state: State) -> None:
        if [self] != drop_stale_advice(state[Review]):
            raise InvalidEvent("drops a finding that stands")

    def apply(self, state: State) -> None:
        for name in self.findings:
            state.edit(Review).findings[name].closed = "cleared"


def drop_stale_advice(review: Review) -> list[Event]:
    if review.submission is None or review.current.format == 1 or review.unmerged:
        return []
    names = tuple(name for panel in review.current.panels for name in _stale_advice(review, panel))
    return [AdviceDropped(names)] if names else []


def _stale_advice(review: Review, panel: Panel) -> Iterator[str]:
    submission, reading = review.current, review.readings[panel.phase]
    advice = [
        found
        for found in review.findings.values()
        if found.epoch < review.epoch and submission.panel(found.phase) is panel
        if not found.check and found.status(submission) == "advisory"
        # What a vote lowered, it also found real. Only another vote clears that.
        if not found.blocks(submission) and not found.proof.holds(submission)
    ]
    if not advice or not submission.readable:
        return
    # What each seat has read in this round, not what it still counts as having read.
    fresh: dict[str, set[str]] = {seat: set() for seat in panel.names}
    for turn in reading.batches.values():
        if reading.read.get(turn.seat, set()).issuperset(turn.about):
            fresh[turn.seat].update(turn.about)
    for finding in advice:
        file = submission.readable.get(finding.place.path or "")
        pieces = file.piece_ids if file else submission.piece_ids
        readers = {seat for seat, read in fresh.items() if read.issuperset(pieces)}
        quorum = submission.quorum_for(panel, finding.place.path)
        has_quorum = len(readers) >= needed(quorum, len(fresh))
        if has_quorum and readers >= finding.raised_by.keys() & fresh.keys():
            yield finding.id
