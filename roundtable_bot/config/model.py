"""The pydantic models of `.roundtable/config.yml`, apart from a seat's and a check's."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from roundtable_bot.config import patterns
from roundtable_bot.config.checks import DEFAULT_CHECKS, CheckSetting
from roundtable_bot.config.people import DismissConfig, People
from roundtable_bot.config.prove import ProveConfig
from roundtable_bot.config.seat import SeatConfig, checked_model
from roundtable_bot.config.section import AnyCase, KeyProblem, OneOrMany, Section
from roundtable_bot.core.quorum import Quorum
from roundtable_bot.core.reports import Severity
from roundtable_bot.core.review.submission import IMPLEMENTATION, PLANNING
from roundtable_bot.core.text import digest

CONFIG_PATH = ".roundtable/config.yml"
DEFAULT_PANEL_SIZE = 3
# One hard request to a model that thinks can take a quarter of an hour.
TURN_SECONDS = 1200

# These change how far a run gets, never what a reviewer is asked, so they void no verdict.
_OPERATIONAL = {"timeout_seconds", "budget_usd", "budget_tokens", "max_rounds", "parallel"}


def _quorum(value: Any) -> Any:
    word = str(value).strip().lower().replace("-", "_")
    if word in ("all", "majority", "any_one"):
        return word
    if word.isascii() and word.isdigit() and 0 < len(word) < 5 and int(word) > 0:
        return int(word)
    raise ValueError(f"use all, majority, any_one or a number from 1 up, not {value!r}")


QuorumSetting = Annotated[Quorum, BeforeValidator(_quorum)]
Texts = Annotated[tuple[str, ...], OneOrMany]
PathPatterns = Annotated[Texts, AfterValidator(patterns.checked)]
Seats = Annotated[tuple[SeatConfig, ...], Field(min_length=1, max_length=32)]


class PathRule(Section):
    paths: PathPatterns = Field(min_length=1)
    """Gitignore patterns."""
    rule: str | None = Field(default=None, min_length=1)
    """What reviewers hold the matching files to."""
    block_on: Annotated[Severity, AnyCase] | None = None
    """The lowest severity that blocks in these files, if it is below the top-level one."""
    quorum: QuorumSetting | None = None
    """The quorum for a change to these files, if it is above the panel's own."""
    approvers: People = ()
    """Logins and teams (`"@org/team"`), of whom one must also approve the pull request. They need
    write access. An approval counts only for the commit and base branch that it was given on, and
    the author's never counts. `local` only warns."""

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        settings = [name for name in type(self).model_fields if name != "paths"]
        if not any(getattr(self, name) for name in settings):
            raise ValueError(f"it has only `paths`: add one of {', '.join(settings)}")
        return self


class Phase(Section):
    name: Annotated[str, AnyCase] = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,31}$")
    """Lower-case letters, digits, `-` and `_`. Its label is `roundtable:NAME`."""
    seats: Seats | None = None
    """This phase's reviewers, in place of the top-level ones."""
    focus: str = ""
    """What every reviewer looks at in this phase."""
    quorum: QuorumSetting | None = None
    """In place of the top-level quorum."""


def _phase(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


PhaseSetting = Annotated[Phase, BeforeValidator(_phase, json_schema_input_type=str | Phase)]


class GitHubConfig(Section):
    auto_review: Annotated[Literal["writers", "everyone", "nobody"], AnyCase] = "writers"
    """Whose pull requests are reviewed unasked. With `everyone`, strangers spend the budget."""
    review_drafts: bool = False
    """Whether drafts are reviewed unasked too."""
    labels: bool = True
    """Whether pull requests get labels for their phase and state."""
    phase_label: bool = True
    """Whether the label for the phase is among them. A team that never plans needs none."""
    advisory: bool = False
    """Post findings, but never set the status `roundtable/quorum`. For trying the panel out."""


class Config(Section):
    """`.roundtable/config.yml`. Every key is optional."""

    seats: Seats | None = None
    """The reviewers. By default: correctness, security and design, on `model`."""
    model: str | None = None
    """The model of the default seats. By default: the first provider that is there."""
    panel_size: int = Field(default=DEFAULT_PANEL_SIZE, ge=1, le=DEFAULT_PANEL_SIZE, strict=True)
    """With no `seats`, how many of the default seats sit, in that order. `init` writes 2."""
    moderator: SeatConfig | None = None
    """Merges findings and writes the summary. The default panel comes with one."""
    planner: SeatConfig | None = None
    """Writes plans and fixes. By default: the first reviewer's model."""
    prover: SeatConfig | None = None
    """Writes the tests that prove findings. By default: the planner."""
    prove: ProveConfig | None = None
    """How to run a test in the sandbox. Without it, nothing under review is ever run."""
    checks: Annotated[tuple[CheckSetting, ...], OneOrMany] = DEFAULT_CHECKS
    """Static analysers: the names of built-in checks or plugins, and `{sarif: FILE}`."""
    quorum: QuorumSetting = "majority"
    """How many reviewers must approve: `all`, `majority`, `any_one` or a number."""
    block_on: Annotated[Severity, AnyCase] = "high"
    """The lowest severity that can block the merge."""
    comment_on: Annotated[Severity, AnyCase] = "medium"
    """The lowest severity at which advice that most seats raised or upheld gets a thread."""
    ignore: PathPatterns = ()
    """Gitignore patterns for files that nobody reviews or checks."""
    language: str | None = None
    """The language that findings and summaries are written in."""
    context_files: Texts = ()
    """More guidelines, read from the base side beside `AGENTS.md`, `CLAUDE.md` and `REVIEW.md`."""
    rules: tuple[PathRule, ...] = ()
    """Rules for given paths. They only tighten, and the strictest match wins. They match a file's
    old and new path, even if it is deleted, binary or ignored."""
    phases: tuple[PhaseSetting, ...] = Field(default=(), max_length=10)
    """The phases in order, as names or sections. By default: `planning`, `implementation`."""
    require_plan: PathPatterns = ()
    """Gitignore patterns for files that may not change without a merged plan."""
    stand_ins: People = ()
    """Logins and teams whose approval of a pull request replaces reviewers that failed. It replaces
    no check or `required` reviewer, and does not help after a budget stop, a cancelled run or a
    broken config."""
    dismiss: DismissConfig = Field(default_factory=DismissConfig)
    """Who may dismiss a finding on a pull request, or drop its plan."""
    timeout_seconds: float = Field(default=TURN_SECONDS, gt=0, le=86_400, strict=True)
    """The time for one turn, with its tool rounds and its waits for a rate limit."""
    budget_usd: float | None = Field(default=None, ge=0, strict=True)
    """The most that one run may spend."""
    budget_tokens: int | None = Field(default=None, ge=0, strict=True)
    """The most tokens that one run may use. This also caps models with no known price."""
    max_rounds: int = Field(default=3, ge=1, le=50, strict=True)
    """The most drafts of a plan in one run."""
    parallel: int = Field(default=16, ge=1, le=256, strict=True)
    """The most turns that run at once."""
    batch_chars: int = Field(default=120_000, ge=1_000, le=3_000_000, strict=True)
    """The most patch text in one call. Lower it for a model with a small context."""
    github: GitHubConfig = Field(default_factory=GitHubConfig)
    """Settings for the GitHub Action."""

    @property
    def code_phases(self) -> tuple[Phase, ...]:
        named = tuple(phase for phase in self.phases if phase.name != PLANNING)
        return named or (Phase(name=IMPLEMENTATION),)

    @property
    def planning_phase(self) -> Phase:
        return next((p for p in self.phases if p.name == PLANNING), Phase(name=PLANNING))

    @property
    def fingerprint(self) -> str:
        """Covers what a verdict depends on. Defaults are left out, so a new key changes nothing."""
        unbound = _OPERATIONAL | {
            "github",
            "planner",
            "prover",
            "prove",
            "checks",
            "comment_on",
            "panel_size",
            "dismiss",
            "stand_ins",
        }
        checks = [check if isinstance(check, str) else check.sarif for check in self.checks]
        rules = tuple(
            rule.model_copy(update={"approvers": ()})
            for rule in self.rules
            if rule.rule or rule.block_on or rule.quorum
        )
        bound = self.model_copy(update={"rules": rules})
        return digest(bound.model_dump(mode="json", exclude=unbound, exclude_defaults=True), checks)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [phase.name for phase in self.phases]
        if len(set(names)) < len(names) or PLANNING in names[1:]:
            raise KeyProblem(("phases",), "name each phase once, with planning first")
        if self.model is not None:
            if self.seats:
                raise KeyProblem(("model",), "it is for the default seats: give each seat its own")
            try:
                checked_model(self.model)
            except ValueError as error:
                raise KeyProblem(("model",), str(error)) from None
        for role in ("moderator", "planner", "prover"):
            if (seat := getattr(self, role)) and seat.required:
                raise KeyProblem((role, "required"), "only a reviewer can be required: remove it")
        self._check_panel((), self.seats, self.quorum)
        for index, phase in enumerate(self.phases):
            self._check_panel(("phases", index), phase.seats, phase.quorum or self.quorum)
        for index, rule in enumerate(self.rules):
            for phase in self.code_phases if rule.quorum else ():
                self._check_panel(("rules", index), phase.seats, rule.quorum or "all")
        return self

    def _check_panel(
        self, section: tuple[str | int, ...], seats: tuple[SeatConfig, ...] | None, quorum: Quorum
    ) -> None:
        seats = seats or self.seats
        names = [name.casefold() for name in seat_names(seats or ())]
        for index, name in enumerate(names):
            if name in names[:index]:
                raise KeyProblem(
                    (*section, "seats", index), f"two seats are named {name}: rename one"
                )
        size = len(seats) if seats else self.panel_size
        if isinstance(quorum, int) and quorum > size:
            problem = f"a quorum of {quorum} cannot be met by {size} seats: lower it or add seats"
            raise KeyProblem((*section, "quorum"), problem)


def seat_names(seats: tuple[SeatConfig, ...]) -> list[str]:
    return [seat.name or f"reviewer-{number}" for number, seat in enumerate(seats, 1)]
