"""`python -m tests.faults --schedules N --seed S`. Exits 1 if an invariant broke."""

import argparse
import os
import shlex
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from multiprocessing import forkserver
from pathlib import Path

from tests.faults import disk
from tests.faults.schedule import FAULTS, FEATURES, STORIES, draw

MOST_SCHEDULES_FOR_A_PLANT = 20


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    add = parser.add_argument
    add("--schedules", type=int, default=1000, help="how many to play, each on the next seed")
    add("--seed", type=int, default=1, help="the first seed")
    add("--jobs", type=int, default=6, help="how many to play at once")
    add("--story", choices=STORIES, help="play only this story")
    add("--fault", action="append", choices=FAULTS, default=[], help="draw only these faults")
    add("--feature", action="append", choices=FEATURES, default=[], help="always turn this on")
    add("--verbose", action="store_true", help="list the schedules that pass, too")
    add("--planted", nargs="*", help="check that these planted faults, or all, are caught")
    return parser.parse_args()


class Harness:
    def __init__(self, root, may_mount):
        # Not at the top, since entering the namespace starts this program again.
        from tests.faults import github_stories, hub_story, local_stories, model, runs
        from tests.support.repos import scrubbed_environment

        runs.FORKS.set_forkserver_preload(["tests.faults.preload"])
        self.root, self.may_mount = root, may_mount
        self.env, self.server = scrubbed_environment(root), model.ModelServer()
        self.stories = {
            "review": local_stories.Review,
            "fix": local_stories.Fix,
            "plan": local_stories.Plan,
            "hub": hub_story.Table,
            "github-review": github_stories.PullRequest,
            "github-fork": github_stories.Fork,
            "github-fix": github_stories.FixRequest,
            "github-plan": github_stories.PlanRequest,
        }

    def play(self, schedule, plant=None):
        from tests.faults.story import Stage

        with (
            tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True) as folder,
            disk.small_disk(Path(folder) / "disk", self.may_mount) as own_disk,
        ):
            stage = Stage(self.env, self.server, Path(folder), own_disk, plant)
            return self.stories[schedule.story](schedule, stage).play()


def sweep(harness, pool, options):
    seeds = range(options.seed, options.seed + options.schedules)
    started, failed = time.monotonic(), 0
    stories, tally, paid_again = Counter(), Counter(), Counter()
    fired = Counter(dict.fromkeys(FAULTS, 0))
    schedules = [draw(seed, options.story, options.fault, options.feature) for seed in seeds]
    for outcome in pool.map(harness.play, schedules):
        schedule = outcome.schedule
        stories[schedule.story] += 1
        fired.update(outcome.fired)
        tally.update(outcome.tally)
        paid_again.update(outcome.paid_again)
        if outcome.violations or options.verbose:
            print("FAILED" if outcome.violations else "ok", schedule, flush=True)
        if outcome.violations:
            failed += 1
            for invariant, detail in outcome.violations:
                print(f"  {invariant}: {detail}")
            flags = ["--schedules=1", f"--seed={schedule.seed}"]
            flags += [f"--story={options.story}"] if options.story else []
            flags += [f"--feature={feature}" for feature in options.feature]
            again = shlex.join([*flags, *(f"--fault={kind}" for kind in options.fault)])
            print(f"  replay: python -m tests.faults {again}\n{outcome.transcript}", flush=True)
    for title, counts in {
        "Stories": stories,
        "Steps at which a fault fired": fired,
        "Checked": tally,
        "Questions paid for again, with cause": paid_again,
    }.items():
        print(f"{title}:", *(f"{n:7}  {name}" for name, n in counts.items()), sep="\n")
    if not harness.may_mount:
        print("No mount namespace can be made here, so each full disk was a file size limit.")
    # The runs' processor time is counted as ours only once their parent has ended.
    forkserver._forkserver._stop()
    took = f"{time.monotonic() - started:.0f} s ({sum(os.times()[:4]):.0f} s of processor time)"
    print(f"{failed} of {len(seeds)} schedules failed, in {took}.")
    return failed == 0


def check_plants(harness, pool, options):
    from tests.faults.plants import PLANTS

    def is_caught(name):
        plant = PLANTS[name]
        drawn = (draw(n, plant.story, plant.faults, plant.features) for n in count(options.seed))
        for schedule in islice(filter(plant.can_show_in, drawn), MOST_SCHEDULES_FOR_A_PLANT):
            detail = dict(harness.play(schedule, name).violations).get(plant.breaks)
            # It counts only if the same schedule passes without the plant.
            if detail and (anyway := harness.play(schedule).violations):
                print(f"FAILED without a plant: {schedule}: {anyway}", flush=True)
                return False
            if detail:
                print(f"caught: {name}: {plant.breaks}, seed {schedule.seed}: {detail}", flush=True)
                return True
        print(f"MISSED: {name}", flush=True)
        return False

    return all(list(pool.map(is_caught, options.planted or PLANTS)))


def main():
    options = arguments()
    may_mount = disk.enter_namespace()
    with (
        tempfile.TemporaryDirectory(prefix="roundtable-faults-") as root,
        ThreadPoolExecutor(options.jobs) as pool,
    ):
        harness = Harness(Path(root), may_mount)
        return (sweep if options.planted is None else check_plants)(harness, pool, options)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
