"""One request to a model: fitted to the budget, metered, adapted to the server and retried."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import BudgetStop
from roundtable_bot.seats import prices
from roundtable_bot.seats.api.caching import Warmup
from roundtable_bot.seats.api.conversation import (
    BYTES_PER_TOKEN,
    Conversation,
    Dialect,
    Failure,
    Incoming,
    Setup,
    Step,
    ToolResult,
    estimate_tokens,
)
from roundtable_bot.seats.api.dialect import Learned, adapt
from roundtable_bot.seats.api.failures import explain, explain_stop
from roundtable_bot.seats.api.limits import affordable_limit, wanted_limit, worst_case
from roundtable_bot.seats.api.retries import Retries
from roundtable_bot.seats.api.truncation import TruncationCheck
from roundtable_bot.seats.base import Meter
from roundtable_bot.seats.prices import Usage

# Thinking is billed but may not be streamed, so a reply that never ends is booked by its time.
_TOKENS_PER_SECOND = 50


class Caller:
    """Makes the calls of one conversation."""

    def __init__(self, setup: Setup, meter: Meter) -> None:
        self.setup, self._meter = setup, meter
        target = setup.target
        server = (Learned, target.url, target.key_variable, target.model, setup.dialect)
        self._learned = setup.seat_context.shared(server, lambda: Learned(setup.dialect))
        self._warmup = Warmup.of(setup)
        self.truncation = TruncationCheck()
        self.truncation.add(*setup.prompt())
        self._conversation = _open(setup)
        self._first_call, self._adapted = True, False
        # Of the latest attempt.
        self._limit, self._incoming = 0, Incoming(Usage(), lambda: None)

    async def call(self, *, last: bool) -> Step:
        retries = Retries(self.setup, self._meter)
        while True:
            await retries.wait_out_pause()
            async with self._warmup.attempt(self._meter) as begun:
                if retries.paused:
                    continue
                if self._first_call and not self._adapted:
                    self._use(self._learned.dialect)
                try:
                    return self._accepted(await self._paid(last, begun))
                except Failure as failure:
                    delay = 0 if self._adapt_to(failure) else retries.delay_after(failure)
                    if delay is None:
                        raise explain(failure, self.setup) from None
            await asyncio.sleep(delay)

    def go_on(self, results: Sequence[ToolResult]) -> None:
        self._first_call = False
        self._conversation.go_on(results)
        self.truncation.add(*(result.text for result in results))

    def _use(self, dialect: Dialect) -> None:
        before, self.setup = self.setup, replace(self.setup, dialect=dialect)
        # The opening message holds the cache marks.
        reopens = (dialect.api, dialect.cache_hints) != (
            before.dialect.api,
            before.dialect.cache_hints,
        )
        if reopens:
            self._conversation = _open(self.setup)

    def _adapt_to(self, failure: Failure) -> bool:
        dialect = adapt(self.setup, failure, self._limit, first_call=self._first_call)
        if dialect:
            self._adapted = True
            self._use(dialect)
        return dialect is not None

    def _accepted(self, step: Step) -> Step:
        setup, incoming, limit = self.setup, self._incoming, self._limit
        if step.stop != "refusal":
            self.truncation.check(incoming.usage.input if incoming.input_counted else None, setup)
        if step.stop not in ("done", "paused"):
            setup.request.salvage(incoming.text)
        if step.stop == "length" and limit < wanted_limit(setup):
            raise BudgetStop(
                f"The budget left {setup.target.label} room for {limit} tokens, and its reply was "
                "cut off. Raise the budget and run again."
            )
        if step.stop not in ("done", "paused"):
            raise explain_stop(step, limit, setup)
        return step

    async def _paid(self, last: bool, cache_written: Callable[[], None]) -> Step:
        setup = self.setup
        body = self._conversation.body(setup, last=last)
        size = estimate_tokens(body)

        def begun() -> None:
            # Only what worked is remembered: a hopeless request gives up much before it fails.
            if self._adapted:
                self._learned.dialect = replace(setup.dialect, fitting_tokens=None)
            cache_written()

        async with AsyncExitStack() as stack:
            charge = await self._reserve(stack, size)
            # A call that is cancelled or broken off is billed too, so the estimate stands for it.
            self._incoming = incoming = Incoming(Usage(input=size), begun)
            sent_at, billed, ended = time.monotonic(), True, False
            try:
                step = await self._conversation.send(setup, body, self._limit, incoming)
                ended = True
            except Failure as failure:
                billed = failure.kind in ("stream", "garbled") or incoming.characters > 0
                raise
            finally:
                if not incoming.output_counted:
                    by_time = 0 if ended else (time.monotonic() - sent_at) * _TOKENS_PER_SECOND
                    by_size = incoming.characters // BYTES_PER_TOKEN
                    incoming.usage.output = min(max(by_size, int(by_time)), self._limit)
                charge(prices.spend(setup.target, incoming.usage if billed else Usage()))
                if not ended and incoming.pieces:
                    setup.request.salvage(incoming.text)
        begun()
        return step

    async def _reserve(self, stack: AsyncExitStack, size: int) -> Callable[[Spend], None]:
        """Sets the output limit, and waits until the budget has room for the call."""
        self._limit = affordable_limit(self.setup, self._meter, size)
        while True:
            ceiling = prices.spend(self.setup.target, worst_case(self.setup, size, self._limit))
            try:
                return await stack.enter_async_context(self._meter.call(ceiling))
            except BudgetStop:
                # While this call waited, others may have spent some of the room but not all.
                refused, self._limit = self._limit, affordable_limit(self.setup, self._meter, size)
                if self._limit >= refused:
                    raise


def _open(setup: Setup) -> Conversation:
    if setup.dialect.api == "messages":
        from roundtable_bot.seats.api.messages import Messages

        return Messages(setup)
    if setup.dialect.api == "responses":
        from roundtable_bot.seats.api.responses import Responses

        return Responses(setup)
    from roundtable_bot.seats.api.chat import Chat

    return Chat(setup)
