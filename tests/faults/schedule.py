"""From a seed to a story, what its reviewers think, and what goes wrong at each run."""

import random
from dataclasses import dataclass

from tests.faults.checks import FLAWS

# The stories on GitHub cost several times as much processor time as the others.
STORIES = {
    "review": 40,
    "fix": 12,
    "plan": 14,
    "hub": 8,
    "github-review": 12,
    "github-fork": 6,
    "github-fix": 5,
    "github-plan": 3,
}
REVIEWS = ("review", "github-review", "github-fork")
# In tokens. A call takes over 2,000, and a review three to six calls.
BUDGETS = (6_000, 9_000, 14_000)
OPINIONS = ("clean", "clean", "plain bug", "subtle bug", "false alarm")

EVENT_FAULTS = {"race of eight": 0.6, "event doubled": 2, "event dropped": 1}
GIT_FAULTS = {
    "kill before git": 3,
    "kill during git": 2,
    "kill with git": 2,
    "disk full": 4,
    "file size limit": 2,
}
MODEL_FAULTS = {
    "kill before reply": 1.5,
    "kill after reply": 2,
    "model error": 1,
    "model down": 3,
    "model hangs up": 1,
    "model babbles": 2,
    "model answers twice": 2,
    "model stalls": 1,
}
GITHUB_FAULTS = {
    "kill before GitHub acts": 3,
    "kill after GitHub acts": 5,
    "GitHub error": 3,
    "GitHub loses its answer": 5,
    "GitHub rate limit": 1,
    "GitHub stalls": 2,
    "GitHub outage": 3,
    "event late": 1,
}
SCAN_FAULTS = {
    "scan missing": 2,
    "scan cut short": 2,
    "scan fails": 2,
    "scan logs an error": 2,
    "scan of another commit": 4,
}
PUSH_DURING_RUN = "push during a run"
FAULTS = (
    EVENT_FAULTS | GIT_FAULTS | MODEL_FAULTS | GITHUB_FAULTS | SCAN_FAULTS | {PUSH_DURING_RUN: 15}
)
FEATURES = ("checks", "budget")


@dataclass(frozen=True)
class Fault:
    kind: str
    seed: int

    def dice(self):
        """Whoever plays the fault draws its moment and its size from this."""
        return random.Random(self.seed)


@dataclass(frozen=True)
class Schedule:
    seed: int
    story: str
    quorum: str
    # For each version of the change: what the reviewers make of it, and the faults of each run.
    opinions: tuple[str, ...]
    runs: tuple[tuple[tuple[Fault, ...], ...], ...]
    # The faults of a maintainer's dismissal, if the story ends in one.
    dismissal: tuple[Fault, ...] | None
    # What the checks can find in each version. Empty if they are off.
    flaws: tuple[str, ...]
    budget: int | None
    fork: bool
    # On a fork, whether a maintainer asks for the last version's review before the faults end.
    asks_for_last: bool

    def __str__(self):
        steps = [
            f"{', '.join([self.opinions[index], *self.flaws[index : index + 1]])}: "
            + ", then ".join(" + ".join(f.kind for f in run) for run in runs)
            for index, runs in enumerate(self.runs)
        ]
        steps += [f"the fix: {opinion}" for opinion in self.opinions[len(self.runs) :]]
        if self.dismissal:
            steps.append("dismissal: " + " + ".join(f.kind for f in self.dismissal))
        setting = [f"seed {self.seed}", self.story, f"quorum {self.quorum}"]
        setting += [f"budget {self.budget}"] * bool(self.budget) + ["from a fork"] * self.fork
        return f"{', '.join(setting)}; {'; '.join(steps)}"


def draw(seed, story=None, kinds=(), features=()):
    """`story` and `kinds` of fault narrow the draw. `features` are on wherever they can be."""
    dice = random.Random(seed)
    drawn = _pick(dice, STORIES)
    story = story or drawn
    reviewing, fixing = story in REVIEWS, story.endswith("fix")
    has_checks = reviewing and (dice.random() < 0.4 or "checks" in features)
    has_budget = (reviewing or story == "fix") and (dice.random() < 0.25 or "budget" in features)
    versions = dice.choice((1, 2, 2)) if reviewing else 1
    possible = EVENT_FAULTS | GIT_FAULTS | MODEL_FAULTS
    possible |= GITHUB_FAULTS if story.startswith("github") else {}
    possible |= SCAN_FAULTS if has_checks else {}

    def faults(*, before_a_push=False):
        weights = possible | ({PUSH_DURING_RUN: FAULTS[PUSH_DURING_RUN]} if before_a_push else {})
        weights = {kind: weight for kind, weight in weights.items() if kind in (kinds or FAULTS)}
        count = dice.choice((1, 2, 2, 3)) if weights else 0
        picked = dict.fromkeys(_pick(dice, weights) for _ in range(count))
        if PUSH_DURING_RUN in picked:
            # The author's own commit would fail.
            picked.pop("disk full", None)
        return tuple(Fault(kind, dice.getrandbits(32)) for kind in picked)

    opinions = tuple(dice.choices(OPINIONS, k=versions))
    runs = tuple(
        (*(faults() for _ in range(dice.choice((0, 0, 1)))), faults(before_a_push=v < versions))
        for v in range(1, versions + 1)
    )
    dismisses = story.endswith("review") and versions == 1 and "bug" in opinions[0]
    flaws = dice.choices(list(FLAWS), [6, 1, 1, 1, 1, 3], k=versions) if has_checks else ()
    return Schedule(
        seed,
        story,
        quorum=dice.choice(("majority", "majority", "all")),
        opinions=("plain bug", *opinions) if fixing else opinions,
        runs=runs,
        dismissal=faults() if dismisses and not has_checks else None,
        flaws=tuple(flaws),
        budget=dice.choice(BUDGETS) if has_budget else None,
        fork=story == "github-fork" or (story == "github-fix" and dice.random() < 0.4),
        asks_for_last=dice.random() < 0.5,
    )


def _pick(dice, weights):
    return dice.choices(list(weights), list(weights.values()))[0]
