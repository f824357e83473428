import pytest

from tests.support.gitlab.site import FakeGitLab
from tests.support.hosts.scenes import configure


@pytest.fixture
def gitlab(tmp_path, env, panel, is_cold):
    with FakeGitLab(tmp_path / "host", env) as fake:
        fake.may_skip_transport = not is_cold
        configure(fake, panel)
        yield fake


@pytest.fixture
def adapter(gitlab):
    """For a test that starts no run."""
    gitlab.deliveries = lambda event: 0
    return gitlab.adapter()
