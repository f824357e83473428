"""Bedrock and Vertex, with their real signing libraries, against a scripted model on loopback."""

import os
from pathlib import Path

import pytest

from tests.seats.harness import FOUND, Desk
from tests.support.model_server import KEY, ModelServer, in_turn

pytestmark = pytest.mark.conformance

EXTRAS = Path(__file__).parents[2] / ".tools/cloud-extras"
VARIABLES = {
    "AWS_REGION": "eu-west-1",
    "AWS_ACCESS_KEY_ID": "test-id",
    "AWS_SECRET_ACCESS_KEY": "test-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CLOUD_ML_REGION": "europe-west1",
    "ANTHROPIC_VERTEX_PROJECT_ID": "sample",
    "SEAT_KEY": KEY,
}


@pytest.fixture
def desk(env, tmp_path, monkeypatch):
    assert EXTRAS.exists(), "Run tests/conformance/install/cloud-extras.sh"
    monkeypatch.syspath_prepend(EXTRAS)
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in (env | VARIABLES).items():
        monkeypatch.setenv(name, value)
    with Desk(os.environ, tmp_path) as opened:
        yield opened


def test_bedrock_is_signed_streamed_and_priced(desk):
    with ModelServer(in_turn(FOUND), profile="bedrock") as server:
        answer = desk.put(model="bedrock:eu.anthropic.claude-sonnet-5-6", base_url=server.url)
    assert [call.format for call in server.calls] == ["json_schema", None]
    assert "refused `response_format" in answer.notes[0]
    assert answer.reply == FOUND
    assert "/eu-west-1/bedrock/" in server.calls[0].headers["authorization"]
    assert desk.ledger.spent.usd > 0


def test_bedrock_without_credentials_says_so(desk, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    # The SDK keeps one session for each region.
    desk.environ["AWS_REGION"] = "eu-west-2"
    with ModelServer(in_turn(FOUND)) as server:
        assert "Cannot sign in" in desk.failure(model="bedrock:x", base_url=server.url)
    assert (server.calls, desk.ledger.spent.tokens) == ([], 0)


def test_vertex_is_streamed_and_priced(desk):
    with ModelServer(in_turn(FOUND), key=KEY, profile="vertex") as server:
        seat = {"base_url": server.url, "api_key_env": "SEAT_KEY"}
        assert desk.put(model="vertex:claude-sonnet-5-6", **seat).reply == FOUND
    assert server.calls[0].path.startswith("/projects/sample/locations/europe-west1/")
    assert desk.ledger.spent.usd > 0
