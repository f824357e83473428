"""Reading a config, with errors that name the file, the line, the key and the likely fix."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from roundtable_bot.config.checks import SarifCheck
from roundtable_bot.config.model import Config, GitHubConfig, PathRule, Phase
from roundtable_bot.config.people import DismissConfig
from roundtable_bot.config.prove import ProveConfig
from roundtable_bot.config.reading import InvalidFile, explain, load_yaml, with_lines
from roundtable_bot.config.seat import Prices, SeatConfig
from roundtable_bot.config.section import Section
from roundtable_bot.errors import UsageError

LARGEST_CONFIG = 256 * 1024

# The key `github`, and the indented, blank and comment lines that follow it.
_GITHUB_SECTION = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?github *:.*(?:\n(?:[ \t\r#].*)?$)*")

_SECTIONS: dict[str, type[Section]] = {
    "": Config,
    "seats": SeatConfig,
    "moderator": SeatConfig,
    "planner": SeatConfig,
    "prover": SeatConfig,
    "prove": ProveConfig,
    "dismiss": DismissConfig,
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


def asks_for_advisory(data: bytes) -> bool:
    """Whether a config that may be broken elsewhere plainly says `github.advisory: true`."""
    data = data[:LARGEST_CONFIG]
    sections = _GITHUB_SECTION.findall(data)
    for text in (data, *(sections if len(sections) == 1 else ())):
        with suppress(InvalidFile):
            value = load_yaml(text, "")
            for key in ("github", "advisory"):
                items = value.items() if isinstance(value, dict) else ()
                value = next((each for name, each in items if str(name).lower() == key), None)
            return value is True
    return False


def overridden(config: Config, values: Mapping[str, Any], source: str) -> Config:
    """The config with some top-level keys replaced, such as by an action's inputs."""
    kept = {key: getattr(config, key) for key in config.model_fields_set}
    try:
        return Config.model_validate({**kept, **values})
    except ValidationError as error:
        lines = [f"{source}: {text}" for _, text in explain(error, _SECTIONS)]
        raise UsageError("\n".join(lines)) from None
