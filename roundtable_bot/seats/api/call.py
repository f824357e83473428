"""One request to a model: fitted to the budget, metered, adapted to the server and retried."""

import asyncio
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import BudgetStop
from roundtable_bot.seats import prices
from roundtable_bot.seats.api.caching import Warmup, takes_cache_marks
from roundtable_bot.seats.api.chat import Chat
from roundtable_bot.seats.api.conversation import (
    BYTES_PER_TOKEN,
    MOST_SEARCHES,
    ApiConversation,
    Features,
    ModelResponse,
    PartialReply,
    ToolResult,
    TurnContext,
    estimate_tokens,
)
from roundtable_bot.seats.api.failures import RequestFailure, explain, explain_stop
from roundtable_bot.seats.api.features import adapt
from roundtable_bot.seats.api.responses import Responses
from roundtable_bot.seats.api.retries import Retries
from roundtable_bot.seats.api.truncation import TruncationCheck
from roundtable_bot.seats.base import Meter
from roundtable_bot.seats.prices import Usage

# Thinking is billed but may not be streamed, so a reply that never ends is charged by its duration.
_TOKENS_PER_SECOND = 50
# Thinking counts as output.
MAX_TOKENS = 64_000
_HIGH_EFFORTS = ("high", "xhigh", "max")
# A call's limit is set aside while it runs. So that a panel runs side by side on a small budget,
# the default limit takes only a share of what is left, while that is still ample.
_SHARE_OF_BUDGET = 1 / 4
_AMPLE_TOKENS = 16_000
_FEWEST_USEFUL_TOKENS = 1_000
_TOKENS_PER_SEARCH = 8_000


class Caller:
    """Makes the calls of one conversation."""

    def __init__(self, turn: TurnContext, meter: Meter) -> None:
        self.turn, self._meter = turn, meter
        target = turn.target
        self._server = (target.url, target.key_variable, target.model, turn.features)
        # What each server has accepted in this run, in place of the features first asked for.
        self._accepted: dict[Hashable, Features] = turn.seat_context.shared(Features, dict)
        self._warmup = Warmup.of(turn)
        self.truncation = TruncationCheck()
        self.truncation.add(*turn.prompt())
        self._conversation = _open(turn)
        self._first_call, self._adapted = True, False
        # The output limit of the latest attempt.
        self._limit = 0

    async def call(self, *, last: bool) -> ModelResponse:
        retries = Retries(self.turn, self._meter)
        while True:
            await retries.wait_out_pause()
            async with self._warmup.attempt(self._meter) as on_start:
                if retries.paused:
                    continue
                if self._first_call and not self._adapted:
                    self._switch_to(self._accepted.get(self._server, self.turn.features))
                try:
                    return await self._send_metered(last, on_start)
                except RequestFailure as failure:
                    if other := adapt(self.turn, failure, self._limit, first_call=self._first_call):
                        self._adapted = True
                        self._switch_to(other)
                        continue
                    if (delay := retries.delay_after(failure)) is None:
                        raise explain(failure, self.turn) from None
            await asyncio.sleep(delay)

    def add_tool_results(self, results: Sequence[ToolResult]) -> None:
        self._first_call = False
        self._conversation.add_tool_results(results)
        self.truncation.add(*(result.text for result in results))

    def _switch_to(self, features: Features) -> None:
        before, self.turn = self.turn.features, replace(self.turn, features=features)
        # The opening message holds the cache marks.
        if features.api != before.api or features.cache_hints != before.cache_hints:
            self._conversation = _open(self.turn)

    def _verified(self, response: ModelResponse, partial: PartialReply) -> ModelResponse:
        turn, limit = self.turn, self._limit
        if response.stop != "refusal":
            self.truncation.check(partial.usage.input or None, turn)
        if response.stop in ("done", "paused"):
            return response
        turn.request.salvage(partial.text)
        if response.stop == "length" and limit < wanted_limit(turn):
            raise BudgetStop(
                f"The budget left {turn.target.label} room for {limit} tokens, and its reply was "
                "cut off. Raise the budget and run again."
            )
        raise explain_stop(response, limit, turn)

    async def _send_metered(self, last: bool, cache_written: Callable[[], None]) -> ModelResponse:
        turn = self.turn
        body = self._conversation.body(turn, last=last)
        size = estimate_tokens(body)
        # Not through `self`: that cycle would keep every prompt until a garbage collection.
        adapted, accepted, server = self._adapted, self._accepted, self._server

        def on_start() -> None:
            # Remember only what worked: a failing request drops many features on the way.
            if adapted:
                accepted[server] = replace(turn.features, fitting_tokens=None)
            cache_written()

        async with AsyncExitStack() as stack:
            charge = await self._reserve(stack, size)
            # A call that is cancelled or broken off is billed too, so it is charged the estimate.
            partial = PartialReply(Usage(), on_start)
            sent_at, billed, ended = time.monotonic(), True, False
            try:
                response = await self._conversation.send(turn, body, self._limit, partial)
                ended = True
            except RequestFailure as failure:
                billed = failure.kind in ("stream", "garbled") or partial.characters > 0
                raise
            finally:
                by_time = 0 if ended else (time.monotonic() - sent_at) * _TOKENS_PER_SECOND
                by_size = partial.characters // BYTES_PER_TOKEN
                written = partial.usage.output or min(max(by_size, int(by_time)), self._limit)
                usage = replace(partial.usage, input=partial.usage.input or size, output=written)
                charge(prices.spend(turn.target, usage if billed else Usage()))
                if not ended and partial.pieces:
                    turn.request.salvage(partial.text)
        on_start()
        return self._verified(response, partial)

    async def _reserve(self, stack: AsyncExitStack, size: int) -> Callable[[Spend], None]:
        """Sets the output limit, and waits until the budget has room for the call."""
        self._limit = affordable_limit(self.turn, self._meter, size)
        while True:
            ceiling = prices.spend(self.turn.target, worst_case(self.turn, size, self._limit))
            try:
                return await stack.enter_async_context(self._meter.call(ceiling))
            except BudgetStop:
                # While this call waited, others may have spent some of the room but not all.
                refused, self._limit = self._limit, affordable_limit(self.turn, self._meter, size)
                if self._limit >= refused:
                    raise


def _open(turn: TurnContext) -> ApiConversation:
    if turn.features.api == "messages":
        # Anthropic's SDK is slow to import.
        from roundtable_bot.seats.api.messages import Messages

        return Messages(turn)
    return Responses(turn) if turn.features.api == "responses" else Chat(turn)


def wanted_limit(turn: TurnContext) -> int:
    config = turn.config
    brief = turn.request.wants_prose and config.effort not in _HIGH_EFFORTS
    wanted = config.max_tokens or (turn.target.spec.max_tokens if brief else None) or MAX_TOKENS
    return min(wanted, turn.features.highest_limit or wanted)


def affordable_limit(turn: TurnContext, meter: Meter, size: int) -> int:
    """The wanted limit, lowered to what the budget can pay for, down to a useful minimum."""
    wanted = wanted_limit(turn)
    limit = _limit_within_budget(turn, meter, size, 1)
    if not turn.config.max_tokens and turn.config.effort not in _HIGH_EFFORTS:
        share = _limit_within_budget(turn, meter, size, _SHARE_OF_BUDGET)
        limit = min(limit, max(share, _AMPLE_TOKENS))
    return max(limit, min(wanted, _FEWEST_USEFUL_TOKENS))


def worst_case(turn: TurnContext, size: int, limit: int) -> Usage:
    searches = MOST_SEARCHES if turn.search else 0
    size += searches * _TOKENS_PER_SEARCH
    written = size if takes_cache_marks(turn) else 0
    return Usage(size, limit, cache_write=written, searches=searches)


def _limit_within_budget(turn: TurnContext, meter: Meter, size: int, share: float) -> int:
    usd, tokens = meter.remaining()
    without_output = worst_case(turn, size, 0)
    limit = wanted = wanted_limit(turn)
    if tokens is not None:
        limit = min(limit, int(tokens * share) - without_output.input)
    if usd is not None:
        usd *= share
        least = prices.price(turn.target, without_output) or 0.0
        most = prices.price(turn.target, worst_case(turn, size, wanted)) or 0.0
        if most > max(usd, least):
            limit = min(limit, int(wanted * (usd - least) / (most - least)) - 1)
    return limit
