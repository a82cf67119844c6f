"""A small synthetic plant, and a model of it that takes a few seconds to fit."""

import numpy as np
import pandas as pd
import pytest

import softsensor

QUICK = {"network": "linear", "lookback": 3, "forecast_lookback": 4, "epochs": 3, "horizon": 3}


@pytest.fixture(scope="session")
def history():
    """Ten hours, a row a minute. The analyser is two minutes late, and is calibrated once near the end."""
    random, minute = np.random.default_rng(0), np.arange(600)
    load = 200 + 30 * np.sin(minute / 23) + random.normal(0, 6, 600)
    air = 10 + np.cos(minute / 7) + random.normal(0, 0.3, 600)
    calibrating = (minute >= 540) & (minute < 550)
    nox = np.roll(20 + 0.5 * load + 8 * air, 2) + random.normal(0, 0.5, 600)
    columns = {"load": load, "air": air, "CAL": 1.0 * calibrating, "NOx": np.where(calibrating, 400, nox)}
    index = pd.date_range("2025-03-03", periods=600, freq="min", tz="UTC", name="time", unit="us")
    return pd.DataFrame(columns, index).round(3)


@pytest.fixture(scope="session")
def model(history):
    keys = {"inputs": ["load", "air"], "invalid_when": "CAL == 1", "limits": {"1h": 205}, "uom": "mg/Nm3"}
    return softsensor.fit(history, target="NOx", step="1m", delay="2m", **keys, **QUICK)


@pytest.fixture(scope="session")
def estimates(model, history):
    return model.predict(history)
