"""Rolling limits and the yearly cap, against pandas."""

import numpy as np
import pandas as pd
import pytest

from softsensor.domain.durations import HOUR
from tests.engine.compliance.stack import changes, last_revisions, rows, run, same, stack
from tests.engine.rig import assert_same, engine, feed, model, of

FLOW = {"flow": "flow", "flow_uom": "Nm3/h"}
ZONE = "America/Chicago"


def unit(step="15m", **target):
    return engine(None, target, step=step, running_when="load > 10", timezone=ZONE)


def hourly(table):
    """The operating hours' means, NaN where under three quarters were read."""
    hours = table[table.load > 10].groupby(pd.Grouper(freq="h"))
    means = hours.mean()[hours.size() > 0]
    return means.assign(NOx=means.NOx.where(hours.NOx.count() >= 0.75 * hours.size()))


def test_four_operating_hours_skip_a_shutdown_and_need_three_valid_ones():
    table = stack(16, "15min")
    table.loc["2025-03-14 05:00":"2025-03-14 07:59", "load"] = 0
    table.loc["2025-03-14 09:00":"2025-03-14 10:59", "NOx"] = np.nan
    found = last_revisions(run(unit(rolling_limits={"4h": 200}), table), "4h_rolling", "rolling")
    hours = hourly(table).NOx
    same(found.value, hours.rolling(4, min_periods=1).mean().reindex(found.index))
    assert found.index[found.valid].hour.tolist() == [3, 4, 8, 9, 13, 14, 15]
    assert found.period_start["2025-03-14 08:00Z"].hour == 2


def test_thirty_operating_days_are_the_mean_of_their_hours_in_local_time():
    table = stack(24 * 40, "1h", "2025-02-20T06:00")
    table.loc["2025-03-01 12:00":"2025-03-04 20:00", "load"] = 0
    table.loc["2025-03-12":"2025-03-13", "NOx"] = np.nan
    f_factor = {"fd": 8710, "oxygen": "O2", "limits": {"30d": 1}}
    found = last_revisions(
        run(unit("1h", uom="ppm", f_factor=f_factor), table), "30d_lb_per_mmbtu", "rolling"
    )
    hours = hourly(table).tz_convert(ZONE)
    days = (1.194e-7 * hours.NOx * 8710 * 20.9 / (20.9 - hours.O2)).groupby(hours.index.normalize())
    expected = (days.sum().rolling(30).sum() / days.count().rolling(30).sum()).dropna()
    assert found.index[found.valid].tolist() == expected.index.tolist() and len(expected) == 10
    same(found.value[found.valid], expected)
    assert found.reason.iloc[0] == "1 of 30 operating days are on record"


def test_a_rolling_limit_is_warned_of_then_exceeded_and_clears():
    table = stack(14).assign(flow=1e5)
    table["NOx"] = np.repeat([80.0] * 5 + [130] * 3 + [60] * 6, 60) + np.tile([-1, 1], 7 * 60)
    records = run(unit("1m", mass=FLOW | {"limits": {"4h": 10}}), table)
    assert changes(records, "limit_exceeded_4h_mass_rate/NOx") == [
        ("03-14 07:00", True),
        ("03-14 10:00", False),
    ]
    assert "03-14 06:00" <= changes(records, "limit_likely_4h_mass_rate/NOx")[0][0] < "03-14 06:10"
    halfway = of(records, "outlook", time=pd.Timestamp("2025-03-14 06:30Z"))[0]
    same([halfway.so_far, halfway.projected, halfway.allowed], [35.5 / 3.5, 42 / 4, (40 - 35.5) / 0.5])
    assert halfway.uom == "kg/h" and halfway.period_start.hour == 3


def test_a_window_that_is_not_valid_is_over_only_if_nothing_could_save_it():
    table = stack(3, "15min")
    table["NOx"] += 100
    records = run(unit(rolling_limits={"4h": 100}), table)
    found = last_revisions(records, "4h_rolling", "rolling")
    assert changes(records, "limit_likely_4h_rolling/NOx") == [("03-14 02:00", True)]
    assert found.exceeded.tolist() == [False, False, True] and not found.valid.any()


def test_a_cap_counts_the_local_year_warns_early_and_starts_anew():
    table = stack(24 * 50, "1h", "2025-11-15T06:00")
    table.loc["2025-11-20":"2025-11-21", "load"] = 0
    mass = FLOW | {"yearly_cap": 57_000, "emitted_before": {"2025": 50_000}}
    running = unit("1h", mass=mass)
    records = [each for day in range(50) for each in run(running, table[24 * day :][:24], day == 49)]
    kg = (table.NOx * table.flow * (table.load > 10) / 1e6).tz_convert(ZONE)
    total = kg.groupby(kg.index.year).cumsum() + 50_000 * (kg.index.year == 2025)
    found = last_revisions(records, "year_mass", "rolling")
    same(found.value, total.resample("D").last())
    assert found.valid.all()
    passed = (total[total > 57_000].index[0] + pd.Timedelta("1h")).tz_convert("UTC").strftime("%m-%d %H:%M")
    assert changes(records, "limit_exceeded_year_mass/NOx") == [(passed, True), ("01-01 07:00", False)]
    assert changes(records, "limit_likely_year_mass/NOx")[0][0] < "12-15" < passed
    outlook = of(records, "outlook", time=pd.Timestamp("2025-12-20 06:00Z"))[0]
    same([outlook.so_far, outlook.allowed], [total["2025-12-19"].iloc[-1], 57_000 - outlook.so_far])
    assert outlook.lower < total["2025"].iloc[-1] < outlook.upper


def test_a_year_that_began_before_the_records_says_so():
    found = last_revisions(
        run(unit(mass=FLOW | {"yearly_cap": 9e4}), stack(2, "15min")), "year_mass", "rolling"
    )
    assert found.reason.tolist() == ["the mass before 2025-03-13 19:00 is not on record"]


def test_late_readings_revise_every_window_that_holds_them():
    table, running = stack(9, "15min"), unit(rolling_limits={"3h": 200})
    records = run(running, table.assign(NOx=table.NOx.drop(table.index[12:16])), finish=False)
    records += feed(running, rows(table[["NOx"]][12:16])) + running.finish()
    found = last_revisions(records, "3h_rolling", "rolling")
    same(found.value, hourly(table).NOx.rolling(3, min_periods=1).mean())
    assert found.revision.tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 0]


def test_a_new_limit_finds_the_hours_before_it_and_a_mass_outlasts_a_new_conversion():
    table, mass = stack(9, "15min"), FLOW | {"yearly_cap": 9e4}
    converted = {"convert": {"oxygen": "O2", "reference_oxygen": 11}, "rolling_limits": {"4h": 200}}
    records, state = [], None
    for part, target in enumerate(
        [{"mass": mass}, {"mass": mass, "rolling_limits": {"4h": 200}}, {"mass": mass} | converted]
    ):
        running = unit(**target)
        running.restore(state or running.state())
        records += run(running, table[12 * part :][:12], finish=False)
        records += running.close_through(int(table.index[12 * part + 11].timestamp()) * 1000 + HOUR // 4 - 1)
        state = running.state()
    records += running.finish()
    hours, found = hourly(table), last_revisions(records, "4h_rolling", "rolling")
    same(found.value["2025-03-14 03:00Z"], hours.NOx[:4].mean())
    same(found.value.iloc[-1], (table.NOx * 10 / (21 - table.O2))[24:].mean())
    year, kg = last_revisions(records, "year_mass", "rolling").iloc[-1], hours.NOx * hours.flow / 1e6
    same([year.value, year.coverage], [kg.sum() - kg.iloc[5], 8 / 9])  # but for the hour that was open


@pytest.mark.parametrize("seed", range(4))
def test_batches_and_restarts_change_nothing(seed):
    random, table = np.random.default_rng(seed), stack(4, start="2025-12-31T21:30", seed=seed)
    table = table.assign(**{name: random.normal(size=len(table)) for name in "abc"}, FAIL=0.0)
    table.iloc[100:170, [0, 1]], table.iloc[200:215, 5], table.iloc[50:55, -1] = np.nan, 0, 1
    table["flow"] = table.flow[:: [1, 5][seed % 2]]
    sent = rows(table.mask(random.random(table.shape) < 0.03))
    late = np.where(random.random(len(sent)) < 0.02, random.exponential(2e6, len(sent)), 0)
    sent = [sent[i] for i in np.argsort([row[1] for row in sent] + late, kind="stable")]
    target = {
        "delay": ["0s", "150s"][seed // 2],
        "calibration_failed_when": "FAIL == 1",
        "convert": {"from_ppm": "NOx", "oxygen": "O2", "reference_oxygen": 11, "each": "mean"},
        "confidence": {"amount": 9},
        "limits": {"30m": 120},
        "rolling_limits": {"2h": 110, "2d": 100},
        "mass": FLOW | {"limits": {"1h": 15}, "yearly_cap": 20},
        "f_factor": {"fd": 9000, "limits": {"1d": 0.1}},
    }

    def fresh():
        tags = {"flow": {"cadence": ["1m", "5m"][seed % 2]}}
        return engine(model(), target, step="1m", running_when="load > 10", tags=tags)

    whole, running, records = fresh(), fresh(), []
    for part in np.split(np.arange(len(sent)), np.flatnonzero(random.random(len(sent)) < 0.03)):
        records += feed(running, [sent[i] for i in part])
        if random.random() < 0.1:
            state, running = running.state(), fresh()
            running.restore(state)
    assert {alarm.name for alarm in of(records, "alarm")} >= {"limit_exceeded_year_mass/NOx"}
    assert_same(records + running.finish(), feed(whole, sent) + whole.finish())
