"""From a config with gaps to a panel with every seat named and backed."""

from collections.abc import Iterable, Mapping

import yaml

from roundtable_bot.config.model import Config, seat_names
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.render import TEMPLATES
from roundtable_bot.seats.catalog import DefaultModels, default_models

COMMAND = "command"
HOW_TO_SEAT = (
    "To seat a model, set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or "
    "OPENROUTER_API_KEY, install the `claude`, `codex` or `gemini` CLI, "
    "or list `seats` in the config (`roundtable-bot init` writes one)."
)


def resolve_seats(config: Config, environ: Mapping[str, str]) -> Config:
    """Fill in the default panel. With no model to be found, `seats` stays None."""
    seats, moderator, planner = config.seats, config.moderator, config.planner
    models = DefaultModels(*[config.model] * 3) if config.model else default_models(environ)
    if not seats and models:
        panel = yaml.safe_load((TEMPLATES / "review" / "panel.yml").read_bytes())
        seats = tuple(SeatConfig(model=models.reviewer, **seat) for seat in panel)
        moderator = moderator or SeatConfig(model=models.moderator)
        planner = planner or SeatConfig(model=models.planner)
    if seats and not planner:
        planner = seats[0].model_copy(update={"name": "", "focus": "", "required": False})
    phases = tuple(p.model_copy(update={"seats": _named(p.seats)}) for p in config.phases)
    return config.model_copy(
        update={
            "seats": _named(seats),
            "moderator": _named_as(moderator, "moderator"),
            "planner": _named_as(planner, "planner"),
            "phases": phases,
        }
    )


def all_seats(config: Config) -> list[SeatConfig]:
    in_phases = [seat for phase in config.phases for seat in phase.seats or ()]
    return [*(config.seats or ()), *in_phases, *filter(None, (config.moderator, config.planner))]


def model_name(seat: SeatConfig) -> str:
    """What the log and the reports call a seat's model."""
    return seat.model or COMMAND


def key_variables(seats: Iterable[SeatConfig]) -> tuple[str, ...]:
    return tuple(sorted({name for seat in seats for name in seat.secret_variables}))


def _named(seats: tuple[SeatConfig, ...] | None) -> tuple[SeatConfig, ...] | None:
    if not seats:
        return None
    names = seat_names(seats)
    return tuple(s.model_copy(update={"name": n}) for s, n in zip(seats, names, strict=True))


def _named_as(seat: SeatConfig | None, role: str) -> SeatConfig | None:
    return seat and seat.model_copy(update={"name": seat.name or role})
