"""Tells a test that failed from one that could not start, by its runner's exit code and output."""

import re

from roundtable_bot.core.review.proofs import Outcome
from roundtable_bot.sandbox.bubblewrap import Finished

# A shell's codes for a program that is missing or cannot be executed.
_NOT_EXECUTED = (126, 127)
# pytest's for an error in collecting, an internal error, bad usage, and no tests.
_PYTEST_DID_NOT_TEST = (2, 3, 4, 5)
# Its words come first: a script or `make` hides its name, and may change its code.
_PYTEST_TEST_FAILED = re.compile(r"(?m)^(=+ )?\d+ failed\b.{0,200} in [\d.]+s")
_PYTEST_LOAD_ERROR = re.compile(
    r"(?m)^(_+ ERROR collecting |(=+ )?no tests ran in |ImportError while loading conftest "
    r"|E +fixture '\w+' not found$)"
)
# `node --test` exits 1 either way, but words the death of a whole file in its own way.
_NODE_FILE_DIED = re.compile(r"(?m)^ *(error: )?'test failed'$")
_NODE_LOAD_ERROR = re.compile(r"(?m)MODULE_NOT_FOUND|ERR_REQUIRE_ESM|^(# )?SyntaxError: ")
# As `python -m` says it of a test runner that is not installed.
_NO_RUNNER = re.compile(r"(?m)^\S*python[\d.]*: No module named ")
# A traceback that ends in the test's own file, or unittest's stand-in for a file it could not load.
_PYTHON_LOAD_ERROR = (
    r'(?m)^  File "([^"\n]*/)?%s", line \d+(, in <module>)?\n(    .*\n){0,9}'
    r"(Syntax|Indentation|Tab|Import|ModuleNotFound)Error: |unittest\.loader\._FailedTest"
)


def outcome_of(command: str, path: str, finished: Finished) -> Outcome:
    code, output = finished.code, finished.output
    if finished.cap:
        return "timed_out" if finished.cap == "time" else "over_limit"
    if code == 0:
        return "passed"
    if code is not None and _PYTEST_TEST_FAILED.search(output):
        return "failed"
    did_not_start = (
        code in (None, *_NOT_EXECUTED)
        or (code in _PYTEST_DID_NOT_TEST and re.search(r"\bpy\.?test\b", command))
        or _NO_RUNNER.search(output)
        or _PYTEST_LOAD_ERROR.search(output)
        or re.search(_PYTHON_LOAD_ERROR % re.escape(path), output)
        or (_NODE_FILE_DIED.search(output) and _NODE_LOAD_ERROR.search(output))
    )
    return "not_started" if did_not_start else "failed"
