import pytest

from roundtable_bot.seats.api import retries
from tests.seats.harness import CLEAN, Desk
from tests.support.model_server import KEY, ModelServer, in_turn

_MODEL_BY_API = {
    "anthropic": "anthropic:claude-sonnet-5-6",
    "responses": "openai:gpt-5.5",
    "chat": "openai:gpt-5.5",
}


@pytest.fixture
def server():
    with ModelServer(in_turn(CLEAN), key=KEY) as running:
        yield running


@pytest.fixture
def desk(env, server, tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "_ERROR_PAUSE_SECONDS", (0, 0))
    with Desk({**env, **server.environ}, tmp_path) as opened:
        yield opened


@pytest.fixture(params=_MODEL_BY_API)
def model(request, desk, server):
    if request.param == "chat":
        desk.environ["ROUNDTABLE_OPENAI_URL"] = f"{server.url}/v1/chat/completions"
    return _MODEL_BY_API[request.param]
