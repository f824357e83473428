"""Histories from a seed.

Each history uses a random few of the files, kinds of line and kinds of step. Those then meet each
other often, which they would not if every history drew from all of them.
"""

import random
import string
from itertools import count

from tests.differential import steps
from tests.differential.project import FILES, LEGACY_FILE, OLD_FILES, PLAN, Block, Project, Rule
from tests.differential.scanner import SCANS
from tests.differential.seat import FAULTS, PLANNED_LINE, SEATS, SEVERITIES, TROUBLES

KINDS = {"bug": 11, "false alarm": 1, "banned": 3, "plan": 2, "conflict": 2, "secret": 1, "lint": 3}
CHECKS = {"conflict": "conflicts", "secret": "secrets", "lint": "sarif"}
BANNED_CALLS = ("old_api", "sleep_forever")
SETTINGS = {
    "quorum": ("majority", "all", "any_one", 2),
    "block_on": ("medium", "high", "critical"),
    "batch_chars": (1_000, 2_000, 120_000),
    "ignore": ((), ("vendor/",), ("worker/",)),
    "moderator": (False, True),
    "phases": ((), ("implementation", "testing"), ("testing",)),
}
FOLDER_RULES = (
    (),
    ("worker/", "medium", "any_one"),
    ("api/", "critical", "all"),
    ("worker/", "medium", "all"),
)
# Lower seeds use nothing that log format 1 lacked, so `--program` can play them on that release.
FIRST_FORMAT_2_SEED = 200


def history(seed):
    # The detours draw from their own source, so they change no other step of a seed.
    source, played = random.Random(f"detours {seed}"), []
    kinds = source.sample(list(steps.DETOURS), source.choice((0, 1, 2, 3)))
    for step in _Generator(seed).history():
        if kinds and isinstance(step, steps.Review):
            played += map(steps.Detour, source.choices(kinds, k=source.choice((0, 1, 1, 2))))
        played.append(step)
    return played


class _Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.project, self.steps, self.numbers = Project(), [], count(1)
        self.files = self.random.sample(list(FILES), self.pick((1, 2, 2, 3, 4)))
        self.kinds = self.random.choices(list(KINDS), KINDS.values(), k=self.pick((1, 1, 2)))
        self.faults = self.random.sample(list(FAULTS), self.random.randint(1, 4))
        self.troubles = self.random.sample(list(TROUBLES), self.random.randint(0, 2))
        self.scans = ["plain", *self.random.sample(list(SCANS), 2)]
        self.flags = self.random.sample(["full", "last", "staged"], self.random.randint(0, 2))
        self.small_batches = self.chance(0.35)
        self.is_format_2 = seed >= FIRST_FORMAT_2_SEED
        self.seats_differ = self.is_format_2 and self.chance(0.5)
        optional = [self.reword, self.move, self.rename, self.revert, self.revert]
        optional += [self.update, self.configure, self.rewrite]
        chosen = [self.plant, self.edit, self.remove, *self.random.sample(optional, 3)]
        own = {"bug": self.guard, "banned": self.set_rule, "plan": self.name_plan}
        self.moves = [move for move in chosen for _ in range(self.pick((1, 1, 4)))]
        self.moves += [own[k] for k in self.kinds if k in own for _ in range(self.pick((1, 3, 12)))]
        self.dismissing = self.random.choice((0, 0.3, 0.7))

    def history(self):
        if checks := tuple(dict.fromkeys(CHECKS[kind] for kind in self.kinds if kind in CHECKS)):
            self.take(steps.Configure("checks", checks))
        if self.small_batches:
            self.take(steps.Configure("batch_chars", 1_000))
        if self.chance(0.3):
            self.configure()
        if self.is_format_2 and self.chance(0.2):
            self.take(steps.Configure("folder rule", self.pick(FOLDER_RULES)))
        if self.chance(0.5):
            self.take(steps.Clone())
        self.take(steps.Rebase())
        for _ in range(self.pick((1, 2, 4))):
            self.edit()
        for _ in range(self.pick((1, 1, 2, 3))):
            self.plant()
        for reviews in range(self.random.randint(3, 5)):
            for _ in range(self.pick((0, 1, 1, 1, 2, 2, 3) if reviews else (0, 0, 1, 2))):
                self.pick(self.moves)()
                if self.project.local_main and self.chance(0.1):
                    self.take(steps.KeepOnMain())
            self.review()
            if self.chance(self.dismissing):
                self.take(steps.Dismiss(self.pick((0, 0, 1, 2, None))))
        if self.chance(0.3):
            for block in self.planted():
                if block.kind != "planned":
                    self.take(steps.Remove(block.name))
            self.take(steps.Review())
        return self.steps

    def take(self, step):
        self.steps.append(step)
        if hasattr(step, "apply"):
            step.apply(self.project)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, options):
        return self.random.choice(options)

    def name(self):
        return f"d{next(self.numbers)}"

    def place(self):
        return self.pick(self.files), self.random.randrange(101)

    def seats(self, *counts):
        """Mostly the same ones, so that the seat which alone notices a defect often fails."""
        order = self.random.sample(SEATS, len(SEATS)) if self.chance(0.4) else SEATS
        return sorted(order[: self.pick(counts)])

    def planted(self, *kinds):
        blocks = self.project.head.blocks
        own = [block for block in blocks if block.kind not in ("code", "old lint", "bucket")]
        return [block for block in own if not kinds or block.kind in kinds]

    def plant(self):
        kind, name = self.pick(self.kinds), self.name()
        if kind == "lint" and self.chance(0.25):
            self.take(steps.Unencrypt(self.pick(("logs", "users"))))
            return
        if kind == "plan":
            kind = self.pick(("planned", "planned", "unplanned"))
        self.take(steps.Write(Block(name, kind, *self.place(), self.lines(kind, name))))

    def lines(self, kind, name):
        match kind:
            case "bug":
                seats = " ".join(self.seats(1, 1, 2, 3, 3))
                ratings = [self.pick(("medium", "high", "high", "high", "critical"))] * len(SEATS)
                if self.seats_differ:
                    ratings = self.random.choices(SEVERITIES, (1, 3, 3, 1), k=len(SEATS))
                fault = self.pick(self.faults)
                return (f'risky("{name}", "{fault} {"/".join(ratings)} {seats}")',)
            case "false alarm":
                return (f'harmless("{name}", "{self.pick(SEATS)}")',)
            case "banned":
                return (f'{self.pick(BANNED_CALLS)}("{name}")',)
            case "planned":
                return (PLANNED_LINE,)
            case "unplanned":
                return (f'side_project("{name}")',)
            case "conflict":
                return ("<<<<<<< HEAD", f"ours_{name}()", "=======", f"{name}()", ">>>>>>> main")
            case "secret":
                token = "".join(self.random.choices(string.ascii_letters + string.digits, k=36))
                return (f'login("ghp_{token}")',)
        return (f'unchecked("{name}")',)

    def edit(self):
        name, length = self.name(), self.pick((1, 25, 25, 40) if self.small_batches else (1, 1, 5))
        lines = tuple(f"ordinary_work_{name}(step={n}, verbose=false)" for n in range(length))
        self.take(steps.Write(Block(name, "code", *self.place(), lines)))

    def remove(self):
        if blocks := self.planted():
            self.take(steps.Remove(self.pick(blocks).name))

    def guard(self):
        """Fix a bug from elsewhere, or make it slight; or take such a fix away."""
        if guards := self.planted("guard"):
            self.take(steps.Remove(self.pick(guards).name))
        elif bugs := self.planted("bug"):
            call, subject = self.pick(("guard", "guard", "soften")), self.pick(bugs).subject
            line = f'{call}("{subject}")'
            self.take(steps.Write(Block(self.name(), "guard", *self.place(), (line,))))

    def reword(self):
        if blocks := self.planted("bug", "banned", "unplanned", "lint"):
            self.take(steps.Reword(self.pick(blocks).name))

    def move(self):
        if blocks := self.planted("bug", "banned", "lint", "conflict", "guard", "planned"):
            copy = self.name() if self.chance(0.5) else None
            self.take(steps.Move(self.pick(blocks).name, *self.place(), copy))

    def rename(self):
        file = self.pick([file for file in self.files if file != LEGACY_FILE] or ["top"])
        folder = self.pick(("", "worker/", "api/", "vendor/", None))
        suffix = FILES[file].rpartition(".")[2]
        path = None if folder is None else f"{folder}{file}_{next(self.numbers)}.{suffix}"
        self.take(steps.Rename(file, path))

    def revert(self):
        self.take(steps.Revert(self.pick((1, 1, 2, 3))))

    def rewrite(self):
        self.take(self.pick((steps.Squash(), steps.Drop())))

    def name_plan(self):
        self.take(steps.NamePlan(self.random.randrange(len(steps.PLAN_MESSAGES))))

    def update(self):
        name, file = self.name(), self.pick(list(OLD_FILES))
        line = f"other_work_{name}()"
        self.take(steps.WriteOnMain(Block(name, "code", file, self.place()[1], (line,))))
        self.catch_up()

    def set_rule(self):
        call = self.pick(BANNED_CALLS)
        rule = Rule(call, self.pick(("", "", "worker/", "api/")), in_config=self.chance(0.25))
        self.take(steps.SetRule(call, rule if self.chance(0.85) else None))
        self.catch_up()

    def configure(self):
        checks = self.project.main.settings["checks"]
        options = SETTINGS | {"checks": ((), checks, ("conflicts", "syntax", "sarif"))}
        options |= {"folder rule": FOLDER_RULES} if self.is_format_2 else {}
        key = self.pick(list(options))
        self.take(steps.Configure(key, self.pick(options[key])))
        self.catch_up()

    def catch_up(self):
        if step := self.pick((steps.Rebase(), steps.MergeMain(), None)):
            self.take(step)

    def review(self):
        flags = {flag: self.chance(0.25) for flag in self.flags}
        flags["last"] = self.pick((1, 2)) if flags.get("last") else 0
        if "plan" in self.kinds:
            flags["plan"] = self.pick((None,) * 8 + (PLAN,) * 4 + ("none",))
        if self.troubles and self.chance(0.5):
            seats = self.seats(1, 1, 1, 2, 3)
            flags["troubles"] = tuple((seat, self.pick(self.troubles)) for seat in seats)
        if "sarif" in self.project.main.settings["checks"]:
            flags["scan"] = self.pick(self.scans)
        self.take(steps.Review(**flags))
