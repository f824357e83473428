"""Try each mutant against the tests that reach its function.

`mutmut run` starts pytest anew for each mutant, which takes far longer than these tests do.
So pytest collects them once, and each mutant costs one fork.
"""

import gc
import os
import resource
import signal
import sys
import time
from collections import defaultdict
from functools import partial

import pytest
from mutmut.mutation.trampoline import set_mutant_under_test
from mutmut.state import state

from tests.mutation.mutants import Mutant

# A mutant is killed if it fills this much memory, or makes a test this many times slower.
BYTES, SLOWDOWN = 2**30, 10
STARTS_PROCESSES = {"test_the_hash_seed_does_not_matter"}


class Trial:
    """A pytest plugin. It uses the table tests alone: the property tests are too slow."""

    def __init__(self, mutants: list[Mutant]):
        self.mutants, self.survivors = mutants, []

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests could not be collected.", 2)
        reaching = _tests_by_function(filter(_is_table_test, session.items))
        gc.freeze()
        for mutant in self.mutants:
            tests = reaching[mutant.name.partition("__mutmut_")[0]]
            if _survives(mutant.name, tests):
                self.survivors.append(mutant)
        # With no mutant switched on they must all pass in a fork too, or a kill proves nothing.
        if not _survives("", list({test for tests in reaching.values() for test in tests})):
            pytest.exit("The tests fail in a fork even without a mutant.", 2)
        return True


def _is_table_test(item) -> bool:
    return not hasattr(item.obj, "hypothesis") and item.name not in STARTS_PROCESSES


def _tests_by_function(items):
    """For each function of core, the tests that call it and their limits, quickest first."""
    runs = []
    set_mutant_under_test("stats")
    for item in items:
        test = partial(item.obj, **item.callspec.params) if hasattr(item, "callspec") else item.obj
        _forget_caches()
        state()._stats.clear()
        started = time.process_time()
        test()
        runs.append((time.process_time() - started, test, set(state()._stats)))
    _forget_caches()
    reaching = defaultdict(list)
    for seconds, test, functions in sorted(runs, key=lambda run: run[0]):
        for function in functions:
            reaching[function].append((test, 0.5 + SLOWDOWN * seconds))
    return reaching


def _forget_caches() -> None:
    for name, module in sys.modules.items():
        if name.startswith("roundtable_bot.core."):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


def _survives(name: str, tests: list) -> bool:
    """The test that kills it moves to the front, as it is likely to kill the next one too."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
            set_mutant_under_test(name)
            for test, cpu_seconds in tests:
                signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
                test()
                os.write(writer, b".")
            status = 0
        finally:
            os._exit(status)
    os.close(writer)
    with open(reader, "rb") as dots:
        passed = len(dots.read())
    if os.waitpid(child, 0)[1] == 0:
        return True
    tests.insert(0, tests.pop(passed))
    return False
