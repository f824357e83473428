"""Finding, reading and writing case files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import yaml
from pydantic import (
    ValidationError,
)

from roundtable_bot.config.reading import (
    MOST_PROBLEMS,
    InvalidFile,
    StrictLoader,
    explain,
    load_yaml,
    with_lines,
)
from roundtable_bot.config.section import Section
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.case import Case, Defect, DefectLocation
from roundtable_bot.render import TEMPLATES

BUILTIN = "builtin"
LARGEST_CASE = 2 * 1024 * 1024
MOST_CASES = 2_000

_SECTIONS: dict[str, type[Section]] = {
    "": Case,
    "defects": Defect,
    "tolerated": Defect,
    "at": DefectLocation,
}
_WORDING = {
    "dict_type": "it should be a section of `path: text` lines",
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


class _Loader(StrictLoader):
    # With no aliases, the size of the file limits its values.
    most_values = inf
    case_sensitive = ("before", "after")

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.get_mark()
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not read", problem_mark=mark)
        return super().compose_node(parent, index)


def _read(path: Path) -> Case:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_CASE + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the file.") from None
    if len(data) > LARGEST_CASE:
        raise UsageError(f"{path} is over {LARGEST_CASE >> 20} MB. Leave out unrelated files.")
    if not isinstance(values := load_yaml(data, str(path), _Loader), dict):
        raise InvalidFile(str(path), [(1, "this is not a case: it should be `key: value` lines.")])
    try:
        return Case.model_validate(values)
    except ValidationError as error:
        problems = with_lines(data, explain(error, _SECTIONS, **_WORDING))
        raise InvalidFile(str(path), problems) from None


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def write_cases(cases: Mapping[str, Case], folder: Path) -> None:
    """A file that is already there is left alone: someone may have corrected its label."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, case in cases.items():
        if not (path := folder / f"{name}.yml").exists():
            draft = folder / f".{name}.tmp"
            draft.write_text(case_text(case), encoding="utf-8")
            draft.replace(path)


def case_text(case: Case) -> str:
    values = case.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
