"""Outlooks and limit alarms, on synthetic readings a minute apart with a limit of 100 an hour."""

import numpy as np
import pytest

from softsensor.domain.durations import HOUR, MINUTE, to_time
from softsensor.domain.samples import Samples
from softsensor.evaluation.limit_scores import limit_scores
from softsensor.evaluation.records import RecordTables
from tests.engine.rig import T0, assert_same, engine, feed, model, of, scans

WARNING, EXCEEDED = "limit_likely_1h/NOx", "limit_exceeded_1h/NOx"


def limited(limits=None, **settings):
    target = {"limits": limits or {"1h": 100}, "uom": "mg/Nm3"} | settings.pop("target", {})
    return engine(None, target, step="1m", **settings)


def play(unit, levels, first=0, noise=1.0, **others):
    readings = levels + noise * np.random.default_rng(first).normal(size=len(levels))
    times = T0 + MINUTE * (first + np.arange(len(levels)))
    samples = Samples.from_table(["NOx", *others], times, np.column_stack([readings, *others.values()]))
    return unit.feed(samples) + unit.close_through(int(times[-1]))


def changes(records, name):
    return [((to_time(a.time) - T0) // MINUTE, a.active) for a in of(records, "alarm", name=name)]


def test_worked_outlook():
    """Twenty readings of 110 leave (6000 - 2200) / 40 = 95 for the rest of the hour."""
    outlooks = of(play(limited(), np.full(60, 110.0), noise=0), "outlook")
    assert len(outlooks) == 60
    assert (outlooks[19].so_far, outlooks[19].projected, outlooks[19].allowed) == pytest.approx(
        (110, 110, 95)
    )
    assert outlooks[19].lower < 110 < outlooks[19].upper
    assert (outlooks[19].limit, outlooks[19].uom, to_time(outlooks[19].period_end)) == (
        100,
        "mg/Nm3",
        T0 + HOUR,
    )
    assert 0.5 < outlooks[0].probability < outlooks[19].probability <= outlooks[59].probability == 1
    assert outlooks[59].allowed is None


@pytest.mark.parametrize("delay", ["0s", "2m"])
def test_the_outlook_ends_at_the_filled_average_and_is_unsure_of_estimates(delay):
    signal = [row for row in scans(125) if row[0] != "NOx" or not 40 <= (row[1] - T0) // 30_000 < 70]
    records = feed(engine(model(), {"limits": {"1h": 200}, "delay": delay}), signal)
    [hour], last = of(records, "average", tag="NOx"), of(records, "outlook")[119]
    assert (last.projected, last.so_far) == pytest.approx((hour.filled, hour.value))
    assert last.lower < last.projected < last.upper


def test_the_process_warns_while_the_analyser_is_down():
    signal = [
        (n, t, v + 15 * (t >= T0 + 70 * MINUTE)) for n, t, v in scans(240) if n != "NOx" or t < T0 + HOUR
    ]
    records = feed(engine(model(), {"limits": {"1h": 115}}), signal)
    [(minute, _)] = changes(records, WARNING)
    assert 70 <= minute < 100
    assert not changes(records, EXCEEDED)


def test_a_warning_comes_before_the_exceedance_and_both_clear():
    records = play(limited(), np.repeat([90.0, 115, 90], [190, 45, 135]))
    (raised, _), cleared = changes(records, WARNING)
    assert 190 < raised <= 215
    assert cleared == (240, False)
    (exceeded, _), cleared = changes(records, EXCEEDED)
    assert exceeded == 234  # 10 × 90 + 45 × 115 passes 6000, so the hour is lost whatever follows
    assert cleared == (300, False)


@pytest.mark.parametrize("name", [WARNING, EXCEEDED])
def test_a_limit_alarm_reads_the_same_whatever_the_figures(name):
    runs = [play(limited(), np.repeat([90.0, level], [190, 51])) for level in (113, 114)]
    one, other = (of(records, "alarm", name=name)[0].message for records in runs)
    assert one == other and "1h limit of 100 mg/Nm3" in one


def warning_scores(levels, cadence, step):
    unit, tables = engine(None, {"limits": {"1h": 100}, "cadence": f"{cadence}m"}, step=step), RecordTables()
    rows = [
        ("NOx", T0 + index * cadence * MINUTE, level + index % 3 / 10) for index, level in enumerate(levels)
    ]
    tables.add(feed(unit, rows) + unit.finish())
    alarms = tables.frame("alarm")
    warnings = alarms[alarms["name"] == WARNING]
    return limit_scores(100, tables.frame("average"), tables.frame("outlook"), warnings), warnings


@pytest.mark.parametrize("step", ["1h", "10m"])
def test_the_offending_reading_is_no_warning(step):
    scores, warnings = warning_scores([90, 90, 120] * 8, 60, step)
    assert (scores.exceeded, scores.outlook.caught, scores.mean_so_far.caught) == (8, 0, 0)
    assert scores.outlook.notice_minutes is scores.outlook.mid_period_mae is None
    assert warnings.empty


def test_notice_ends_with_the_last_reading_of_the_period():
    scores, _ = warning_scores([90, 90, 90, 90, 130, 130] * 4, 30, "30m")
    assert (scores.exceeded, scores.mean_so_far.caught, scores.mean_so_far.notice_minutes) == (4, 4, 30)


def test_acting_in_time_clears_the_warning_with_no_exceedance():
    records = play(limited(), np.repeat([98.0, 115, 80], [180, 15, 60]))
    assert [active for _, active in changes(records, WARNING)] == [True, False]
    assert changes(records, WARNING)[1][0] < 240
    assert not changes(records, EXCEEDED)


def test_a_brief_upset_is_not_carried_on_to_midnight():
    records = play(limited({"1h": 100, "24h": 86}), np.repeat([80.0, 150, 80], [2000, 20, 30]))
    assert changes(records, WARNING)
    assert not changes(records, "limit_likely_24h/NOx")


def test_a_mean_at_the_limit_is_not_over_it():
    for limit in (0.1, 0.3, 0.7):
        assert not changes(play(limited({"1h": limit}), np.full(130, limit), noise=0), EXCEEDED)


def test_noise_about_the_limit_neither_flaps_nor_fools_the_interval():
    records = play(limited(), np.full(200 * 60 + 1, 100.0), noise=5)
    raised = [minute // 60 for minute, active in changes(records, WARNING) if active]
    assert len(raised) > 50
    assert np.bincount(raised).max() <= 2
    finals = {a.time: a.value for a in of(records, "average")}
    halfway = [o for o in of(records, "outlook") if o.time.minute == 30]
    assert 0.85 <= np.mean([o.lower <= finals[o.period_start] <= o.upper for o in halfway]) <= 0.97


@pytest.mark.parametrize("delay", [0, 3])
def test_a_shutdown_raises_no_limit_alarm(delay):
    steam = np.repeat([50.0, 0, 50], [140, 120, 100])
    levels = np.roll(np.where(steam > 0, 80.0, 900), delay)
    records = play(
        limited(
            {"10m": 100, "1h": 100, "24h": 100}, running_when="steam > 10", target={"delay": f"{delay}m"}
        ),
        levels,
        steam=steam,
    )
    assert not [alarm for alarm in of(records, "alarm") if alarm.name.startswith("limit")]
    assert changes(play(limited(), levels), EXCEEDED)


@pytest.mark.parametrize("marked", [False, True])
def test_a_doubted_spike_counts_until_the_plant_marks_it(marked):
    """Ten flat minutes at 400 look like span gas."""
    levels = np.repeat([80.0, 400, 80], [620, 10, 300])
    unit = limited({"1h": 100, "24h": 82}, target={"invalid_when": "CAL == 1"})
    records = play(unit, levels, noise=0.5, CAL=(levels == 400) * marked)
    hour, [day] = of(records, "average", tag="NOx", period="1h")[10], of(records, "average", period="24h")
    assert hour.value == pytest.approx(80 if marked else 80 + 320 / 6, abs=0.3)
    assert day.value == pytest.approx(80 if marked else 80 + 320 / 6 / 15, abs=0.1)
    assert hour.valid is marked
    for name in (EXCEEDED, "limit_exceeded_24h/NOx"):
        assert bool(changes(records, name)) is not marked


def test_late_data_that_passes_the_limit_raises_the_alarm():
    unit, levels = limited(), np.full(130, 90.0)
    levels[10:20] = np.nan
    assert not changes(play(unit, levels), EXCEEDED)
    assert changes(play(unit, np.full(10, 200.0), first=10) + unit.tick(1), EXCEEDED) == [(129, True)]


def test_a_period_cut_short_by_silence_is_judged_when_it_ends():
    unit = limited()
    records = play(unit, np.full(30, 110.0)) + unit.tick(10 * MINUTE)
    assert (len(of(records, "average")), changes(records, EXCEEDED)) == (1, [])
    later = play(unit, np.full(2, 90.0), first=70)
    assert (of(later, "average"), changes(later, EXCEEDED)) == ([], [(60, True)])


def test_alarms_survive_a_restart_but_not_the_removal_of_their_limit():
    unit, same, without = limited(), limited(), limited({"24h": 500})
    play(unit, np.full(90, 110.0))
    assert {WARNING, EXCEEDED} <= unit.alarms.active.keys()
    for restarted in (same, without):
        restarted.restore(unit.state())
    after = [play(each, np.full(120, 70.0), first=90) for each in (unit, same, without)]
    assert_same(after[1], after[0])
    assert [active for _, active in changes(after[1], EXCEEDED)] == [False]
    assert changes(after[2], EXCEEDED) == changes(after[2], WARNING) == [(89, False)]


def test_every_period_is_the_same_in_any_batches():
    random = np.random.default_rng(1)
    levels = 100 + np.cumsum(random.normal(0, 0.3, 1700)) + random.normal(size=1700)
    levels[700:720], levels[900:930], levels[1200:1210] = np.nan, 0.2, 400
    steam = 50.0 * (np.arange(1700) // 100 != 10)

    def in_batches(size):
        limits = dict.fromkeys(("10m", "30m", "24h"), 100)
        unit = limited(limits, running_when="steam > 10", timezone="Asia/Kolkata", target={"delay": "90s"})
        return [
            record
            for first in range(0, len(levels), size)
            for record in play(
                unit, levels[first : first + size], first, 0, steam=steam[first : first + size]
            )
        ]

    assert_same(in_batches(7), in_batches(1700))


def test_a_change_of_hurst_regime_is_one_event_and_steady_noise_none():
    noise = np.random.default_rng(0).normal(size=9000)
    smooth = np.convolve(noise, np.ones(16) / 4, "same")
    records = play(engine(step="1m"), 100 + np.append(noise[:7000], smooth[7000:]), noise=0)
    (raised, _), (cleared, _) = changes(records, "hurst_regime/NOx")
    assert 7000 < raised < 7600
    assert cleared == raised + 512
    assert "from random to persistent" in of(records, "alarm", name="hurst_regime/NOx")[0].message


def test_each_period_that_is_over_raises_the_alarm_anew():
    records = play(limited(), np.repeat([90.0, 101, 130, 90], [120, 60, 60, 70]), noise=0)
    assert changes(records, EXCEEDED) == [(179, True), (226, True), (300, False)]  # 47 × 130 passes 6000
    first, second, _ = of(records, "alarm", name=EXCEEDED)
    assert "from 2025-03-14 11:00" in first.message and "from 2025-03-14 12:00" in second.message


@pytest.mark.parametrize(("first", "reworded"), [(597, True), (603, False)])
def test_an_exceedance_is_reworded_if_its_own_readings_come_into_doubt(first, reworded):
    """The analyser freezes just before an hour at 101 ends, or just after."""
    levels = np.repeat([90.0, 101, 90], [540, 60, 15]) + np.random.default_rng(0).normal(0, 0.5, 615)
    levels[first:] = 102
    raised = of(play(limited(), levels, noise=0), "alarm", name=EXCEEDED)
    assert ["unconfirmed" in alarm.message for alarm in raised] == [False, True][: 1 + reworded]
    assert len({alarm.time for alarm in raised}) == 1


def test_a_withdrawn_exceedance_leaves_the_one_before_standing():
    levels, oxygen = np.repeat([90.0, 105, 9000, 90], [540, 65, 10, 10]), np.resize([10.9, 11, 11.1], 625)
    oxygen[605:615] = 0.1
    real, span, withdrawn, standing = of(play(limited(), levels, O2=oxygen), "alarm", name=EXCEEDED)
    assert (withdrawn.time, withdrawn.active) == (span.time, False)
    assert (standing.message, standing.active) == (real.message, True)


def test_a_warning_ends_with_its_period_in_a_silence():
    unit = limited()
    assert changes(play(unit, np.full(30, 110.0)) + unit.tick(20 * MINUTE), WARNING)[-1][1]
    assert changes(unit.tick(20 * MINUTE), WARNING) == [(60, False)]


def test_a_barely_filled_hour_counts_for_little_in_the_day():
    levels = np.repeat([80.0, 110, np.nan, 80], [120, 3, 57, 730])
    [day] = of(play(limited({"24h": 500}), levels, noise=0), "average", period="24h")
    assert (day.value, day.filled) == pytest.approx((80, (14 * 60 * 80 + 3 * 110) / (14 * 60 + 3)))
