"""The interface between the runner and a seat: `Request`, `Seat`, `Meter` and their errors."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from roundtable_bot.change.model import Change
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.ledger import Spend
from roundtable_bot.core.state import Event, Task
from roundtable_bot.errors import RoundtableError, TurnError
from roundtable_bot.seats.target import Target
from roundtable_bot.seats.tools import Tools

Reply = TypeVar("Reply")
Shared = TypeVar("Shared")


@dataclass(frozen=True, slots=True)
class Request(Generic[Reply]):
    """One turn's question. `rules` and `material` are the same bytes for every seat."""

    task: Task
    round: int
    rules: str
    material: str
    instruction: str
    # Closed objects with every property required, so that it is also a strict schema.
    schema: Mapping[str, Any]
    # Turns the reply's JSON object into a value, or raises ValueError saying what is wrong.
    parse: Callable[[dict[str, Any]], Reply]
    # What a command seat gets beside the prompt, such as `files` and `findings`.
    fields: Mapping[str, Any] = field(default_factory=dict)
    # What the read, list and search tools see. Without it the seat has no tools.
    tree: Tree | None = None
    research: bool = False
    # A CLI conversation to resume, from an earlier answer.
    session: str | None = None
    # Reads the whole reply in place of `parse`, where the words around the JSON matter too.
    parse_text: Callable[[str], Reply] | None = None
    # Yields the material in place of `material`, where a command seat's is too long for memory.
    material_parts: Callable[[], Iterable[str]] | None = None
    # The change that leads to `tree`, for the tools that read its base and its diffs.
    change: Change | None = None
    # The seat's last reply to this could not be used.
    is_retry: bool = False
    # Called with the text of each reply that broke off or was invalid, even if a retry follows.
    salvage: Callable[[str], None] = field(default=lambda text: None, compare=False)

    @property
    def tools(self) -> Tools | None:
        return Tools(self.tree, self.change) if self.tree else None

    @property
    def is_talk(self) -> bool:
        """Only the turns of a talk are resumed, so a CLI saves no other session."""
        return self.task in (Task.SPEAK, Task.MODERATE)

    @property
    def wants_prose(self) -> bool:
        """A model writes better outside a JSON string, so the text is wrapped afterwards."""
        return self.task == Task.SPEAK and set(self.schema.get("properties", ())) == {"text"}


@dataclass(frozen=True, slots=True)
class ParsedReply(Generic[Reply]):
    reply: Reply
    model: str
    session: str | None = None
    notes: tuple[str, ...] = ()


class Meter(Protocol):
    def call(self, ceiling: Spend | None) -> AbstractAsyncContextManager[Callable[[Spend], None]]:
        """Wrap every paid call, retries and tool rounds included, and report what it cost.

        `ceiling` is the most it can cost, or None if that is unknown. Entering may wait for calls
        in flight, and raises BudgetStop if the call does not fit.
        """

    def usd_left(self) -> float | None:
        """Inside a call: the most that it may spend, or None without a cap."""

    def remaining(self) -> tuple[float | None, int | None]:
        """The dollars and the tokens not yet spent, each None without a cap."""

    def seconds_left(self) -> float:
        """Until the turn times out."""

    def show_progress(self, text: str) -> None:
        """Show one line of progress, in the terminal or the job's log. It is not stored."""

    def store_on_failure(self, *events: Event) -> None:
        """What to store if the turn fails from here on, in place of what was kept before."""

    def timer_paused(self) -> AbstractContextManager[None]:
        """Stops the turn's timer, for a wait that has a limit of its own."""


@dataclass(frozen=True, slots=True)
class SeatContext:
    """What all the seats of one run share."""

    environ: Mapping[str, str]
    # Where command seats run. Called only if one does, since it may export a tree.
    command_folder: Callable[[], Path]
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        """Made once for the whole run, such as a client."""
        if key not in self._shared:
            self._shared[key] = make()
        made: Shared = self._shared[key]
        return made

    async def prepare_once(self, key: Hashable, work: Callable[[], Shared], meter: Meter) -> Shared:
        """Slow work that all seats need, such as an export: done once, with the timer paused."""
        task = self.shared(key, lambda: asyncio.create_task(asyncio.to_thread(work)))
        try:
            with meter.timer_paused():
                return await asyncio.shield(task)
        except RoundtableError as error:
            raise TurnError(str(error)) from error

    async def aclose(self) -> None:
        """Close connections and remove exports. Call it when the last turn has ended."""
        # A thread cannot be cancelled, and must stop writing before its folder is removed.
        tasks = [each for each in self._shared.values() if isinstance(each, asyncio.Task)]
        await asyncio.gather(*tasks, return_exceptions=True)
        self._shared.clear()
        await self.cleanup.aclose()


@dataclass(frozen=True, slots=True)
class ClaudeOptions:
    """What a user may grant the `claude` CLI in a debate. A review's config cannot set these."""

    cwd: Path | None = None
    append_system_prompt: str = ""
    permission_mode: str | None = None
    allowed_tools: tuple[str, ...] = ()
    disallowed_tools: tuple[str, ...] = ()
    add_dirs: tuple[str, ...] = ()
    mcp_config: str | None = None
    extra_flags: tuple[str, ...] = ()
    # Is given the CLI's standard error as it comes.
    on_stderr: Callable[[str], None] | None = None


@dataclass(frozen=True, slots=True)
class RawReply:
    """A seat's reply, before it is parsed and validated."""

    text: str
    model: str
    session: str | None = None
    notes: tuple[str, ...] = ()
    # The text is the answer itself, not a JSON object that holds it.
    is_prose: bool = False


class Seat(Protocol):
    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        """Send the request once. Every failure is a TurnError."""


@dataclass(frozen=True)
class ModelSeat:
    """The base of each `seat_class` in the table of providers. A subclass adds `send`."""

    config: SeatConfig
    target: Target
    seat_context: SeatContext
    claude_options: ClaudeOptions | None = None


class Unavailable(TurnError):
    """The model is overloaded, unknown or out of reach, so another one may do."""


class Refusal(Unavailable):
    """The model declined to answer. The message gives the category, if the provider named one."""
