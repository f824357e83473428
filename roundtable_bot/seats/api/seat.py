"""The tool loop of every API seat: each request is fitted to the budget, metered and retried."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.render import render
from roundtable_bot.seats import prices
from roundtable_bot.seats.api import tools
from roundtable_bot.seats.api.conversation import (
    MOST_SEARCHES,
    Conversation,
    Failure,
    Setup,
    Step,
    estimate_tokens,
)
from roundtable_bot.seats.api.failures import explain, explain_stop, pause_before_retry
from roundtable_bot.seats.api.warmup import wait_for_cache
from roundtable_bot.seats.base import Draft, Meter, Request, Surroundings
from roundtable_bot.seats.loading import load
from roundtable_bot.seats.prices import Usage
from roundtable_bot.seats.prompt import no_search
from roundtable_bot.seats.target import CHAT_PATH, Target

MAX_TURNS = 16
MAX_TOKENS = 16_000
# Thinking counts as output.
_MAX_TOKENS_BY_EFFORT = {"high": 32_000, "xhigh": 64_000, "max": 64_000}
# A server of one's own often has a small context, and refuses a limit that does not fit it.
_MAX_TOKENS_ON_OWN_SERVER = 8_000
_FEWEST_USEFUL_TOKENS = 1_000
_TOKENS_PER_SEARCH = 8_000


@dataclass(frozen=True, slots=True)
class ApiSeat:
    config: SeatConfig
    target: Target
    surroundings: Surroundings

    async def draft(self, request: Request[Any], meter: Meter) -> Draft:
        turns = self.config.max_turns or MAX_TURNS
        offered = tools.definitions() if request.tree is not None and turns > 1 else []
        search = request.research and self._can_search(request)
        setup = Setup(self.config, self.target, self.surroundings, request, offered, search)
        conversation = await _open(setup)
        calls = _Calls(setup, conversation, meter, await wait_for_cache(setup))
        label, said = self.target.label, ""
        for left in reversed(range(turns)):
            step = await calls.make(last=not left)
            said = "" if step.calls else said + step.text
            if step.stop == "done" and not step.calls:
                notes = (no_search(label),) if request.research and not search else ()
                return Draft(said, label, notes=notes, is_prose=request.wants_prose)
            if request.tree and any(call.name == "search" for call in step.calls):
                await self.surroundings.set_up(request.tree, request.tree.prefetch, meter)
            results = await asyncio.to_thread(tools.run_tools, request.tree, step.calls)
            if results and left == 1:
                text = render("seats/last-turn.md", result=results[-1].text)
                results[-1] = replace(results[-1], text=text)
            conversation.go_on(results)
        raise TurnError(
            f"{label} was still using tools after {turns} calls. "
            "Raise the seat's `max_turns`, or set `tools: false`."
        )

    def _can_search(self, request: Request[Any]) -> bool:
        provider = self.target.provider
        if provider in ("openai", "grok"):
            usual_route = (self.target.url or "").endswith(CHAT_PATH) and not self.config.base_url
            return usual_route and request.wants_prose
        return provider in ("anthropic", "vertex", "glm")


async def _open(setup: Setup) -> Conversation:
    if setup.target.speaks_anthropic:
        await load("anthropic", prices.LIBRARY)
        from roundtable_bot.seats.api.messages import Messages

        return Messages(setup)
    await load(prices.LIBRARY)
    if setup.search and setup.target.provider != "glm":
        from roundtable_bot.seats.api.responses import Responses

        return Responses(setup)
    from roundtable_bot.seats.api.chat import Chat

    return Chat(setup)


@dataclass(frozen=True, slots=True)
class _Calls:
    setup: Setup
    conversation: Conversation
    meter: Meter
    started: Callable[[], None]

    async def make(self, *, last: bool) -> Step:
        body = self.conversation.body(last=last)
        retries = 0
        while True:
            try:
                return await self._paid(body)
            except Failure as failure:
                pause = pause_before_retry(failure, retries)
                if pause is None:
                    self.started()
                    raise explain(failure, self.setup) from None
            await asyncio.sleep(pause)
            retries += 1

    async def _paid(self, body: dict[str, Any]) -> Step:
        target, size, wanted = self.setup.target, estimate_tokens(body), self._wanted_tokens()
        limit = self._fitted(size, wanted)
        async with AsyncExitStack() as call:
            while True:
                ceiling = prices.spend(target, self._worst_case(size, limit))
                try:
                    charge = await call.enter_async_context(self.meter.call(ceiling))
                    break
                except BudgetStop:
                    # While this call waited, others may have spent some of the room but not all.
                    limit, refused = self._fitted(size, wanted), limit
                    if limit >= refused:
                        raise
            # A call that is cancelled or broken off is billed too, so the estimate stands for it.
            usage = Usage(input=size)
            try:
                step = await self.conversation.send(body, limit, usage, self.started)
            except Failure as failure:
                if failure.kind in ("status", "connection", "credentials"):
                    usage = Usage()
                raise
            finally:
                charge(prices.spend(target, usage))
        if step.stop == "length" and limit < wanted:
            raise BudgetStop(
                f"The budget left {target.label} room for {limit} tokens, and its reply was cut "
                "off. Raise the budget and run again."
            )
        if step.stop not in ("done", "paused"):
            raise explain_stop(step.stop, step.text, limit, self.setup)
        return step

    def _wanted_tokens(self) -> int:
        config, target = self.setup.config, self.setup.target
        if config.max_tokens:
            return config.max_tokens
        if config.base_url and not target.speaks_anthropic:
            return _MAX_TOKENS_ON_OWN_SERVER
        usual = target.max_tokens if self.setup.request.wants_prose else None
        return _MAX_TOKENS_BY_EFFORT.get(config.effort or "") or usual or MAX_TOKENS

    def _worst_case(self, size: int, limit: int) -> Usage:
        searches = MOST_SEARCHES if self.setup.search else 0
        size += searches * _TOKENS_PER_SEARCH
        written = size if self.setup.target.speaks_anthropic else 0
        return Usage(size, limit, cache_write=written, searches=searches)

    def _fitted(self, size: int, wanted: int) -> int:
        """The output limit, lowered to what the budget can pay for while that is of any use."""
        usd, tokens = self.meter.room()
        silent, limit = self._worst_case(size, 0), wanted
        if tokens is not None:
            limit = min(limit, tokens - silent.input)
        if usd is not None:
            least = prices.price(self.setup.target, silent) or 0.0
            most = prices.price(self.setup.target, self._worst_case(size, wanted)) or 0.0
            if most > max(usd, least):
                limit = min(limit, int(wanted * (usd - least) / (most - least)) - 1)
        return max(limit, min(wanted, _FEWEST_USEFUL_TOKENS))
