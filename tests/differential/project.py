"""A model of a project: its files as named blocks of lines, and its commits.

A tree is a set of facts by key, so a rebase, a merge or a revert is a matter of copying facts, and
the oracle can tell which planted defects a commit holds without reading a diff.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property

from tests.differential.seat import PLAN_CRITERION, PLAN_GOAL, SEATS, guideline

PLAN = "retry"
SCAN_FILE = "scan.sarif"
# Two share a name, so that a path from a scanner in a subfolder can mean either.
OLD_FILES = {"top": "main.go", "worker": "worker/main.go", "api": "api/routes.go", "db": "db.tf"}
NEW_FILES = {"jobs": "worker/jobs.go", "util": "util.sh"}
FILES = OLD_FILES | NEW_FILES
# It holds a scanner's result from before the change, and keeps its name.
LEGACY_FILE = "api"
SETTINGS = {
    "quorum": "majority",
    "block_on": "high",
    "batch_chars": 120_000,
    "checks": (),
    "ignore": (),
    # A folder, with the `block_on` and `quorum` that a rule gives it.
    "folder rule": (),
    "moderator": False,
    "phases": (),
}


@dataclass(frozen=True)
class Block:
    name: str
    kind: str
    file: str
    # Blocks stand in their file in this order.
    position: float
    lines: tuple[str, ...]

    @property
    def subject(self):
        """The name in a planted line, which a copy and a guard share with the original."""
        return self.lines[0].partition('"')[2].partition('"')[0]


@dataclass(frozen=True)
class Rule:
    """A ban on one call under a folder, kept in `AGENTS.md` or in the config's `rules`."""

    call: str
    folder: str
    in_config: bool

    @property
    def text(self):
        return guideline(self.call, self.folder)


@dataclass(eq=False)
class Commit:
    # By ("block", name), ("path", file), ("rule", call) or ("setting", key).
    facts: dict
    parents: tuple = ()
    message: str = "Start"

    def all(self, sort):
        return {name: fact for (of, name), fact in self.facts.items() if of == sort}

    @cached_property
    def paths(self):
        return self.all("path")

    @cached_property
    def settings(self):
        return SETTINGS | self.all("setting")

    @cached_property
    def rules(self):
        return list(self.all("rule").values())

    @cached_property
    def blocks(self):
        """Those of files that exist, in the order of their lines."""
        found = [block for block in self.all("block").values() if block.file in self.paths]
        return sorted(found, key=lambda block: (block.position, block.name))

    @cached_property
    def places(self):
        """Each block's path and first line."""
        places, lengths = {}, dict.fromkeys(self.paths, 0)
        for block in self.blocks:
            places[block] = self.paths[block.file], lengths[block.file] + 1
            lengths[block.file] += len(block.lines)
        return places

    def blocks_at(self, path, first, last=None):
        return [
            block
            for block, (where, line) in self.places.items()
            if where == path and line <= (last or first) and first < line + len(block.lines)
        ]

    def files(self, seat_command):
        """The text of every file, by path."""
        lines = {path: [] for path in self.paths.values()}
        for block in self.blocks:
            lines[self.paths[block.file]] += block.lines
        for rule in self.rules:
            if not rule.in_config:
                lines.setdefault(f"{rule.folder}AGENTS.md", []).append(rule.text)
        lines[".roundtable/config.yml"] = [json.dumps(self._config(seat_command))]
        lines[f".roundtable/plans/{PLAN}.md"] = [
            *("# Retry", "", PLAN_GOAL, ""),
            *("## Acceptance criteria", "", f"- {PLAN_CRITERION}"),
        ]
        return {path: "".join(f"{line}\n" for line in text) for path, text in lines.items()}

    def _config(self, command):
        config = dict(self.settings)
        config["seats"] = [{"name": name, "command": command} for name in SEATS]
        config["checks"] = [{"sarif": SCAN_FILE} if c == "sarif" else c for c in config["checks"]]
        config["rules"] = [
            {"paths": [f"{rule.folder}**"], "rule": rule.text}
            for rule in self.rules
            if rule.in_config
        ]
        if rule := config.pop("folder rule"):
            config["rules"].append(dict(zip(("paths", "block_on", "quorum"), rule, strict=True)))
        if config.pop("moderator"):
            config["moderator"] = {"command": command}
        return config

    def then(self, changes, message, *merged):
        """A child commit. A fact that is set to None is removed."""
        facts = {key: fact for key, fact in (self.facts | changes).items() if fact is not None}
        return Commit(facts, (self, *merged), message)

    def since(self, older):
        """The changes that lead from `older` to this."""
        keys = older.facts | self.facts
        return {k: self.facts.get(k) for k in keys if self.facts.get(k) != older.facts.get(k)}


def first_commit():
    blocks = [
        Block(f"{file}{n}", "code", file, n * 20, tuple(f"{file}_{n}_{i}()" for i in range(4)))
        for file in OLD_FILES
        for n in range(1, 5)
    ]
    blocks.append(Block("debt", "old lint", LEGACY_FILE, 50, ('unchecked("debt")',)))
    for name, position in (("logs", 30), ("users", 70)):
        lines = (f'bucket "{name}" {{', f"  encrypted = true # {name}", f"}} # {name}")
        blocks.append(Block(name, "bucket", "db", position, lines))
    facts = {("path", file): path for file, path in OLD_FILES.items()}
    return Commit(facts | {("block", block.name): block for block in blocks})


FIRST_COMMIT = first_commit()


@dataclass
class Project:
    """A clone with the branch `work` checked out."""

    # The default branch, as the remote has it if there is one.
    main: Commit = FIRST_COMMIT
    # The newest commit of `main` that the branch contains.
    fork: Commit = FIRST_COMMIT
    # The branch's commits, oldest first.
    commits: list = field(default_factory=list)
    # The clone's own `main`. None if there is no remote.
    local_main: Commit | None = None

    @property
    def head(self):
        return self.commits[-1] if self.commits else self.fork

    def commit(self, changes, message="Work"):
        self.commits.append(self.head.then(changes, message))

    def block(self, name):
        return next((block for block in self.head.blocks if block.name == name), None)

    def write(self, block):
        path = self.head.paths.get(block.file, FILES[block.file])
        self.commit({("block", block.name): block, ("path", block.file): path})

    def update_main(self, changes):
        self.main = self.main.then(changes, "Other work")


@dataclass(frozen=True)
class Change:
    """What one review is about."""

    # Where the config and the guidelines are read.
    base: Commit
    merge_base: Commit
    head: Commit
    messages: tuple[str, ...]
