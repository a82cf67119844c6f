"""The rules of time, each with values that are worked out here."""

import numpy as np
import pandas as pd
import pytest

from softsensor.domain.durations import DAY, HOUR, MINUTE, parse_time
from softsensor.domain.samples import MAX_TAGS
from tests.engine.rig import T0, assert_same, engine, feed, label, model, of, scans

STEP = 30_000


def labels(records, kind="estimate"):
    return [(label(record) - T0) // STEP for record in of(records, kind)]


def started(count=10, **settings):
    unit = engine(model(), **settings)
    feed(unit, scans(count))
    return unit


def test_a_step_covers_the_time_up_to_and_including_its_label():
    unit = engine()
    rows = [("NOx", T0 + offset, value) for offset, value in [(0, 1), (1, 10), (STEP, 20), (STEP + 1, 99)]]
    means = of(feed(unit, rows) + unit.finish(), "step_mean")
    assert [(label(mean) - T0, mean.values["NOx"]) for mean in means] == [(0, 1), (STEP, 15)]


def test_a_step_closes_with_the_sample_that_completes_it():
    unit, (*most, last) = started(), scans(1, T0 + 10 * STEP)
    assert not feed(unit, most)
    assert labels(feed(unit, [last])) == [10]


def test_a_step_waits_its_grace_for_a_missing_tag_and_graces_run_concurrently():
    unit = started(step="1s", grace="5s")
    unit.tick(0)
    start, closed = T0 + 9 * STEP + 1000, []
    for second in range(9):
        feed(unit, scans(1, start + 1000 * second, names="abc")) if second < 3 else None
        closed.append([(label(r) - start) // 1000 for r in of(unit.tick(1000), "estimate")])
    assert closed == [[], [], [], [], [], [0], [1], [2], []]


def test_a_slow_tag_is_waited_for_only_when_it_is_due():
    unit = engine(model(), {"cadence": "10m"})
    feed(unit, scans(1))
    assert labels(feed(unit, scans(19, T0 + STEP, names="abc"))) == list(range(20))
    assert not feed(unit, scans(1, T0 + 20 * STEP, names="abc"))
    assert labels(feed(unit, [("NOx", T0 + 20 * STEP, 100.0)])) == [20]


@pytest.mark.parametrize("offset", [2 * HOUR, -2 * HOUR, 3650 * DAY])
@pytest.mark.parametrize("wrong", ["a", "NOx"])
def test_one_wrong_clock_neither_stalls_nor_hurries_the_others(wrong, offset):
    unit = started()
    rows = [(name, time + offset * (name == wrong), value) for name, time, value in scans(20, T0 + 10 * STEP)]
    records = feed(unit, rows) + unit.tick(0) + unit.tick(10_000)
    assert labels(records) == list(range(10, 30))
    assert all(estimate.value is not None for estimate in of(records, "estimate"))


def test_stray_tags_do_not_stop_the_clock():
    unit = engine()
    feed(unit, scans(3) + [(f"stray{i}", T0 + 2 * STEP, 1.0) for i in range(9)])
    assert labels(feed(unit, scans(20, T0 + 3 * STEP)), "step_mean")[-1] == 21


def test_the_last_live_tag_takes_over_the_clock():
    unit, records = started(), []
    for row in scans(130, T0 + 10 * STEP, names=["NOx"]):
        records += feed(unit, [row]) + unit.tick(0) + unit.tick(STEP)
    assert labels(records) == list(range(10, 140))
    assert of(records, "estimate")[-1].status == "inputs_missing"
    assert of(records, "average", tag="NOx")[0].coverage == 1


def test_silence_makes_no_steps_but_an_alarm_and_the_open_averages():
    rows, unit = scans(130), engine(model())
    before = feed(unit, rows[: 4 * 119])
    quiet = [record for _ in range(300) for record in unit.tick(1000)]
    assert {record.kind for record in quiet} == {"alarm", "average"}
    assert [(a.revision, a.coverage) for a in of(quiet, "average", tag="NOx")] == [
        (0, pytest.approx(119 / 120))
    ]
    backlog = feed(unit, rows[4 * 119 :])
    assert [alarm.active for alarm in of(quiet + backlog, "alarm", name="silence")] == [True, False]
    assert [(a.revision, a.coverage) for a in of(backlog, "average", tag="NOx")] == [(1, 1)]
    assert_same(of(before + backlog, "estimate"), of(feed(engine(model()), rows), "estimate"))


def test_no_window_is_spliced_across_a_jump_of_ten_years():
    unit, later = started(), scans(3, T0 + 3650 * DAY, seed=1)
    first, second, _ = of(feed(unit, later), "estimate")
    assert first.status == "warming_up"
    assert first.uncorrected == pytest.approx(100 + sum(row[2] for row in later[:3]))
    assert second.status == "ok"


def test_a_repeat_changes_nothing():
    rows, unit = scans(3000), engine(model())
    feed(unit, rows)
    assert not feed(unit, [(name, time, 0.0) for name, time, _ in rows]) + unit.tick(1000)
    assert unit.dropped == {"repeated": len(rows)}


def test_late_samples_revise_averages_and_never_an_estimate():
    rows, unit = scans(400), engine(model())
    late = [row for row in rows if row[0] == "NOx" and T0 + 60 * STEP <= row[1] < T0 + 120 * STEP]
    first = of(feed(unit, [row for row in rows if row not in late]), "average", tag="NOx")[0]
    assert (first.coverage, first.valid, first.revision) == (0.5, False, 0)
    records = feed(unit, late) + unit.tick(1000)
    (revised,) = of(records, "average")
    assert (revised.coverage, revised.valid, revised.revision) == (1, True, 1)
    assert revised.value == pytest.approx(np.mean([row[2] for row in rows[3:480:4]]))
    assert not of(records, "estimate")


def test_a_late_reading_teaches_once():
    rows, unit = scans(200), engine(model(lookback=1))
    feed(unit, [row for row in rows[:-4] if row[0] != "NOx"])
    records = feed(unit, rows[3:-4:4] + rows[-4:])
    assert len(of(records, "residual")) == 200
    assert of(records, "estimate")[-1].value == pytest.approx(rows[-1][2], abs=1)  # untaught, 3 less
    again = [("NOx", time - 1, 50.0) for _, time, _ in rows[3::4]] + scans(1, T0 + 200 * STEP)
    assert labels(feed(unit, again), "residual") == [200]


def test_samples_over_48_hours_old_are_refused_with_an_alarm():
    unit = started()
    (alarm,) = feed(unit, [("NOx", 0, 1.0), ("NOx", T0 - 49 * HOUR, 1.0)])
    assert (alarm.name, alarm.active) == ("old_samples", True)
    assert "1970-01-01" in alarm.message
    assert unit.dropped == {"too_old": 2}
    assert not of(feed(unit, scans(130, T0 + 10 * STEP)), "alarm", name="old_samples")[0].active


def test_an_input_keeps_its_value_for_three_cadences_and_a_target_never_does():
    unit = started()
    records = feed(unit, scans(6, T0 + 10 * STEP, names="bc"))
    assert [e.status for e in of(records, "estimate")] == ["ok", "ok", "analyser_down"] + 2 * [
        "inputs_degraded"
    ]
    assert not of(records, "residual")


@pytest.mark.parametrize(("delay", "first_changed"), [("0s", 51), ("30s", 50), ("2m", 50)])
def test_an_estimate_never_uses_the_reading_of_its_own_step(delay, first_changed):
    rows = scans(60)
    bumped = [(name, time, value + (name == "NOx" and time == T0 + 50 * STEP)) for name, time, value in rows]
    plain, other = (of(feed(engine(model(), {"delay": delay}), r), "estimate") for r in (rows, bumped))
    assert [a.value != b.value for a, b in zip(plain, other, strict=True)].index(True) == first_changed


def test_a_reading_describes_the_step_a_delay_earlier():
    rows = scans(10)
    residual = of(feed(engine(model(), {"delay": "2m"}), rows), "residual")[-1]
    assert (label(residual), residual.measured) == (T0 + 5 * STEP, rows[-1][2])


def test_the_rolling_error_stands_beside_that_of_the_last_reading():
    rows = [(name, time, 100 + (time - T0) / STEP if name == "NOx" else v) for name, time, v in scans(1200)]
    residual = of(feed(engine(model(), {"delay": "2m"}), rows), "residual")[-1]
    assert residual.last_reading_mae == pytest.approx(4, abs=0.01)  # it climbs by 1 a step


def test_an_on_change_tag_is_averaged_by_time():
    unit = engine(tags={"valve": {"on_change": True}})
    rows = [*scans(400, names=["NOx"]), ("valve", T0, 10.0), ("valve", T0 + 45 * MINUTE, 50.0)]
    averages = of(feed(unit, sorted(rows, key=lambda row: row[1])), "average", tag="valve")
    assert [(a.value, a.coverage) for a in averages] == [(20, 1), (50, 1), (50, 1)]


def test_a_burst_cannot_outweigh_the_rest_of_the_hour():
    unit = engine()
    rows = [("NOx", T0 + i * STEP, 10.0) for i in range(1, 121)]
    (average,) = of(feed(unit, [("NOx", T0 + i, 130.0) for i in range(5000)] + rows), "average")
    assert average.value == pytest.approx(11)


def test_stamps_that_waver_about_the_slots_borders_still_cover_the_hour():
    random = np.random.default_rng(0)
    rows = [(name, time + int(random.integers(-20, 20)), value) for name, time, value in scans(720)[4:]]
    averages = of(feed(engine(), sorted(rows, key=lambda row: row[1])), "average")
    assert len(averages) == 20 and min(average.coverage for average in averages) > 0.98


def test_samples_that_are_means_of_the_time_before_them_count_there():
    unit = engine(target={"cadence": "10m", "stamp": "end"}, step="10m")
    rows = [("NOx", T0 + i * 10 * MINUTE, float(i)) for i in range(1, 8)]
    (average,) = of(feed(unit, rows), "average")
    assert (label(average), average.value, average.coverage) == (T0, 3.5, 1)


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Berlin", "2025-03-29T22:00Z"),
        ("Europe/Berlin", "2025-10-25T22:00Z"),
        ("Asia/Kolkata", "2025-01-01"),
    ],
)
def test_hours_follow_the_local_clock(zone, start):
    unit, rows = engine(timezone=zone), scans(720, parse_time(start), names=["NOx"])
    series = pd.Series(
        [row[2] for row in rows], pd.to_datetime([row[1] for row in rows], unit="ms", utc=True)
    )
    expected = series.tz_convert(zone).resample("1h").mean()
    averages = of(feed(unit, rows) + unit.finish(), "average")
    assert [average.time for average in averages] == list(expected.index.tz_convert("UTC"))
    assert [average.value for average in averages] == pytest.approx(list(expected))


def test_a_tag_is_found_under_its_sources_and_an_ignored_one_is_counted():
    unit = engine(target={"source": ["Stack.NOx"]}, tags={"noise": {"role": "ignore"}})
    records = feed(unit, [("Stack.NOx", T0, 5.0), ("noise", T0, 1.0)]) + unit.finish()
    assert of(records, "step_mean")[0].values == {"NOx": 5}
    assert unit.dropped == {"ignored": 1}


def test_tags_past_the_limit_are_counted():
    unit = engine()
    feed(unit, [(f"tag{i}", T0, 1.0) for i in range(MAX_TAGS + 99)])
    assert unit.dropped == {"too_many_tags": 100}


def test_another_model_keeps_windows_and_averages_but_not_the_correction():
    rows, old, new = scans(130), engine(model()), engine(model(id="m2"))
    feed(old, rows[:400])
    new.restore(old.state())
    records = feed(new, rows[400:])
    first = of(records, "estimate")[0]
    assert (first.status, first.bundle_id, first.value) == ("ok", "m2", first.uncorrected)
    assert of(records, "average", tag="NOx")[0].coverage == 1


def test_another_step_keeps_the_averages():
    rows, old, new = scans(130), engine(), engine(step="1m")
    feed(old, rows[:400])
    new.restore(old.state())
    (average,) = of(feed(new, rows[400:]), "average", tag="NOx")
    assert average.value == pytest.approx(np.mean([row[2] for row in rows[3:480:4]]))


def test_a_damaged_state_is_refused():
    with pytest.raises(ValueError, match="truncated"):
        engine().restore(started().state()[:500])
