"""Status and interval follow the time since the last reading. The plants are synthetic."""

import pytest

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
