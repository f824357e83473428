"""The component that `init --gitlab` writes, run by gitlab-ci-local against the fake GitLab."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gitlab.pipelines import FORK_ID, PROJECT_ID, head_pipeline
from tests.support.gitlab.site import FakeGitLab
from tests.support.hosts.scenes import BUG, FIXED, configure
from tests.support.namespace import isolated

pytestmark = pytest.mark.conformance

TOOLS = Path(__file__).parents[2] / ".tools/gitlab"
PROGRAM = TOOLS / "node_modules/.bin/gitlab-ci-local"
# No package can be fetched here, so this `python3` notes what pip is asked for.
PYTHON = """#!/bin/sh
case $3 in
venv) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
pip) for lock; do :; done; echo "pip was asked: $4 $6 $(cat "$lock")" ;;
"import sysconfig"*) dirname "$0" ;;
*) exec {python} "$@" ;;
esac
"""


class Pipelines:
    def __init__(self, gitlab, repo, env, folder):
        assert PROGRAM.exists(), "gitlab-ci-local is missing: run `make conformance`."
        assert repo.run("init", "--gitlab", "--action", "acme/bot@v2").returncode == 0
        repo.commit({".github/action/requirements.txt": "the-lock\n"})
        repo.git("remote", "add", "origin", f"{gitlab.html_url}.git")
        self.gitlab, self.repo, self.folder = gitlab, repo, folder
        self.written = (repo.path / ".gitlab-ci.yml").read_text()
        (python := folder / "bin/python3").parent.mkdir()
        python.write_text(PYTHON.format(python=sys.executable))
        python.chmod(0o755)
        self.env = env | {
            "PATH": f"{python.parent}:{TOOLS / 'node/bin'}:{env['PATH']}:{os.defpath}"
        }

    def of_merge_request(self, mr, **variables):
        """In the reviewed project, which has no secret."""
        gitlab = self.gitlab
        url = gitlab.html_url.replace("//", f"//gitlab-ci-token:{gitlab.job_token}@")
        given = {
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_PIPELINE_ID": head_pipeline(mr).id,
            "CI_PROJECT_ID": PROJECT_ID,
            "CI_MERGE_REQUEST_PROJECT_ID": PROJECT_ID,
            "CI_MERGE_REQUEST_IID": mr.number,
            "CI_REPOSITORY_URL": f"{url}.git",
        }
        return self._run(self.written + "    inputs: {wait-seconds: 0}\n", given | variables)

    def of_panel(self, event, **variables):
        """In the panel's project, with its variables."""
        (payload := self.folder / "payload").write_text(json.dumps(event.payload))
        given = event.variables() | {"CI_PIPELINE_SOURCE": "trigger", "TRIGGER_PAYLOAD": payload}
        given |= {"CI_COMMIT_BRANCH": "main", "CI_DEFAULT_BRANCH": "main"}
        del given["ROUNDTABLE_PROJECT"]
        inputs = {"project": self.gitlab.repository, "source": f"{self.repo.path.as_uri()}@HEAD"}
        ci_file = f"{self.written}    inputs: {json.dumps(inputs)}\n"
        return self._run(ci_file, given | variables)

    def _run(self, ci_file, variables):
        (self.repo.path / ".gitlab-ci.yml").write_text(ci_file)
        self.repo.git("add", "--all")
        shutil.rmtree(self.repo.path / ".gitlab-ci-local", ignore_errors=True)
        given = [f"--variable={name}={value}" for name, value in variables.items()]
        done = subprocess.run(
            [PROGRAM, "--force-shell-executor", "--shell-isolation", "--no-color", *given],
            cwd=self.repo.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        print(done.stdout)
        return done.returncode == 0, done.stdout


@isolated
def test_from_a_shut_gate_to_a_merge(repo, env, panel, tmp_path):
    with FakeGitLab(tmp_path / "host", env) as gitlab:
        configure(gitlab, panel)
        panel.flags("TTL = 0")
        gitlab.deliveries = lambda event: 0
        pipelines, mr = Pipelines(gitlab, repo, env, tmp_path), gitlab.open_pr(BUG)

        passed, output = pipelines.of_merge_request(mr)
        assert (passed, "The panel has not seen" in output.split("$ ")[-1]) == (False, True)
        assert "roundtable-panel" not in output

        passed, output = pipelines.of_panel(gitlab.events[-1])
        assert (passed, mr.status().state, len(mr.threads)) == (True, "failure", 1)
        assert "pip was asked: install --require-hashes the-lock" in output
        # The retried job passes, and the status holds the merge.
        assert (pipelines.of_merge_request(mr)[0], mr.may_merge()) == (True, False)

        passed, output = pipelines.of_panel(gitlab.comment_event(mr, mr.bot_comments()[0]))
        assert (passed, "pip was asked" in output) == (True, False)

        mr.push(FIXED)
        assert not pipelines.of_merge_request(mr)[0]
        assert (pipelines.of_panel(gitlab.events[-1])[0], mr.may_merge()) == (True, True)

        passed, output = pipelines.of_merge_request(mr, CI_PROJECT_ID=FORK_ID)
        assert (passed, "cannot join a fork" in output) == (False, True)
        _, output = pipelines.of_panel(gitlab.events[-1], CI_PIPELINE_SOURCE="merge_request_event")
        assert "roundtable-panel" not in output and "pip was asked" not in output
