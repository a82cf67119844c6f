"""Which readings are believed, and what follows from that."""

import numpy as np
import pytest

from benchmarks.trust import steady_load
from softsensor.domain.durations import HOUR
from tests.engine.rig import T0, engine, feed, label, model, of, scans

STEP = 30_000


def with_readings(rows, start, stop, reading):
    """Replaces the readings of steps [start, stop) by reading(value)."""
    return [
        (name, time, reading(value) if name == "NOx" and start <= (time - T0) // STEP < stop else value)
        for name, time, value in rows
    ]


def errors(records, truth):
    return np.abs([e.value - row[2] for e, row in zip(of(records, "estimate"), truth[3::4], strict=True)])


FAULTS = {
    "dead": lambda value: 0.4 + value / 1000,
    "stuck": lambda value: 104.0,
    "on span gas": lambda value: 400 + value / 10,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_analyser_is_recognised_with_nothing_configured(fault):
    truth = scans(700)
    records = feed(engine(model(lookback=1)), with_readings(truth, 400, 440, FAULTS[fault]))
    raised, cleared = of(records, "alarm", name="analyser/NOx")
    assert raised.active and 400 <= (label(raised) - T0) // STEP <= 410
    assert not cleared.active and 440 <= (label(cleared) - T0) // STEP <= 450
    assert of(records, "estimate")[430].status == "analyser_down"
    assert errors(records, truth)[412:440].mean() < 1.5
    assert errors(records, truth)[600:].mean() < 0.2
    assert [average.valid for average in of(records, "average", tag="NOx")] == [True, True, True, False, True]


def test_a_dead_analysers_hour_is_filled_with_estimates():
    truth = scans(500)
    records = feed(engine(model(lookback=1)), with_readings(truth, 400, 434, FAULTS["dead"]))
    hour = of(records, "average", tag="NOx", period="1h")[3]
    assert hour.filled == pytest.approx(np.mean([row[2] for row in truth[3::4][360:480]]), abs=0.05)
    assert hour.estimated_share == pytest.approx(40 / 120)  # three minutes of settling included


def test_a_spike_counts_in_the_average_and_teaches_nothing():
    truth = scans(500)
    rows = with_readings(truth, 400, 402, lambda value: 50 * value - 4500)
    records = feed(engine(model(lookback=1)), rows)
    hour = of(records, "average", tag="NOx", period="1h")[3]
    assert hour.valid and hour.value == pytest.approx(np.mean([row[2] for row in rows[3::4][360:480]]))
    assert errors(records, truth)[400:410].max() < 0.5


@pytest.mark.parametrize("shift", [20, 80, -60])
def test_a_lasting_shift_is_learned_and_raises_the_drift_alarm(shift):
    rows = with_readings(scans(900), 300, 900, lambda value: value + shift)
    records = feed(engine(model(lookback=1)), rows)
    assert errors(records, rows)[-100:].mean() < 0.5
    assert [alarm.active for alarm in of(records, "alarm", name="drift/NOx")] == [True]


def test_readings_count_for_nothing_while_flagged_and_settling():
    truth = scans(130, names=["CAL", "a", "b", "c", "NOx"])
    rows = [(n, t, float(60 <= v < 70) if n == "CAL" else v) for n, t, v in truth]
    unit = engine(model(lookback=1), {"invalid_when": "CAL == 1", "settle": "2m"})
    records = feed(unit, with_readings(rows, 60, 74, lambda value: 110.0))
    kept = [step for step in range(130) if not 60 <= step < 74]
    assert [(label(residual) - T0) // STEP for residual in of(records, "residual")] == kept
    (hour,) = of(records, "average", tag="NOx", period="1h")
    assert hour.value == pytest.approx(np.mean([truth[4::5][step][2] for step in kept if step < 120]))


def test_a_shutdown_teaches_nothing_and_raises_no_alarm():
    truth = scans(600)
    rows = [(n, t, -40.0 if n == "a" and 400 <= (t - T0) // STEP < 500 else v) for n, t, v in truth]
    records = feed(
        engine(model(lookback=1), running_when="a > -10"), with_readings(rows, 400, 500, lambda v: 0.0)
    )
    estimates = of(records, "estimate")
    assert {(e.status, e.value) for e in estimates[400:500]} == {("off", None)}
    assert estimates[500].value == pytest.approx(truth[3::4][500][2], abs=0.5)
    assert not [alarm for alarm in of(records, "alarm") if alarm.name.startswith(("analyser", "input"))]


def test_a_frozen_correction_learns_nothing():
    estimates = of(feed(engine(model(), correction="frozen"), scans(100)), "estimate")
    assert [e.value for e in estimates] == pytest.approx([e.uncorrected for e in estimates])


def test_a_long_outage_does_not_keep_the_last_readings_noise():
    truth = scans(1500)
    rows = with_readings(truth, 298, 300, lambda value: value + 4)
    unit = engine(model(lookback=1))
    records = feed(unit, [row for row in rows if row[0] != "NOx" or row[1] < T0 + 300 * STEP]) + unit.finish()
    assert errors(records, truth)[-100:].mean() < 0.3


def test_intervals_cover_nine_in_ten_widen_in_an_outage_and_keep_to_the_range():
    rows = [row for row in scans(3000) if row[0] != "NOx" or row[1] < T0 + 20 * HOUR]
    records = feed(engine(model(lookback=1), {"range": [100, 200]}), rows)
    estimates = of(records, "estimate")
    measured = {label(r): r.measured for r in of(records, "residual")}
    scored = [e for e in estimates[400:] if label(e) in measured]
    assert 0.87 < np.mean([e.lower <= measured[label(e)] <= e.upper for e in scored]) < 0.93
    assert min(e.lower for e in estimates) == 100
    in_outage = estimates[2402:]
    widths = np.array([e.upper - e.value for e in in_outage])
    assert widths[:100].mean() < widths[-100:].mean()
    assert (np.diff([e.reading_age for e in in_outage]) == 30).all()


def test_a_year_at_steady_load_leaves_the_correction_accurate():
    steady, moving_again = steady_load(365 * 24, step=HOUR)
    assert steady < 0.045 and moving_again < 0.06
