"""The fake GitHub, and all that the product asks of it, against what GitHub publishes."""

import subprocess
import sys

import graphql
import pytest
import requests

from tests.support.github import published, shapes, threads
from tests.support.github.fixtures import github
from tests.support.namespace import TOP

__all__ = ["github"]
pytestmark = pytest.mark.conformance

DESCRIPTIONS = TOP / ".tools/github-descriptions"


def run_tests(env, descriptions, *args):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", f"--basetemp={env['HOME']}/pytest", *args],
        cwd=TOP,
        env=env | {"GITHUB_DESCRIPTIONS": str(descriptions)},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("folder", ["tests/fake_github", "tests/github", "tests/pulls"])
def test_the_conversations_match_the_descriptions(env, folder):
    # Most conversations reach the fake GitHub only under the mark `stress`, so no mark is left out.
    done = run_tests(env, DESCRIPTIONS, "-m", "", "-k", "github", "--numprocesses=auto", folder)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr


def test_missing_descriptions_are_a_failure(env, tmp_path):
    done = run_tests(env, tmp_path, "-x", "tests/fake_github")
    assert done.returncode == 1 and "openapi.json" in done.stdout


def test_our_graphql_schema_is_part_of_githubs():
    theirs = published.load(DESCRIPTIONS).graphql_schema.type_map

    def members(kind):
        described = set(getattr(kind, "values", ()))
        for name, field in getattr(kind, "fields", {}).items():
            described.add(f"{name}: {field.type}")
            described |= {f"{name}({n}: {a.type})" for n, a in getattr(field, "args", {}).items()}
        return described

    for name, kind in threads.schema().type_map.items():
        if not graphql.is_introspection_type(kind):
            assert members(kind) <= members(theirs[name]), name


@pytest.fixture
def complaints(github):
    """Sends a request with the checks on, and takes what they found."""
    github.published = published.load(DESCRIPTIONS)
    github.deliveries = lambda event: 0
    github.open_pr({"a.py": "x = 1\n"})

    def complaints(method, path, body=None):
        headers = {"Authorization": f"token {github.token}"}
        with requests.Session() as session:
            session.trust_env = False
            session.request(method, github.repo_url + path, json=body, headers=headers)
        found, github.violations = github.violations, []
        return "\n".join(found)

    assert complaints("GET", "/pulls/1") == ""
    return complaints


@pytest.mark.parametrize(
    ("method", "path", "body", "complaint"),
    [
        ("GET", "/pulls?stat=all", None, "unknown parameter stat"),
        ("POST", "/issues/1/comments", {"body": "Hi", "bdy": ""}, "undescribed field bdy"),
        ("PATCH", "/pulls/1", {"state": "shut"}, "request $.state"),
    ],
)
def test_a_wrong_request_is_caught(complaints, method, path, body, complaint):
    assert complaint in complaints(method, path, body)


def test_a_wrong_reply_is_caught(github, complaints):
    github.issues[1].draft = "yes"
    assert "reply $.draft" in complaints("GET", "/pulls/1")


def test_a_wrong_query_is_caught(github, complaints):
    (problem,) = github.published.graphql_problems("{ viewer { logn } }")
    assert "logn" in problem


def test_a_wrong_payload_is_caught(github, complaints):
    event = github.events[0]
    del event.payload["sender"]
    event.payload["number"] = "1"
    event.payload["pull_request"]["head"]["pusher"] = shapes.user(github, "author")

    github.emit(event)

    found = complaints("GET", "/pulls/1")
    assert "lacks sender" in found and "number is str" in found and "head.pusher is in no" in found
