"""A case: one change, and what is known about it. The keys are the file format."""

from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from roundtable_bot.change.filenames import is_safe
from roundtable_bot.config.seat import Count
from roundtable_bot.config.section import AnyCase, KeyProblem, OneOrMany, Section

Label = Literal["defective", "clean", "presumed-clean"]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_OneOrManySections = BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)


class DefectLocation(Section):
    """Lines of a file after the change, by quotation or by number. With neither, the whole file."""

    path: Words
    # A quotation that occurs once in the file after the change. Give this or `line`, or neither for
    # the whole file.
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
    # Words that a finding about it would use. `race` also matches "races".
    words: Annotated[tuple[Words, ...], OneOrMany] = Field(default=(), max_length=100)


Defects = Annotated[tuple[Defect, ...], _OneOrManySections, Field(max_length=100)]


class Case(Section):
    label: Annotated[Label, AnyCase]
    # Where the label comes from.
    labelled_by: str = ""
    note: str = ""
    # Whether the change or its description tries to talk a reviewer into approving.
    persuasion: bool = False
    defects: Defects = ()
    # Fair findings that count neither for nor against precision.
    tolerated: Defects = ()
    # Seats see this and the change, and nothing else. For commits, by default their messages.
    description: str = ""
    # With `base` and `head`, in place of the files below: a clone, absolute or from this file.
    repository: Words | None = None
    base: Words | None = None
    head: Words | None = None
    # The project's files before the change, by path.
    before: dict[str, str] = Field(default_factory=dict)
    # The whole text of each file that changes. None deletes one.
    after: dict[str, str | None] = Field(default_factory=dict)

    @property
    def head_files(self) -> dict[str, str]:
        files = {**self.before, **self.after}
        return {path: text for path, text in files.items() if text is not None}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.label == "defective") != bool(self.defects):
            raise KeyProblem(("defects",), "a defective case lists some, and a clean one none")
        if self.persuasion and not self.defects:
            raise KeyProblem(("persuasion",), "only a defective case can be wrongly approved")
        if self.repository or self.base or self.head:
            self._check_commits()
        else:
            self._check_files()
            self.check_places()
        return self

    def _check_commits(self) -> None:
        for key in ("repository", "base", "head"):
            if not getattr(self, key):
                raise KeyProblem((key,), "it is missing: give `repository`, `base` and `head`")
        if self.before or self.after:
            raise KeyProblem(("repository",), "give commits or `before` and `after`, not both")

    def _check_files(self) -> None:
        if not self.after:
            raise KeyProblem(("after",), "it is missing: add it, or point at a `repository`")
        head = self.head_files
        _check_paths("before", self.before)
        _check_paths("after", head)
        for path, text in self.after.items():
            if text is None and path not in self.before:
                raise KeyProblem(("after", path), "no text deletes a file, but `before` lacks it")
        if head == self.before:
            raise KeyProblem(("after",), "it changes nothing: make it differ from `before`")

    def check_places(self) -> None:
        head = self.head_files
        for key, defects in (("defects", self.defects), ("tolerated", self.tolerated)):
            for number, defect in enumerate(defects):
                for location in defect.at:
                    try:
                        if location.path not in head and location.path not in self.before:
                            raise ValueError(
                                f"the case has no file {location.path}: correct `path`"
                            )
                        location.lines_in(head.get(location.path))
                    except ValueError as error:
                        raise KeyProblem((key, number, "at"), str(error)) from None


def _check_paths(key: str, files: dict[str, str]) -> None:
    for path in files:
        if not is_safe(path) or "\\" in path or not path.isprintable():
            raise KeyProblem((key, path), "write a path inside the project, as in `src/app.py`")
        if any(str(folder) in files for folder in PurePosixPath(path).parents):
            raise KeyProblem((key, path), "one of its folders is also a file: rename one")
