"""A cap on one run's spending, checked before each call and counting the calls in flight."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from roundtable_bot.core.ledger import Spend
from roundtable_bot.core.state import Event
from roundtable_bot.errors import BudgetStop

_ROUNDING = 1e-9


class Budget:
    def __init__(self, usd: float | None = None, tokens: int | None = None) -> None:
        self.usd, self.tokens = usd, tokens
        self.spent = Spend()
        self._in_flight: list[Spend] = []
        # The costliest call so far: the estimate for a call that cannot be priced beforehand.
        self._costliest: Spend | None = None
        # Models or commands that report no cost, so that waiting for a first price is useless.
        self._unbilled: set[str] = set()
        self._waiting: list[asyncio.Future[None]] = []
        self._last_call: Spend | None = Spend()

    def reserve_for_last_call(self, last_call: Spend | None) -> None:
        """Leave room for a call that must follow. None stands for one of unknown price."""
        self._last_call = last_call

    def add_earlier_spend(self, spent: Spend) -> None:
        """Count what the run's other jobs spent. Their mean call is the first estimate."""
        self.spent += spent
        if spent.calls and (spent.usd or spent.tokens):
            self._costliest = self._costliest or Spend(
                spent.usd / spent.calls, spent.tokens // spent.calls
            )

    def remaining(self) -> tuple[float | None, int | None]:
        taken = self.spent + (self._last_call or self._costliest or Spend())
        return (
            None if self.usd is None else max(self.usd - taken.usd, 0),
            None if self.tokens is None else max(self.tokens - taken.tokens, 0),
        )

    def reserved(self) -> Spend:
        return sum(self._in_flight, Spend())

    async def reserve(self, ceiling: Spend | None, payer: str) -> Spend:
        """Wait until the call fits. Calls in flight often cost less than was set aside for them."""
        while True:
            expected = ceiling or self._costliest
            uncapped = self.usd is None and self.tokens is None
            priced = expected is not None and (self._last_call or self._costliest) is not None
            may_start = uncapped or priced or payer in self._unbilled or not self._in_flight
            reservation = expected or Spend()
            if may_start and self._fits(self.reserved() + reservation):
                self._in_flight.append(reservation)
                return reservation
            if not self._in_flight:
                raise BudgetStop(self._why_stopped(reservation))
            self._waiting.append(ended := asyncio.get_running_loop().create_future())
            await ended

    def settle(self, reservation: Spend, cost: Spend) -> None:
        self._in_flight.remove(reservation)
        self.spent += cost
        # A call that names no cost, as when it fails, says nothing of what the next will cost.
        if cost.usd or cost.tokens:
            costliest = self._costliest or Spend()
            self._costliest = Spend(
                max(costliest.usd, cost.usd), max(costliest.tokens, cost.tokens)
            )
        self._wake()

    def answered(self, payer: str, cost: Spend) -> None:
        if not (cost.usd or cost.tokens):
            self._unbilled.add(payer)
            self._wake()

    def _wake(self) -> None:
        waiting, self._waiting = self._waiting, []
        for ended in waiting:
            if not ended.done():
                ended.set_result(None)

    def _fits(self, wanted: Spend) -> bool:
        return all(
            left is None or (left > _ROUNDING and amount <= left + _ROUNDING)
            for left, amount in zip(self.remaining(), (wanted.usd, wanted.tokens), strict=True)
        )

    def _why_stopped(self, wanted: Spend) -> str:
        tokens_left = self.remaining()[1]
        if tokens_left is not None and (not tokens_left or wanted.tokens > tokens_left):
            key, used = "budget_tokens", f"{self.spent.tokens:,} of {self.tokens:,} tokens used"
        else:
            key, used = "budget_usd", f"${self.spent.usd:.2f} of ${self.usd:.2f} spent"
        # A new run has a fresh budget, which is no help if this one has spent nothing.
        remedy = "Run again, or raise" if self.spent.calls else "Raise"
        return f"The next call does not fit the budget ({used}). {remedy} `{key}`."


class TurnMeter:
    """One turn's share of the budget. Time spent waiting for room does not count as its own."""

    def __init__(
        self, budget: Budget, timeout: asyncio.Timeout, payer: str, say: Callable[[str], None]
    ) -> None:
        self.budget, self.payer = budget, payer
        self._say = say
        self._left_when_stopped = math.inf
        self.spend = Spend()
        self.kept: tuple[Event, ...] = ()
        self._timeout = timeout
        self._reservation = Spend()

    @asynccontextmanager
    async def call(self, ceiling: Spend | None) -> AsyncIterator[Callable[[Spend], None]]:
        with self.timer_paused():
            self._reservation = reservation = await self.budget.reserve(ceiling, self.payer)
        charges: list[Spend] = []
        try:
            yield charges.append
        finally:
            cost = sum(charges, Spend())
            self.spend += cost
            self.budget.settle(reservation, cost)

    def show_progress(self, text: str) -> None:
        self._say(text)

    def store_on_failure(self, *events: Event) -> None:
        self.kept = events

    def seconds_left(self) -> float:
        deadline = self._timeout.when()
        if deadline is None:
            return self._left_when_stopped
        return max(deadline - asyncio.get_running_loop().time(), 0)

    @contextmanager
    def timer_paused(self) -> Iterator[None]:
        deadline, clock = self._timeout.when(), asyncio.get_running_loop().time
        if deadline is None or self._timeout.expired():
            yield
            return
        self._left_when_stopped = left = deadline - clock()
        self._timeout.reschedule(None)
        try:
            yield
        finally:
            self._timeout.reschedule(clock() + left)

    def usd_left(self) -> float | None:
        left = self.budget.remaining()[0]
        return None if left is None else left - self.budget.reserved().usd + self._reservation.usd

    def remaining(self) -> tuple[float | None, int | None]:
        return self.budget.remaining()
