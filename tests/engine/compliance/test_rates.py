"""Mass, lb/MMBtu, converted means, the confidence interval and failed calibrations, against pandas."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from tests.engine.compliance.stack import changes, last_revisions, rows, run, same, stack
from tests.engine.rig import engine, feed, model, of

MG_A_PPM = 46.0055 / 22.414
TO_PERMIT = {"from_ppm": "NOx", "water": "H2O", "oxygen": "O2", "reference_oxygen": 11}
FLOW = {"flow": "flow", "flow_uom": "Nm3/h"}


def hours_of(table, trained=None, period="1h", unit=None, **target):
    return last_revisions(run(engine(trained, target, **{"step": "1m"} | (unit or {})), table), period)


def at_11(table):
    dry = 100 / (100 - table.H2O)
    return table.NOx * MG_A_PPM * dry * 10 / (21 - table.O2 * dry)


def test_a_published_stack_test_comes_out():
    """43.2 ppm at 4.2 % O2, Fd 8991 and 5780 dscfm: 15.3 ppm at 15 % O2, 0.0580 lb/MMBtu and 1.79 lb/h."""
    hour = hours_of(
        stack(1).assign(NOx=43.2, O2=4.2, flow=5780.0),
        uom="ppm",
        convert={"oxygen": "O2", "reference_oxygen": 15, "air_oxygen": 20.9},
        mass={"flow": "flow", "flow_uom": "scfm"},
        f_factor={"fd": 8991},
    ).iloc[0]
    assert (round(hour.value, 1), round(hour.lb_per_mmbtu, 4), round(hour.mass_rate, 2)) == (
        15.3,
        0.058,
        1.79,
    )
    assert hour.mass_rate_uom == "lb/h" and hour.measured_kg == pytest.approx(hour.mass_rate * 0.45359237)


@pytest.mark.parametrize(
    ("target", "mg_an_hour"),
    [
        ({"mass": FLOW}, lambda m: m.NOx * m.flow),
        ({"uom": "µg/Nm³", "mass": FLOW | {"flow_uom": "Nm3/s"}}, lambda m: m.NOx * m.flow * 3.6),
        ({"uom": "mg/dscm", "mass": FLOW}, lambda m: m.NOx * m.flow * 293.15 / 273.15),
        ({"convert": TO_PERMIT, "mass": FLOW | {"flow_is": "wet"}}, lambda m: m.NOx * MG_A_PPM * m.flow),
        (
            {"convert": TO_PERMIT, "mass": FLOW | {"flow_is": "dry"}},
            lambda m: m.NOx * MG_A_PPM / (1 - m.H2O / 100) * m.flow,
        ),
        (
            {"uom": "ppm", "mass": FLOW | {"flow_is": "wet", "water": "H2O"}},
            lambda m: m.NOx * MG_A_PPM * m.flow * (1 - m.H2O / 100),
        ),
        (
            {"convert": TO_PERMIT, "mass": FLOW | {"flow_is": "dry", "flow_at_reference": True}},
            lambda m: at_11(m) * m.flow,
        ),
        (
            {"uom": "mg/Nm3 at 11% O2", "mass": FLOW | {"oxygen": "O2", "corrected_to": 11}},
            lambda m: m.NOx * (21 - m.O2) / 10 * m.flow,
        ),
    ],
)
def test_gas_and_flow_are_brought_to_one_basis(target, mg_an_hour):
    table = stack(2)
    hours, expected = hours_of(table, **target), mg_an_hour(table.resample("h").mean()) / 1e6
    same(hours[["mass_rate", "measured_kg"]].T, [expected, expected])


@pytest.mark.parametrize(
    ("f_factor", "scf"),
    [
        ({"fd": 8710, "oxygen": "O2"}, lambda m: 8710 * 20.9 / (20.9 - m.O2)),
        ({"fd": 8710, "oxygen": "O2", "max_oxygen": 5}, lambda m: 8710 * 20.9 / 15.9),
        ({"fd": 8710, "oxygen": 15}, lambda m: 8710 * 20.9 / 5.9),
        ({"fc": 1040, "carbon_dioxide": "CO2"}, lambda m: 1040 * 100 / m.CO2),
    ],
)
def test_the_f_factor_goes_by_the_means_beside_valid_readings(f_factor, scf):
    table = stack(2)
    table.loc["2025-03-14 00:10":"2025-03-14 00:19", ["CAL", "O2", "CO2"]] = 1, 20.9, 0
    means = table[table.CAL == 0].resample("h").mean()
    hours = hours_of(table, uom="ppm", invalid_when="CAL == 1", f_factor=f_factor)
    same(hours.lb_per_mmbtu, 1.194e-7 * means.NOx * scf(means))


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"convert": TO_PERMIT, "mass": FLOW}, "flow_is"),
        ({"mass": FLOW | {"flow_is": "wet"}}, "needs water"),
        ({"uom": "mg/Nm3 @ 11 % O2", "mass": FLOW}, "an actual flow is not"),
        ({"uom": "ppmvd @ 15% O2", "f_factor": {"fd": 8710, "oxygen": "O2"}}, "are corrected"),
        ({"uom": "%", "mass": FLOW}, "must start with"),
        ({"uom": "ppm", "f_factor": {"fd": 8710}}, "fd with oxygen"),
        ({"confidence": {"share_of_limit": 0.2}}, "needs a 24h limit"),
        ({"rolling_limits": {"90m": 5}}, "not a window"),
    ],
)
def test_settings_that_would_give_a_wrong_number_are_refused(target, words):
    with pytest.raises(ValidationError, match=words):
        engine(None, target)


def test_only_operating_time_has_a_mass_and_a_missing_flow_leaves_it_unknown():
    table = stack(4)
    table.loc["2025-03-14 00:40":"2025-03-14 01:59", ["load", "flow"]] = 0, 500
    table.loc["2025-03-14 02:30":"2025-03-14 03:09", "flow"] = np.nan
    hours = hours_of(table, unit={"running_when": "load > 10"}, mass=FLOW)
    means = table[table.load > 10].resample("h").mean()
    rate = means.NOx * means.flow / 1e6
    same(hours.operating_time, [2400, 0, 3600, 3600])
    same(hours.mass_rate, rate * [1, np.nan, np.nan, 1])
    same(hours.measured_kg, rate.fillna(0) * [2 / 3, 0, 1 / 2, 1])
    same(hours.mass_coverage, [1, np.nan, 1 / 2, 1])


@pytest.mark.parametrize("tag", [{"cadence": "10m"}, {"on_change": True}, {"cadence": "10m", "stamp": "end"}])
def test_a_slow_flow_counts_for_its_own_time(tag):
    table = stack(3)
    flow = table.flow.resample("10min").first()
    table["flow"] = flow.shift(1 if "stamp" in tag else 0)
    hours = hours_of(table, unit={"tags": {"flow": tag}}, mass=FLOW)
    same(hours.mass_rate[:2], (table.NOx.resample("h").mean() * flow.resample("h").mean() / 1e6)[:2])


def test_the_flow_is_that_of_the_time_that_the_readings_describe():
    table = stack(2)
    means = table.assign(flow=table.flow.shift(5)).resample("h").mean()
    same(hours_of(table, delay="5m", mass=FLOW).mass_rate, means.NOx * means.flow / 1e6)


def test_an_outage_is_substituted_with_the_oxygen_of_the_hours_before():
    table = stack(6).assign(a=0.0, b=0.0, c=0.0)
    table.loc["2025-03-14 03:30":, ["NOx", "O2"]] = np.nan
    target = {"convert": {"oxygen": "O2", "reference_oxygen": 11}, "mass": FLOW}
    records = run(engine(model(), target, step="1m", averages={"periods": "24h"}), table)
    hours, day = last_revisions(records, "1h"), last_revisions(records, "24h").iloc[0]
    estimates = pd.DataFrame([(e.time, e.value, (e.upper - e.lower) / 2) for e in of(records, "estimate")])
    estimate, width = (estimates.set_index(0)[column][table.NOx.isna()] for column in (1, 2))
    undone = (21 - table.O2.resample("h").mean()) / 10
    usual = undone.fillna(undone.mean())
    kg, margin = ((each * table.flow).resample("h").sum() / 6e7 for each in (estimate, width))
    same(hours.substituted_kg, kg * usual)
    same(
        hours.substituted_kg_uncertainty,
        np.hypot(margin * usual, 1.645 * undone.std(ddof=0) * kg * undone.isna()),
    )
    same(hours.filled_uncertainty[3:], width.resample("h").sum() / 60)
    read = table.dropna().resample("h").mean()
    same(hours.measured_kg, [*(read.NOx * read.flow / 1e6 * [1, 1, 1, 0.5]), 0, 0])
    assert hours.mass_rate[3:].isna().all() and (hours.mass_coverage == 1).all()
    same([day.measured_kg, day.substituted_kg], hours[["measured_kg", "substituted_kg"]].sum())


def test_means_are_converted_where_the_rule_asks_for_that():
    table = stack(2)
    of_means, of_readings = at_11(table.resample("h").mean()), at_11(table).resample("h").mean()
    assert (abs(of_means / of_readings - 1) > 1e-3).all()
    same(hours_of(table, convert=TO_PERMIT).value, of_readings)
    same(hours_of(table, convert=TO_PERMIT | {"each": "mean"})[["value", "filled"]].T, [of_means] * 2)


@pytest.mark.parametrize(
    ("confidence", "subtracted"),
    [
        ({"amount": 75}, lambda raw: np.minimum(raw, 75)),
        ({"share_of_limit": 0.2}, lambda raw: 20),
        ({"share_of_mean": 0.2}, lambda raw: 0.2 * raw),
        ({"share_of_mean": 0.25, "share_of_limit": 0.2}, lambda raw: np.minimum(0.25 * raw, 20)),
    ],
)
def test_the_confidence_interval_is_subtracted_from_each_half_hour(confidence, subtracted):
    table = stack(24, "5min")
    raw, target = table.NOx.resample("30min").mean(), {"limits": {"24h": 100}, "confidence": confidence}
    records = run(engine(None, target, step="5m", averages={"preset": "eu-waste"}), table)
    same(last_revisions(records, "30m")[["raw", "value"]].T, [raw, raw - subtracted(raw)])
    same(last_revisions(records, "24h")[["raw", "value"]], [[raw.mean(), (raw - subtracted(raw)).mean()]])


def test_outlooks_and_alarms_go_by_the_validated_mean():
    table = stack(3)
    table["NOx"] = np.repeat([110.0, 110, 130], 60) + np.tile([-0.1, 0.1], 90)
    records = run(engine(None, {"limits": {"30m": 100}, "confidence": {"amount": 20}}, step="1m"), table)
    outlook = of(records, "outlook")[75]
    same(np.round([outlook.so_far, outlook.projected, outlook.allowed]), [90, 90, 131])
    assert changes(records, "limit_likely_30m/NOx")[0][0] >= "03-14 02:00"
    assert "03-14 02:00" < changes(records, "limit_exceeded_30m/NOx")[0][0] <= "03-14 02:30"


@pytest.mark.parametrize(("failed", "passed", "valid"), [(50, 70, False), (20, 50, False), (20, 40, True)])
def test_a_failed_calibration_voids_its_hour_unless_enough_follows_a_pass(failed, passed, valid):
    table, us = stack(2), {"averages": {"preset": "us-quarter-hours"}}
    table.iloc[failed:passed, -1] = 1
    assert hours_of(table, unit=us, invalid_when="CAL == 1").valid.all()
    hours = hours_of(table, unit=us, calibration_failed_when="CAL == 1", mass=FLOW)
    assert hours.valid.tolist() == [valid, True] and (valid or "calibration failed" in hours.reason.iloc[0])
    same(hours.value, [table.NOx[passed:60].mean(), table.NOx[max(passed, 60) :].mean()])
    same(hours.mass_rate[:1], [hours.value.iloc[0] * table.flow[:60].mean() / 1e6 if valid else np.nan])


def test_a_late_flow_revises_its_hour():
    table, unit = stack(3), engine(None, {"mass": FLOW}, step="1m")
    records = run(unit, table.assign(flow=table.flow[60:]), finish=False)
    assert last_revisions(records, "1h").mass_coverage.tolist() == [0, 1]
    hours = last_revisions(records + feed(unit, rows(table[["flow"]][:60])) + unit.tick(60_000), "1h")
    same(hours.measured_kg[:1], [table.NOx[:60].mean() * table.flow[:60].mean() / 1e6])
