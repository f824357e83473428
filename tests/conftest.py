"""Fixtures, and the shortcuts that keep tests quick. The mark `cold` or `--cold` turns them off.

- `Repo.run` calls the command in the test's process (`support/in_process.py`), unless the test is
  marked `forked` or `stress`.
- Any other run is a fork of a process that has imported the product (`support/forking.py`).
- A thread answers for a scripted seat, so the guard of a seat's processes does not run
  (`support/threaded_seats.py`).
- HTTP clients load no certificates (`env`, below).
- Git reaches a fake host's repository on disk, not over HTTP (`git_shortcut` in each `site.py`).
- A run on the in-memory host shares that host's git objects (`support/memory/origin.py`).

`make test` also passes `--examples` and `--tmpfs`.
"""

import gc
import os
import shutil
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support import in_process
from tests.support.forking import ForkServer
from tests.support.panel import Panel
from tests.support.repos import Repo, scrubbed_environment

CONFORMANCE = Path(__file__).with_name("conformance")
DEFAULT_MARKS = "not conformance and not stress"
FORK_SERVER = pytest.StashKey()
TMPFS = "/dev/shm"
TMPFS_BYTES = 2 * 1024**3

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
    parser.addoption("--tmpfs", action="store_true", help="Keep the tests' files in memory.")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # A shell's background job ignores SIGINT, and so would the programs that tests stop with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.stash[FORK_SERVER] = server = ForkServer()
    config.add_cleanup(server.close)
    if config.option.tmpfs and not config.option.basetemp and _is_usable(TMPFS):
        config.option.basetemp = folder = tempfile.mkdtemp(prefix="pytest-", dir=TMPFS)
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    if config.option.examples:
        # Hypothesis would parse every imported module of the product for values to try. That is
        # slow, and makes the examples depend on which tests a worker ran before.
        providers.is_local_module_file = lambda path: False


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """A spare worker keeps the cores busy while a test waits for a time limit or a retry."""
    return (yield) + (config.option.markexpr == DEFAULT_MARKS)


def _is_usable(folder):
    """In a container it is often small, and may not hold programs."""
    if not os.access(folder, os.W_OK):
        return False
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize >= TMPFS_BYTES and not disk.f_flag & os.ST_NOEXEC


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imported modules live to the end, so the garbage collector need not walk them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_ignore_collect(collection_path, config):
    """A run that leaves these tests out need not import them."""
    if collection_path == CONFORMANCE and config.option.markexpr == DEFAULT_MARKS:
        return True
    return None


def pytest_collection_modifyitems(config, items):
    for item in items if config.option.examples else ():
        test = getattr(item.obj, "__func__", item.obj)
        # Hypothesis has no public way to overrule a test's own `@settings`.
        if own := getattr(test, "_hypothesis_internal_use_settings", None):
            most = min(own.max_examples, config.option.examples)
            test._hypothesis_internal_use_settings = settings(own, max_examples=most)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Not a fixture, which would start after those that several tests share."""
    with in_process.closing_repositories(), ExitStack() as shortcuts:
        if not _is_cold(item):
            shortcuts.enter_context(item.config.stash[FORK_SERVER].forked_starts())
            if not _is_marked(item, "forked", "stress"):
                shortcuts.enter_context(patch.object(Repo, "shortcut", in_process.run))
        return (yield)


def _is_cold(item):
    return _is_marked(item, "cold", "conformance") or item.config.option.cold


def _is_marked(item, *marks):
    return any(map(item.get_closest_marker, marks))


@pytest.fixture
def is_cold(request):
    return _is_cold(request.node)


@pytest.fixture(autouse=True)
def env(tmp_path_factory, monkeypatch, request, is_cold):
    """The environment for child processes. Code run in this process sees the same one."""
    # Not `mktemp`, which lists the folders of all earlier tests to find a free number.
    parent = tmp_path_factory.getbasetemp() / "environments"
    parent.mkdir(exist_ok=True)
    folder = tempfile.mkdtemp(dir=parent)
    scrubbed = scrubbed_environment(Path(folder))
    if not is_cold:
        # A folder without certificates spares each HTTP client the reading of the system's.
        scrubbed["SSL_CERT_DIR"] = folder
    if not request.node.get_closest_marker("conformance"):
        scrubbed["TMPDIR"] = tempfile.mkdtemp(dir=folder)
        monkeypatch.setattr(tempfile, "tempdir", None)
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in scrubbed.items():
            monkeypatch.setenv(name, value)
    yield scrubbed
    shutil.rmtree(folder, ignore_errors=True)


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
