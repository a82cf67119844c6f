"""Lab results that are few and far apart, and inputs that act days later. The plants are synthetic."""

import numpy as np
import pandas as pd
import pytest

import softsensor
from softsensor.training.inputs.long_lags import long_lags


def plant(hours, lag=0, seed=0):
    """Its tags, and the gas that two of them make."""
    random = np.random.default_rng(seed)
    times = pd.date_range("2025-01-01", periods=hours, freq="1h", tz="UTC")
    noise = pd.DataFrame(random.normal(size=(hours, 5)), times, ["ore", "air", "feed", "oil", "water"])
    tags = 3 * noise.ewm(span=10).mean()
    return tags, 100 + 10 * np.roll(tags["ore"], lag) - 6 * tags["air"] + random.normal(0, 2, hours)


def errors(estimates, gas):
    """The mean one, and the share of the truth that lies in the intervals."""
    truth = gas[estimates["time"]].to_numpy()
    inside = (estimates["lower"] <= truth) & (truth <= estimates["upper"])
    return np.abs(estimates["value"] - truth).mean(), inside.mean()


def test_thirty_lab_results_give_a_simple_honest_model():
    tags, gas = plant(2000)
    sampled = gas.iloc[np.sort(np.random.default_rng(1).choice(range(30, 2000), 30, replace=False))]
    history = tags.assign(NOx=sampled)
    model = softsensor.fit(history, target="NOx", step="1h", analyser=False)
    estimates = model.predict(history)
    error, coverage = errors(estimates, gas)
    held = (history["NOx"].ffill() - gas)[estimates["time"]].abs().mean()
    assert len(estimates) > 100 and error < 0.3 * held
    assert coverage > 0.8 and (estimates["upper"] - estimates["lower"]).mean() < 2 * held
    assert (estimates["status"] == "reading_old").mean() > 0.8


def test_forecasts_follow_a_change_that_only_rare_readings_show():
    """The gas moves with the time of day, and half as far again once the model is trained."""
    tags, _ = plant(3000)
    tags["ore"] += 3 * np.sin(2 * np.pi * tags.index.hour / 24)
    gas = (100 + 10 * tags["ore"]) * np.where(np.arange(3000) < 1500, 1, 1.5)
    history = tags.assign(NOx=gas[::41])
    model = softsensor.fit(history, target="NOx", step="1h", until=gas.index[1500], network="linear")
    forecasts = model.forecast(history).query("lead == 6")
    forecasts = forecasts[forecasts["time"].between(gas.index[2200], gas.index[-1])]
    error, coverage = errors(forecasts, gas)
    assert error < gas.diff(24)[2200:].abs().mean()  # even with every reading of the day before
    assert 0.85 < coverage < 0.96


def test_twenty_lab_results_are_too_few():
    tags, gas = plant(2000)
    with pytest.raises(softsensor.UserError, match="Too little history"):
        softsensor.fit(tags.assign(NOx=gas[50::100]), target="NOx", step="1h", analyser=False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("lag", "found"), [(0, {}), (10, {}), (96, {0: 96}), (200, {0: 200})])
def test_a_long_lag_is_found_and_none_is_made_up(lag, found, seed):
    tags, gas = plant(2500, lag, seed)
    assert long_lags(tags.to_numpy(), gas.to_numpy(), None) == found


def test_an_input_that_acts_four_days_later_serves_in_an_outage():
    tags, gas = plant(2500, lag=96)
    history = tags.assign(NOx=gas[:2000])
    model = softsensor.fit(history, target="NOx", step="1h", until=gas.index[2000], network="linear")
    assert errors(model.predict(history), gas)[0] < 2.5  # the noise alone gives 1.6, and without the ore 8
