"""Each rule at its bound and just past it. The records are synthetic."""

import pytest
from pytest import approx

from tests.reporting.made_up import LOST, OFF, STUCK, alarm, mark, note, report, rules, series, valid

WASTE = """
averages.preset = "eu-waste"
targets.NOx = { limits = { 30m = 400, 24h = 200 }, column_b = 200 }
targets.SO2.limits = { 30m = 200 }
targets.CO.limits = { 10m = 150, 30m = 100, 24h = 50 }
"""
COMBUSTION = 'averages.preset = "eu-combustion"\ntargets.NOx.monthly_limit = 100'


def waste(averages, first=0, stop=24, gas="NOx"):
    return rules(report(WASTE, averages, first, stop).targets[gas])


@pytest.mark.parametrize(
    ("high", "column_a", "column_b", "met"),
    [
        ([400] * 10, (0, True), (90, False), True),
        ([401, 201, 201], (1, False), (97, True), True),
        ([401, 201, 201, 201], (1, False), (96, False), False),
    ],
)
def test_half_hours_need_either_column_over_the_year_so_far(high, column_a, column_b, met):
    year = series("30m", [*high, LOST | {"value": 999.0}] + [200] * (100 - len(high)))
    last_year, later = series("30m", [999], first=-1), series("30m", [999], first=80)
    found = waste(last_year + year + later, first=48, stop=72)
    assert (found["column_a"], found["column_b"], found["half_hours"]) == (column_a, column_b, (None, met))


@pytest.mark.parametrize(("days", "met"), [(10, True), (11, False)])
def test_a_day_is_lost_with_its_sixth_half_hour_and_ten_may_be(days, met):
    kept, lost = [STUCK] * 5 + [OFF] * 9 + [90] * 34, [STUCK] * 6 + [90] * 42
    assert waste(series("30m", kept + lost * days), stop=24 * 12)["lost_days"] == (days, met)


def test_only_a_valid_day_over_its_limit_fails():
    halves = series("30m", [90])
    assert waste(halves + series("24h", [200, LOST | {"value": 300.0}]), stop=48)["daily"] == (0, True)
    assert waste(halves + series("24h", [200.1]))["daily"] == (1, False)


def test_the_counters_take_all_gases_together_and_run_through_midnight_and_an_outage():
    nox = series("30m", [90] * 44 + [500] * 4 + [LOST, 500] + [90] * 46)
    so2 = series("30m", [90] * 49 + [300] * 4 + [90] * 43, "SO2")
    found = waste(nox + so2, 24, 48)
    assert (found["unbroken_hours"], found["hours_a_year"]) == ((4, True), (4, True))
    so2 = series("30m", [90] * 49 + [300] * 5 + [90] * 42, "SO2")
    assert waste(nox + so2, 24, 48)["unbroken_hours"] == (4.5, False)
    for count, met in ((120, True), (121, False)):
        found = waste(series("30m", [500, 90] * count), stop=200)
        assert (found["unbroken_hours"], found["hours_a_year"]) == ((0.5, True), (count / 2, met))


@pytest.mark.parametrize(("spikes", "half_hour", "met"), [(7, 101, True), (8, 100, True), (8, 101, False)])
def test_carbon_monoxide_is_judged_in_any_24_hours(spikes, half_hour, met):
    """Of 144 means, 7 are under 5 %. The spikes lie on both sides of a midnight."""
    tens = series("10m", [20] * 140 + [151] * spikes + [20] * (148 - spikes), "CO")
    halves = series("30m", [20] * 47 + [half_hour] + [20] * 48, "CO")
    found = waste(tens + halves + series("24h", [50, 51], "CO"), stop=48, gas="CO")
    assert (found["any_24_hours"][1], found["daily"]) == (met, (50, False))


def test_a_combustion_plant_has_monthly_daily_and_yearly_rules():
    january, february = [95] * 700 + [201] * 40 + [LOST] * 4, [99] * 672
    averages = series("1h", january + february) + series("24h", [110, 110.1])
    nox = report(COMBUSTION, averages, stop=1416).targets["NOx"]
    assert [(rule.key, rule.span, rule.found, rule.met) for rule in nox.rules] == [
        ("monthly", "2025-01", approx((95 * 700 + 201 * 40) / 740), False),
        ("monthly", "2025-02", 99, True),
        ("daily", "2025-01-01 to 2025-02-28", 1, False),
        ("hourly", "2025 so far", approx(100 * 1372 / 1412), True),
        ("lost_days", "2025 so far", 1, True),
    ]
    assert rules(report(COMBUSTION, averages, stop=744).targets["NOx"])["hourly"] == (
        approx(70000 / 740),
        False,
    )


def test_a_rule_without_its_limit_leaves_the_verdict_open():
    nox = report('averages.preset = "eu-combustion"\ntargets.NOx = {}', series("1h", [90] * 24)).targets[
        "NOx"
    ]
    assert (rules(nox)["monthly"], nox.compliant) == ((None, None), None)


def test_the_us_summary_sorts_hours_by_cause():
    hours = [OFF, valid(130, operating_time=1800.0), 90, 90, 130, 90, 130, 90, STUCK, STUCK, 90, LOST] + [
        90
    ] * 89
    exceeded = "limit_exceeded_1h/NOx"
    nox = report(
        'averages.preset = "us-quarter-hours"\ntargets.NOx.limits = { 1h = 100, 30m = 100 }',
        series("1h", hours) + series("30m", [170], first=4),
        stop=101,
        alarms=alarm("limit_exceeded_30m/NOx", 4.5, 5) + alarm(exceeded, 5, 6),
        acknowledgements=[
            note(name, hour, "process: wet fuel")
            for name, hour in ((exceeded, 5), ("limit_exceeded_30m/NOx", 4.5))
        ],
        marks=[mark(1, 11, 12, "Calibration: quarterly audit")],
    ).targets["NOx"]
    assert {(own.of[0], own.category): own.hours for own in nox.summary_60_7 if own.hours} == {
        ("e", "start-up or shutdown"): 0.5,
        ("e", "process problems"): 1,
        ("e", "unknown causes"): 1,
        ("m", "monitor malfunction"): 2,
        ("m", "quality assurance calibration"): 1,
    }
    assert rules(nox)["excess_emissions"] == (approx(250 / 99.5), False)
    assert rules(nox)["monitor_downtime"] == (approx(300 / 99.5), True)
