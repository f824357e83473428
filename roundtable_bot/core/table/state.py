"""A table's state: its agents, its messages, the current round and its breakpoints."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from roundtable_bot.core.quorum import needed
from roundtable_bot.core.state import Part, TopicKind

TableStatus = Literal[
    "WAITING_FOR_INPUT",
    "IN_REVIEW",
    "REVISION_REQUESTED",
    "STALLED",
    "BREAKPOINT",
    "APPROVED",
    "COMPLETED",
]
MessageKind = Literal["PLAN", "REVISION", "REVIEW", "APPROVAL", "REJECTION", "CHAT", "SYSTEM"]
BreakpointStatus = Literal["IN_REVIEW", "APPROVED", "COMPLETED"]
Policy = Literal["all", "majority", "any_one"]
Ending = Literal["approved", "rejected", "timed_out", "seats_failed"]

MESSAGE_KINDS: tuple[MessageKind, ...] = get_args(MessageKind)
BREAKPOINT_STATUSES: tuple[BreakpointStatus, ...] = get_args(BreakpointStatus)
POLICIES: tuple[Policy, ...] = get_args(Policy)
SUBMISSIONS: tuple[MessageKind, ...] = ("PLAN", "REVISION")
VERDICTS: tuple[MessageKind, ...] = ("APPROVAL", "REJECTION", "REVIEW")
PLANNER, REVIEWER, SYSTEM = "planner", "reviewer", "system"


@dataclass(frozen=True, slots=True)
class TableMessage:
    id: int
    sender: str
    role: str
    kind: MessageKind
    phase: str
    round: int
    content: str
    at: float
    # A vote that came after its round had ended.
    is_late: bool = False


@dataclass(frozen=True, slots=True)
class Milestone:
    """A step that sends the agents no message, such as a release. The page shows it as a line."""

    after_message: int
    text: str
    at: float


@dataclass(slots=True)
class Agent:
    name: str
    role: str
    joined_at_round: int
    registered_at: float
    # One of the config's seats: the hub posts its votes, and it cannot leave.
    configured: bool = False
    auto_pilot: bool = False
    spoke_at: float = 0.0


@dataclass(slots=True)
class Round:
    number: int
    submission: TableMessage
    # The working tree when it was submitted, if configured seats are to read it.
    head: str | None
    # The votes against the submission before this one.
    earlier_objections: Sequence[TableMessage]
    voters: list[str] = field(default_factory=list)
    # Each voter's latest verdict, and all verdicts in order. Both include late ones.
    votes: dict[str, TableMessage] = field(default_factory=dict)
    verdicts: list[TableMessage] = field(default_factory=list)
    failed: set[str] = field(default_factory=set)
    deadline: float | None = None
    released: set[BreakpointStatus] = field(default_factory=set)
    ending: Ending | None = None

    @property
    def approvals(self) -> int:
        return sum(vote.kind == "APPROVAL" and not vote.is_late for vote in self.votes.values())

    @property
    def objections(self) -> list[TableMessage]:
        return [vote for vote in self.votes.values() if vote.kind != "APPROVAL"]

    @property
    def pending(self) -> list[str]:
        return [name for name in self.voters if name not in self.votes and name not in self.failed]


@dataclass(frozen=True, slots=True)
class Pause:
    before: BreakpointStatus
    # The message that announced it, so that a release is for this pause and no later one.
    notice: int


class Table(Part):
    kind = TopicKind.TABLE

    is_open: bool = False
    id: int = 0
    name: str = ""
    description: str | None = None
    policy: Policy = "all"
    timeout_seconds: int = 0
    phases: tuple[str, ...] = ()
    created_at: float = 0.0
    status: TableStatus = "WAITING_FOR_INPUT"
    phase_index: int = 0
    round: Round | None = None
    # What each finished phase approved.
    approved: list[TableMessage] = field(default_factory=list)
    agents: dict[str, Agent] = field(default_factory=dict)
    # The base branch's tip when the panel was seated. Work committed on it since is reviewed.
    base: str | None = None
    messages: list[TableMessage] = field(default_factory=list)
    milestones: list[Milestone] = field(default_factory=list)
    latest_by_role: dict[str, TableMessage] = field(default_factory=dict)
    # Outlives a deletion, so that no id is given twice.
    last_message_id: int = 0
    breakpoints: set[BreakpointStatus] = field(default_factory=set)
    pause: Pause | None = None

    @property
    def phase(self) -> str:
        return self.phases[self.phase_index]

    @property
    def progress(self) -> str:
        return f"{self.phase_index + 1} of {len(self.phases)}"

    @property
    def round_number(self) -> int:
        return self.round.number if self.round else 0

    @property
    def current(self) -> Round:
        assert self.round
        return self.round

    @property
    def planner(self) -> str | None:
        return next((a.name for a in self.agents.values() if a.role == PLANNER), None)

    @property
    def needed(self) -> int:
        return needed(self.policy, len(self.current.voters))

    @property
    def seats(self) -> set[str]:
        return {name for name, agent in self.agents.items() if agent.configured}

    @property
    def pending_seats(self) -> list[str]:
        """Configured seats that have yet to vote. Their votes count as late once the round ends."""
        if not self.round or self.status == "COMPLETED":
            return []
        return [name for name in self.round.pending if name in self.seats]

    @property
    def approving_seats(self) -> list[str]:
        """Configured seats whose approval counts, in a round that has not yet ended its phase."""
        if not self.round or self.status not in ("IN_REVIEW", "BREAKPOINT"):
            return []
        approvals = (v for v in self.round.votes.values() if v.kind == "APPROVAL" and not v.is_late)
        return [vote.sender for vote in approvals if vote.sender in self.seats]

    @property
    def approved_before(self) -> list[TableMessage]:
        """The approved submissions of the phases before that of the current submission."""
        return [message for message in self.approved if message.id < self.current.submission.id]

    def add_milestone(self, text: str, at: float) -> None:
        self.milestones.append(Milestone(self.last_message_id, text, at))

    def since(self, message_id: int) -> list[TableMessage]:
        return self.messages[bisect_right(self.messages, message_id, key=lambda m: m.id) :]
