"""Hands an event to the installed product the way the panel's pipeline does."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from tests.support.hosts.records import next_id, now
from tests.support.repos import BIN


@dataclass
class Event:
    """A webhook's `payload`, or none for a schedule or a pipeline that a person starts."""

    site: object = field(repr=False)
    name: str
    payload: dict | None = field(default=None, repr=False)
    given: dict = field(default_factory=dict)
    index: int | None = None
    at: datetime = field(default_factory=now)

    def deliver(self, env=None):
        return self.start(env).wait()

    def start(self, env=None):
        return Run(self, env or {})

    def variables(self):
        site, job = self.site, next_id()
        return {
            "CI": "true",
            "GITLAB_CI": "true",
            "CI_SERVER_URL": site.server_url,
            "CI_PROJECT_ID": "9",
            "CI_JOB_ID": str(job),
            "CI_JOB_URL": f"{site.server_url}/acme/panel/-/jobs/{job}",
            "CI_PIPELINE_SOURCE": "trigger" if self.payload else self.name,
            "CI_JOB_TOKEN": site.job_token,
            "CI_COMMIT_REF_PROTECTED": "true",
            "ROUNDTABLE_PROJECT": site.repository,
            "ROUNDTABLE_TOKEN": site.token,
            **self.given,
        }


class Run:
    def __init__(self, event, env):
        site = event.site
        self.event, self._first_request = event, len(site.requests)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=site.folder))
        self._log = folder / "log"
        variables = site.env | site.git_shortcut() | event.variables() | site.secrets
        variables |= {"TMPDIR": folder, "CI_PROJECT_DIR": site.workspace or folder}
        if event.payload:
            variables["TRIGGER_PAYLOAD"] = folder / "payload"
            variables["TRIGGER_PAYLOAD"].write_text(json.dumps(event.payload))
        variables = {name: str(v) for name, v in (variables | env).items() if v is not None}
        self.id, self.url = variables["CI_JOB_ID"], variables["CI_JOB_URL"]
        with self._log.open("w") as stream:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
            command = [BIN / "roundtable-bot", "action"]
            self.process = subprocess.Popen(command, cwd=folder, env=variables, **streams)
        site.runs.append(self)

    def __repr__(self):
        return f"<{self.event.name} run, exit {self.process.poll()}:\n{self._log.read_text()}>"

    def wait(self, timeout=180):
        self.exit_code, self.output = self.process.wait(timeout), self._log.read_text()
        self.requests = self.event.site.requests[self._first_request :]
        self.warnings = re.findall("^warning: (.*)", self.output, re.MULTILINE)
        if last := re.search(r"^Verdict: (\w+)\. Cost: \$(.*)\n\Z", self.output, re.MULTILINE):
            self.verdict, self.cost_usd = last[1], float(last[2])
        # The summary is printed too, and may quote a proof's traceback.
        assert not re.search(r'File ".*/roundtable_bot/', self.output), self.output
        return self
