"""The rules for a pull request, as conversations that every host must pass.

`make test` runs them on the in-memory host. `make stress` also runs them on each of
`SERVED`, a fake server that the installed command talks to. To add one, subclass `FakeHost`.
"""

import os

import pytest

from tests.support.gitea.site import RealGitea
from tests.support.github.site import FakeGitHub
from tests.support.gitlab.site import FakeGitLab
from tests.support.hosts.scenes import configure
from tests.support.memory.host import MemoryHost

SERVED = {"github": FakeGitHub, "gitlab": FakeGitLab}
# tests/conformance/test_gitea.py starts a real server, and runs tests from here on it.
RealGitea.server_folder = os.environ.get("GITEA_FOLDER")
if RealGitea.server_folder:
    SERVED["gitea"] = RealGitea

IN_MEMORY = pytest.param(MemoryHost, id="memory")
SERVED_HOSTS = [
    pytest.param(kind, id=name, marks=pytest.mark.stress) for name, kind in SERVED.items()
]

# For a test that races or kills runs, which must then be processes.
needs_process = pytest.mark.parametrize("host", SERVED_HOSTS, indirect=True)
# For a test that starts no run, and so is quick on any host.
on_every_host = pytest.mark.parametrize(
    "host", [MemoryHost, *SERVED.values()], ids=["memory", *SERVED], indirect=True
)
# For a rule that GitLab does not follow. tests/gitlab/ has its own.
except_on_gitlab = pytest.mark.parametrize(
    "host", [IN_MEMORY, *(each for each in SERVED_HOSTS if each.id != "gitlab")], indirect=True
)


@pytest.fixture(params=[IN_MEMORY, *SERVED_HOSTS])
def host(request, tmp_path, env, panel, is_cold):
    """A repository with the scripted panel on its default branch."""
    with request.param(tmp_path / "host", env) as fake:
        fake.may_skip_transport = not is_cold
        configure(fake, panel)
        yield fake
