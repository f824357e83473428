"""The table of built-in checks, and how a config names a check. See docs/architecture.md."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from roundtable_bot.config.section import Section
from roundtable_bot.plugin_process import CHECKS_GROUP, HOW_TO_INSTALL, find_plugin, installed_names


@dataclass(frozen=True, slots=True)
class BuiltInCheck:
    # As `module:function`. It is imported when the check first runs.
    function: str
    # For the config reference.
    finds: str
    is_default: bool = False
    # It takes `(change, files, enabled)` and yields `Report`s, not the types of `plugins.py`.
    takes_change: bool = False


_default = partial(BuiltInCheck, is_default=True, takes_change=True)
CHECKS = {
    "conflicts": _default("roundtable_bot.checks.conflicts:check", "markers left by a merge"),
    "syntax": _default(
        "roundtable_bot.checks.syntax:check", "Python, JSON, YAML and TOML files that do not parse"
    ),
    "secrets": _default("roundtable_bot.checks.secrets:check", "keys, tokens and passwords"),
    "ruff": _default("roundtable_bot.checks.ruff:check", "bugs in Python code"),
}
DEFAULT_CHECKS = tuple(name for name, check in CHECKS.items() if check.is_default)
# The check of our own config and plans. It always runs, so a config cannot name it.
OWN_FILES_CHECK = "roundtable"


class SarifCheck(Section):
    sarif: str = Field(pattern=r"^[^\x00]+$")
    """A SARIF file that another analyser wrote before the review."""


def _known_check(value: Any) -> str | SarifCheck:
    if isinstance(value, dict | SarifCheck):
        return SarifCheck.model_validate(value)
    name = str(value).strip().lower()
    is_reserved = name.partition(":")[0] in (OWN_FILES_CHECK, "sarif")
    if name in CHECKS or (not is_reserved and find_plugin(CHECKS_GROUP, name)):
        return name
    known = [*CHECKS, *(each for each in installed_names(CHECKS_GROUP) if each != name)]
    nearest = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
    raise ValueError(
        f"there is no check {value!r}.{nearest} "
        f"Use {', '.join(dict.fromkeys(known))} or {{sarif: FILE}}. {HOW_TO_INSTALL}"
    )


# The JSON Schema lists the built-in names for editors to offer, and any string for plugins.
_IN_SCHEMA: Any = Literal.__getitem__(tuple(CHECKS)) | str | SarifCheck
CheckSetting = Annotated[
    str | SarifCheck, PlainValidator(_known_check, json_schema_input_type=_IN_SCHEMA)
]
