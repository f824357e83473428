"""actionlint, zizmor and the JSON schemas each find what the other two miss."""

import shutil
import subprocess

import pytest

from tests.support.act import ACTION, write_workflows
from tests.support.namespace import TOP
from tests.support.repos import BIN

pytestmark = pytest.mark.conformance

TOOLS = TOP / ".tools/github/bin"
SCHEMA = [BIN / "check-jsonschema", "--builtin-schema"]


def actionlint(top):
    return [TOOLS / "actionlint", f"-shellcheck={TOOLS / 'shellcheck'}"]


def zizmor(top):
    return [BIN / "zizmor", "--offline", "--strict-collection", "--persona=pedantic", top]


def workflow_schema(top):
    return [*SCHEMA, "vendor.github-workflows", *top.glob(".github/workflows/*.yml")]


def action_schema(top):
    return [*SCHEMA, "vendor.github-actions", "--verbose", "action.yml"]


def shellcheck(top):
    return [TOOLS / "shellcheck", *top.glob(".github/action/*.sh")]


def lint(linter, repo):
    return subprocess.run(
        linter(repo.path), cwd=repo.path, env=repo.env, capture_output=True, text=True
    )


@pytest.fixture
def ours(repo):
    shutil.copytree(TOP / ".github", repo.path / ".github")
    shutil.copy(TOP / "action.yml", repo.path)
    return repo


@pytest.mark.parametrize("linter", [actionlint, zizmor, workflow_schema, action_schema, shellcheck])
def test_our_action_and_workflows_are_clean(ours, linter):
    done = lint(linter, ours)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("app", [False, True])
@pytest.mark.parametrize("matrix", [False, True])
@pytest.mark.parametrize("linter", [actionlint, zizmor, workflow_schema])
def test_the_workflows_that_init_writes_are_clean(repo, linter, matrix, app):
    write_workflows(repo.path, action=ACTION, force=False, matrix=matrix, app=app)
    done = lint(linter, repo)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("linter", "path", "right", "wrong", "complaint"),
    [
        (actionlint, ".github/workflows/roundtable.yml", "openai-api-key", "open-key", "open-key"),
        (workflow_schema, ".github/workflows/ci.yml", "merge_group", "merge_party", "merge_party"),
        (zizmor, "action.yml", "$ROUNDTABLE_PYTHON", "${{ inputs.model }}", "template-injection"),
        (action_schema, "action.yml", "      shell: bash\n", "", "runs.steps[0]"),
    ],
)
def test_a_planted_mistake_is_found(ours, linter, path, right, wrong, complaint):
    ours.write({path: (ours.path / path).read_text().replace(right, wrong)})
    done = lint(linter, ours)
    assert done.returncode != 0 and complaint in done.stdout, done.stdout + done.stderr
