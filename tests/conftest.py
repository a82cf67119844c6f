from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import softsensor  # noqa: F401  (turns ONNX Runtime's telemetry off before a test imports it)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real plant data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real plant data are not in ../shared/data")
    return folder
