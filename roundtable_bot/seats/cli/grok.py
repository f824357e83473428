"""The `grok` CLI, which answers a council's question when xAI's API does not."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.render import render
from roundtable_bot.seats.base import Meter, RawReply, Request, Seat, SeatContext
from roundtable_bot.seats.cli import workspace
from roundtable_bot.seats.environment import excerpt
from roundtable_bot.seats.process import run_program
from roundtable_bot.seats.prompt import closing, joined

MODEL = "grok-composer-2.5-fast"
# It takes the prompt as one argument, and Linux allows no more.
_LONGEST_PROMPT_BYTES = 128_000


def is_installed(environ: Mapping[str, str]) -> bool:
    return shutil.which("grok", path=environ.get("PATH", "")) is not None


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
            return await self._instead(request, meter, str(failure))

    async def _instead(self, request: Request[Any], meter: Meter, cause: str) -> RawReply:
        environ, prose = self.seat_context.environ, request.wants_prose
        text = joined(request.rules, request.material, closing(request, prose=prose))
        prompt = render("seats/cli-prompt.md", prompt=text.replace("\0", ""), tree=None)
        if len(prompt.encode()) > _LONGEST_PROMPT_BYTES:
            raise TurnError(f"{cause} The prompt is too long for the `grok` CLI.")
        model = environ.get("ROUNDTABLE_GROK_CLI_MODEL", "").strip() or MODEL
        limits = ["8"] if request.research else ["6", "--disable-web-search"]
        program = str(workspace.locate("grok", environ))
        async with meter.call(None) as charge:
            charge(Spend(calls=1, unpriced_calls=1))
            finished = await run_program(
                [program, "-p", prompt, "-m", model, "--max-turns", *limits],
                stdin="",
                folder=workspace.empty_folder(self.seat_context),
                environ=workspace.cli_environment(environ),
            )
        if finished.code:
            said = excerpt(finished.stderr or finished.stdout or "no reason given", environ, None)
            raise TurnError(f"{cause} The `grok` CLI failed too: {said}.")
        note = f"The `grok` CLI ({model}) answered in place of the API. {cause}"
        return RawReply(finished.stdout, f"grok:{model}", notes=(note,), is_prose=prose)
