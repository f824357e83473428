"""A seat backed by any program that reads one JSON object and prints one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import TurnError
from roundtable_bot.seats.base import Meter, RawReply, Request, SeatContext
from roundtable_bot.seats.environment import excerpt, for_child
from roundtable_bot.seats.prices import one_call
from roundtable_bot.seats.process import metered, run_program
from roundtable_bot.seats.prompt import closing, encodable, joined
from roundtable_bot.seats.reply import find_object
from roundtable_bot.seats.untrusted import amount, count

_PASSED_ON = {"effort", "fallback_model", "base_url", "api_key_env"}
_SLICE = 1 << 16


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
        async with metered(meter) as report_spend:
            finished = await run_program(
                self.command, stdin=self._input(request), folder=folder, environ=for_child(environ)
            )
            report_spend(_reported_spend(finished.stdout))
        if finished.code:
            output = finished.stderr.strip() or finished.stdout.strip() or "it printed nothing"
            request.salvage(finished.stdout)
            raise TurnError(
                f"{program} exited with status {finished.code}: "
                f"{excerpt(output, environ, self.config)}. Fix that and run again."
            )
        return RawReply(finished.stdout, self.command[0])

    def _input(self, request: Request[Any]) -> Iterator[str]:
        message = {
            **self.config.model_dump(include=_PASSED_ON, exclude_none=True),
            **({"research": True} if request.research else {}),
            **request.fields,
            "task": request.task,
            "seat": self.config.name,
            "round": request.round,
            "prompt": _prompt_parts(request),
            "schema": dict(request.schema),
        }
        yield from _json_parts(message)
        yield "\n"


def _prompt_parts(request: Request[Any]) -> Iterator[str]:
    ending = closing(request, prose=False)
    if request.material_parts is None:
        yield joined(request.rules, request.material, ending)
    else:
        parts = chain([request.rules, "\n\n"], request.material_parts(), ["\n\n", ending])
        yield from map(encodable, parts)


def _json_parts(value: object) -> Iterator[str]:
    """`json.dumps(value)` in short parts. An iterator stands for the string that it yields.

    `JSONEncoder.iterencode` does not serve: it copies each string whole, and a patch can be 100 MB.
    """
    if isinstance(value, str | Iterator):
        yield '"'
        for text in [value] if isinstance(value, str) else value:
            for start in range(0, len(text), _SLICE):
                yield json.dumps(text[start : start + _SLICE])[1:-1]
        yield '"'
    elif isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield f"{', ' if index else '{'}{json.dumps(key)}: "
            yield from _json_parts(item)
        yield "}"
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield ", " if index else "["
            yield from _json_parts(item)
        yield "]"
    else:
        yield json.dumps(value)


def _reported_spend(output: str) -> Spend:
    """A reply that misses the schema, or comes with a bad exit, was paid for all the same."""
    try:
        reply = find_object(output, ["cost_usd", "tokens"])
    except ValueError:
        reply = {}
    return one_call(amount(reply.get("cost_usd")), count(reply.get("tokens")))
