"""The model on real data. Training is cut short here; benchmarks/accuracy.py has the full figures."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.answers import answer
from benchmarks.cases import read_plants
from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_time
from softsensor.engine.unit import Engine
from softsensor.evaluation.backtest import backtest
from softsensor.history import open_history
from softsensor.workflows.train import train
from tests.engine.rig import of

QUICK = {"network": "mlp", "lookback": 4, "forecast_lookback": 24, "epochs": 10}


def test_the_air_sensors_beat_a_forgetting_ridge_with_honest_intervals(shared, tmp_path):
    air = read_plants(shared / "data")["air"]
    for question, last_reading, ridge in [("outage", 240, 48.2), ("forecast", 219, 139)]:
        result = answer(air, question, QUICK, tmp_path)
        assert result["last_reading"] == pytest.approx(last_reading, rel=0.02)
        assert result["mae"] < ridge
        assert 0.83 < result["coverage"] < 0.95


def test_the_incinerators_analyser_failure_is_recognised_and_bridged(shared, tmp_path):
    training = QUICK | {"network": "wiener"}  # the default's first choice
    unit = UnitSettings(topics=["plant/#"], step="1m", targets={"43": {}}, training=training)
    history = open_history(sorted(shared.glob("data/incinerator/*.csv")), unit)
    assert "40" not in train(unit, history, tmp_path / "bundle", parse_time("2025-09-17")).inputs
    records = backtest(unit, history, load_bundle(tmp_path / "bundle")).records

    def between(frame, first, last):
        return frame[frame["time"].between(*(parse_time(f"2025-09-17T{time}") for time in (first, last)))]

    alarms = records.frame("alarm").query("name == 'analyser/43'")
    assert alarms["active"].tolist() == [True, False]
    assert len(between(alarms, "09:09", "09:19")) == len(between(alarms, "14:32", "14:45")) == 1
    estimates = records.frame("estimate", "43")
    bridged = between(estimates, "09:20", "14:30")["value"].dropna()
    assert len(bridged) >= 0.95 * 311 and bridged.between(30, 70).all()
    assert not between(records.frame("average", "43"), "10:00", "13:00")["valid"].any()
    evening = between(pd.merge(estimates, records.frame("residual", "43"), on="time"), "15:00", "23:59")
    corrected, uncorrected = (
        np.abs(evening[key] - evening["measured"]).mean() for key in ("value", "uncorrected")
    )
    assert corrected < uncorrected / 2


def test_the_incinerator_raises_under_six_input_alarms_a_day(shared, tmp_path):
    """Trained on its first eleven hours, so that the other 37 are often beyond the training range."""
    selected = "1 3 4 7 8 9 10 20 21 22 23 24 30 33 37 38 41 44 46 48 49 52 55 56"  # by training, once
    keys = {"inputs": selected.split(), "training": QUICK | {"epochs": 1}}
    unit = UnitSettings(topics=["plant/#"], step="1m", targets={"43": {}}, **keys)
    history = open_history(sorted(shared.glob("data/incinerator/*.csv")), unit)
    train(unit, history, tmp_path / "bundle", parse_time("2025-09-16T11:00"))
    raised = backtest(unit, history, load_bundle(tmp_path / "bundle")).records.frame("alarm").query("active")
    assert raised["name"].str.match("input|training_range").sum() < 6 * 37 / 24
    # The analyser's oxygen channel, an input here, sits at air from 09:09.
    for name in ("analyser/43", "input/46"):
        first = raised[raised["name"] == name]["time"].min()
        assert parse_time("2025-09-17T09:09") <= first <= parse_time("2025-09-17T09:24")


def test_the_incinerators_calibration_is_no_exceedance_and_all_its_channels_are_invalid(shared):
    convert = {"from_ppm": "NOx", "oxygen": "46", "reference_oxygen": 11}
    target = {"convert": convert, "limits": {"30m": 100}}
    unit = UnitSettings(
        topics=["plant/#"], step="1m", targets={"43": target}, averages={"preset": "eu-waste"}
    )
    history = open_history(sorted(shared.glob("data/incinerator/*.csv")), unit)
    engine = Engine(unit.spec(history.cadences), step_means=False)
    records = [record for chunk in history.chunks() for record in engine.feed(chunk)]
    assert not of(records, "alarm", name="limit_exceeded_30m/43")
    assert [alarm.active for alarm in of(records, "alarm", name="analyser/43")] == [True, False]
    for tag in ("1", "15", "43", "44", "46"):
        blamed = [
            each for each in of(records, "average", tag=tag, period="1h") if "analyser" in str(each.reason)
        ]
        hours = {(each.time.day, each.time.hour) for each in blamed}
        assert hours == {(17, hour) for hour in range(9, 15) if int(tag) > 40}
