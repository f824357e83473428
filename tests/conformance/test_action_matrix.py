"""The reusable workflow under act, as `init --github --matrix` sets it up.

The model is scripted, so this proves the plumbing and not the quality of a review.
"""

import json
import re
from collections import Counter

import pytest

from tests.support.act import ACTION, Act
from tests.support.github.fixtures import github
from tests.support.hosts.scenes import CONFIG, answers, open_unseen
from tests.support.model_server import KEY, ModelServer
from tests.support.namespace import isolated
from tests.support.repos import Repo

__all__ = ["github"]
pytestmark = pytest.mark.conformance

FILES = {f"src/{n // 100:02}/{n:04}.txt": f"entry-{n}\n" for n in range(3_000)}
LAST = "src/29/2999.txt"
FINDING = {"path": LAST, "line": 1, "severity": "high", "title": "Wrong", "body": "It is wrong."}


def reviewer(call):
    if call.task == "review":
        return {"findings": [FINDING] if "entry-2999" in call.prompt else []}
    if call.task == "vote":
        return {"votes": [{"id": "F1", "vote": "uphold", "reason": "Seen."}]}
    return {"summary": "It adds entries.", "duplicates": []}


@isolated
def test_two_shards_review_3000_files_and_an_empty_matrix_passes(github, env):
    github.commit({CONFIG: "batch_chars: 25000\nparallel: 3\n"})
    pr = open_unseen(github, FILES)
    act = Act(github)
    init = Repo(act.workspace, env).run("init", "--github", "--matrix", "--action", ACTION)
    assert init.returncode == 0, init.stderr
    act.workflow.write_text(act.workflow.read_text().replace("shards: 4", "shards: 2"))

    with ModelServer(reviewer, key=KEY) as model:
        github.secrets["ANTHROPIC_API_KEY"] = KEY
        github.env["ANTHROPIC_BASE_URL"] = model.url

        run = pr.comment("/roundtable review")

        jobs = {name.rpartition("/")[2]: result for name, result in run.jobs.items()}
        assert run.exit_code == 0, run.log
        assert jobs.keys() >= {"submit", "share-1", "share-2", "gate"}, run.jobs
        assert pr.status().state == "failure", run.log
        assert [thread.path for thread in pr.open_threads()] == [LAST]
        prompts = [call.prompt for call in model.calls if call.task == "review"]
        read = Counter(entry for text in prompts for entry in set(re.findall(r"entry-\d+", text)))
        assert read == Counter({text.strip(): 3 for text in FILES.values()})
        claims = github.remote.git("grep", "-h", "TurnsClaimed", "roundtable/log").splitlines()
        assert len({json.loads(line)["data"]["holder"] for line in claims}) == 3

        calls = len(model.calls)
        run = pr.comment("/roundtable dismiss F1 It is meant.\n/roundtable status")

        assert run.exit_code == 0, run.log
        assert (pr.status().state, len(answers(pr)), len(model.calls)) == ("success", 1, calls)
