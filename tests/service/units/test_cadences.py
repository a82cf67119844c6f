"""A unit without a bundle finds how often its tags report. The plant is synthetic."""

import pytest

from softsensor.domain.durations import HOUR, MINUTE, to_time
from tests.engine.rig import assert_same
from tests.service.units.in_process import Running, at, between

SETTINGS = """
topics = "plant/#"
step = "1m"
[targets.NOx]
source = "AI 7"
limits = { "30m" = 500 }
"""


def plant(minutes, every=10):
    """`load` each minute, NOx every so many, and `sulphur` each hour."""
    rows = []
    for minute in range(minutes):
        rows.append(("load", at(minute), 10 + minute % 7))
        rows += [("AI 7", at(minute), 100 + minute % 47)] * (minute % every == 0)
        rows += [("sulphur", at(minute), 1 + minute / 60)] * (minute % 60 == 0)
    return rows


def hours(unit, tag):
    own = [each for each in unit.records("average") if (each.tag, each.period) == (tag, "1h")]
    return {(to_time(each.time) - at(0)) // HOUR: (each.value, each.coverage, each.valid) for each in own}


@pytest.mark.parametrize("every", [10, 60])
def test_slow_tags_have_whole_averages_from_the_first_hour_also_after_a_mark(tmp_path, every):
    unit = Running(tmp_path, SETTINGS)
    unit.feed(plant(305, every), batch=20)
    assert hours(unit, "sulphur") == {hour: (1 + hour, 1, True) for hour in range(5)}
    readings = [[100 + minute % 47 for minute in range(60 * h, 60 * h + 60, every)] for h in range(5)]
    expected = {hour: (pytest.approx(sum(own) / len(own)), 1, True) for hour, own in enumerate(readings)}
    assert hours(unit, "NOx") == expected
    unit.mark(120, 180)
    unit.rework()
    assert hours(unit, "NOx") == expected | {2: (None, 0, False)}


def test_batches_and_kills_change_nothing(tmp_path):
    rows, whole, cut = plant(245), Running(tmp_path / "a", SETTINGS), Running(tmp_path / "b", SETTINGS)
    whole.feed(rows)
    for first in range(0, 245, 15):
        cut.feed(between(rows, first, first + 15), batch=3)
        cut.kill_and_start(SETTINGS)
    assert_same(cut.records("average"), whole.records("average"))
    assert cut.unit.engine.spec.tag("NOx").cadence == 10 * MINUTE


def test_a_tag_that_slows_down_has_lost_samples_and_one_that_speeds_up_is_followed(tmp_path):
    unit = Running(tmp_path, SETTINGS)
    unit.feed(between(plant(245, 20), 0, 120) + between(plant(245, 5), 120, 180))
    unit.feed(between(plant(365, 20), 180, 365))
    assert [own[1] for own in hours(unit, "NOx").values()] == [1, 1, 1, 0.25, 0.25, 0.25]


def test_a_configured_cadence_stands(tmp_path):
    unit = Running(tmp_path, SETTINGS + 'cadence = "5m"')
    unit.feed(plant(125))
    assert [own[1:] for own in hours(unit, "NOx").values()] == [(0.5, False)] * 2
