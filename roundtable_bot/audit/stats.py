"""The figures of `stats`: the findings, failures, cost and agreement of each seat and model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from roundtable_bot.core.ledger import Cause, Spend, TurnEnded
from roundtable_bot.core.review.answers import PatchesRead, ReportsSalvaged, VotesCast
from roundtable_bot.core.review.findings import BLOCKING_STATUSES
from roundtable_bot.core.review.joining import Joins
from roundtable_bot.core.review.merging import ReportsMerged
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import ChangeSubmitted
from roundtable_bot.core.state import State, TopicKind
from roundtable_bot.log.codec import Line, LineError
from roundtable_bot.log.reader import Observer, Snapshot, TopicFiles, stray_message

# A seat's name, and the model that answered for it.
Seat = tuple[str, str]
OUTCOMES = ("fixed", "cleared", "dismissed", "open", "advisory")
_CHECK = "check"


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    spend: Spend = field(default_factory=Spend)

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.spend += other.spend

    def as_json(self) -> dict[str, Any]:
        counts, spend = self.counts, self.spend
        return {
            "raised": sum(counts[outcome] for outcome in OUTCOMES),
            **{name: counts[name] for name in (*OUTCOMES, "alone", "alone_fixed")},
            "turns": counts["turns"],
            "failed": counts["failed"],
            "failure_rate": _rate(counts["failed"], counts["turns"]),
            "cost_usd": round(spend.usd, 6),
            "tokens": spend.tokens,
            "unpriced_calls": spend.unpriced_calls,
        }


@dataclass
class Stats:
    topics: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    seats: defaultdict[Seat, Tally] = field(default_factory=lambda: defaultdict(Tally))
    models: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    # For two seats: how often both took a side on a finding, and how often it was the same side.
    compared: Counter[tuple[Seat, Seat]] = field(default_factory=Counter)
    agreed: Counter[tuple[Seat, Seat]] = field(default_factory=Counter)
    damaged: list[str] = field(default_factory=list)

    def add(self, other: "Stats") -> None:
        self.topics += other.topics
        self.verdicts.update(other.verdicts)
        self.compared.update(other.compared)
        self.agreed.update(other.agreed)
        for seat, tally in other.seats.items():
            self.seats[seat].add(tally)
        for model, tally in other.models.items():
            self.models[model].add(tally)

    def as_json(self) -> dict[str, Any]:
        rows = [{**_named(seat), **tally.as_json()} for seat, tally in sorted(self.seats.items())]
        return {
            "topics": self.topics,
            "verdicts": dict(sorted(self.verdicts.items())),
            "cost_usd": round(sum(tally.spend.usd for tally in self.seats.values()), 6),
            "seats": [row for row in rows if row["model"] != _CHECK],
            "checks": [row for row in rows if row["model"] == _CHECK],
            "models": [
                {"model": model, **tally.as_json()}
                for model, tally in sorted(self.models.items())
                if model != _CHECK
            ],
            "agreement": [
                {
                    "seats": list(map(_named, pair)),
                    "compared": compared,
                    "agreed": self.agreed[pair],
                    "rate": _rate(self.agreed[pair], compared),
                }
                for pair, compared in sorted(self.compared.items())
            ],
            "damaged": self.damaged,
        }


def stats_of(logs: Sequence[Snapshot]) -> Stats:
    total, seen, counted = Stats(), set(), []
    # By topic: how many of its events there were, each time that a renamed branch copied them.
    copies: defaultdict[str, set[int]] = defaultdict(set)
    for snapshot in logs:
        total.damaged += map(stray_message, snapshot.strays)
        for topic in snapshot.topics.values():
            # A local log that was pushed and fetched again holds the same topics twice.
            if (content := (topic.id, *topic.blobs.values(), *topic.strays)) in seen:
                continue
            seen.add(content)
            try:
                state, stats = _count(topic)
            except LineError as damage:
                total.damaged.append(f"{topic.id}: {damage}")
                continue
            if state.kind == TopicKind.PRECEDENTS:
                continue
            taken_back = {count for source, count in state[Joins].copied if source == topic.id}
            counted.append((topic, stats, taken_back))
            for source, count in state[Joins].copied:
                copies[source].add(count)
    for topic, stats, taken_back in counted:
        # What a renamed branch took along counts there.
        copied = max(copies[topic.id] - taken_back, default=0)
        total.add(_count(topic, copied)[1] if copied else stats)
    return total


def _count(topic: TopicFiles, skipped: int = 0) -> tuple[State, Stats]:
    """Leaves out the first `skipped` events, and the findings that they raised."""
    counter = _TopicCounter(skipped)
    state, gate = topic.replay(counter)
    if gate and counter.stats.topics:
        counter.stats.verdicts[gate.verdict] += 1
    return state, counter.stats


class _TopicCounter(Observer):
    def __init__(self, skipped: int) -> None:
        self.stats = Stats(topics=int(not skipped))
        self.skipped, self.left_out = skipped, set[str]()
        # The model of each seat's last turn. A turn's answer is the line after it.
        self.model_of: dict[str, str] = {}
        self.author_of: dict[str, Seat] = {}
        self.raisers: defaultdict[str, set[Seat]] = defaultdict(set)
        # The side that each seat took on a finding, for each time that the change was read.
        self.sides: defaultdict[tuple[str, int], dict[Seat, str]] = defaultdict(dict)

    def before(self, state: State, line: Line) -> None:
        is_counted = line.end.seq > self.skipped
        if line.end.seq == self.skipped + 1:
            self.left_out = set(state[Review].findings)
        match event := line.event:
            case ChangeSubmitted() if is_counted:
                self.stats.topics = 1
            case TurnEnded():
                self.model_of[event.seat] = event.model
                if is_counted:
                    self._count_turn(event)
            case PatchesRead(_, seat, _, reports) | ReportsSalvaged(_, seat, _, reports):
                first = state[Review].reports + 1
                for number in range(first, first + len(reports)):
                    self.author_of[f"R{number}"] = (seat, self.model_of[seat])
            case ReportsMerged(_, groups):
                for group in groups:
                    assert group.finding
                    authors = {self.author_of[label] for label in group.reports}
                    self.raisers[group.finding] |= authors
                    self.sides[group.finding, state[Review].epoch] |= dict.fromkeys(
                        authors, "uphold"
                    )
            case VotesCast(seat, votes):
                voter = (seat, self.model_of[seat])
                for vote in votes:
                    self.sides[vote.finding, state[Review].epoch][voter] = vote.vote

    def _count_turn(self, ended: TurnEnded) -> None:
        # A turn that the budget or a person stopped says nothing about the seat.
        stopped = ended.stopped_by_budget or ended.cause == Cause.INTERRUPTED
        counts = Counter() if stopped else Counter(turns=1, failed=int(ended.error is not None))
        self.stats.seats[ended.seat, ended.model].add(Tally(counts, ended.spend))
        self.stats.models[ended.model].add(Tally(counts, ended.spend))

    def finish(self, state: State, last: Line) -> None:
        review, stats = state[Review], self.stats
        if last.end.seq <= self.skipped:
            return
        for finding in (each for each in review.findings.values() if each.id not in self.left_out):
            status = finding.status(review.current)
            seats = {(finding.check, _CHECK)} if finding.check else self.raisers[finding.id]
            names, models = {name for name, _ in seats}, {model for _, model in seats}
            outcome = "open" if status in BLOCKING_STATUSES else status
            for seat in seats:
                _count_finding(stats.seats[seat], outcome, alone=len(names) == 1)
            for model in models:
                _count_finding(stats.models[model], outcome, alone=len(models) == 1)
        for (name, _), sides in self.sides.items():
            # Advice gets no vote, so on advice two seats could only ever agree.
            if name in self.left_out or not review.findings[name].blocks(review.current):
                continue
            for one, other in combinations(sorted(sides), 2):
                if one[0] != other[0]:
                    stats.compared[one, other] += 1
                    stats.agreed[one, other] += sides[one] == sides[other]


def _count_finding(tally: Tally, outcome: str, *, alone: bool) -> None:
    tally.counts[outcome] += 1
    tally.counts["alone"] += alone
    tally.counts["alone_fixed"] += alone and outcome == "fixed"


def _named(seat: Seat) -> dict[str, str]:
    return {"seat": seat[0], "model": seat[1]}


def _rate(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
