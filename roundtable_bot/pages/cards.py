"""The summary card of a topic: its title, status and progress."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from roundtable_bot.core.drafts import Drafts
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State, Task, TopicKind
from roundtable_bot.core.table.state import Table
from roundtable_bot.core.text import counted
from roundtable_bot.pages.checkout import Situation, plan_paths
from roundtable_bot.reviews.report import ReviewReport, report_of
from roundtable_bot.talks import report as talks

# "paused" waits for the reader, and "wary" has ended with something that they should know.
Tone = Literal["good", "bad", "busy", "paused", "wary", "idle"]

AWAITS_MERGE = "waits for your merge"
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
    "waiting": "paused",
    AWAITS_MERGE: "paused",
    "approved, with failures": "wary",
    "approved earlier": "wary",
    "no consensus": "wary",
    "few answered": "wary",
    "cut short": "wary",
    "revision requested": "bad",
    "changes requested": "bad",
    "merged past the gate": "bad",
    "incomplete": "bad",
    "stopped": "bad",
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
    # See `version_of`.
    version: str = ""
    is_outdated: bool = False

    @property
    def tone(self) -> Tone:
        return _TONES.get(self.status, "idle")

    @property
    def is_finished(self) -> bool:
        return self.tone in ("good", "wary") or self.status == "merged past the gate"

    @property
    def has_passed_all_phases(self) -> bool:
        return self.tone in ("good", "wary") or self.status == AWAITS_MERGE

    def matches(self, search: str) -> bool:
        text = f"{self.title} {self.topic} {self.kind} {self.status} {self.description}".casefold()
        return all(word in text for word in search.casefold().split())


def version_of(state: State) -> str:
    """Sent with each form, so that it cannot act on a newer table of that name, or a newer diff."""
    submission = state[Review].submission
    return submission.binding if submission else str(state[Table].id)


def card_of(state: State, situation: Situation) -> Card | None:
    """None for a table that was deleted, or a topic that is only bookkeeping."""
    match state.kind:
        case TopicKind.TABLE if state[Table].is_open:
            return _table(state)
        case TopicKind.REVIEW if state[Review].submission:
            return _review(state, situation)
        case TopicKind.TALK:
            return _talk(state, situation)
        case TopicKind.DRAFTS if state[Drafts].latest:
            run = situation.activity.run
            status = "drafting" if run == "running" else run or "incomplete"
            title, goal = state.topic.removeprefix("plan-"), state[Drafts].goal
            version = version_of(state)
            return Card(state.topic, "plan", title, status, state.updated_at, goal, version=version)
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
        version_of(state),
    )


def _review(state: State, situation: Situation) -> Card:
    report, name = report_of(state), situation.name
    tally = f"{report.approving} of {report.quorum.seats} approve"
    facts = (
        *(() if report.nothing_to_review or situation.activity.run else (tally,)),
        *(("the branch has changed since",) if situation.is_outdated else ()),
        *((report.caveat,) if report.caveat else ()),
        counted(len(report.findings), "finding"),
        *((f"{len(report.to_read)} to read",) if report.to_read else ()),
        counted(len(report.files), "file"),
    )
    prefix = "plan-" if name.startswith("plan-") else "branch-"
    return Card(
        state.topic,
        "plan" if report.phase == "planning" else "review",
        name.removeprefix(prefix) if name == state.topic else name,
        _review_status(state[Review], report, situation),
        state.updated_at,
        state[Drafts].goal or report.summary,
        report.phases if len(report.phases) > 1 else (),
        report.phases.index(report.phase),
        facts,
        version_of(state),
        situation.is_outdated,
    )


def _review_status(review: Review, report: ReviewReport, situation: Situation) -> str:
    activity = situation.activity
    if activity.run == "running":
        is_drafting = all(task in (Task.PLAN, Task.FIX) for _, task in activity.turns)
        return "drafting" if is_drafting else "in review"
    if review.merge or situation.plan_is_merged:
        bypass = review.merge.bypass if review.merge else report.verdict != "approved"
        return "merged past the gate" if bypass else "merged"
    if report.nothing_to_review:
        return "nothing to review"
    if report.verdict != "approved":
        return activity.run or report.verdict.replace("_", " ")
    if plan_paths(review) and not report.topic.startswith(("staged-", "uncommitted-")):
        return AWAITS_MERGE
    if situation.is_outdated:
        return "approved earlier"
    return "approved, with failures" if report.caveat else "approved"


def _talk(state: State, situation: Situation) -> Card:
    report = talks.report_of(state)
    assert report
    agenda, run = report.agenda, situation.activity.run
    status = "talking" if run == "running" else run or _talk_outcome(report)
    facts = (
        f"{_answered(report)} of {counted(len(agenda.speakers), 'seat')} answered",
        counted(len(report.rounds), "round"),
    )
    title = " ".join(agenda.question[:1000].split())
    title = title if len(title) <= 140 else f"{title[:139]}…"
    kind, version = agenda.form.kind, version_of(state)
    return Card(state.topic, kind, title, status, state.updated_at, facts=facts, version=version)


def _answered(report: talks.TalkReport) -> int:
    """In the last round that anybody spoke in."""
    rounds = [each for each in report.rounds if each.answers]
    return rounds[-1].answered if rounds else 0


def _talk_outcome(report: talks.TalkReport) -> str:
    agenda = report.agenda
    if not report.answers or (agenda.moderator and not report.synthesis):
        return "incomplete"
    if report.stop in ("budget", "moderator_failed"):
        return "cut short"
    answered, able = _answered(report), sum(not seat.absent for seat in agenda.speakers)
    is_alone = answered == 1 and len(agenda.speakers) > 1
    if report.stop == "too_few_answers" or is_alone or 2 * answered <= able:
        return "few answered"
    seeks_consensus = agenda.moderator and agenda.form.rulings != "never"
    return "no consensus" if seeks_consensus and report.stop != "agreed" else "concluded"
