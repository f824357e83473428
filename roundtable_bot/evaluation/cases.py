"""Case files: one change, and what is known about it. The models' keys are the file format."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from roundtable_bot.change.filenames import is_safe
from roundtable_bot.config.reading import (
    MOST_PROBLEMS,
    InvalidFile,
    StrictLoader,
    explain,
    load_yaml,
    with_lines,
)
from roundtable_bot.config.seat import Count
from roundtable_bot.config.section import AnyCase, KeyProblem, OneOrMany, Section
from roundtable_bot.errors import UsageError
from roundtable_bot.render import TEMPLATES

BUILTIN = "builtin"
LARGEST_CASE = 2 * 1024 * 1024
MOST_CASES = 2_000

Label = Literal["defective", "clean", "presumed-clean"]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_OneOrManySections = BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)


class DefectLocation(Section):
    """Lines of a file after the change, by quotation or by number. With neither, the whole file."""

    path: Words
    code: Words | None = None
    line: Count | None = None
    end_line: Count | None = None

    def lines_in(self, text: str | None) -> tuple[int, int] | None:
        if self.code and (self.line or self.end_line):
            raise ValueError("give `code` or `line`, not both")
        if self.code:
            if text is None or (times := text.count(self.code)) == 0:
                raise ValueError(f"`code` is not in {self.path} after the change: copy it exactly")
            if times > 1:
                raise ValueError(f"`code` is in {self.path} {times} times: quote more of it")
            first = text.count("\n", 0, text.index(self.code)) + 1
            return first, first + self.code.count("\n")
        if self.line is None:
            if self.end_line:
                raise ValueError("`end_line` needs `line`")
            return None
        last, length = self.end_line or self.line, len((text or "").removesuffix("\n").split("\n"))
        if text is None or not self.line <= last <= length:
            raise ValueError(f"{self.path} has no lines {self.line} to {last} after the change")
        return self.line, last


class Defect(Section):
    what: Words
    at: Annotated[tuple[DefectLocation, ...], _OneOrManySections] = Field(
        min_length=1, max_length=100
    )
    words: Annotated[tuple[Words, ...], OneOrMany] = Field(default=(), max_length=100)


Defects = Annotated[tuple[Defect, ...], _OneOrManySections, Field(max_length=100)]


class Case(Section):
    label: Annotated[Label, AnyCase]
    labelled_by: str = ""
    note: str = ""
    persuasion: bool = False
    defects: Defects = ()
    tolerated: Defects = ()
    # Seats see these three, and nothing else.
    description: str = ""
    before: dict[str, str] = Field(default_factory=dict)
    after: dict[str, str | None] = Field(min_length=1)

    @property
    def head(self) -> dict[str, str]:
        files = {**self.before, **self.after}
        return {path: text for path, text in files.items() if text is not None}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        head = self.head
        _check_paths("before", self.before)
        _check_paths("after", head)
        for path, text in self.after.items():
            if text is None and path not in self.before:
                raise KeyProblem(("after", path), "no text deletes a file, but `before` lacks it")
        if head == self.before:
            raise KeyProblem(("after",), "it changes nothing: make it differ from `before`")
        if (self.label == "defective") != bool(self.defects):
            raise KeyProblem(("defects",), "a defective case lists some, and a clean one none")
        if self.persuasion and not self.defects:
            raise KeyProblem(("persuasion",), "only a defective case can be wrongly approved")
        for key, defects in (("defects", self.defects), ("tolerated", self.tolerated)):
            for number, defect in enumerate(defects):
                for location in defect.at:
                    try:
                        if (path := location.path) not in head and path not in self.before:
                            raise ValueError(f"the case has no file {path}: correct `path`")
                        location.lines_in(head.get(path))
                    except ValueError as error:
                        raise KeyProblem((key, number, "at"), str(error)) from None
        return self


def _check_paths(key: str, files: dict[str, str]) -> None:
    for path in files:
        if not is_safe(path) or "\\" in path or not path.isprintable():
            raise KeyProblem((key, path), "write a path inside the project, as in `src/app.py`")
        if any(str(folder) in files for folder in PurePosixPath(path).parents):
            raise KeyProblem((key, path), "one of its folders is also a file: rename one")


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


def case_text(case: Case) -> str:
    values = case.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
