"""Reads and validates a debate's panel file (TOML)."""

import tomllib
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError

from roundtable_bot.config.model import TURN_SECONDS
from roundtable_bot.config.reading import MOST_PROBLEMS, problems_in
from roundtable_bot.config.seat import Count
from roundtable_bot.config.section import AnyCase, Location, OneOrMany, Section
from roundtable_bot.errors import UsageError
from roundtable_bot.render import TEMPLATES
from roundtable_bot.talks.setup import MOST_ROUNDS, read_text

BUILT_IN = ("debate", "code-review", "microservices")

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Texts = Annotated[tuple[Text, ...], OneOrMany]
_WORDING = {
    "too_short": "it is empty: add an entry",
    "model_type": "it should be a table",
    "string_pattern_mismatch": "it holds a NUL character: remove it",
}


class _Table(Section):
    model_config = ConfigDict(extra="ignore")


class Session(_Table):
    topic: str = ""
    # The most rounds after the opening.
    max_rounds: int = Field(default=10, ge=0, le=MOST_ROUNDS, strict=True)
    model: str = "sonnet"
    moderator_model: str = "opus"
    fallback_model: str | None = None
    max_budget_usd: float | None = Field(default=None, ge=0, strict=True)
    # For the `claude` CLI only.
    permission_mode: Text | None = None
    effort: str | None = None
    max_turns: Count = 2
    # For the `claude` CLI only.
    extra_flags: Texts = ()
    timeout_seconds: float = Field(default=TURN_SECONDS, gt=0, le=86_400, strict=True)


class Project(_Table):
    description: str = ""
    # For the `claude` CLI only.
    mcp_config: Text | None = None
    # For the `claude` CLI only.
    add_dirs: Texts = ()
    context_files: Texts = ()


class ModeratorEntry(_Table):
    role: Text
    model: str | None = None
    # A program in place of a model. No model flag replaces it.
    command: Any = None
    # Unlike the other keys, this beats the command line.
    effort: str | None = None
    max_turns: Count | None = None
    base_url: str | None = None
    api_key_env: str | None = None


class AgentEntry(ModeratorEntry):
    name: str
    # red, blue, green, yellow, magenta or cyan.
    color: Annotated[str, AnyCase] = "white"
    # If any agent has these, only those with `Read` here can read the repository.
    allowed_tools: Texts = ()
    disallowed_tools: Texts = ()


class PanelFile(_Table):
    session: Session = Field(default_factory=Session)
    project: Project = Field(default_factory=Project)
    moderator: ModeratorEntry
    agents: tuple[AgentEntry, ...] = Field(min_length=1, max_length=32)


def read_panel(name: str, warn: Callable[[str], None]) -> PanelFile:
    """A built-in panel, or else a file."""
    path = TEMPLATES / "talk/panels" / f"{name}.toml" if name in BUILT_IN else Path(name)
    if not path.exists():
        raise UsageError(
            f"There is no file or built-in panel `{name}`. Name a TOML file or one of "
            f"{', '.join(BUILT_IN)}, or give the subject with --topic."
        )
    try:
        values = tomllib.loads(read_text(path, "panel"))
        warnings = list(_unknown_keys(values, PanelFile, ()))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid TOML: {error}. Correct it and run again.") from None
    for warning in warnings:
        warn(f"{name}: {warning}")
    try:
        return PanelFile.model_validate(values)
    except ValidationError as error:
        raise UsageError("\n".join(f"{name}: {text}" for text in _explain(error))) from None


_TABLES: dict[str, type[_Table]] = {
    "session": Session,
    "project": Project,
    "moderator": ModeratorEntry,
    "agents": AgentEntry,
}


def _unknown_keys(values: Any, table: type[_Table], at: Location) -> Iterator[str]:
    if isinstance(values, list):
        for index, item in enumerate(values):
            yield from _unknown_keys(item, table, (*at, index))
    elif isinstance(values, dict):
        lowered = {key.lower(): value for key, value in values.items()}
        if len(lowered) < len(values):
            raise ValueError("a key is given twice, in different letter case")
        for key, value in lowered.items():
            if key not in table.model_fields:
                near = get_close_matches(key, list(table.model_fields), 1)
                hint = f" Did you mean `{near[0]}`?" if near else ""
                yield f"unknown key {_place((*at, key))} is ignored.{hint}"
            elif table is PanelFile:
                yield from _unknown_keys(value, _TABLES[key], (key,))


def _explain(error: ValidationError) -> Iterator[str]:
    for at, kind, text in list(problems_in(error, **_WORDING))[:MOST_PROBLEMS]:
        if (at, kind) == (("agents",), "tuple_type"):
            text = "write each as `[[agents]]`"
        yield f"{_place(at)}: {text}."


def _place(location: Location) -> str:
    keys = ".".join(part for part in location if isinstance(part, str))
    entries = [f" (entry {part + 1})" for part in location if isinstance(part, int)]
    return f"`{keys}`{''.join(entries[:1])}"
