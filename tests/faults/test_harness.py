import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.oracle import INVARIANTS
from tests.faults.plants import PLANTS
from tests.faults.schedule import STORIES, draw

TOP = Path(__file__).parents[2]


def harness(env, *args):
    # The runs get a scrubbed PATH of their own. The harness itself needs `unshare` and `mount`.
    env = {**env, "PATH": f"{env['PATH']}:/usr/bin:/bin"}
    # A test's own folder is too deep for the fork server's socket, whose path has about 100 bytes.
    del env["TMPDIR"]
    command = [sys.executable, "-m", "tests.faults", *args]
    done = subprocess.run(command, cwd=TOP, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.stress
def test_a_short_run_of_every_story_breaks_no_invariant(env):
    seeds = range(95, 111)
    assert {draw(seed).story for seed in seeds} == set(STORIES)
    printed = harness(env, f"--seed={seeds[0]}", f"--schedules={len(seeds)}")
    assert f"0 of {len(seeds)} schedules failed" in printed


@pytest.mark.stress
def test_a_planted_fault_is_caught_for_each_invariant(env):
    assert {plant.breaks for plant in PLANTS.values()} == set(INVARIANTS)
    printed = harness(env, "--planted")
    assert all(f"caught: {name}: {plant.breaks}" in printed for name, plant in PLANTS.items())


@pytest.mark.parametrize("name", PLANTS)
def test_the_function_that_a_planted_fault_replaces_exists(name):
    assert callable(getattr(*PLANTS[name].place()))
