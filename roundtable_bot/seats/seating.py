"""Turns a config and an environment into named seats with a model.

This is the one place for defaults: a review's panel, a council's heads and chair, and the provider
of a debate's bare model name.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import yaml
from pydantic import ValidationError

from roundtable_bot.config.model import Config, seat_names
from roundtable_bot.config.providers import HEADS, PROVIDERS, Provider
from roundtable_bot.config.reading import problems_in
from roundtable_bot.config.seat import SeatConfig, has_provider
from roundtable_bot.errors import UsageError
from roundtable_bot.render import TEMPLATES
from roundtable_bot.seats.variables import FEDERATION_RULE, find_program, first_set, value_of

COMMAND = "command"
_WITH_PANEL = {name: spec for name, spec in PROVIDERS.items() if spec.panel}
_KEYS = [spec.key_variables[0] for spec in _WITH_PANEL.values() if spec.key_variables]
_CLIS = [f"`{spec.program}`" for spec in _WITH_PANEL.values() if spec.program]
HOW_TO_SEAT = (
    f"To seat a model, set {', '.join(_KEYS[:-1])} or {_KEYS[-1]}, "
    f"install the {', '.join(_CLIS[:-1])} or {_CLIS[-1]} CLI, "
    "or list `seats` in the config (`roundtable-bot init` writes one). With no key, "
    "a coding agent can answer for the seats: see `model: relay`, or the skill `roundtable-panel`."
)


def resolve_seats(config: Config, environ: Mapping[str, str]) -> Config:
    """Fill in the default panel and all names. With no model to be found, `seats` stays None."""
    seats, moderator, planner = config.seats, config.moderator, config.planner
    models = [config.model] * 2 if config.model else default_models(environ)
    if not seats and models:
        reviewer_model, moderator_model = models
        panel = default_panel()[: config.panel_size]
        seats = tuple(SeatConfig(model=reviewer_model, **seat) for seat in panel)
        moderator = moderator or SeatConfig(model=moderator_model)
        planner = planner or SeatConfig(model=reviewer_model)
    if seats and not planner:
        planner = seats[0].model_copy(update={"name": "", "focus": "", "required": False})
    prover = config.prover or (planner and planner.model_copy(update={"name": ""}))
    phases = tuple(p.model_copy(update={"seats": _named(p.seats)}) for p in config.phases)
    return config.model_copy(
        update={
            "seats": _named(seats),
            "moderator": _named_as(moderator, "moderator"),
            "planner": _named_as(planner, "planner"),
            "prover": _named_as(prover, "prover") if config.prove else None,
            "phases": phases,
        }
    )


def default_models(environ: Mapping[str, str]) -> list[str] | None:
    """The reviewers' and the moderator's model, of the first provider that is set up."""
    for name, spec in _WITH_PANEL.items():
        if _is_set_up(spec, environ):
            return _panel_models(name, environ)
    return None


def default_panel() -> list[dict[str, Any]]:
    """The default reviewers' settings, apart from their model."""
    return list(yaml.safe_load((TEMPLATES / "review" / "panel.yml").read_bytes()))


def models_by_vendor(environ: Mapping[str, str]) -> dict[str, list[str]]:
    """As `default_models`, for each vendor whose own API is set up."""
    return {
        spec.vendor: _panel_models(name, environ)
        for name, spec in _WITH_PANEL.items()
        # A router's models are another vendor's.
        if spec.api and "/" not in spec.model and _is_set_up(spec, environ)
    }


def _panel_models(name: str, environ: Mapping[str, str]) -> list[str]:
    spec = PROVIDERS[name]
    # Whoever names a model may have a server or a key that offers no other.
    chosen = value_of(environ, spec.model_variable)
    models = [chosen or model or spec.model for model in spec.panel or ()]
    return [f"{name}:{model}" if model else name for model in models]


def council_seats(
    configured: Sequence[SeatConfig],
    names: str | None,
    environ: Mapping[str, str],
    warn: Callable[[str], None],
) -> list[SeatConfig]:
    """The heads or configured seats in the comma-separated `names`. By default, all of one sort."""
    if names is None:
        if configured:
            return list(configured)
        names = value_of(environ, "ROUNDTABLE_HEADS") or ",".join(HEADS)
    known = {name: SeatConfig(name=name, model=name) for name in HEADS}
    known |= {seat.name.lower(): seat for seat in configured}
    wanted = dict.fromkeys(filter(None, map(str.strip, names.lower().split(","))))
    for name in wanted:
        if name not in known:
            warn(f"There is no head `{name}`, so it is left out.")
    if seats := [known[name] for name in wanted if name in known]:
        return seats
    raise UsageError(f"No head was chosen. Name some of {', '.join(known)}.")


def default_chair(environ: Mapping[str, str]) -> SeatConfig:
    model = value_of(environ, "ROUNDTABLE_CHAIR_MODEL") or HEADS["claude"].model
    try:
        return SeatConfig(model=f"claude:{model}")
    except ValueError:
        raise UsageError("ROUNDTABLE_CHAIR_MODEL is not a model's name. Correct it.") from None


def debate_seat(
    name: str, role: str, model: str | None, environ: Mapping[str, str], **settings: Any
) -> SeatConfig:
    """A bare model name goes to the `claude` CLI, or to the API where there is only a key."""
    if model is not None and not settings.get("command") and not has_provider(model):
        model = _as_claude_model(model.strip(), environ)
    try:
        return SeatConfig(name=name, focus=role, model=model, **settings)
    except ValidationError as error:
        at, _, problem = next(problems_in(error))
        key = f"`{at[0]}`: " if at else ""
        raise UsageError(f"The seat {name[:64]}: {key}{problem}.") from None


def all_seats(config: Config) -> list[SeatConfig]:
    in_phases = [seat for phase in config.phases for seat in phase.seats or ()]
    others = (config.moderator, config.planner, config.prover)
    return [*(config.seats or ()), *in_phases, *filter(None, others)]


def model_name(seat: SeatConfig) -> str:
    """What the log and the reports call a seat's model."""
    return seat.model or COMMAND


def key_variables(seats: Iterable[SeatConfig]) -> tuple[str, ...]:
    return tuple(sorted({name for seat in seats for name in seat.secret_variables}))


def _is_set_up(spec: Provider, environ: Mapping[str, str]) -> bool:
    if spec.program:
        return find_program(spec.program, environ) is not None
    keyless = (FEDERATION_RULE,) if spec.federates else ()
    return first_set((*spec.key_variables, *keyless), environ) is not None


def has_claude(environ: Mapping[str, str]) -> bool:
    """Whether a debate's bare model name can run."""
    return bool(find_program("claude", environ) or value_of(environ, "ANTHROPIC_API_KEY"))


def _as_claude_model(model: str, environ: Mapping[str, str]) -> str:
    if find_program("claude", environ):
        return f"claude-code:{model}"
    if value_of(environ, "ANTHROPIC_API_KEY"):
        return f"anthropic:{model or 'sonnet'}"
    raise UsageError(
        f"{f'`{model}`' if model else 'The default model'} needs the `claude` CLI or "
        "ANTHROPIC_API_KEY, and neither is there. Set one up, or name other models, such as "
        "`openai:gpt-5.5`."
    )


def _named(seats: tuple[SeatConfig, ...] | None) -> tuple[SeatConfig, ...] | None:
    if not seats:
        return None
    names = seat_names(seats)
    return tuple(s.model_copy(update={"name": n}) for s, n in zip(seats, names, strict=True))


def _named_as(seat: SeatConfig | None, role: str) -> SeatConfig | None:
    return seat and seat.model_copy(update={"name": seat.name or role})
