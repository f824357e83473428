"""Runs a job that Gitea hands out: with its event, its secrets and its workflow's inputs.

This stands in for a runner. It skips the action's install step, and leaves `if` to `act`.
"""

import base64
import json
import re
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime

import yaml

from tests.support import act
from tests.support.github.delivery import Run
from tests.support.namespace import TOP, is_isolated

ACTION = yaml.safe_load((TOP / "action.yml").read_text())
RUN_STEP = ACTION["runs"]["steps"][-1]
COMMAND = ["bash", "-eo", "pipefail", "-c", RUN_STEP["run"]]


def expanded(text, names):
    """Names joined by `||` are the only expressions in a step's inputs."""

    def value(found):
        return next(filter(None, (names.get(name.strip()) for name in found[1].split("||"))), "")

    return re.sub(r"\$\{\{(.*?)\}\}", value, text)


@dataclass
class Job:
    """It has what `delivery.Run` reads of an event on GitHub."""

    github: object = field(repr=False)
    task: dict = field(repr=False)
    index: int | None = None
    # Tests move it to put events in order. Here they really happen in that order.
    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def name(self):
        return self.task["context"]["event_name"]

    @property
    def payload(self):
        # The protocol has only floating-point numbers, which a runner writes as integers.
        text = json.dumps(self.task["context"]["event"])
        return json.loads(text, parse_float=lambda number: int(float(number)))

    @property
    def sender(self):
        return (self.payload.get("sender") or {}).get("login")

    @property
    def has_secrets(self):
        return "ROUNDTABLE_TOKEN" in self.task["secrets"]

    @property
    def definition(self):
        (job,) = yaml.safe_load(base64.b64decode(self.task["workflowPayload"]))["jobs"].values()
        return job

    def meets_condition(self):
        """As `act` judges it, which Gitea's and Forgejo's runners are built on."""
        assert is_isolated()
        job = {"if": self.definition["if"], "runs-on": "here", "steps": [{"run": "echo met-$?"}]}
        workflow, event = (self.github.folder / name for name in ("if.yml", "if.json"))
        workflow.write_text(yaml.safe_dump({"on": self.name, "jobs": {"panel": job}}))
        event.write_text(json.dumps(self.payload))
        done = subprocess.run(
            [
                *(act.PROGRAM, self.name, "--workflows", workflow, "--eventpath", event),
                *("--platform", "here=-self-hosted", "--no-cache-server"),
                *("--action-offline-mode", "--container-daemon-socket", "-"),
            ],
            cwd=self.github.folder / "first-clone",
            env=self.github.env | {"ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return "met-0" in done.stdout

    def _step(self):
        (step,) = self.definition["steps"]
        names = {f"secrets.{name}": value for name, value in self.task["secrets"].items()}
        names["github.token"] = self.task["context"]["token"]
        assert step["with"].keys() <= ACTION["inputs"].keys()
        inputs = {f"inputs.{key}": expanded(text, names) for key, text in step["with"].items()}
        return inputs, {key: expanded(text, names) for key, text in step["env"].items()}

    @property
    def token(self):
        """Only the action's script hands on the input. A run without that script gets it here."""
        return None if self.github.command is COMMAND else self.token_input

    @property
    def token_input(self):
        return self._step()[0]["inputs.github-token"]

    @property
    def secrets(self):
        inputs, env = self._step()
        if self.github.command is COMMAND:
            inputs["steps.install.outputs.python"] = sys.executable
            env |= {key: expanded(text, inputs) for key, text in RUN_STEP["env"].items()}
        return env | self.github.secrets

    def variables(self):
        context, server = self.task["context"], self.github.server_url
        names = ("repository", "event_name", "run_id", "run_number", "workflow", "sha", "ref")
        return {
            **{f"GITHUB_{name.upper()}": context[name] for name in names},
            **dict.fromkeys(("CI", "GITHUB_ACTIONS", "GITEA_ACTIONS"), "true"),
            "GITHUB_SERVER_URL": server,
            "GITHUB_API_URL": f"{server}/api/v1",
        }

    def start(self, env=None):
        run = Run(self, env or {})
        run.url = f"{self.github.html_url}/actions/runs/{self.task['context']['run_number']}"
        return run

    def deliver(self, env=None):
        try:
            return self.start(env).wait()
        finally:
            self.finish()

    def finish(self):
        state = {"id": self.task["id"], "result": "RESULT_SUCCESS"}
        state["stoppedAt"] = datetime.now(UTC).isoformat()
        self.github.server.as_runner("UpdateTask", state=state)
