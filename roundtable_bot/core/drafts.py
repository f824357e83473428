"""Plans and fixes that the planner is asked for, and its drafts. They do not affect the gate."""

from collections.abc import Sequence
from dataclasses import field
from typing import Literal

from roundtable_bot.core.state import Command, Event, Part, State, Task, TopicKind, Turn
from roundtable_bot.core.text import Name


class DraftRequested(Event):
    """The planner was asked for a plan or a fix."""

    id: Name
    task: Literal["plan", "fix"]
    seat: Name
    round: int
    # A plan's goal and a maintainer's guidance, and the findings that the draft is to answer.
    goal: str = ""
    guidance: str = ""
    findings: tuple[Name, ...] = ()

    def apply(self, state: State) -> None:
        drafts = state.edit(Drafts)
        drafts.latest = self
        drafts.goal = self.goal or drafts.goal


class Drafted(Event):
    """The plan or fix that the planner wrote."""

    id: Name
    text: str
    summary: str = ""
    # A fix as it was committed. The log masks secrets, so its text alone may no longer apply.
    commit: Name | None = None

    def apply(self, state: State) -> None:
        state.edit(Drafts).written[self.id] = self


class Drafts(Part):
    kind = TopicKind.DRAFTS

    goal: str = ""
    latest: DraftRequested | None = None
    written: dict[str, Drafted] = field(default_factory=dict)

    def open_turns(self, state: State) -> Sequence[Turn]:
        asked = self.latest
        if asked is None or asked.id in self.written:
            return ()
        return [Turn(asked.id, Task(asked.task), asked.seat, asked.round, about=asked.findings)]


class RequestDraft(Command):
    request: DraftRequested

    def decide(self, state: State, now: float) -> Sequence[Event]:
        drafts = state[Drafts]
        already = drafts.latest is not None and drafts.latest.id == self.request.id
        return [] if already or self.request.id in drafts.written else [self.request]
