"""States, outages, exceedances and mass. The records are synthetic."""

import pytest
from pytest import approx

from softsensor.domain.durations import HOUR
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.domain.records import Rolling
from softsensor.domain.references import Factor, Reference
from softsensor.reporting import wording
from softsensor.reporting.basis_tables import basis
from tests.reporting.made_up import (
    LOST,
    OFF,
    START,
    STUCK,
    alarm,
    at,
    mark,
    note,
    report,
    rules,
    series,
    valid,
)

PLAIN = 'targets.NOx.limits = { "1h" = 100 }'
BRIDGED = STUCK | {"filled": 120.0, "estimated_share": 1.0, "filled_uncertainty": 7.0}


def test_each_period_has_one_state_and_availability_is_of_the_operating_time():
    hours = series("1h", [OFF, valid(50, operating_time=900.0), 70, BRIDGED, LOST, 90])
    nox = report(PLAIN, hours, stop=8).targets["NOx"]
    states = [period.state for period in nox.periods["1h"]]
    assert states == ["off", "measured", "measured", "substituted", "invalid", "measured"]
    assert (nox.periods["1h"][3].substitute, nox.periods["1h"][3].uncertainty) == (120, 7)
    assert (nox.operating_hours, nox.off_hours, nox.unrecorded_hours) == (4.25, 1.75, 2)
    assert (nox.availability, nox.mean, nox.mass_kg) == (2.25 / 4.25, 70, None)
    assert (nox.exceedances, nox.substitutes_over_limit, nox.compliant) == ([], 1, True)


def test_a_unit_that_never_ran_has_no_availability_and_no_verdict():
    nox = report(PLAIN, series("1h", [OFF] * 24)).targets["NOx"]
    assert (nox.availability, nox.compliant, nox.outages) == (None, None, [])


def test_outages_have_their_causes_and_add_up_to_the_lost_time():
    silent = {"reason": "the unit sent no samples"}
    hours = series("1h", [50, STUCK, BRIDGED, LOST, silent, 50, LOST, OFF, LOST, 50, LOST, 50])
    marks = [
        mark(1, 3.1, 3.9, "calibration: span check"),
        mark(2, 5, 5.1, "purge"),
        mark(3, 6, 7, "x", undone=True),
    ]
    alarms = alarm("analyser/NOx", 1.2, 2.9) + alarm("analyser/NOx", 10.1, 10.9)
    notes = [note("analyser/NOx", 1.2, "pump changed"), note("analyser/NOx", 10.1, "Non-monitor: power cut")]
    nox = report(PLAIN, hours, marks=marks, alarms=alarms, acknowledgements=notes).targets["NOx"]
    assert [(own.start, own.end, own.lost_hours, own.category) for own in nox.outages] == [
        (at(1), at(3), 2, "monitor malfunction"),
        (at(3), at(4), 1, "quality assurance calibration"),
        (at(4), at(5), 1, "non-monitor malfunction"),
        (at(5), at(5.1), 0, "other known causes"),
        (at(6), at(7), 1, "unknown causes"),
        (at(8), at(9), 1, "unknown causes"),
        (at(10), at(11), 1, "non-monitor malfunction"),
    ]
    first, second = nox.outages[:2]
    assert (first.cause, first.note, first.substituted_hours) == (
        STUCK["reason"],
        "pump changed (shift B)",
        1,
    )
    assert (first.alarm_raised, first.alarm_cleared) == (at(1.2), at(2.9))
    assert second.cause == "mark 1: calibration: span check (lab)"
    assert [(own.id, own.undone_by) for own in nox.marks] == [(1, None), (2, None), (3, "lab")]


def test_an_exceedance_has_its_own_warning_and_note():
    hours = series("1h", [100, 130, 101, 90, LOST | {"value": 150.0}, 90, 110])
    likely, exceeded = "limit_likely_1h/NOx", "limit_exceeded_1h/NOx"
    alarms = alarm(likely, 0.2, 0.4) + alarm(likely, 1.25, 2) + alarm(likely, 3.5, 4) + alarm(exceeded, 2, 4)
    alarms += alarm(exceeded, 5, 6) + alarm(exceeded, 9, message="in the period from 2025-01-01 06:00.")
    notes = [note(exceeded, 2, "control: urea pump tripped"), note(exceeded, 9, "found late")]
    nox = report(PLAIN, hours, alarms=alarms, acknowledgements=notes).targets["NOx"]
    assert [(own.start, own.excess, own.valid, own.warned, own.category) for own in nox.exceedances] == [
        (at(1), 30, True, at(1.25), "control equipment problems"),
        (at(2), 1, True, None, "control equipment problems"),
        (at(4), 50, False, None, "unknown causes"),
        (at(6), 10, True, None, "other known causes"),
    ]
    assert nox.exceedances[0].note == "control: urea pump tripped (shift B)"
    assert rules(nox) == {"limit_1h": (3, False)}


def test_the_last_revision_stands_and_the_first_is_shown():
    hours = (
        series("1h", [150, 60])
        + series("1h", [valid(120, revision=1)])
        + series("1h", [LOST | {"revision": 2}])
    )
    nox = report(PLAIN, hours).targets["NOx"]
    [revision] = nox.revisions
    assert (revision.revision, revision.first_value, revision.valid, nox.exceedances) == (2, 150, False, [])


def test_measured_and_substituted_mass_stay_apart_and_adjoining_reports_add_up():
    hours = [
        valid(50, measured_kg=5.0, mass_coverage=1.0),
        valid(50, measured_kg=2.0, mass_coverage=0.5),
        LOST,
    ]
    hours += [BRIDGED | {"substituted_kg": 12.0, "substituted_kg_uncertainty": 0.7, "mass_coverage": 1.0}]
    whole, early, late = (report(PLAIN, series("1h", hours), *span) for span in ((0, 4), (0, 1.5), (1.5, 4)))
    nox = whole.targets["NOx"]
    assert (nox.mass_kg, nox.measured_kg, nox.substituted_kg, nox.substituted_kg_uncertainty) == (
        19,
        7,
        12,
        0.7,
    )
    assert "leaves out 1.5 operating hours" in next(wording.cautions(whole))
    assert [part.targets["NOx"].mass_kg for part in (early, late)] == [7, 12]
    assert [part.targets["NOx"].unrecorded_hours for part in (early, late)] == [0, 0]


def test_rolling_limits_are_listed_by_their_newest_hour_and_the_cap_once():
    settings = """
    averages.preset = "us-quarter-hours"
    targets.NOx = { rolling_limits = { 4h = 25 }, mass = { flow = "F", flow_uom = "Nm3/h", yearly_cap = 45 } }
    """

    def rolling(period, hour, value, limit):
        return Rolling(at(hour), period, "NOx", value, limit, value > limit, 1, True, 0, at(0), at(hour + 1))

    records = [rolling("4h_rolling", hour, value, 25) for hour, value in ((3, 24), (4, 26), (5, 27))]
    records += [rolling("year_mass", hour, 10 * hour + 10, 45) for hour in range(6)]
    nox = report(settings, series("1h", [25] * 6), rolling=records).targets["NOx"]
    listed = [(own.period, own.start) for own in nox.exceedances]
    assert listed == [("4h_rolling", at(4)), ("year_mass", at(4)), ("4h_rolling", at(5))]
    assert (rules(nox)["4h_rolling"], rules(nox)["year_mass"]) == ((2, False), (60, False))
    assert rules(nox)["excess_emissions"] == (approx(100 * 2 / 6), False)


def test_the_factors_and_lab_results_in_force_are_listed():
    signed = Signature("lab", START, "stack test")
    factors = [(-48, 1.2, None), (-24, 1.1, None), (5, 1.3, signed), (12, 1.05, None), (24, 1.4, None)]
    facts = [
        Factor("a", "NOx", START + hour * HOUR, value, signed, 0, undone) for hour, value, undone in factors
    ]
    facts += [
        Reference("a", "NOx", START, START + HOUR, 52, 0, signed, doubt=doubt) for doubt in ("", "far off")
    ]
    found = report(PLAIN, series("1h", [50] * 24), marks=facts)
    assert [(own.kind, own.value, own.until) for own in found.targets["NOx"].adjustments] == [
        ("factor", 1.1, at(12)),
        ("factor", 1.05, at(24)),
        ("lab result", 52, at(1)),
    ]
    assert [row[-1] for row in [*basis(found)][1].rows] == ["1.1", "1.05", "52"]


def test_records_in_another_unit_of_measure_are_never_held_against_the_limit():
    hours = series("1h", [valid(50, uom="ppm"), valid(103, uom="mg/Nm3")])
    settings = PLAIN + '\ntargets.NOx.uom = "mg/Nm3"'
    assert report(settings, hours, first=1).targets["NOx"].mean == 103
    with pytest.raises(UserError, match="was in 'ppm'"):
        report(settings, hours)


def test_a_number_never_reads_as_the_bound_that_it_misses():
    shown = [
        wording.number(*pair) for pair in ((96.99972, 97), (200.004, 200), (2000.3, 2000), (200 + 1e-13, 200))
    ]
    assert shown == ["96.9997", "200.004", "2,000.3", "200"]
    assert (wording.share(0.999996), wording.number(123456.7)) == ("99.9996 %", "123,457")
