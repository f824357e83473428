import pytest

from tests.hub.support import Served
from tests.support.repos import Repo, scrubbed_environment


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One hub for all the tests that need nothing but a topic of their own."""
    root = tmp_path_factory.mktemp("hub")
    with Served(Repo.create(root / "repo", scrubbed_environment(root))) as served:
        yield served


@pytest.fixture(scope="session")
def hub(served):
    return served.connect()


@pytest.fixture
def name(request):
    return request.node.name
