"""Opens a seat by its entry in the table of providers, and says why a seat cannot run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from roundtable_bot.config.providers import PROVIDERS
from roundtable_bot.config.seat import SeatConfig, has_provider, split_model
from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.seats.base import (
    ClaudeOptions,
    Meter,
    RawReply,
    Request,
    Seat,
    SeatContext,
    Unavailable,
)
from roundtable_bot.seats.command import CommandSeat
from roundtable_bot.seats.target import Target, nearest_effort, resolve
from roundtable_bot.seats.variables import find_program, value_of, why_federation_unavailable

_WEB_ADDRESS = re.compile(r"https?://(\S*@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?([/?]\S*)?", re.I)


def open_seat(
    config: SeatConfig, seat_context: SeatContext, claude: ClaudeOptions | None = None
) -> Seat:
    """With `claude`, that CLI runs as the user's own agent instead of as a confined reviewer."""
    if config.command:
        return CommandSeat(config.command, config, seat_context)
    return _SeatWithFallback(config, seat_context, claude)


def why_unavailable(config: SeatConfig, environ: Mapping[str, str]) -> str | None:
    """Why this seat cannot run, and the remedy. Asks no server."""
    if config.command:
        program = config.command[0]
        # A relative path is in a tree that has not been exported yet.
        in_the_tree = "/" in program and not Path(program).is_absolute()
        if in_the_tree or find_program(program, environ):
            return None
        return (
            f"The program `{program}` was not found. Install it, or correct the seat's `command`."
        )
    target = resolve(config, environ)
    spec = target.spec
    if spec.program and not find_program(spec.program, environ):
        return f"The `{spec.program}` CLI is not on PATH. Run `npm install -g {spec.package}`."
    if spec.base_url_variables and not target.url:
        return f"{spec.base_url_variables[0]} is not set. Set it, or the seat's `base_url`."
    for name in config.header_variables:
        if not re.fullmatch("[ -~]+", value_of(environ, name)):
            return f"The seat's `headers` need {name}. Set it to one line of ASCII text."
    if target.key_variable and not target.key:
        return f"{target.key_variable} is not set. Set it to a key for {target.label}."
    if not re.fullmatch("[!-~]*", target.key):
        return f"{target.key_variable} holds a space or an odd character. Copy the key again."
    if target.url and not _WEB_ADDRESS.fullmatch(target.url):
        source = "the seat's `base_url`" if config.base_url else "the variable that sets it"
        return f"The address of {target.label} is not a URL. Correct {source}."
    if target.is_federated:
        return why_federation_unavailable(environ)
    return _why_cloud_unavailable(target, environ) if spec.extra_module else None


async def probe(config: SeatConfig, environ: Mapping[str, str]) -> str | None:
    """`ok`, `key rejected`, `reachable` or `unreachable`, from a request that costs nothing.

    None for CLIs, clouds and federation, which have no free request that tries their login.
    """
    target = resolve(config, environ)
    if not target.spec.api or target.spec.extra_module or target.is_federated:
        return None
    # httpx2 is slow to import, and a panel of programs does not need it.
    from roundtable_bot.seats.api.http import try_key

    return await try_key(target)


@dataclass(frozen=True, slots=True)
class _SeatWithFallback:
    """Asks the seat's model, and then its `fallback_model` if the first is `Unavailable`."""

    config: SeatConfig
    seat_context: SeatContext
    claude: ClaudeOptions | None

    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        if not self.config.tools:
            request = replace(request, tree=None)
        try:
            return await self._send(self.config, request, meter)
        except Unavailable as first:
            if (fallback := _fallback(self.config)) is None:
                environ = self.seat_context.environ
                if self.config.fallback_model or why_unavailable(self.config, environ):
                    raise
                raise type(first)(f"{first} A `fallback_model` would be asked instead.") from first
            try:
                reply = await self._send(fallback, replace(request, session=None), meter)
            except BudgetStop:
                raise
            except TurnError as second:
                raise TurnError(f"{first} The fallback failed too: {second}") from second
            note = f"{reply.model} answered in place of {self.config.model}. {first}"
            return replace(reply, session=None, notes=(note, *reply.notes))

    async def _send(self, config: SeatConfig, request: Request[Any], meter: Meter) -> RawReply:
        if reason := why_unavailable(config, self.seat_context.environ):
            raise Unavailable(reason)
        target = resolve(config, self.seat_context.environ)
        notes: tuple[str, ...] = ()
        if (wanted := config.effort) and target.spec.api:
            config = config.model_copy(update={"effort": nearest_effort(target, wanted)})
            if config.effort != wanted:
                used = f"`{config.effort}`" if config.effort else "its own default"
                notes = (f"{target.label} does not take the effort `{wanted}`, so it used {used}.",)
        seat_class = resolve_name(target.spec.seat_class)
        seat: Seat = seat_class(config, target, self.seat_context, self.claude)
        reply = await seat.send(request, meter)
        return replace(reply, notes=(*notes, *reply.notes))


def with_fallback(config: SeatConfig) -> list[SeatConfig]:
    """The seat's config, followed by its fallback's if it has one."""
    return [config, *filter(None, [_fallback(config)])]


def _fallback(config: SeatConfig) -> SeatConfig | None:
    if not config.fallback_model or config.command:
        return None
    provider, model = split_model(config.model or "")[0], config.fallback_model
    if not has_provider(model):
        model = f"{provider}:{model}"
    if split_model(model)[0] == provider:
        if provider in PROVIDERS and PROVIDERS[provider].handles_fallback:
            return None
        return config.model_copy(update={"model": model, "fallback_model": None, "prices": None})
    # The first provider's address, key and request settings mean nothing to another.
    kept = config.model_dump(include={"name", "effort", "max_tokens", "max_turns"})
    return SeatConfig(model=model, **kept)


def _why_cloud_unavailable(target: Target, environ: Mapping[str, str]) -> str | None:
    package, regions = target.spec.extra_module, target.spec.region_variables
    if not find_spec(package.partition(".")[0]) or not find_spec(package):
        return (
            f"{target.label} needs an extra. Run `pip install 'roundtable-bot[{target.provider}]'`."
        )
    if not any(environ.get(name) for name in regions):
        return f"{regions[0]} is not set. Set it to the region that serves {target.label}."
    return None
