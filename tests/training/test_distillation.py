"""A retraining keeps what the incumbent knows, unless the plant has changed. The plant is synthetic."""

import numpy as np
import pandas as pd
import pytest

from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.history import open_history
from softsensor.workflows.train import train

TRAINING = {"network": "linear", "lookback": 1, "forecast_lookback": 2, "epochs": 20}


def trained(folder, slope, level, incumbent=None):
    """NOx is the level, plus 10 times `load`, plus the slope times `air`."""
    load, air, noise = np.random.default_rng(level).normal(size=(3, 1200))
    times = pd.date_range("2025-01-01", periods=len(load), freq="1min", tz="UTC", name="time")
    gas = level + 10 * load + slope * air + 3 * noise
    pd.DataFrame({"load": load, "air": air, "NOx": gas}, times).to_csv(folder / "history.csv")
    unit = UnitSettings(
        topics=["a/#"], step="1m", inputs=["load", "air"], targets={"NOx": {}}, training=TRAINING
    )
    train(unit, open_history([folder / "history.csv"], unit), folder / "bundle", incumbent=incumbent)
    return load_bundle(folder / "bundle")


@pytest.fixture(scope="module")
def incumbent(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("incumbent"), slope=4, level=200)


@pytest.mark.parametrize(("slope", "expected", "learned"), [(5, 4.5, True), (-4, -4, False)])
def test_the_candidate_meets_the_incumbent_halfway_or_not_at_all(
    tmp_path, incumbent, slope, expected, learned
):
    candidate = trained(tmp_path, slope, level=230, incumbent=incumbent)
    at_rest, with_air = candidate.estimator(np.array([[[0.0, 0]], [[0, 1]]])).ravel()
    assert at_rest == pytest.approx(230, abs=0.5)
    assert with_air - at_rest == pytest.approx(expected, abs=0.25)
    assert any("learned from the incumbent" in note for note in candidate.manifest.notes) == learned
