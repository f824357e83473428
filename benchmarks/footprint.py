"""What a review takes from GitHub: `pytest -qs benchmarks/footprint.py`."""

import re
from contextlib import contextmanager

import pytest

from tests.conftest import env, panel
from tests.support.github.faults import PUSH
from tests.support.github.fixtures import github
from tests.support.github.matrix import MatrixRun
from tests.support.hosts.scenes import configure

__all__ = ["env", "github", "panel"]

SMALL = {f"src/module_{n}.py": f"value = {n}\n" for n in range(9)} | {"auth.py": "TTL = 0\n"}
LARGE = {f"src/{n // 100:02}/{n:04}.txt": f"{n}\n" for n in range(2_999)} | {"auth.py": "TTL = 0\n"}


def totals(github):
    listing = github.remote.attempt("ls-tree", "-rl", "roundtable/log") or b""
    return (
        len(github.requests),
        sum(bool(re.search(PUSH, str(request))) for request in github.git_requests),
        sum(int(line.split()[3]) for line in listing.splitlines()),
    )


@contextmanager
def row(github, name):
    before = totals(github)
    yield
    figures = (f"{now - then:,}" for now, then in zip(totals(github), before, strict=True))
    print(f"\n| {name} | {' | '.join(figures)} |")


@pytest.fixture
def is_cold():
    return True


@pytest.fixture(autouse=True)
def seated(github, panel):
    configure(github, panel, moderator=panel.seat("chair"), batch_chars=15_000, parallel=3)
    panel.flags("TTL = 0")


@pytest.mark.parametrize("workflow", ["plain", "matrix"])
def test_a_small_pull_request(github, workflow):
    if workflow == "matrix":
        github.runner = lambda event: MatrixRun(event).all_jobs()
    with row(github, f"{workflow}: first review"):
        pr = github.open_pr(SMALL)
    with row(github, f"{workflow}: a push that fixes it"):
        pr.push({"auth.py": "TTL = 60\n"})
    assert pr.status().state == "success"
    with row(github, f"{workflow}: merge"):
        pr.merge()


def test_a_large_pull_request(github, panel):
    with github.held() as events:
        pr = github.open_pr(LARGE)
    run = MatrixRun(events[-1])
    run.rate = 6
    with row(github, "matrix: first review of 3,000 files"):
        run.all_jobs()
    assert (pr.status().state, run.matrix) == ("failure", [1, 2, 3])
    print(len(panel.calls("review")), "readings")
