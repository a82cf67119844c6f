"""Lab results and factors in a unit with its store. The plant is synthetic."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from softsensor.domain.durations import to_time
from softsensor.domain.marks import Signature
from softsensor.domain.references import Factor, Reference
from softsensor.service.units.references import Decision, Results, read_readings
from tests.engine.rig import assert_same
from tests.service.units.in_process import SETTINGS, Running, at, between, plant
from tests.service.units.test_rework import assert_equal_from_now_on, hour, mean

SIGNED = Signature("tester", 0, "a test")
LAB_ONLY = SETTINGS.replace('invalid_when = "CAL == 1"', "analyser = false")


def results(*rows):
    """Each is its first and last minute, its value, and perhaps its standard uncertainty."""
    made = [
        Reference("a", "NOx", at(a), at(b), float(value), sum(u, 0.0), SIGNED) for a, b, value, *u in rows
    ]
    return Results("a", made)


def without_analyser(rows, first=0, stop=10**6):
    return [row for row in rows if row[0] != "NOx" or not at(first) <= row[1] < at(stop)]


def estimates(site, first, stop, field="value"):
    own = [record for record in site.records("estimate") if at(first) <= to_time(record.time) < at(stop)]
    return np.array([getattr(record, field) for record in own])


@settings(phases=[Phase.generate], max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_a_result_given_late_equals_having_had_it_on_time(seed):
    """Mostly too late for the correction to match it directly, which it does for 360 steps."""
    random = np.random.default_rng(seed)
    now, lab_only = int(random.integers(600, 1100)), seed % 2
    starts = random.choice(np.arange(100, now - 100), 3, replace=False).tolist()
    lengths = 0, *random.uniform(1, 90, 2)
    given = results(
        *(
            (own, own + n, random.uniform(140, 150), random.random())
            for own, n in zip(starts, lengths, strict=True)
        )
    )
    rows, unit = (
        without_analyser(plant(now + 90, seed), 0 if lab_only else 30),
        (SETTINGS, LAB_ONLY)[lab_only],
    )
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        late, timely = Running(Path(one), unit), Running(Path(other), unit)
        timely.give(given)
        timely.feed(rows)
        late.feed(between(rows, 0, now))
        issued = late.records("estimate")
        late.give(given)
        for minute in range(now, now + 20):
            late.rework(deadline=0)
            late.feed(between(rows, minute, minute + 1))
            if minute == now + seed % 5:
                late.kill_and_start(unit)
        late.feed(between(rows, now + 20, now + 90))
        assert late.records("estimate")[: len(issued)] == issued
        assert estimates(timely, now - 60, now).mean() > estimates(late, now - 60, now).mean() + 1
        assert_equal_from_now_on(late, timely, now + 20, kinds=("estimate", "forecast", "outlook"))


def test_a_gas_without_an_analyser_follows_its_results_and_raises_no_alarm(tmp_path):
    site, rows = Running(tmp_path, LAB_ONLY.replace("limits", "#")), plant(900)
    site.feed(between(without_analyser(rows), 0, 800))
    site.give(results(*((own, own + 40, mean(rows, own + 2, own + 42) + 30) for own in range(50, 750, 50))))
    site.rework()
    site.feed(between(without_analyser(rows), 800, 900))
    assert 15 < estimates(site, 800, 890).mean() - mean(rows, 802, 892) < 35
    assert not estimates(site, 0, 900, "analyser_down").any() and not site.unit.engine.status().absent
    assert not [alarm for alarm in site.records("alarm") if alarm.name.startswith("analyser")]
    assert hour(site, 12).value is None and hour(site, 12).filled > 145 and hour(site, 12).revision == 1


def test_a_stack_test_beside_a_working_analyser_is_compared_and_teaches_nothing(tmp_path):
    tested, untested, rows = Running(tmp_path / "one"), Running(tmp_path / "other"), plant(300)
    rows = without_analyser(rows, 150, 165)  # a calibration
    tested.give(results((100, 130, 152), (152, 160, 152)))
    for site in (tested, untested):
        site.feed(rows)
    assert_same(tested.records("estimate"), untested.records("estimate"))
    with tested.outbox.transaction():
        tested.unit.checkpoint()
    # By its bundle NOx reports on the minute, 2 minutes late: the steps that end at 102 to 131.
    assert read_readings(tested.folder, "a")["NOx"].compared == {1: pytest.approx(mean(rows, 101.5, 131.5))}


@pytest.mark.parametrize("value", [1.15, 2.0])
def test_a_factor_revises_averages_moves_the_model_at_once_and_can_be_withdrawn(tmp_path, value):
    unit, rows = SETTINGS.replace("limits", "#"), plant(900)
    site, plain = Running(tmp_path / "one", unit), Running(tmp_path / "other", unit)
    plain.feed(rows)
    site.feed(between(rows, 0, 400))
    site.give(Factor("a", "NOx", at(270), value, SIGNED))
    site.rework()
    assert [hour(site, own).revision for own in (3, 4, 5)] == [0, 1, 1]
    assert hour(site, 4).value == pytest.approx((mean(rows, 240, 270) + value * mean(rows, 270, 300)) / 2)
    site.feed(between(rows, 400, 800))
    for field in ("value", "lower", "upper", "uncorrected"):
        assert estimates(site, 400, 798, field) == pytest.approx(value * estimates(plain, 400, 798, field))
    forecasts = [own.records("forecast", at(790))[0].points[0].value for own in (site, plain)]
    assert forecasts[0] == pytest.approx(value * forecasts[1])
    assert site.records("residual")[-1].measured == pytest.approx(value * 132, rel=0.04)
    assert site.unit.engine.status().targets["NOx"].readings[-1][1] == site.records("residual")[-1].measured
    assert site.records("alarm") == plain.records("alarm")
    site.give(Decision("a", [1], False, SIGNED))
    site.rework()
    site.feed(between(rows, 800, 900))
    assert estimates(site, 800, 900) == pytest.approx(estimates(plain, 800, 900))
    assert_same(*([replace(own, revision=0) for own in each.averages().values()] for each in (site, plain)))


def test_an_implausible_result_is_held_until_a_person_decides(tmp_path):
    site, rows = Running(tmp_path, LAB_ONLY), without_analyser(plant(500))
    site.feed(between(rows, 0, 300))
    given = results((100, 120, 13.2), (130, 150, 271), (160, 160, 271, 40))
    assert [own.held for own in site.give(given)] == [True, True, False]
    assert "1, 2 are" in site.unit.alarms.active["reference"].message
    site.give(Decision("a", [1, 3], False, SIGNED))
    site.kill_and_start(LAB_ONLY)
    site.rework()
    site.feed(between(rows, 300, 400))
    assert " 2 are" in site.unit.alarms.active["reference"].message
    assert estimates(site, 300, 400).mean() == pytest.approx(estimates(site, 200, 300).mean(), abs=1)
    site.give(Decision("a", [2], True, SIGNED))
    site.rework()
    site.feed(between(rows, 400, 500))
    assert "reference" not in site.unit.alarms.active
    assert estimates(site, 400, 500).mean() > estimates(site, 300, 400).mean() + 1
    assert len(site.give(given)) == 3 and site.unit.past.outdated_from is None
    assert "result 2 has the same time" in site.give(results((130, 150, 131)))[3].doubt


def test_without_a_history_results_are_judged_by_each_other(tmp_path):
    values = 10, 12, 9, 110, 11, 14, 0.9
    listed = Running(tmp_path).give(
        results(*((day * 1440, day * 1440, own) for day, own in enumerate(values)))
    )
    assert [own.value for own in listed if own.held] == [110, 0.9]


def test_a_factor_reaches_the_mass(tmp_path):
    unit = SETTINGS + 'uom = "mg/Nm3"\nmass = { flow = "air", flow_uom = "Nm3/h" }\n'
    site = Running(tmp_path, unit)
    site.feed(plant(130))
    before = hour(site, 1)
    site.give(Factor("a", "NOx", at(60), 1.1, SIGNED))
    site.rework()
    assert hour(site, 1).measured_kg == pytest.approx(1.1 * before.measured_kg) and before.measured_kg > 0
