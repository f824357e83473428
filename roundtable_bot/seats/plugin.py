"""A seat that another package provides through an entry point."""

import json
from typing import Any

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import TurnError
from roundtable_bot.plugins import SeatReply, SeatRequest
from roundtable_bot.seats import prices
from roundtable_bot.seats.base import Meter, ModelSeat, RawReply, Request, Unavailable
from roundtable_bot.seats.cli.base import empty_folder
from roundtable_bot.seats.environment import cli_environment, masked
from roundtable_bot.seats.process import metered, run_program
from roundtable_bot.seats.prompt import no_search, whole_prompt
from roundtable_bot.seats.untrusted import amount, count


class PluginSeat(ModelSeat):
    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        target, environ = self.target, self.seat_context.environ
        plugin = target.spec.plugin
        assert plugin
        question = SeatRequest(
            model=target.model,
            prompt=whole_prompt(request),
            schema=None if request.wants_prose else dict(request.schema),
            base_url=target.url,
            api_key=target.key or None,
        )
        async with metered(meter) as report_spend:
            finished = await run_program(
                plugin.command,
                stdin=json.dumps({"request": vars(question)}),
                folder=empty_folder(self.seat_context),
                environ=cli_environment(environ),
            )
            try:
                reply = SeatReply(**plugin.result(finished.code, finished.stdout))
            except TurnError as error:
                # Whatever went wrong, the `fallback_model` may still answer.
                raise Unavailable(masked(str(error), environ, self.config)) from None
            report_spend(self._spend(reply))
        notes = (no_search(target.label),) if request.research else ()
        return RawReply(reply.text, target.label, notes=notes, is_prose=request.wants_prose)

    def _spend(self, reply: SeatReply) -> Spend:
        read, written = count(reply.input_tokens), count(reply.output_tokens)
        usd = amount(reply.cost_usd)
        if read or written:
            return prices.spend(self.target, prices.Usage(read, written, usd=usd))
        return prices.one_call(usd)
