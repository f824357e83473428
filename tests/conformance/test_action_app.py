"""Under act: the workflows for an App, and those that the first release wrote.

The model is scripted, so this proves the plumbing and not the quality of a review.
"""

import re
from pathlib import Path

import pytest

from tests.conformance.test_action_story import BUG, FIX, reviewer
from tests.github.test_own_app import variables
from tests.support.act import ACTION, Act
from tests.support.github.fixtures import github
from tests.support.github.settings import ADMIN_TOKEN
from tests.support.model_server import KEY, ModelServer
from tests.support.namespace import isolated
from tests.support.repos import Repo

__all__ = ["github"]
pytestmark = pytest.mark.conformance

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def model(github):
    with ModelServer(reviewer, key=KEY) as server:
        github.secrets["ANTHROPIC_API_KEY"] = KEY
        github.env["ANTHROPIC_BASE_URL"] = server.url
        yield server


@pytest.mark.parametrize("flags", [[], ["--matrix"]], ids=["plain", "matrix"])
@isolated
def test_the_app_reviews_a_fork_and_answers_the_queue(github, env, model, flags):
    act = Act(github)
    set_up = ("--github", "--app", "--yes", "--repo", github.repository, "--action", ACTION, *flags)
    init = Repo(act.workspace, env).run("init", *set_up, env=variables(github, ADMIN_TOKEN))
    assert init.returncode == 0, init.stderr
    github.use_app()
    # Which is all that `permissions: {}` leaves it.
    github.permissions.clear()

    pr = github.open_pr({"auth.py": f"{FIX}\n"}, fork=True, by="maintainer")
    assert github.settings.checks_pass("main", pr.head), pr.run
    run = pr.enqueue()
    assert github.settings.checks_pass("main", pr.queued_head), run
    assert github.settings.apps[0].pem.splitlines()[1] not in pr.run.log


@pytest.mark.parametrize("matrix", [False, True])
@isolated
def test_the_released_workflows_still_work(github, model, matrix):
    act = Act(github)
    act.workflow.parent.mkdir(parents=True)
    main, called = ((RELEASED / n).read_text() for n in ("roundtable.yml", "review-matrix.yml"))
    if matrix:
        main = re.sub(r"    (runs-on|timeout-minutes): .*\n", "", main.partition("    steps:\n")[0])
        main += (RELEASED / "matrix-call.txt").read_text()
    act.workflow.write_text(main.replace("OWNER/REPO@REF", ACTION))
    act.workflow.with_name("review-matrix.yml").write_text(called.replace("OWNER/REPO@REF", ACTION))
    del github.permissions["checks"]

    pr = github.open_pr({"auth.py": f"{BUG}\n"})
    assert (pr.run.exit_code, pr.status().state, len(pr.threads)) == (0, "failure", 1), pr.run
