"""The rules for a pull request, as conversations that every host must pass.

`make test` holds them with the in-memory host. `make stress` also holds them with each of
`SERVED_HOSTS`, a fake server that the installed command talks to. To add one, subclass `FakeHost`.
"""

import pytest

from tests.support.github.site import FakeGitHub
from tests.support.hosts.scenes import configure
from tests.support.memory.host import MemoryHost

IN_MEMORY = pytest.param(MemoryHost, id="memory")
SERVED_HOSTS = [pytest.param(FakeGitHub, id="github", marks=pytest.mark.stress)]

# For a test that races or kills runs, which must then be processes.
needs_process = pytest.mark.parametrize("host", SERVED_HOSTS, indirect=True)


@pytest.fixture(params=[IN_MEMORY, *SERVED_HOSTS])
def host(request, tmp_path, env, panel, is_cold):
    """A repository with the scripted panel on its default branch."""
    with request.param(tmp_path / "host", env) as fake:
        fake.may_skip_transport = not is_cold
        configure(fake, panel)
        yield fake
