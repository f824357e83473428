"""Reading and writing case files. An error names the file, the line and the key."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from roundtable_bot.config.problems import YAML_ERRORS, Location, line_of, problems_in, yaml_fault
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.case import Case, Defect, DefectLocation
from roundtable_bot.render import TEMPLATES

BUILTIN = "builtin"
LARGEST_CASE = 2 * 1024 * 1024
MOST_CASES = 2_000
MOST_PROBLEMS = 10

_KEYS: dict[str, type[BaseModel]] = {
    "": Case,
    "defects": Defect,
    "tolerated": Defect,
    "at": DefectLocation,
}
_PLAINLY = {
    "missing": "it is missing: add it",
    "model_type": "it should be a section of `key: value` lines",
    "dict_type": "it should be a section of `path: text` lines",
    "tuple_type": "it should be a list",
    "string_type": "it should be text: put quotes around it",
    "too_short": "it should not be empty",
    "string_too_short": "it should not be empty",
}


@dataclass(frozen=True, slots=True)
class CaseFile:
    name: str
    path: Path
    case: Case


def read_cases(source: str) -> list[CaseFile]:
    top = TEMPLATES / "eval" / "cases" if source == BUILTIN else Path(source)
    if not source or not top.exists():
        raise UsageError(f"There is no {source!r}. Name a case file or folder, or `{BUILTIN}`.")
    paths = sorted(_case_paths(top)) if top.is_dir() else [top]
    if not 0 < len(paths) <= MOST_CASES:
        raise UsageError(
            f"{source} holds {len(paths):,} .yml or .yaml files. "
            f"Name a folder with 1 to {MOST_CASES:,} cases."
        )
    cases, problems = [], []
    for path in paths:
        name = path.stem if path == top else path.relative_to(top).with_suffix("").as_posix()
        try:
            cases.append(CaseFile(name, path, _read(path)))
        except UsageError as error:
            problems += str(error).split("\n")
    if problems:
        raise UsageError("\n".join(problems[:MOST_PROBLEMS]))
    return cases


def _case_paths(top: Path) -> Iterator[Path]:
    for path in top.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _case_paths(path)
        elif path.suffix.lower() in (".yml", ".yaml"):
            yield path


class _Loader(yaml.SafeLoader):
    """A repeated key would silently win, and aliases can expand without end."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        match_claims = self.get_mark()
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not read", problem_mark=match_claims)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                problem = f"`{name}` is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def _read(path: Path) -> Case:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_CASE + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the file.") from None
    if len(data) > LARGEST_CASE:
        raise UsageError(f"{path} is over {LARGEST_CASE >> 20} MB. Leave out unrelated files.")
    try:
        return Case.model_validate(yaml.load(data, _Loader))
    except ValidationError as error:
        root = yaml.compose(data, _Loader)
        lines = (f"{path}, line {line_of(root, at)}: {text}" for at, text in _explain(error))
        raise UsageError("\n".join(lines)) from None
    except YAML_ERRORS as error:
        line, cause = yaml_fault(error)
        raise UsageError(
            f"{path}, line {line}: this is not valid YAML: {cause}. "
            "Save it as UTF-8, indent with spaces, and quote text that holds a colon."
        ) from None


def _explain(error: ValidationError) -> Iterator[tuple[Location, str]]:
    for problem in problems_in(error):
        at, keys = problem.at, problem.keys
        if problem.kind == "extra_forbidden":
            known = list(_KEYS[keys[-2] if len(keys) > 1 else ""].model_fields)
            near = get_close_matches(keys[-1], known, 1)
            fix = f"Did you mean `{near[0]}`?" if near else f"The keys are {', '.join(known)}."
            yield at, f"unknown key `{'.'.join(keys)}`. {fix}"
            continue
        text = _PLAINLY.get(problem.kind, problem.text)
        yield at, f"`{'.'.join(keys)}`: {text}." if keys else f"this is not a case: {text}."


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def case_text(case: Case) -> str:
    values = case.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
