"""Plans as files: their names, their acceptance criteria, and the breakpoint that they make."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from roundtable_bot.change.model import Change
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.core.plan_choice import NO_PLAN, SeveralPlans
from roundtable_bot.core.review.submission import PlanRef
from roundtable_bot.core.text import digest, shortened
from roundtable_bot.errors import UsageError
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.runner.trusted import TrustedBase

PLAN_FOLDER = ".roundtable/plans"
PLAN_BRANCH = "roundtable/plan/"
LONGEST_PLAN = 100_000

_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_-]|\.(?![.]|lock$|$)){0,63}")
_NO_PLAN_WORDS = ("none", "n/a", NO_PLAN)


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    text: str

    @property
    def ref(self) -> PlanRef:
        return PlanRef(self.name, digest(self.text), criteria_in(self.text))


def checked_name(name: str) -> str:
    """Takes a plan's name, file name or path."""
    name = _stem(name)
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{shortened(name, 80)!r} cannot name a plan, since it also names a file and a branch. "
            "Use up to 64 letters, digits, dots, `-` and `_`, as in `retry-uploads`."
        )
    return name


def _stem(name: str) -> str:
    return name.rpartition(f"{PLAN_FOLDER}/")[2].removesuffix(".md")


def name_meant(word: str, known: list[str]) -> str:
    """A flag's or a line's word as a name, unchecked, or NO_PLAN. A plan named `none` wins."""
    name = _stem(word) or word
    return find_plan(name, known) or (NO_PLAN if name.lower() in _NO_PLAN_WORDS else name)


def plan_path(name: str) -> str:
    return f"{PLAN_FOLDER}/{name}.md"


def plan_topic(name: str) -> str:
    return f"plan-{name}"


def plan_name(path: str) -> str | None:
    folder, _, file = path.rpartition("/")
    name = file.removesuffix(".md")
    return name if folder == PLAN_FOLDER and name != file and _NAME.fullmatch(name) else None


def plans_in(tree: Tree) -> list[str]:
    return sorted(filter(None, map(plan_name, tree.paths(PLAN_FOLDER))))


def is_plan(change: Change) -> bool:
    """Whether a change proposes plans and nothing else."""
    return bool(change.files) and all(
        plan_name(file.path) and file.content == "text" and file.kind in ("added", "modified")
        for file in change.files.values()
    )


def named_in(description: str) -> str | None:
    """The plan on a `Plan: NAME` line, outside quotes, code blocks and comments."""
    names = {name_meant(word, []) for word in names_in(description)} - {NO_PLAN}
    if len(names) > 1:
        raise SeveralPlans(list(names))
    return checked_name(names.pop()) if names else None


def criteria_in(text: str) -> tuple[str, ...]:
    """The items of the list under the heading "Acceptance criteria"."""
    from markdown_it import MarkdownIt

    criteria: list[str] = []
    tokens, section = MarkdownIt().parse(text), None
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and (section is None or token.tag <= section):
            section = token.tag if "acceptance" in following.content.lower() else None
        elif section and token.type == "list_item_open" and token.level == 1:
            criteria.append("")
        elif section and criteria and token.type == "inline" and token.level > 1:
            words = re.sub(r"^\[[ xX]\] ", "", token.content).split()
            criteria[-1] = " ".join([criteria[-1], *words]).strip()
    return tuple(filter(None, criteria))


def breakpoint_for(
    trusted: TrustedBase, change: Change, name: str | None, proposed: Callable[[], Iterable[str]]
) -> tuple[Plan | None, str | None]:
    """The merged plan that the change is held to, or why the change has to wait."""
    if is_plan(change) or not change.files:
        return None, None
    if name is None:
        return None, _needs_a_plan(trusted, change)
    merged = plans_in(trusted.base)
    if found := find_plan(name, merged):
        text = (trusted.base.text(plan_path(found)) or "").replace("\r\n", "\n")
        if not text.strip() or len(text) > LONGEST_PLAN:
            raise UsageError(
                f"{plan_path(found)} is empty or over {LONGEST_PLAN:,} characters. "
                "Merge a revision of it first."
            )
        return Plan(found, text), None
    if find_plan(name, plans_in(change.after)) and plan_path(name) in change.files:
        return None, f"the plan {name} must be merged first, in a change of its own"
    open_plans = sorted(set(proposed()) - set(merged))
    if find_plan(name, open_plans):
        return None, f"the plan {name} is not on the base branch yet; merging it starts the review"
    raise UsageError(
        f"There is no plan named {name}. Merged: {_listed(merged)}. "
        f"Proposed: {_listed(open_plans)}. Name one of these, or propose the plan first."
    )


def _needs_a_plan(trusted: TrustedBase, change: Change) -> str | None:
    guarded = Patterns(trusted.config.require_plan)
    for file in change.files.values():
        for path in filter(None, (file.path, file.old_path)):
            if guarded.matches(path):
                return f"{path} may not change without a merged plan; name it as `Plan: NAME`"
    return None


def find_plan(name: str, known: list[str]) -> str | None:
    return name if name in known else next((k for k in known if k.lower() == name.lower()), None)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)[:50]) or "none"
