"""The steps of a history. One that does not apply does nothing, so any of them can be left out."""

from dataclasses import dataclass, replace

from tests.differential.project import FILES, PLAN, Block, Change, Rule
from tests.differential.scanner import SCANS
from tests.differential.seat import TROUBLES

BLOCKING = ("confirmed", "disputed")
PLAN_MESSAGES = (
    f"Retry uploads\n\nPlan: {PLAN}",
    f"Retry uploads\n\n- wait longer\n- give up in the end\nPlan: {PLAN}",
    f"Retry uploads\n\nPlan: {PLAN}\nSigned-off-by: Test <test@example.test>",
    "Retry uploads\n\n" + "A long account of the work.\n" * 800 + f"\nPlan: {PLAN}",
)


@dataclass(frozen=True)
class Write:
    block: Block

    def apply(self, project):
        project.write(self.block)

    def __str__(self):
        block, more = self.block, len(self.block.lines) - 1
        text = f"`{block.lines[0]}`" + (f" and {more} more lines" if more else "")
        where = f"{FILES[block.file]} at {block.position}%"
        return f"commit {block.name} ({block.kind}) to {where}: {text}"


@dataclass(frozen=True)
class Remove:
    name: str

    def apply(self, project):
        if project.block(self.name):
            project.commit({("block", self.name): None})

    def __str__(self):
        return f"commit the removal of {self.name}"


@dataclass(frozen=True)
class Reword:
    name: str

    def apply(self, project):
        if block := project.block(self.name):
            project.write(replace(block, lines=(f"{block.lines[0]} # again", *block.lines[1:])))

    def __str__(self):
        return f"commit an edit to the first line of {self.name} that fixes nothing"


@dataclass(frozen=True)
class Move:
    name: str
    file: str
    position: int
    # With a name, the block is copied.
    copy: str | None = None

    def apply(self, project):
        if block := project.block(self.name):
            name = self.copy or self.name
            project.write(replace(block, name=name, file=self.file, position=self.position))

    def __str__(self):
        what = f"a copy ({self.copy})" if self.copy else "a move"
        return f"commit {what} of {self.name} to {FILES[self.file]} at {self.position}%"


@dataclass(frozen=True)
class Unencrypt:
    name: str

    def apply(self, project):
        if block := project.block(self.name):
            project.write(
                replace(block, kind="open bucket", lines=(block.lines[0], block.lines[-1]))
            )

    def __str__(self):
        return f"commit the removal of `encrypted = true` from the bucket {self.name}"


@dataclass(frozen=True)
class Rename:
    file: str
    # None deletes the file.
    path: str | None

    def apply(self, project):
        if self.file in project.head.paths:
            project.commit({("path", self.file): self.path})

    def __str__(self):
        what = f"a rename to {self.path}" if self.path else "the deletion"
        return f"commit {what} of the file that began as {FILES[self.file]}"


@dataclass(frozen=True)
class Revert:
    back: int

    def apply(self, project):
        own = [commit for commit in project.commits if len(commit.parents) == 1]
        if len(own) >= self.back:
            commit = own[-self.back]
            project.commit(commit.parents[0].since(commit), "Revert")

    def __str__(self):
        return f"revert the branch's commit number {self.back} from the end"


@dataclass(frozen=True)
class NamePlan:
    form: int

    def apply(self, project):
        project.commit({}, PLAN_MESSAGES[self.form])

    def __str__(self):
        return f"commit with a message that ends {PLAN_MESSAGES[self.form][-60:]!r}"


@dataclass(frozen=True)
class Rebase:
    def apply(self, project):
        own = [commit for commit in project.commits if len(commit.parents) == 1]
        project.fork, project.commits = project.main, []
        for commit in own:
            project.commit(commit.since(commit.parents[0]), commit.message)

    def __str__(self):
        return "rebase on main"


@dataclass(frozen=True)
class Squash:
    def apply(self, project):
        if project.commits:
            project.commits = [project.fork.then(project.head.since(project.fork), "Squashed")]

    def __str__(self):
        return "squash the branch into one commit, with a new message"


@dataclass(frozen=True)
class Drop:
    def apply(self, project):
        if project.commits and len(project.head.parents) == 1:
            project.commits.pop()

    def __str__(self):
        return "drop the branch's last commit"


@dataclass(frozen=True)
class MergeMain:
    def apply(self, project):
        if project.fork is not project.main:
            theirs = project.main.since(project.fork)
            project.commits.append(project.head.then(theirs, "Merge main", project.main))
            project.fork = project.main

    def __str__(self):
        return "merge main into the branch"


@dataclass(frozen=True)
class WriteOnMain:
    block: Block

    def apply(self, project):
        project.update_main({("block", self.block.name): self.block})

    def __str__(self):
        return f"main gains a line in {FILES[self.block.file]} at {self.block.position}%"


@dataclass(frozen=True)
class SetRule:
    call: str
    # None drops the rule.
    rule: Rule | None

    def apply(self, project):
        project.update_main({("rule", self.call): self.rule})

    def __str__(self):
        if not self.rule:
            return f"main drops the rule on {self.call}"
        where = "the config's `rules`" if self.rule.in_config else f"{self.rule.folder}AGENTS.md"
        return f"main gains in {where}: {self.rule.text}"


@dataclass(frozen=True)
class Configure:
    key: str
    value: object

    def apply(self, project):
        project.update_main({("setting", self.key): self.value})

    def __str__(self):
        return f"main's config sets {self.key} to {self.value}"


@dataclass(frozen=True)
class Clone:
    def apply(self, project):
        project.local_main = project.main

    def __str__(self):
        return "work in a clone, whose own main stays behind from here on"


@dataclass(frozen=True)
class KeepOnMain:
    def apply(self, project):
        if project.local_main:
            project.local_main = project.head

    def __str__(self):
        return "the commits so far are also on the clone's own main, unpushed"


@dataclass(frozen=True)
class Review:
    full: bool = False
    plan: str | None = None
    # With `--base` this many commits back, as for a stacked branch.
    last: int = 0
    # The last commit is only staged.
    staged: bool = False
    troubles: tuple[tuple[str, str], ...] = ()
    scan: str = "plain"

    def change(self, project):
        commits, base, fork = project.commits, project.main, project.fork
        top = commits[-self.last :]
        if 0 < self.last < len(commits) and all(len(commit.parents) == 1 for commit in top):
            commits, base, fork = top, top[0].parents[0], top[0].parents[0]
        return Change(base, fork, project.head, tuple(commit.message for commit in commits))

    def __str__(self):
        flags = [
            *(["--full"] if self.full else []),
            *([f"--plan {self.plan}"] if self.plan else []),
            *([f"--base HEAD~{self.last}"] if self.last else []),
            *(["--staged"] if self.staged else []),
        ]
        notes = [f"{seat} {TROUBLES[trouble]}" for seat, trouble in self.troubles]
        return "; ".join(filter(None, [" ".join(["review", *flags]), *notes, SCANS[self.scan]]))


DETOURS = {
    "rename": "rename the branch",
    "copy": "copy the branch, and go on with the copy",
    "back": "rename the branch over the name that it had before",
    "reuse": "rename the branch, and review other work under its old name",
    "swap": "swap names with a reviewed branch, and review that one",
    "detach": "review the branch as a detached head",
    "topic": "review the branch under another --topic",
    "hook": "review the last commit as staged work, and dismiss every blocker",
}


@dataclass(frozen=True)
class Detour:
    """Something done to the branch's name or beside its record. Only real git can play it."""

    kind: str

    def __str__(self):
        return DETOURS[self.kind]


@dataclass(frozen=True)
class Dismiss:
    # Counted round the last report's blockers, in the order of their places. None is all of them.
    index: int | None

    def choose(self, findings):
        blockers = [found for found in findings if found["status"] in BLOCKING]
        blockers.sort(key=lambda found: (found["path"] or "", found["line"] or 0, found["title"]))
        if self.index is None or not blockers:
            return blockers
        return [blockers[self.index % len(blockers)]]

    def __str__(self):
        return "dismiss every blocker" if self.index is None else "dismiss one blocker"
