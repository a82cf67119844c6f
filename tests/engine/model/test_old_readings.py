"""Status and interval follow the time since the last reading. The plants are synthetic."""

from itertools import compress
from operator import itemgetter

import numpy as np
import pytest
from scipy.signal import lfilter

from softsensor.domain.durations import parse_duration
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


def test_between_slow_readings_no_forecast_is_surer_than_the_estimate():
    rows = [row for place, row in enumerate(scans(1500)) if row[0] != "NOx" or place // 4 % 10 == 0]
    rows = [(tag, time, value + (tag == "NOx") * 8 * np.sin(time / 7e5)) for tag, time, value in rows]
    records = feed(engine(model(lookback=1), {"cadence": "5m"}), rows)
    for estimate, forecast in zip(of(records, "estimate"), of(records, "forecast"), strict=True):
        assert min(own.upper - own.lower for own in forecast.points) > 0.999 * (
            estimate.upper - estimate.lower
        )
