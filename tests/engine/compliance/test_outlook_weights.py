"""The outlook follows whichever guess has the best record, on synthetic readings a minute apart."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from softsensor.domain.durations import MINUTE
from softsensor.domain.samples import Samples
from tests.engine.rig import T0, engine, feed, model, of, scans

PERIODS = 150


def mid_period_errors(readings):
    """The outlook's, the mean so far's and the simple rule's, after 16 of each half-hour's 30 readings."""
    times = T0 + MINUTE * np.arange(len(readings))
    unit = engine(None, {"limits": {"30m": 1000}}, step="1m")
    records = unit.feed(Samples.from_table(["NOx"], times, readings[:, None]))
    projected = [each.projected for each in of(records, "outlook") if each.time.minute % 30 == 15]
    periods = readings.reshape(-1, 30)
    so_far, smoothed = periods[:, :16].mean(axis=1), pd.Series(readings).ewm(span=10).mean()[15::30]
    guesses = np.array([projected, so_far, (16 * so_far + 14 * smoothed) / 30])
    return np.abs(guesses - periods.mean(axis=1)).mean(axis=1)


@pytest.mark.parametrize(("drift", "noise"), [(1, 0.1), (0.5, 1), (0, 1)])
def test_it_beats_the_simple_rule_and_the_mean_so_far_whether_the_level_drifts_or_not(drift, noise):
    steps, errors = np.random.default_rng(0).normal(size=(2, 30 * PERIODS))
    outlook, so_far, rule = mid_period_errors(200 + drift * steps.cumsum() + noise * errors)
    assert outlook < rule and outlook < so_far


@dataclass
class Erratic:
    lookback: int

    def __call__(self, windows):
        return np.repeat(100 + 30 * np.sin(1000 * windows[:, -1:, -1:]), 3, axis=1)


def test_a_forecast_with_a_bad_record_loses_its_weight():
    unit = engine(replace(model(), forecaster=Erratic(4)), {"limits": {"10m": 1000}}, correction="frozen")
    records = feed(unit, scans(20 * 40 + 1))
    finals = {each.time: each.value for each in of(records, "average", tag="NOx", period="10m")}
    late = [each for each in of(records, "outlook") if (each.time.minute % 10, each.time.second) == (8, 0)]
    errors = np.abs([each.projected - finals[each.period_start] for each in late])
    assert errors[-20:].mean() < errors[:3].mean() / 3
