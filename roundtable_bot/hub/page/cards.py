"""The summary card of a topic on the admin page: its title, status and progress."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.drafts import Drafts
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State, TopicKind
from roundtable_bot.core.table.state import Table
from roundtable_bot.core.table.topics import is_hidden
from roundtable_bot.core.talk.protocol import Talk
from roundtable_bot.core.text import counted
from roundtable_bot.reviews.report import report_of

Tone = Literal["good", "bad", "busy", "paused", "idle"]

_TONES: dict[str, Tone] = {
    "approved": "good",
    "nothing to review": "good",
    "completed": "good",
    "concluded": "good",
    "merged": "good",
    "in review": "busy",
    "talking": "busy",
    "drafting": "busy",
    "breakpoint": "paused",
    "revision requested": "bad",
    "changes requested": "bad",
    "merged past the gate": "bad",
    "incomplete": "bad",
    "unreadable": "bad",
}


@dataclass(frozen=True, slots=True)
class Card:
    topic: str
    kind: str
    title: str
    status: str
    updated_at: float = 0.0
    description: str = ""
    phases: Sequence[str] = ()
    phase_index: int = 0
    facts: Sequence[str] = ()

    @property
    def tone(self) -> Tone:
        return _TONES.get(self.status, "idle")

    @property
    def is_finished(self) -> bool:
        return self.tone == "good" or self.status == "merged past the gate"

    def matches(self, search: str) -> bool:
        text = f"{self.title} {self.kind} {self.status} {self.description}".casefold()
        return all(word in text for word in search.casefold().split())


def card_of(state: State) -> Card | None:
    """None for a topic that was deleted, or that is only bookkeeping."""
    match None if is_hidden(state) else state.kind:
        case TopicKind.TABLE if state[Table].is_open:
            return _table(state)
        case TopicKind.REVIEW if state[Review].submission:
            return _review(state)
        case TopicKind.TALK:
            return _talk(state)
        case TopicKind.DRAFTS if state[Drafts].latest:
            status = "drafting" if state[Ledger].claims else "incomplete"
            goal = state[Drafts].goal
            return Card(state.topic, "plan", state.topic, status, state.updated_at, goal)
    return None


def _table(state: State) -> Card:
    table = state[Table]
    facts = (
        f"round {table.round_number}",
        counted(len(table.agents), "agent"),
        counted(len(table.messages), "message"),
    )
    return Card(
        state.topic,
        "table",
        table.name,
        table.status.lower().replace("_", " "),
        state.updated_at,
        table.description or "",
        table.phases,
        table.phase_index,
        facts,
    )


def _review(state: State) -> Card:
    report, merge = report_of(state), state[Review].merge
    status = "nothing to review" if report.nothing_to_review else report.verdict.replace("_", " ")
    if merge:
        status = "merged past the gate" if merge.bypass else "merged"
    elif state[Ledger].claims:
        status = "in review"
    tally = f"{report.quorum.approvals} of {report.quorum.seats} approve"
    facts = (
        *(() if report.nothing_to_review else (tally,)),
        *((report.caveat,) if report.caveat else ()),
        counted(len(report.findings), "finding"),
        *((f"{len(report.to_read)} to read",) if report.to_read else ()),
        counted(len(report.files), "file"),
    )
    return Card(
        state.topic,
        "plan" if report.phase == "planning" else "review",
        state.topic,
        status,
        state.updated_at,
        state[Drafts].goal or report.summary,
        report.phases,
        report.phases.index(report.phase),
        facts,
    )


def _talk(state: State) -> Card:
    talk = state[Talk]
    assert talk.agenda
    messages = talk.messages
    concluded = not talk.floor and messages and not messages[-1].error
    status = "talking" if state[Ledger].claims else "concluded" if concluded else "incomplete"
    facts = (counted(len(talk.agenda.speakers), "seat"), counted(len(messages), "message"))
    title = " ".join(talk.agenda.question[:1000].split())
    title = title if len(title) <= 140 else f"{title[:139]}…"
    return Card(state.topic, talk.agenda.form.kind, title, status, state.updated_at, facts=facts)
