"""The `grok` CLI, which answers a council's question when xAI's API does not."""

from dataclasses import dataclass, replace
from typing import Any

from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.seats.base import Meter, RawReply, Request, Seat, SeatContext
from roundtable_bot.seats.cli.base import cli_prompt, empty_folder, locate
from roundtable_bot.seats.environment import cli_environment, excerpt
from roundtable_bot.seats.process import metered, run_program
from roundtable_bot.seats.variables import value_of

MODEL = "grok-composer-2.5-fast"
# It takes the prompt as one argument, and Linux allows no more.
_LONGEST_PROMPT_BYTES = 128_000


@dataclass(frozen=True, slots=True)
class OrGrokCli:
    first: Seat
    seat_context: SeatContext

    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        try:
            return await self.first.send(request, meter)
        except BudgetStop:
            raise
        except TurnError as failure:
            cause = str(failure)
        environ, prose = self.seat_context.environ, request.wants_prose
        prompt = cli_prompt(replace(request, change=None)).replace("\0", "")
        if len(prompt.encode()) > _LONGEST_PROMPT_BYTES:
            raise TurnError(f"{cause} The prompt is too long for the `grok` CLI.")
        model = value_of(environ, "ROUNDTABLE_GROK_CLI_MODEL") or MODEL
        limits = ["8"] if request.research else ["6", "--disable-web-search"]
        program = str(locate("grok", environ))
        async with metered(meter):
            finished = await run_program(
                [program, "-p", prompt, "-m", model, "--max-turns", *limits],
                stdin="",
                folder=empty_folder(self.seat_context),
                environ=cli_environment(environ),
            )
        if finished.code:
            reason = excerpt(finished.stderr or finished.stdout or "no reason given", environ)
            raise TurnError(f"{cause} The `grok` CLI failed too: {reason}.")
        note = f"The `grok` CLI ({model}) answered in place of the API. {cause}"
        return RawReply(finished.stdout, f"grok:{model}", notes=(note,), is_prose=prose)
