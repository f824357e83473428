"""Reads YAML strictly, and turns YAML and pydantic errors into a line, a key and a message."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import yaml
from pydantic import ValidationError

from roundtable_bot.config.section import KeyProblem, Location, Section
from roundtable_bot.errors import UsageError

MOST_PROBLEMS = 10
# By pydantic's name for the error.
_WORDING = {
    "missing": "it is missing: add it",
    "model_type": "it should be a section of `key: value` lines",
    "dict_type": "it should be a section of `key: value` lines",
    "invalid-json-value": "it has no form in JSON: put it in quotes",
    "tuple_type": "it should be a list",
    "too_short": "it should not be empty: add an entry or remove the key",
}


class InvalidFile(UsageError):
    def __init__(self, source: str, problems: Sequence[tuple[int, str]]) -> None:
        lines = [f"{source}, line {line}: {text}" for line, text in problems[:MOST_PROBLEMS]]
        super().__init__("\n".join(lines))
        self.line = problems[0][0]


class StrictLoader(yaml.SafeLoader):
    """A repeated key would silently win, and aliases can expand without end."""

    most_values: float = 20_000
    # Directly under these keys, two that differ in letter case are not the same.
    case_sensitive: tuple[str, ...] = ()

    def construct_document(self, root: yaml.Node) -> Any:
        nodes = [("", root)]
        for parent, node in nodes:
            if len(nodes) > self.most_values:
                raise ValueError(f"it expands to more than {self.most_values:,} values")
            if isinstance(node, yaml.SequenceNode):
                nodes += [("", item) for item in node.value]
            elif isinstance(node, yaml.MappingNode):
                seen, fold = set(), str if parent in self.case_sensitive else str.lower
                for key, value in node.value:
                    name = fold(key.value) if isinstance(key, yaml.ScalarNode) else None
                    if name is None or name in seen:
                        problem = f"`{name}` is given twice" if name else "a key must be a word"
                        raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                    seen.add(name)
                    nodes.append((name, value))
        return super().construct_document(root)


def load_yaml(data: bytes, source: str, loader: type[StrictLoader] = StrictLoader) -> Any:
    try:
        return yaml.load(data, loader)
    # A tag with a value that does not fit it, such as `!!bool x`, is no YAMLError.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = str(getattr(error, "problem", None) or getattr(error, "reason", None) or error)
        problem = f"this is not valid YAML: {cause}. {_yaml_hint(cause)}"
        raise InvalidFile(source, [(mark.line + 1 if mark else 1, problem)]) from None


def _yaml_hint(cause: str) -> str:
    if "alias" in cause or "alphabetic" in cause:
        return 'Put quotes around a value that starts with *, as in "*.lock".'
    if "but got '{'" in cause:
        return 'Put quotes around a value that holds a brace, as in "${TOKEN}".'
    if "invalid" in cause and "byte" in cause:
        return "Save the file as UTF-8."
    return "Indent with spaces, give each key once, and quote text that holds a colon."


def with_lines(data: bytes, problems: Iterator[tuple[Location, str]]) -> list[tuple[int, str]]:
    """Each problem with its line in this YAML, in place of its location."""
    root = yaml.compose(data, yaml.SafeLoader)
    return [(_line_of(root, at), text) for at, text in problems]


def _line_of(node: yaml.Node | None, location: Location) -> int:
    line = node.start_mark.line if node else 0
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if part in (key.value, str(key.value).lower()):
                    node, line = value, key.start_mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1


def problems_in(error: ValidationError, **wording: str) -> Iterator[tuple[Location, str, str]]:
    """The location, pydantic's name and our text of each. `wording` gives texts by that name."""
    found = error.errors()
    # A list with a bad entry also reports being too short, which only distracts.
    for each in [each for each in found if each["type"] != "too_short"] or found:
        cause = each.get("ctx", {}).get("error")
        at = (*each["loc"], *(cause.location if isinstance(cause, KeyProblem) else ()))
        text = each["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        yield at, each["type"], (_WORDING | wording).get(each["type"], text)


def explain(
    error: ValidationError, sections: Mapping[str, type[Section]], **wording: str
) -> Iterator[tuple[Location, str]]:
    """A message for each problem. `sections` has the model under each key, and "" for the top."""
    for at, kind, text in problems_in(error, **wording):
        keys = [part for part in at if isinstance(part, str)]
        if kind == "extra_forbidden":
            yield at, _unknown_key(keys[-1], keys[-2] if len(keys) > 1 else "", sections)
        else:
            yield at, f"`{'.'.join(keys)}`: {text.rstrip('.')}." if keys else f"{text}."


def _unknown_key(key: str, section: str, sections: Mapping[str, type[Section]]) -> str:
    known = list(sections.get(section, sections[""]).model_fields)
    where = f" under `{section}`" if section else ""
    if homes := [name for name, model in sections.items() if key in model.model_fields]:
        fix = f"It belongs under `{homes[0]}`." if homes[0] else "It belongs at the top level."
    elif nearest := get_close_matches(key, known, 1, cutoff=0.5):
        fix = f"Did you mean `{nearest[0]}`?"
    else:
        fix = f"The known keys are {', '.join(known)}."
    return f"unknown key `{key}`{where}. {fix}"
