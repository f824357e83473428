"""Delivers the fake GitHub's events to real workflows, under `act`.

    @isolated
    def test_something(github, env):
        act = Act(github)                 # From here on, events run `act.workflow`.
        write_workflows(act.workspace, action=ACTION, force=False)
        assert github.open_pr(...).run.exit_code == 0

`act` ignores `types`, `branches`, `paths`, `permissions` and `concurrency`. It does obey `if`.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from roundtable_bot.cli.workflows import Workflows
from tests.support.namespace import TOP, is_isolated
from tests.support.repos import BIN

ACTION = "example/roundtable-bot@" + "1" * 40
PROGRAM = TOP / ".tools/github/bin/act"
WHEELS = TOP / ".tools/github-wheels"
SHIPPED = (".github/action", "roundtable_bot", "templates")


@dataclass
class WorkflowRun:
    """`jobs` has the result of each job that ran, and `output` what the steps printed."""

    exit_code: int
    jobs: dict[str, str]
    output: str
    log: str

    def __repr__(self):
        return f"<act, exit {self.exit_code}:\n{self.log}>"


class Act:
    """`actions` maps what `uses:` names to a folder. `action` is a copy of ours."""

    def __init__(self, github):
        assert is_isolated(), "act reaches outward, so it runs only in a test marked @isolated."
        assert PROGRAM.exists() and WHEELS.exists(), "Run `make conformance` to install act."
        self.github, self.folder = github, github.folder / "act"
        self.workspace = github.clone(self.folder / "workspace").path
        self.workflow = self.workspace / ".github/workflows/roundtable.yml"
        self.action = copy_action(self.folder / "action")
        self.actions = {ACTION: self.action}
        self.env = runner_environment(self.folder, github.remote.env)
        github.runner = self.deliver

    def deliver(self, event):
        payload = self.folder / "event.json"
        payload.write_text(json.dumps(event.payload))
        settings = {k: v for k, v in self.github.env.items() if k not in self.github.remote.env}
        secrets = dict(event.secrets)
        # act knows no environments, so the App's id is a variable of the repository.
        repository_variables = {n: secrets.pop(n) for n in secrets.keys() & {"ROUNDTABLE_APP_ID"}}
        done = subprocess.run(
            [
                *(PROGRAM, event.name, "--workflows", self.workflow, "--eventpath", payload),
                *("--actor", event.actor, "--platform", "ubuntu-latest=-self-hosted", "--json"),
                *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
                *("--env-file", os.devnull, "--secret-file", os.devnull),
                *_options("--env", event.variables() | settings),
                *_options("--secret", {"GITHUB_TOKEN": event.token, **secrets}),
                *_options("--var", repository_variables),
                *_options("--local-repository", self.actions),
            ],
            cwd=self.workspace,
            env=self.env | {"ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        lines = done.stdout.splitlines()
        entries = [json.loads(line) if line.startswith("{") else {"msg": line} for line in lines]
        return WorkflowRun(
            exit_code=done.returncode,
            jobs={e["job"].strip(): e["jobResult"] for e in entries if "jobResult" in e},
            output="".join(entry["msg"] for entry in entries if entry.get("raw_output")),
            log="\n".join(entry["msg"].rstrip() for entry in entries),
        )


def write_workflows(top, **choices):
    return Workflows(top, **choices).write()


def copy_action(folder):
    for name in SHIPPED:
        shutil.copytree(TOP / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(TOP / "action.yml", folder)
    return folder


def runner_environment(folder, env):
    """A runner with a `python3` and the wheels, but without the product on its PATH."""
    programs = folder / "bin"
    programs.mkdir()
    (programs / "mktemp").symlink_to(shutil.which("mktemp", path=os.defpath))
    (programs / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (programs / "python3").chmod(0o755)
    system = [entry for entry in env["PATH"].split(":") if entry != str(BIN)]
    return env | {
        "PATH": ":".join([str(programs), *system]),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(WHEELS),
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(WHEELS),
    }


def _options(flag, values):
    return [f"{flag}={name}={value}" for name, value in values.items()]
