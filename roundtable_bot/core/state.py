"""A topic's `State`, and the base classes of every protocol: `Event`, `Command` and `Part`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, TypeVar, cast, dataclass_transform

from roundtable_bot.errors import Refused

# The version of the log's lines, and of the rules under which a new change is reviewed.
FORMAT = 2
# Metadata for an event's field that is left out of the stored line while it has its default.
OMIT_IF_DEFAULT = {"omit_if_default": True}


class InvalidEvent(Refused):
    """`problem` continues "This event...", for `verify`. `refusal` is shown to a writer."""

    def __init__(self, problem: str, refusal: str | None = None) -> None:
        super().__init__(refusal or f"This {problem}.")
        self.problem = problem


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Frozen:
    """Makes every subclass a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        # `dataclass` compiles each method that it writes, at start-up. So these are shared.
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class Event(_Frozen):
    """A past fact. Its class name and fields are the log's format, so they never change."""

    def apply(self, state: "State") -> None:
        raise NotImplementedError

    def validate(self, state: "State") -> None:
        """Raise InvalidEvent if the rules do not allow it in this state. See `Validator`."""

    def if_late(self, state: "State") -> Sequence["Event"]:
        """The events to keep in place of this answer if its turn is no longer open."""
        return ()


class Command(_Frozen):
    """A request to change a topic. `decide` returns its events, and never changes the state."""

    def decide(self, state: "State", now: float) -> Sequence[Event]:
        raise NotImplementedError


class Task(StrEnum):
    """What a turn is for. The values are stored in the log and sent to command seats."""

    REVIEW = "review"
    CHECK = "check"
    MERGE = "merge"
    VOTE = "vote"
    PROVE = "prove"
    RERUN = "rerun"
    PLAN = "plan"
    FIX = "fix"
    SPEAK = "speak"
    MODERATE = "moderate"


@dataclass(frozen=True, slots=True)
class Turn:
    """One piece of work for one seat or check. The id stays the same until the work is done."""

    id: str
    task: Task
    seat: str
    round: int
    phase: str = ""
    # What it covers: the pieces to read, or the findings to vote on.
    about: tuple[str, ...] = ()
    # The topic goes on without it, so a later run does not try it again.
    optional: bool = False


class TopicKind(StrEnum):
    """What a topic is, as `log` and `verify` print it. Of several kinds, the first listed wins."""

    REVIEW = "review"
    DRAFTS = "drafts"
    TALK = "talk"
    TABLE = "table"
    PRECEDENTS = "precedents"
    PLAN_CHOICE = "plan_choice"
    OTHER = "other"


@dataclass_transform(field_specifiers=(field,))
class Part:
    """The part of a topic's state that one protocol keeps. Every subclass is a dataclass."""

    kind: ClassVar[TopicKind] = TopicKind.OTHER

    def __init_subclass__(cls) -> None:
        dataclass(cls)

    def open_turns(self, state: "State") -> Sequence[Turn]:
        """The turns that can be taken now and are not done, claimed and failed ones included."""
        return ()

    def settle(self, state: "State", now: float) -> Sequence[Event]:
        """The events that follow from the state alone, with no command. See `Settle`."""
        return ()

    def clear_cache(self) -> None:
        """Drop cached values, since the part is about to change."""


AnyPart = TypeVar("AnyPart", bound=Part)


@dataclass
class State:
    topic: str
    events: int = 0
    created_at: float = 0.0
    # While an event is applied, this is its time.
    updated_at: float = 0.0
    parts: dict[type[Part], Part] = field(default_factory=dict)

    @property
    def kind(self) -> TopicKind:
        kinds = {part.kind for part in self.parts}
        return next((kind for kind in TopicKind if kind in kinds), TopicKind.OTHER)

    def __getitem__(self, kind: type[AnyPart]) -> AnyPart:
        """A part to read. It is empty if no event has touched it."""
        return cast(AnyPart, self.parts[kind]) if kind in self.parts else kind()

    def edit(self, kind: type[AnyPart]) -> AnyPart:
        """A part to change, for `Event.apply` alone."""
        self.parts[kind] = part = self[kind]
        part.clear_cache()
        return part
