import os
from contextlib import closing, nullcontext

import pytest
from hypothesis import HealthCheck, settings

from tests.support.forking import ForkServer
from tests.support.panel import Panel
from tests.support.repos import Repo, scrubbed_environment

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="Take no shortcut in starting commands.")
    parser.addoption("--examples", type=int, help="Try at most this many examples of a property.")


def pytest_collection_modifyitems(config, items):
    for item in items if config.option.examples else ():
        test = getattr(item.obj, "__func__", item.obj)
        # Hypothesis has no public way to overrule a test's own `@settings`.
        if own := getattr(test, "_hypothesis_internal_use_settings", None):
            most = min(own.max_examples, config.option.examples)
            test._hypothesis_internal_use_settings = settings(own, max_examples=most)


@pytest.fixture
def is_cold(request):
    marked = any(map(request.node.get_closest_marker, ("cold", "conformance")))
    return marked or request.config.option.cold


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer()) as server:
        yield server


@pytest.fixture(autouse=True)
def forked_starts(fork_server, is_cold):
    with nullcontext() if is_cold else fork_server.forked_starts():
        yield


@pytest.fixture(autouse=True)
def env(tmp_path_factory, monkeypatch, request):
    """The environment for child processes. Code run in this process sees the same one."""
    scrubbed = scrubbed_environment(tmp_path_factory.mktemp("env"))
    if not request.node.get_closest_marker("conformance"):
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in scrubbed.items():
            monkeypatch.setenv(name, value)
    return scrubbed


@pytest.fixture
def repo(tmp_path, env):
    return Repo.create(tmp_path / "repo", env)


@pytest.fixture
def panel(tmp_path):
    return Panel(tmp_path / "panel")


@pytest.fixture
def start(repo, panel):
    """Commit the panel's config and `base` on main, then `files` on the branch `work`."""

    def start(files, base=None, **settings):
        repo.commit({".roundtable/config.yml": panel.config(**settings), **(base or {})})
        repo.branch("work", files)
        return repo

    return start
