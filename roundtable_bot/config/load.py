"""Reading a config, with errors that name the file, the line, the key and the likely fix."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from roundtable_bot.config.checks import SarifCheck
from roundtable_bot.config.model import Config, GitHubConfig, PathRule, Phase
from roundtable_bot.config.reading import InvalidFile, explain, load_yaml, with_lines
from roundtable_bot.config.seat import Prices, SeatConfig
from roundtable_bot.config.section import Section
from roundtable_bot.errors import UsageError

LARGEST_CONFIG = 256 * 1024

_SECTIONS: dict[str, type[Section]] = {
    "": Config,
    "seats": SeatConfig,
    "moderator": SeatConfig,
    "planner": SeatConfig,
    "prices": Prices,
    "checks": SarifCheck,
    "rules": PathRule,
    "phases": Phase,
    "github": GitHubConfig,
}


def read_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            return parse_config(file.read(LARGEST_CONFIG + 1), str(path))
    except OSError as error:
        raise UsageError(
            f"Cannot read the config {path}: {error.strerror}. Check the path, or write a config "
            "with `roundtable-bot init`."
        ) from None


def parse_config(data: bytes, source: str) -> Config:
    if len(data) > LARGEST_CONFIG:
        problem = f"it is over {LARGEST_CONFIG // 1024} KB. Move long text to `context_files`."
        raise InvalidFile(source, [(1, problem)])
    values = load_yaml(data, source)
    try:
        return Config.model_validate({} if values is None else values)
    except ValidationError as error:
        raise InvalidFile(source, with_lines(data, explain(error, _SECTIONS))) from None


def overridden(config: Config, values: Mapping[str, Any], source: str) -> Config:
    """The config with some top-level keys replaced, such as by an action's inputs."""
    kept = {key: getattr(config, key) for key in config.model_fields_set}
    try:
        return Config.model_validate({**kept, **values})
    except ValidationError as error:
        lines = [f"{source}: {text}" for _, text in explain(error, _SECTIONS)]
        raise UsageError("\n".join(lines)) from None
