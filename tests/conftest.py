import pytest
import structlog
from hypothesis import HealthCheck, settings

import softsensor  # noqa: F401  (turns ONNX Runtime's telemetry off before a test imports it)
from tests.tools import ROOT, unavailable

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_log():
    """A command that ran in this process has bound the log to its test's captured stream."""
    yield
    structlog.reset_defaults()


@pytest.fixture(scope="session")
def shared():
    """The folder of real plant data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        unavailable("the real plant data are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def browser():
    from tests.web.browser import chromium

    with chromium() as browser:
        yield browser
