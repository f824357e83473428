"""One turn: ask a seat, check its reply, and ask once more if it is invalid."""

from dataclasses import replace

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import EmptyReply, TurnError
from roundtable_bot.render import render
from roundtable_bot.seats.base import Meter, ParsedReply, RawReply, Reply, Request, Seat
from roundtable_bot.seats.prompt import encodable
from roundtable_bot.seats.reply import admitted_failure, find_object, without_thinking

_LONGEST_REASON = 400
# What a command says about its own cost is no part of its answer.
_ACCOUNTING = ("cost_usd", "tokens")


class _AdmittedFailure(ValueError):
    """The reply has the shape of an answer, but says that the seat failed."""


async def ask(seat: Seat, request: Request[Reply], meter: Meter) -> ParsedReply[Reply]:
    """Raises TurnError for every failure, and its subclass BudgetStop when the money runs out."""
    attempt = request
    for _ in range(2):
        raw = await seat.send(attempt, meter)
        try:
            return ParsedReply(read_reply(raw, request), raw.model, raw.session, raw.notes)
        except ValueError as error:
            reason = why_invalid(error)
            request.salvage(raw.text)
            failure = EmptyReply if isinstance(error, EmptyReply) else TurnError
            if isinstance(error, _AdmittedFailure):
                raise TurnError(
                    f"{raw.model} answered that it failed ({reason}). Fix that and run again."
                ) from None
        instruction = render(
            "seats/retry.md", instruction=request.instruction, reason=reason, prose=raw.is_prose
        )
        attempt = replace(request, instruction=instruction, is_retry=True)
    raise failure(
        f"The reply of {raw.model} was of no use, twice: {reason}. "
        "Run again, or seat a model or program that keeps to the schema."
    )


def why_invalid(error: ValueError) -> str:
    return shortened(" ".join(str(error).split()), _LONGEST_REASON).rstrip(".")


def read_reply(raw: RawReply, request: Request[Reply]) -> Reply:
    """Raises ValueError if the reply cannot be used."""
    text = encodable(without_thinking(raw.text))
    if not text:
        raise EmptyReply("it was empty")
    if raw.is_prose:
        return request.parse({"text": text})
    if request.parse_text:
        return request.parse_text(text)
    keys = list(request.schema.get("properties", ()))
    found = find_object(text, keys)
    if failure := admitted_failure(found, keys):
        raise _AdmittedFailure(failure)
    return request.parse({key: found[key] for key in found if key not in _ACCOUNTING})
