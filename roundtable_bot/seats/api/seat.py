"""The tool loop of every API seat."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from roundtable_bot.errors import TurnError
from roundtable_bot.render import render
from roundtable_bot.seats import prices
from roundtable_bot.seats.api.call import Caller
from roundtable_bot.seats.api.conversation import TurnContext
from roundtable_bot.seats.api.features import downgrade_notes, initial_features
from roundtable_bot.seats.api.tools import run_tools
from roundtable_bot.seats.base import Meter, ModelSeat, RawReply, Request
from roundtable_bot.seats.loading import load
from roundtable_bot.seats.prompt import no_search
from roundtable_bot.seats.target import CHAT_PATH
from roundtable_bot.seats.tools import SEARCHING_TOOLS

MAX_TURNS = 16


class ApiSeat(ModelSeat):
    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        await load(prices.LIBRARY, *(["anthropic"] if self.target.speaks_anthropic else []))
        turns = self.config.max_turns or MAX_TURNS
        turn = self._turn_context(request, turns)
        caller, answer = Caller(turn, meter), ""
        for left in reversed(range(turns)):
            response = await caller.call(last=not left)
            answer = "" if response.calls else answer + response.text
            if response.stop == "done" and not response.calls:
                notes = tuple(self._notes(turn, caller, turns))
                return RawReply(
                    answer, self.target.label, notes=notes, is_prose=request.wants_prose
                )
            if request.tree and any(call.name in SEARCHING_TOOLS for call in response.calls):
                await self.seat_context.prepare_once(request.tree, request.tree.prefetch, meter)
            results = await asyncio.to_thread(run_tools, request.tools, response.calls)
            if results and left == 1:
                text = render("seats/last-turn.md", result=results[-1].text)
                results[-1] = replace(results[-1], text=text)
            caller.add_tool_results(results)
        raise TurnError(
            f"{self.target.label} was still using tools after {turns} calls. "
            "Raise the seat's `max_turns`, or set `tools: false`."
        )

    def _turn_context(self, request: Request[Any], turns: int) -> TurnContext:
        offered = request.tools.definitions() if request.tools and turns > 1 else []
        search = request.research and self._can_search(request)
        features = initial_features(self.config, self.target)
        if search and self.target.spec.searches_by_responses:
            features = replace(features, api="responses")
        turn = TurnContext(
            self.config, self.target, self.seat_context, request, offered, search, features
        )
        # Where a reply format and tools exclude each other, a model that failed without the format
        # gets it on its second try.
        without_tools = replace(turn, wanted_tools=[])
        if request.is_retry and without_tools.reply_format != turn.reply_format:
            return without_tools
        return turn

    def _notes(self, first: TurnContext, caller: Caller, turns: int) -> Iterator[str]:
        label, request = self.target.label, first.request
        if request.research and not first.search:
            yield no_search(label)
        yield from downgrade_notes(first.features, caller.turn.features, label)
        if request.tree is not None and turns > 1 and not first.wanted_tools:
            yield f"{label} broke the schema, so it was asked again with it enforced and no tools."
        if caller.truncation.went_uncounted:
            yield f"{label} gave no token count, so nothing shows that it read the whole prompt."

    def _can_search(self, request: Request[Any]) -> bool:
        if self.target.spec.searches_by_responses:
            is_chat_url = (self.target.url or "").endswith(CHAT_PATH)
            return is_chat_url and not self.config.base_url and request.wants_prose
        return bool(self.target.spec.search_tool)
