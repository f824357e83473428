"""Plan files: their names, paths, branches and acceptance criteria."""

import re
from dataclasses import dataclass
from itertools import pairwise

from roundtable_bot.change.model import Change
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.plan_choice import NO_PLAN
from roundtable_bot.core.review.submission import PlanRef
from roundtable_bot.core.text import digest, shortened
from roundtable_bot.errors import UsageError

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
        criteria = criteria_in(self.text)
        return PlanRef(self.name, digest(self.text), criteria, tuple(map(digest, criteria)))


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
    """The unchecked plan name in a flag or `Plan:` line, or NO_PLAN. A plan named `none` wins."""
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


def criteria_in(text: str) -> tuple[str, ...]:
    """The items of the list under the heading "Acceptance criteria"."""
    from markdown_it import MarkdownIt

    criteria: list[str] = []
    tokens, section = MarkdownIt().parse(text), None
    headings = [text.content.lower() for at, text in pairwise(tokens) if at.type == "heading_open"]
    # A plan's title may be about acceptance too.
    exact = any("acceptance criteria" in heading for heading in headings)
    wanted = "acceptance criteria" if exact else "acceptance"
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and (section is None or token.tag <= section):
            section = token.tag if wanted in following.content.lower() else None
        elif section and token.type == "list_item_open" and token.level == 1:
            criteria.append("")
        elif section and criteria and token.type == "inline" and token.level > 1:
            words = re.sub(r"^\[[ xX]\] ", "", token.content).split()
            criteria[-1] = " ".join([criteria[-1], *words]).strip()
    return tuple(filter(None, criteria))


def find_plan(name: str, known: list[str]) -> str | None:
    return name if name in known else next((k for k in known if k.lower() == name.lower()), None)
