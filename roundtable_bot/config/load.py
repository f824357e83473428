"""Reading a config, with errors that name the file, the line, the key and the likely fix."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from roundtable_bot.config.checks import SarifCheck
from roundtable_bot.config.model import Config, GitHubConfig, PathRule, Phase
from roundtable_bot.config.problems import YAML_ERRORS, Location, line_of, problems_in, yaml_fault
from roundtable_bot.config.seat import Prices, SeatConfig
from roundtable_bot.config.section import Section
from roundtable_bot.errors import UsageError

LARGEST_CONFIG = 256 * 1024
MOST_VALUES = 20_000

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
_MESSAGES = {
    "model_type": "it should be a section of `key: value` lines",
    "dict_type": "it should be a section of `key: value` lines",
    "invalid-json-value": "it has no form in JSON: put it in quotes",
    "tuple_type": "it should be a list",
    "too_short": "it should not be empty: add an entry or remove the key",
}


class ConfigError(UsageError):
    def __init__(self, source: str, problems: Sequence[tuple[int, str]]) -> None:
        super().__init__("\n".join(f"{source}, line {n}: {text}" for n, text in problems[:10]))
        self.line = problems[0][0]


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
        raise ConfigError(source, [(1, problem)])
    try:
        loader = yaml.SafeLoader(data)
        root = loader.get_single_node()
        _refuse_ambiguity(root)
        values = root and _with_lower_keys(loader.construct_document(root))
    except YAML_ERRORS as error:
        line, cause = yaml_fault(error)
        problem = f"this is not valid YAML: {cause}. {_yaml_hint(cause)}"
        raise ConfigError(source, [(line, problem)]) from None
    try:
        return Config.model_validate({} if values is None else values)
    except ValidationError as error:
        # Constructing the values has flattened the merge keys of the first tree.
        root = yaml.compose(data, yaml.SafeLoader)
        raise ConfigError(
            source, [(line_of(root, at), text) for at, text in _explain(error)]
        ) from None


def overridden(config: Config, values: Mapping[str, Any], source: str) -> Config:
    """The config with some top-level keys replaced, such as by an action's inputs."""
    kept = {key: getattr(config, key) for key in config.model_fields_set}
    try:
        return Config.model_validate({**kept, **values})
    except ValidationError as error:
        raise UsageError("\n".join(f"{source}: {text}" for _, text in _explain(error))) from None


def _yaml_hint(cause: str) -> str:
    if "alias" in cause or "alphabetic" in cause:
        return 'Put quotes around a value that starts with *, as in "*.lock".'
    if "but got '{'" in cause:
        return 'Put quotes around a value that holds a brace, as in "${TOKEN}".'
    if "invalid" in cause and "byte" in cause:
        return "Save the file as UTF-8."
    return "Indent with spaces, give each key once, and quote text that holds a colon."


def _refuse_ambiguity(root: yaml.Node | None) -> None:
    """A repeated key would silently win, and aliases can expand without end."""
    nodes = [root]
    for node in nodes:
        if len(nodes) > MOST_VALUES:
            raise ValueError(f"it expands to more than {MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                name = _key(key.value) if isinstance(key, yaml.ScalarNode) else None
                if name is None or name in seen:
                    problem = f"`{name}` is given twice" if name else "a key must be a word"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(name)
                nodes.append(value)


def _key(key: object) -> str:
    return str(key).lower()


def _with_lower_keys(value: Any) -> Any:
    """Keys ignore case, as values from a fixed set do. Those in `extra_body` are a server's."""
    if isinstance(value, dict):
        return {
            _key(key): item if _key(key) == "extra_body" else _with_lower_keys(item)
            for key, item in value.items()
        }
    return [_with_lower_keys(item) for item in value] if isinstance(value, list) else value


def _explain(error: ValidationError) -> Iterator[tuple[Location, str]]:
    for problem in problems_in(error):
        at, keys = problem.at, problem.keys
        if problem.kind == "extra_forbidden":
            yield at, _unknown_key(keys[-1], keys[-2] if len(keys) > 1 else "")
            continue
        text = _MESSAGES.get(problem.kind, problem.text)
        yield at, f"`{'.'.join(keys)}`: {text.rstrip('.')}." if keys else f"{text}."


def _unknown_key(key: str, section: str) -> str:
    known = list(_SECTIONS.get(section, Config).model_fields)
    where = f" under `{section}`" if section else ""
    sections = [name for name, model in _SECTIONS.items() if key in model.model_fields]
    if sections:
        fix = (
            f"It belongs under `{sections[0]}`." if sections[0] else "It belongs at the top level."
        )
    elif nearest := get_close_matches(key, known, 1, cutoff=0.5):
        fix = f"Did you mean `{nearest[0]}`?"
    else:
        fix = f"The known keys are {', '.join(known)}."
    return f"unknown key `{key}`{where}. {fix}"
