"""Runs a test where the only network is its own loopback, for programs that reach outward."""

import inspect
import os
import shutil
import subprocess
import sys
from functools import wraps
from pathlib import Path

TOP = Path(__file__).parents[2]
OUTSIDE = "OUTER_NETWORK_NAMESPACE"


def is_isolated():
    mine = os.readlink("/proc/self/ns/net")
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    return os.environ.get(OUTSIDE, mine) != mine and not routes


def isolated(test):
    """Run the test again, fixtures and their servers included, in a new network namespace.

    The `env` fixture is all the environment that it gets there.
    """
    names = inspect.signature(test).parameters

    @wraps(test)
    def run(**fixtures):
        if OUTSIDE in os.environ:
            assert is_isolated()
            test(**{name: fixtures[name] for name in names})
            return
        unshare, ip = (_program(name) for name in ("unshare", "ip"))
        node = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        scratch = Path(fixtures["env"]["HOME"]) / "pytest"
        pytest = [sys.executable, "-m", "pytest", "-q", "-m", "", f"--basetemp={scratch}", node]
        done = subprocess.run(
            [unshare, "-rn", "sh", "-c", '"$0" link set lo up && exec "$@"', ip, *pytest],
            cwd=TOP,
            env={**fixtures["env"], OUTSIDE: os.readlink("/proc/self/ns/net")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        print(done.stdout, done.stderr)
        assert done.returncode == 0, "The test failed in its namespace: see its output."

    # pytest reads the signature to learn which fixtures to pass.
    fixture_names = dict.fromkeys([*names, "env"])
    wanted = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in fixture_names]
    run.__signature__ = inspect.Signature(wanted)
    return run


def _program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    assert found, f"{name} is missing: run `make conformance`."
    return found
