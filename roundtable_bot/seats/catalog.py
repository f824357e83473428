"""From a seat's config to a seat, and whether it can run."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roundtable_bot.config.providers import PROVIDERS
from roundtable_bot.config.seat import SeatConfig, split_model
from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.seats import federation
from roundtable_bot.seats.base import (
    ClaudeOptions,
    Meter,
    RawReply,
    Request,
    Seat,
    SeatContext,
    Unavailable,
    Unfinished,
)
from roundtable_bot.seats.target import Target, first_set, nearest_effort, resolve

_WEB_ADDRESS = re.compile(r"https?://(\S*@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?([/?]\S*)?", re.I)


@dataclass(frozen=True, slots=True)
class DefaultModels:
    reviewer: str
    moderator: str
    planner: str


def default_models(environ: Mapping[str, str]) -> DefaultModels | None:
    for name, spec in PROVIDERS.items():
        if spec.panel and _is_set_up(name, environ):
            # Whoever names a model may have a server or a key that offers no other.
            chosen = environ.get(spec.model_variable, "").strip()
            models = [chosen or model or spec.model for model in spec.panel]
            reviewer, moderator = (f"{name}:{model}" if model else name for model in models)
            return DefaultModels(reviewer, moderator, reviewer)
    return None


def open_seat(
    config: SeatConfig, seat_context: SeatContext, claude: ClaudeOptions | None = None
) -> Seat:
    """With `claude`, that CLI runs as the person's own agent instead of as a confined reviewer."""
    if config.command:
        from roundtable_bot.seats.command import CommandSeat

        return CommandSeat(config.command, config, seat_context)
    return _ModelSeat(config, seat_context, claude)


def why_unavailable(config: SeatConfig, environ: Mapping[str, str]) -> str | None:
    """Why this seat cannot run, and the remedy. Asks no server."""
    if config.command:
        program = config.command[0]
        # A relative path is in a tree that has not been exported yet.
        in_the_tree = "/" in program and not Path(program).is_absolute()
        if in_the_tree or _is_installed(program, environ):
            return None
        return (
            f"The program `{program}` was not found. Install it, or correct the seat's `command`."
        )
    target = resolve(config, environ)
    spec = target.spec
    if spec.api == "cli" and not _is_installed(spec.program, environ):
        return f"The `{spec.program}` CLI is not on PATH. Run `npm install -g {spec.package}`."
    if spec.base_url_variables and not target.url:
        return f"{spec.base_url_variables[0]} is not set. Set it, or the seat's `base_url`."
    for name in config.header_variables:
        if not re.fullmatch("[ -~]+", environ.get(name, "").strip()):
            return f"The seat's `headers` need {name}. Set it to one line of ASCII text."
    if target.key_variable and not target.key:
        return f"{target.key_variable} is not set. Set it to a key for {target.label}."
    if not re.fullmatch("[!-~]*", target.key):
        return f"{target.key_variable} holds a space or an odd character. Copy the key again."
    if target.url and not _WEB_ADDRESS.fullmatch(target.url):
        return f"The address of {target.label} is not a URL. Correct the variable that sets it."
    if target.is_federated:
        return federation.why_unavailable(environ)
    return _cloud_obstacle(target, environ) if spec.extra_module else None


def can_be_probed(config: SeatConfig, environ: Mapping[str, str]) -> bool:
    """Programs, clouds and federation have no free request that tries their login."""
    target = None if config.command else resolve(config, environ)
    return target is not None and not (
        target.spec.api == "cli" or target.spec.extra_module or target.is_federated
    )


async def probe(config: SeatConfig, environ: Mapping[str, str]) -> str:
    """`ok`, `key rejected`, `reachable` or `unreachable`, from a request that costs nothing.

    A seat that cannot be probed is `ok` if nothing is in its way.
    """
    if not can_be_probed(config, environ):
        return "unreachable" if why_unavailable(config, environ) else "ok"
    from roundtable_bot.seats.api.http import try_key

    return await try_key(resolve(config, environ))


@dataclass(frozen=True, slots=True)
class _ModelSeat:
    config: SeatConfig
    seat_context: SeatContext
    claude: ClaudeOptions | None

    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        if not self.config.tools:
            request = replace(request, tree=None)
        try:
            return await self._draft(self.config, request, meter)
        except Unavailable as first:
            if (fallback := _fallback(self.config)) is None:
                if self.config.fallback_model or why_unavailable(
                    self.config, self.seat_context.environ
                ):
                    raise
                raise type(first)(f"{first} A `fallback_model` would be asked instead.") from first
            try:
                draft = await self._draft(fallback, replace(request, session=None), meter)
            except BudgetStop:
                raise
            except TurnError as second:
                said = second.text if isinstance(second, Unfinished) else ""
                raise Unfinished(f"{first} The fallback failed too: {second}", said) from second
            note = f"{draft.model} answered in place of {self.config.model}. {first}"
            return replace(draft, session=None, notes=(note, *draft.notes))

    async def _draft(self, config: SeatConfig, request: Request[Any], meter: Meter) -> RawReply:
        if reason := why_unavailable(config, self.seat_context.environ):
            raise Unavailable(reason)
        target = resolve(config, self.seat_context.environ)
        notes: tuple[str, ...] = ()
        if (wanted := config.effort) and target.spec.api != "cli":
            config = config.model_copy(update={"effort": nearest_effort(target, wanted)})
            if config.effort != wanted:
                used = f"`{config.effort}`" if config.effort else "its own default"
                notes = (f"{target.label} does not take the effort `{wanted}`, so it used {used}.",)
        draft = await self._backing(config, target).send(request, meter)
        return replace(draft, notes=(*notes, *draft.notes))

    def _backing(self, config: SeatConfig, target: Target) -> Seat:
        if target.provider == "claude-code":
            from roundtable_bot.seats.cli.claude import ClaudeSeat

            return ClaudeSeat(config, target, self.seat_context, self.claude)
        if target.provider == "codex":
            from roundtable_bot.seats.cli.codex import CodexSeat

            return CodexSeat(config, target, self.seat_context)
        if target.provider == "gemini-cli":
            from roundtable_bot.seats.cli.gemini import GeminiSeat

            return GeminiSeat(config, target, self.seat_context)
        from roundtable_bot.seats.api.seat import ApiSeat

        return ApiSeat(config, target, self.seat_context)


def with_fallback(config: SeatConfig) -> list[SeatConfig]:
    """The seat, and then the seat as it is when its fallback answers."""
    return [config, *filter(None, [_fallback(config)])]


def _fallback(config: SeatConfig) -> SeatConfig | None:
    if not config.fallback_model or config.command:
        return None
    provider, model = split_model(config.model or "")[0], config.fallback_model
    if split_model(model)[0] not in PROVIDERS:
        model = f"{provider}:{model}"
    if split_model(model)[0] == provider == "claude-code":
        return None  # The CLI has turned to it by itself.
    if split_model(model)[0] == provider:
        return config.model_copy(update={"model": model, "fallback_model": None, "prices": None})
    # The first provider's address, key and dialect mean nothing to another.
    kept = config.model_dump(include={"name", "effort", "max_tokens", "max_turns"})
    return SeatConfig(model=model, **kept)


def _is_set_up(provider: str, environ: Mapping[str, str]) -> bool:
    spec = PROVIDERS[provider]
    if spec.api == "cli":
        return _is_installed(spec.program, environ)
    keyless = (federation.RULE,) if provider == "anthropic" else ()
    return first_set((*spec.key_variables, *keyless), environ) is not None


def _is_installed(program: str, environ: Mapping[str, str]) -> bool:
    return shutil.which(program, path=environ.get("PATH", "")) is not None


def _cloud_obstacle(target: Target, environ: Mapping[str, str]) -> str | None:
    package, regions = target.spec.extra_module, target.spec.region_variables
    if not find_spec(package.partition(".")[0]) or not find_spec(package):
        return (
            f"{target.label} needs an extra. Run `pip install 'roundtable-bot[{target.provider}]'`."
        )
    if not any(environ.get(name) for name in regions):
        return f"{regions[0]} is not set. Set it to the region that serves {target.label}."
    return None
