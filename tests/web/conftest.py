import pytest

from tests.web.fleet import Fleet


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """Shared, so only for tests that change nothing."""
    with Fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet.start(units=200)
