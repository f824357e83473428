"""Hands an event to the installed product the way a runner does."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from roundtable_bot.github.context import ActionContext
from tests.support.hosts.records import next_id, now


@dataclass
class Event:
    """`restricted` is a run for a fork or Dependabot: a read-only token and no secrets."""

    github: object = field(repr=False)
    name: str
    payload: dict = field(repr=False)
    actor: str
    ref: str
    sha: str
    restricted: bool = False
    index: int | None = None
    at: datetime = field(default_factory=now)

    def deliver(self, env=None):
        return self.start(env).wait()

    def start(self, env=None):
        """Begin a run without waiting for it, to race it or to kill its `process`."""
        return Run(self, env or {})

    def context(self):
        """What the product would read of this event, for a test that starts no run."""
        path = self.github.folder / f"event-{next_id()}.json"
        path.write_text(json.dumps(self.payload))
        given = {"GITHUB_EVENT_PATH": str(path), "GITHUB_TOKEN": self.token}
        return ActionContext(self.variables() | given)

    def variables(self):
        """What GitHub tells a job about the event. `Run` adds the files of a step."""
        github = self.github
        pull = self.payload.get("pull_request")
        return {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": github.server_url,
            "GITHUB_API_URL": github.api_url,
            "GITHUB_GRAPHQL_URL": github.graphql_url,
            "GITHUB_REPOSITORY": github.repository,
            "GITHUB_REPOSITORY_OWNER": github.owner,
            "GITHUB_EVENT_NAME": self.name,
            "GITHUB_ACTOR": self.actor,
            "GITHUB_TRIGGERING_ACTOR": self.actor,
            "GITHUB_REF": self.ref,
            "GITHUB_REF_NAME": self.ref.split("/", 2)[2],
            "GITHUB_SHA": self.sha,
            "GITHUB_HEAD_REF": pull["head"]["ref"] if pull else "",
            "GITHUB_BASE_REF": pull["base"]["ref"] if pull else "",
            "GITHUB_RUN_ID": str(next_id()),
            "GITHUB_WORKFLOW": "roundtable",
            "GITHUB_RUN_ATTEMPT": "1",
        }

    @property
    def token(self):
        return self.github.read_only_token if self.restricted else self.github.token

    @property
    def secrets(self):
        return {} if self.restricted else self.github.secrets


class Run:
    """After `wait`: `exit_code`, `output` (both streams), `outputs`, `summary` and `requests`."""

    @property
    def verdict(self):
        return self.outputs["verdict"]

    @property
    def cost_usd(self):
        return float(self.outputs["cost-usd"])

    @property
    def warnings(self):
        return re.findall("^::warning title=Roundtable::(.*)", self.output, re.MULTILINE)

    def __init__(self, event, env):
        github = event.github
        self.event, self._first_request = event, len(github.requests)
        self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=github.folder))
        files = {
            name: self.folder / name.lower()
            for name in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")
        }
        folders = {
            name: self.folder / name.lower()
            for name in ("GITHUB_WORKSPACE", "RUNNER_TEMP", "TMPDIR")
        }
        for path in files.values():
            path.touch()
        for path in folders.values():
            path.mkdir()
        files["GITHUB_EVENT_PATH"].write_text(json.dumps(event.payload))
        variables = {
            **github.env,
            **github.git_shortcut(event.token),
            **event.variables(),
            **files,
            **folders,
            **({"GITHUB_WORKSPACE": github.workspace} if github.workspace else {}),
            **event.secrets,
            "GITHUB_TOKEN": event.token,
            **env,
        }
        self.id = str(variables["GITHUB_RUN_ID"])
        self.url = f"{github.html_url}/actions/runs/{self.id}"
        cwd, log = folders["GITHUB_WORKSPACE"], self.folder / "log"
        variables = {name: str(value) for name, value in variables.items() if value is not None}
        with log.open("w") as stream:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
            self.process = subprocess.Popen(github.command, cwd=cwd, env=variables, **streams)
        github.runs.append(self)

    def __repr__(self):
        output = (self.folder / "log").read_text()
        return f"<{self.event.name} run, exit {self.process.poll()}:\n{output}>"

    def wait(self, timeout=180):
        self.exit_code = self.process.wait(timeout)
        self.output = (self.folder / "log").read_text()
        self.outputs = read_outputs((self.folder / "github_output").read_text())
        self.summary = (self.folder / "github_step_summary").read_text()
        self.requests = self.event.github.requests[self._first_request :]
        assert "Traceback" not in self.output, self.output
        return self


def read_outputs(text):
    outputs, lines = {}, iter(text.split("\n"))
    for line in filter(None, lines):
        name, equals, value = line.partition("=")
        if not equals or "<<" in name:
            name, delimiter = line.split("<<", 1)
            value = "\n".join(iter(lines.__next__, delimiter))
        outputs[name] = value
    return outputs
