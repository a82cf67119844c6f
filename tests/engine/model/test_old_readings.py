"""Status and interval follow the time since the last reading. The plants are synthetic."""

from dataclasses import replace
from itertools import compress
from operator import itemgetter

import numpy as np
import pytest
from scipy.signal import lfilter

from softsensor.domain.durations import DAY, HOUR, parse_duration
from tests.engine.rig import T0, engine, feed, label, model, of, scans


@pytest.mark.parametrize(
    ("step", "target", "first_old"),
    [
        ("10m", {"cadence": "24h"}, 17),
        ("10m", {"analyser": False}, 17),
        ("10m", {"cadence": "24h", "delay": "50m"}, 17),  # it describes step 5
        ("1h", {"cadence": "168h"}, 14),
    ],
)
def test_a_reading_grows_old_after_an_hour_and_three_steps(step, target, first_old):
    length = parse_duration(step)
    rows = [row for row in scans(30, every=length) if row[0] != "NOx" or row[1] == T0 + 10 * length]
    unit = engine(model(lookback=1), target, step=step)
    records = feed(unit, rows) + unit.finish()
    for kind in ("estimate", "forecast"):
        statuses = {(label(each) - T0) // length: each.status for each in of(records, kind)}
        assert {statuses[index] for index in range(11, first_old)} == {"ok"}
        assert {statuses[index] for index in (*range(4, 10), *range(first_old, 30))} == {"reading_old"}


def test_a_quick_analyser_that_has_yet_to_read_has_no_old_reading():
    rows = [row for row in scans(30) if row[0] != "NOx" or row[1] > T0 + 300_000]
    estimates = of(feed(engine(model()), rows), "estimate")
    assert estimates[0].reading_age is None and not any(each.reading_old for each in estimates)


def test_intervals_hold_when_the_readings_become_rare():
    """A reading each step for a while, then one in a hundred, while the analyser's zero wanders."""
    count, random = 9000, np.random.default_rng(0)
    rows = scans(count)
    truth = np.array([value for *_, value in rows[3::4]])
    truth += lfilter([0.3], [1, -0.99], random.normal(size=count))
    read = (np.arange(count) < 1000) | (np.arange(count) % 100 == 0)
    readings = [("NOx", time, value) for (_, time, _), value in zip(rows[3::4], truth, strict=True)]
    rows = sorted([*(row for row in rows if row[0] != "NOx"), *compress(readings, read)], key=itemgetter(1))
    unit = engine(model(lookback=1), {"analyser": False})
    estimates = of(feed(unit, rows) + unit.finish(), "estimate")
    lower, upper = np.array([(each.lower, each.upper) for each in estimates]).T
    assert 0.85 < ((lower <= truth) & (truth <= upper))[2000:].mean() < 0.96


def hourly(days, read, trained, **target):
    """The estimates by hour, and the truth, of a gas whose level walks at random from day 40 on."""
    hours, random = np.arange(24 * days), np.random.default_rng(0)
    rows = scans(len(hours), every=HOUR)
    truth = np.array([value for *_, value in rows[3::4]]) + random.normal(size=len(hours))
    truth += np.cumsum(random.normal(0, 0.06, len(hours)) * (hours >= 24 * 40))
    rows[3::4] = [("NOx", T0 + hour * HOUR, value) for hour, value in enumerate(truth.tolist())]
    rows = [row for place, row in enumerate(rows) if row[0] != "NOx" or read(place // 4)]
    unit = engine(trained, {"analyser": False} | target, step="1h")
    estimates = of(feed(unit, rows) + unit.finish(), "estimate")
    return *np.array([(each.lower, each.upper) for each in estimates]).T, truth


def test_weeks_without_a_reading_widen_the_interval_until_one_comes():
    lower, upper, truth = hourly(170, lambda hour: not 24 * 40 <= hour < 24 * 160, model(lookback=1))
    by_day = (upper - lower).reshape(-1, 24).mean(axis=1)
    assert by_day[53] < 1.5 * by_day[41]
    assert by_day[40 + 56] > 1.8 * by_day[53]  # four times as long, twice as wide
    assert by_day[159] < 1.1 * by_day[40 + 90]
    assert by_day[162] < by_day[159] / 2
    assert ((lower <= truth) & (truth <= upper))[24 * 54 : 24 * 160].mean() > 0.85


@pytest.mark.parametrize(("days_old", "factor"), [(-100, 1), (13, 1), (56, 2), (1000, 2.5)])
def test_before_the_first_reading_the_wait_counts_from_the_end_of_training(days_old, factor):
    dated = replace(model(lookback=1), trained_until=T0 - days_old * DAY)
    (lower, upper, _), (low, high, _) = (
        hourly(1, lambda _: False, own) for own in (dated, model(lookback=1))
    )
    assert upper - lower == pytest.approx(factor * (high - low), rel=0.01)


def test_the_usual_wait_for_a_monthly_reading_widens_nothing():
    lower, upper, _ = hourly(120, lambda hour: hour % 720 == 0, model(lookback=1), cadence="720h")
    by_day = (upper - lower).reshape(-1, 24).mean(axis=1)
    assert by_day[119] < 1.1 * by_day[103]


def test_between_slow_readings_no_forecast_is_surer_than_the_estimate():
    rows = [row for place, row in enumerate(scans(1500)) if row[0] != "NOx" or place // 4 % 10 == 0]
    rows = [(tag, time, value + (tag == "NOx") * 8 * np.sin(time / 7e5)) for tag, time, value in rows]
    records = feed(engine(model(lookback=1), {"cadence": "5m"}), rows)
    for estimate, forecast in zip(of(records, "estimate"), of(records, "forecast"), strict=True):
        assert min(own.upper - own.lower for own in forecast.points) > 0.999 * (
            estimate.upper - estimate.lower
        )
