"""A topic told from start to end, with what each event did to each finding."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from roundtable_bot.audit.descriptions import Detail, Told, tell
from roundtable_bot.audit.replay import Line, Watcher, replay
from roundtable_bot.audit.shelves import Topic
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State
from roundtable_bot.reviews.report import ReviewFinding, ReviewReport, report_of


@dataclass(frozen=True, slots=True)
class Entry:
    line: Line
    told: Told


@dataclass(frozen=True)
class Story:
    topic: Topic
    kind: str
    state: State
    entries: list[Entry]
    # None unless the topic is a review.
    report: ReviewReport | None
    # Set if the story is that of one finding.
    finding: ReviewFinding | None = None

    @cached_property
    def by_finding(self) -> dict[str, list[Entry]]:
        """For each finding, what was said of it and the turning points since it was raised."""
        stories: dict[str, list[Entry]] = {}
        for entry in self.entries:
            told, details = entry.told, defaultdict(list)
            for detail in told.details:
                details[detail.finding].append(detail)
            for name in filter(None, {*details, *(stories if told.general else ())}):
                its_own = Told(told.headline, details.get(name, []))
                stories.setdefault(name, []).append(Entry(entry.line, its_own))
        return stories

    def about(self, name: str) -> "Story":
        wanted = self.state[Review].finding(name).id
        assert self.report
        view = next(found for found in self.report.findings if found.id == wanted)
        return replace(self, entries=self.by_finding[wanted], finding=view)


def story_of(topic: Topic) -> Story:
    teller = _Teller()
    replayed = replay(topic, teller)
    report = report_of(replayed.state) if replayed.gate else None
    return Story(topic, replayed.state.kind, replayed.state, teller.entries, report)


class _Teller(Watcher):
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.statuses: dict[str, str] = {}

    def before(self, state: State, line: Line) -> None:
        self.entries.append(Entry(line, tell(line, state[Review])))

    def after(self, state: State, line: Line) -> None:
        review, told = state[Review], self.entries[-1].told
        for name, finding in review.findings.items():
            was, status = self.statuses.get(name), finding.status(review.current)
            if status != was:
                change = f"was {was} and is now {status}" if was else f"is {status}"
                told.details.append(Detail(f"{name} {change}", finding=name))
                told.routine = False
                self.statuses[name] = status
