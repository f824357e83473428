"""A seat backed by any program that reads one JSON object and prints one."""

import json
from dataclasses import dataclass
from typing import Any

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.ledger import Spend
from roundtable_bot.seats.base import Meter, RawReply, Request, SeatContext, Unfinished
from roundtable_bot.seats.environment import excerpt, for_child
from roundtable_bot.seats.prices import amount, count
from roundtable_bot.seats.process import run_program
from roundtable_bot.seats.prompt import closing, joined
from roundtable_bot.seats.reply import find_object

_PASSED_ON = {"effort", "fallback_model", "base_url", "api_key_env"}


@dataclass(frozen=True, slots=True)
class CommandSeat:
    command: tuple[str, ...]
    config: SeatConfig
    seat_context: SeatContext

    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        environ, program = self.seat_context.environ, f"`{self.command[0]}`"
        folder = await self.seat_context.prepare_once(
            CommandSeat, self.seat_context.command_folder, meter
        )
        async with meter.call(None) as charge:
            spend = Spend(calls=1, unpriced_calls=1)
            try:
                finished = await run_program(
                    self.command,
                    stdin=self._input(request),
                    folder=folder,
                    environ=for_child(environ),
                )
                spend = _reported_spend(finished.stdout)
            finally:
                charge(spend)
        if finished.code:
            said = finished.stderr.strip() or finished.stdout.strip() or "it printed nothing"
            raise Unfinished(
                f"{program} exited with status {finished.code}: "
                f"{excerpt(said, environ, self.config.api_key_env)}. Fix that and run again.",
                finished.stdout,
            )
        return RawReply(finished.stdout, self.command[0])

    def _input(self, request: Request[Any]) -> str:
        message = {
            **self.config.model_dump(include=_PASSED_ON, exclude_none=True),
            **({"research": True} if request.research else {}),
            **request.fields,
            "task": request.task,
            "seat": self.config.name,
            "round": request.round,
            "prompt": joined(request.rules, request.material, closing(request, prose=False)),
            "schema": dict(request.schema),
        }
        return json.dumps(message) + "\n"


def _reported_spend(output: str) -> Spend:
    """A reply that misses the schema, or comes with a bad exit, was paid for all the same."""
    try:
        reply = find_object(output, ["cost_usd", "tokens"])
    except ValueError:
        reply = {}
    usd, tokens = amount(reply.get("cost_usd")), count(reply.get("tokens"))
    return Spend(usd or 0.0, tokens, calls=1, unpriced_calls=int(usd is None))
