"""Play many histories: `python -m tests.differential --help`.

The command driver runs `local` and `dismiss` on real repositories. The core driver starts at
`reviews/job.py`, with trees and the log in memory. `--pulls` plays conversations on the in-memory
host. Seeds below 200 use no counted severity or path rules, so an older release can play them.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

from tests.differential.command_driver import CommandDriver
from tests.differential.conversations import play_conversation
from tests.differential.generator import history
from tests.differential.play import play, shrink
from tests.support.forking import ForkServer


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.differential")
    add = parser.add_argument
    add("--core", type=int, metavar="N", help="histories on the core (10,000 if no count is given)")
    add("--command", type=int, metavar="N", help="histories through the command (likewise 300)")
    add("--pulls", type=int, metavar="N", help="conversations on a pull request (likewise 300)")
    add("--seed", type=int, default=0, help="the first history's seed; the others follow it")
    add("--jobs", type=int, default=os.cpu_count(), help="how many processes play them")
    add("--program", type=os.path.abspath, metavar="PATH", help="another roundtable-bot to run")
    add("--shrink", type=int, default=1, metavar="N", help="failures of each kind to shrink")
    chosen = parser.parse_args()
    if chosen.core is None and chosen.command is None and chosen.pulls is None:
        chosen.command = 300
        chosen.core, chosen.pulls = (0, 0) if chosen.program else (10_000, 300)
    return chosen


@cache
def fork_server(process_id):
    """One for each process. It ends when that process does."""
    return ForkServer()


def play_seed(new_driver, seed):
    try:
        with fork_server(os.getpid()).forked_starts():
            result = play(history(seed), new_driver)
    except Exception as error:
        error.add_note(f"in the history of seed {seed}")
        raise
    return result.verdicts, result.failures


def run(name, new_driver, count, chosen):
    """Returns whether every history passed."""
    seeds, verdicts, failed = range(chosen.seed, chosen.seed + count), Counter(), defaultdict(list)
    with ProcessPoolExecutor(chosen.jobs) as pool:
        results = pool.map(partial(play_seed, new_driver), seeds, chunksize=count // 200 + 1)
        for seed, (said, failures) in zip(seeds, results, strict=True):
            verdicts.update(said)
            for kind, (_, length) in failures.items():
                if not failed[kind]:
                    print(f"seed {seed}: {kind}", flush=True)
                failed[kind].append((length, seed))
    tally = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
    bad = {seed for found in failed.values() for _, seed in found}
    print(
        f"{name}: {count:,} histories, {len(bad):,} failed; {verdicts.total():,} reviews: {tally}"
    )
    for kind, found in failed.items():
        print(f"\n{kind}: {len(found)}, at seeds {', '.join(str(seed) for _, seed in found[:20])}")
        for length, seed in sorted(found)[: chosen.shrink]:
            with fork_server(os.getpid()).forked_starts():
                result = play(shrink(history(seed)[:length], kind, new_driver), new_driver)
            print(f"  seed {seed}, shrunk:", *result.story, sep="\n")
            for failure, _ in result.failures.values():
                print(f"     {failure.kind}: {failure.detail}", flush=True)
    return not failed


def play_pull(seed):
    with fork_server(os.getpid()).forked_starts():
        return play_conversation(seed)


def run_pulls(chosen):
    """A conversation is short, so one that fails is printed as it is."""
    seeds, statuses, bad = range(chosen.seed, chosen.seed + chosen.pulls), Counter(), 0
    with ProcessPoolExecutor(chosen.jobs) as pool:
        for seed, result in zip(seeds, pool.map(play_pull, seeds), strict=True):
            statuses.update(result.verdicts)
            bad += bool(result.failures)
            for kind, (_, number) in result.failures.items():
                print(f"seed {seed}, step {number}: {kind}", *result.story, sep="\n", flush=True)
    tally = ", ".join(f"{number:,} {state}" for state, number in statuses.most_common())
    print(f"pulls: {len(seeds):,} histories, {bad:,} failed; {statuses.total():,} runs: {tally}")
    return not bad


def main():
    chosen, passed = options(), True
    if chosen.core:
        from tests.differential.core_driver import CoreDriver

        passed &= run("core", CoreDriver, chosen.core, chosen)
    if chosen.command:
        passed &= run("command", partial(CommandDriver, chosen.program), chosen.command, chosen)
    if chosen.pulls:
        passed &= run_pulls(chosen)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
