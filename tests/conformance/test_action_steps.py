"""`action.yml` and the workflow's `if` under act, with a probe where the product would be."""

import json
import subprocess

import pytest
import yaml

from tests.support.act import ACTION, Act, copy_action, runner_environment, write_workflows
from tests.support.github.fixtures import github
from tests.support.namespace import TOP, isolated

__all__ = ["github"]
pytestmark = pytest.mark.conformance

OUTPUTS = [
    "verdict",
    "findings",
    "blocking",
    "cost-usd",
    "sarif-file",
    "pull-request",
    "head",
    "matrix",
    "handover",
]
SETTINGS = """app-id app-private-key config model quorum block-on budget-usd language bot-login
    log-branch
    stage shard shards handover pushes-per-minute"""
PROBE = f"""
import json, os, sys
import anthropic, git, github, jinja2, typer, yaml
with open(os.environ["SEEN"], "w") as seen:
    json.dump({{"args": sys.argv[1:], "env": dict(os.environ)}}, seen)
with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
    outputs.writelines(f"{{name}}=the {{name}}\\n" for name in {OUTPUTS})
"""


@isolated
def test_inputs_become_variables_and_outputs_come_back(github, env, tmp_path):
    act = Act(github)
    (act.action / "roundtable_bot/__main__.py").write_text(PROBE)
    inputs = {name: f"{name} 'a' \"b\" $HOME *" for name in SETTINGS.split() if name != "model"}
    logins = dict.fromkeys(("gemini-api-key", "openrouter-api-key", "anthropic-workspace-id"), "x")
    steps = [
        {"run": "for name in pip typer roundtable_bot; do echo 'exit(9)' > $name.py; done"},
        {"run": "echo 'not toml' > uv.toml; echo 2.7 > .python-version"},
        {
            "id": "it",
            "uses": ACTION,
            "with": {
                **inputs,
                **logins,
                "anthropic-api-key": "from an input",
                "openai-api-key": "",
            },
            "env": {"OPENAI_API_KEY": "from the workflow", "SEEN": str(tmp_path / "seen")},
        },
        {"run": f'echo "$ALL" > {tmp_path}/out', "env": {"ALL": "${{ toJSON(steps.it.outputs) }}"}},
    ]
    jobs = {"job": {"runs-on": "ubuntu-latest", "steps": steps}}
    act.workflow = tmp_path / "workflow.yml"
    act.workflow.write_text(yaml.safe_dump({"on": "workflow_dispatch", "jobs": jobs}))

    run = github.dispatch()

    assert run.exit_code == 0, run.log
    seen = json.loads((tmp_path / "seen").read_text())
    assert seen["args"] == ["action"]
    ours = (
        "ROUNDTABLE_",
        "GIVEN_",
        "ANTHROPIC_",
        "OPENAI_",
        "OPENROUTER_",
        "GEMINI_",
        "GITHUB_TOKEN",
    )
    assert {name: value for name, value in seen["env"].items() if name.startswith(ours)} == {
        "GITHUB_TOKEN": github.token,
        "ANTHROPIC_API_KEY": "from an input",
        "OPENAI_API_KEY": "from the workflow",
        **{name.upper().replace("-", "_"): text for name, text in logins.items()},
        **{f"ROUNDTABLE_{name.upper().replace('-', '_')}": text for name, text in inputs.items()},
    }
    assert json.loads((tmp_path / "out").read_text()) == {name: f"the {name}" for name in OUTPUTS}


@isolated
def test_each_event_starts_the_job_that_it_should(github, env, tmp_path):
    act = Act(github)
    write_workflows(act.workspace, action=ACTION, force=False)
    act.workflow = act.workflow.parent
    (act.action / "action.yml").write_text(
        "runs: {using: composite, steps: [{shell: bash, run: 'true'}]}"
    )
    panel, relay = {"Roundtable/panel": "success"}, {"Roundtable relay/relay": "success"}

    def altered(change):
        change(event := github.events[-1])
        return act.deliver(event)

    pr = github.open_pr({"a": "1"})
    assert pr.run.jobs == panel, pr.run.log
    assert pr.comment("Thanks.\n/Roundtable review").jobs == panel
    assert pr.comment("Thanks.").jobs == {}
    assert pr.comment("Say `/roundtable review`.", by=github.bot_login).jobs == {}
    assert pr.push({"a": "2"}, by="formatter[bot]").jobs == panel
    assert pr.review("maintainer").jobs == panel
    assert pr.review("maintainer", "COMMENTED").jobs == pr.review("other[bot]").jobs == {}
    assert pr.start_thread("Why?", "a", 1).jobs == {}
    assert pr.reply(pr.threads[0], "Because.").jobs == panel
    assert pr.reply(pr.threads[0], "Noted.", by=github.bot_login).jobs == {}
    assert pr.enqueue().jobs == panel
    assert github.dispatch({"pull-request": 1}).jobs == panel
    assert github.push({".roundtable/plans/a.md": "A plan"}).jobs == panel
    assert altered(lambda event: setattr(event, "ref", "refs/heads/other")).jobs == {}

    fork = github.open_pr({"b": "1"}, fork=True)
    assert fork.run.jobs == fork.review("maintainer").jobs == panel
    skipped = {"conclusion": "skipped"}
    assert altered(lambda event: event.payload["workflow_run"].update(skipped)).jobs == {}
    github.relay = False
    assert github.open_pr({"c": "1"}, fork=True).run.jobs == relay
    assert github.open_pr({"d": "1"}, by="dependabot[bot]").run.jobs == relay
    assert fork.review("maintainer").jobs == relay

    # With an App, nothing that runs on another branch may start the job that holds the key.
    write_workflows(act.workspace, action=None, force=False, app=True)
    assert pr.push({"a": "3"}).jobs == pr.enqueue().jobs == relay
    assert pr.review("maintainer").jobs == pr.reply(pr.threads[0], "Yes.").jobs == relay
    assert pr.reply(pr.threads[0], "Noted.", by=github.bot_login).jobs == {}
    github.relays_everything = True
    assert pr.push({"a": "4"}).jobs == pr.enqueue().jobs == pr.review("admin").jobs == panel


def without_python(folder, variables):
    (folder / "bin/python3").unlink()


def without_a_recent_python(folder, variables):
    # uv is told to pass over every Python that is installed, and cannot download one here.
    variables["UV_MANAGED_PYTHON"] = "1"


def with_other_hashes(folder, variables):
    lock = folder / "action/.github/action/requirements.txt"
    pin = (TOP / ".github/action/requirements.txt").read_text().split()[0]
    lock.write_text(f"{pin} --hash=sha256:{'0' * 64}\n")


@pytest.mark.parametrize(
    ("spoil", "messages"),
    [
        (without_python, ["no python3", "actions/setup-python"]),
        (without_a_recent_python, ["needs Python 3.11 or newer", "actions/setup-python"]),
        (with_other_hashes, ["Hash mismatch", "could not install the pinned dependencies"]),
    ],
)
@isolated
def test_an_install_that_fails_says_why(env, tmp_path, spoil, messages):
    action = copy_action(tmp_path / "action")
    variables = runner_environment(tmp_path, env) | {
        "GITHUB_ACTION_PATH": str(action),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
        "RUNNER_TEMP": str(tmp_path),
    }
    spoil(tmp_path, variables)

    done = subprocess.run(
        ["bash", action / ".github/action/install.sh"],
        env=variables,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 1 and done.stdout.startswith("::error")
    assert all(message in done.stdout + done.stderr for message in messages), done
    assert not (tmp_path / "output").exists()


def test_act_is_refused_outside_a_namespace(github):
    with pytest.raises(AssertionError, match="@isolated"):
        Act(github)
