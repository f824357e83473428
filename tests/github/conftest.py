import pytest

from tests.support.github.fixtures import github
from tests.support.hosts.scenes import configure

__all__ = ["github"]


@pytest.fixture(autouse=True)
def seated(request, is_cold):
    """Every repository here starts with the scripted panel on its default branch."""
    if "github" in request.fixturenames:
        site = request.getfixturevalue("github")
        site.may_skip_transport = not is_cold
        configure(site, request.getfixturevalue("panel"))
