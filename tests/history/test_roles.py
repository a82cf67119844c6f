import numpy as np
import pandas as pd
import pytest

from softsensor.history.roles import failing_together, likely_lag, near_copies, totalisers


def wander(seed, level, swing, steps=2000):
    """A synthetic signal with some memory."""
    noise = np.random.default_rng(seed).normal(size=steps + 19)
    return level + swing * np.convolve(noise, np.ones(20) / np.sqrt(20), "valid")


def test_copies_are_conversions_and_good_predictors_are_not():
    nox, oxygen = wander(0, 150, 20), wander(1, 8, 1)
    predictor = nox + wander(2, 0, 7)
    milliamps, corrected = 4 + nox / 25, nox * 10 / (21 - oxygen)
    corrected[::7] *= 10
    inputs = np.c_[oxygen, predictor, milliamps, corrected, np.full(2000, np.nan), np.ones(2000)]
    assert np.corrcoef(predictor, nox)[0, 1] > 0.9
    assert near_copies(inputs, nox) == [2, 3]
    assert near_copies(inputs, np.append(nox[15:], [np.nan] * 15), lag=15) == [2, 3]


@pytest.mark.parametrize("step", ["12s", "30s", "1min"])
def test_the_real_incinerators_corrected_nox_is_its_only_copy(shared, step):
    frame = pd.read_csv(
        shared / "data/incinerator/ocr_results_2025-09-17.csv",
        index_col=0,
        parse_dates=True,
        usecols=range(47),
    )
    frame = frame.resample(step).mean()
    target = frame.pop("43").to_numpy()
    assert list(frame.columns[near_copies(frame.to_numpy(), target)]) == ["40"]
    assert totalisers(frame.to_numpy()) == []


@pytest.mark.parametrize("target", ["NOx(GT)", "CO(GT)", "NOX", "CO"])
def test_real_predictors_are_no_copies(shared, target):
    if "GT" in target:
        path = shared / "data/air-quality/AirQualityUCI.csv"
        frame = pd.read_csv(path, sep=";", decimal=",", na_values=-200, usecols=range(2, 15))
    else:
        frame = pd.read_csv(shared / "data/gas-turbine/gt_2011.csv")
    readings = frame.pop(target).to_numpy()
    assert near_copies(frame.to_numpy(), readings) == []


def test_totalisers_may_reset_but_a_filling_tank_is_none():
    flow, row = wander(0, 30, 3), np.arange(2000)
    daily = pd.Series(flow).groupby(row // 24).cumsum()
    gapped = np.where(row % 9, flow.cumsum(), np.nan)
    assert totalisers(np.c_[flow, flow.cumsum(), daily, gapped, 60 + row % 24, np.ones(2000)]) == [1, 2, 3]


def test_the_analysers_channels_fail_with_it_but_a_stop_blames_none():
    inputs, nox = np.column_stack([wander(seed, 8, 1) for seed in range(1, 7)]), wander(0, 150, 20)
    nox[500:800], inputs[500:800, 0], inputs[500:800, 1] = 0.4, 20.9, np.nan
    assert failing_together(inputs, nox) == [0, 1]
    inputs[500:800] = 0
    assert failing_together(inputs, nox) == []


@pytest.mark.parametrize("lag", [0, 4, 24])
def test_a_lag_is_found_and_none_is_made_up(lag):
    inputs = np.column_stack([wander(seed, 8, 1) for seed in range(5)])
    assert likely_lag(inputs, np.roll(inputs[:, 2], lag) + wander(9, 0, 1), 30) == lag
    assert likely_lag(inputs, wander(10 + lag, 0, 1), 30) == 0


def test_a_few_steps_among_many_tags_prove_no_copy():
    random = np.random.default_rng(0)
    for _ in range(8):
        nox = random.normal(150, 20, 30)
        assert near_copies(np.c_[nox + random.normal(0, 7, 30), random.normal(8, 1, (30, 239))], nox) == []
