import numpy as np
import pytest

from softsensor.advice.modes import map_modes
from softsensor.advice.report import Report
from softsensor.domain.responses import Response
from tests.advice.rig import measured, steps, study

HOURS = 600
UNKNOWN = [Response("air", "y", "unknown", "")]


def plant(effect, ramps=False):
    """Rows of 10 minutes. The load is 100 or 200 for a day at a time, and the air from 4 to 6."""
    random, count = np.random.default_rng(0), 6 * HOURS
    load = np.where(np.arange(count) // 144 % 2, 201.0, 101.0)
    air = 5 + steps(random, count, 6)
    gas = load + effect * (air - 5) + random.normal(0, 1, count)
    if ramps:  # every fifth hour swings, and is far cleaner
        swings = np.arange(count) // 6 % 5 == 0
        load, gas = load + swings * np.resize([40, -40], count), gas - 50 * swings
    return study({"air": air, "load": load}, gas, {"air": None}, "10m", "load")


@pytest.mark.parametrize("ramps", [False, True])
def test_each_band_has_the_settings_of_its_cleanest_steady_hours(ramps):
    modes = map_modes(plant(10, ramps), "y", UNKNOWN)
    assert [mode.band for mode in modes] == [(100, 120), (200, 220)]
    for mode, load in zip(modes, (101, 201), strict=True):
        assert mode.check == "holds"
        assert mode.usual == pytest.approx({"air": 5, "y": load}, rel=0.02)
        assert mode.cleanest == pytest.approx({"air": 4.25, "y": load - 7.5}, rel=0.02)  # the lowest quarter
        assert mode.cleanest_hours == round(mode.hours / 4)
    assert sum(mode.hours for mode in modes) == pytest.approx(HOURS * 2 / 3 * (0.8 if ramps else 1), rel=0.06)


def test_a_map_that_the_later_hours_contradict_says_so():
    studied = plant(np.where(np.arange(6 * HOURS) < 4 * HOURS, 10, -10))
    modes = map_modes(studied, "y", UNKNOWN)
    assert {mode.check for mode in modes} == {"does not hold"}
    assert "100 to 120, 200 to 220" in next(Report(studied).cautions("y", modes, UNKNOWN))


def test_a_map_that_holds_warns_of_controls_whose_effect_is_unknown():
    modes, report = map_modes(studied := plant(10), "y", UNKNOWN), Report(studied)
    assert "What air can do to y is unknown" in next(report.cautions("y", modes, UNKNOWN))
    assert not list(report.cautions("y", modes, [measured("air", "y", 10)]))


def test_more_hours_would_not_help_a_map_whose_settings_never_moved():
    studied = plant(0)
    studied.tags["air"][:] = 5
    assert {mode.check for mode in map_modes(studied, "y", UNKNOWN)} == {"same settings"}


def test_cleanest_settings_that_go_against_a_measured_response_are_not_recommended():
    modes = map_modes(plant(10), "y", [measured("air", "y", -1)])
    assert {(mode.check, mode.against) for mode in modes} == {("against a response", ("air",))}


def test_a_control_in_a_loop_is_judged_by_what_people_set():
    """The loop doses for a disturbance, so the cleanest hours have less urea although urea lowers the gas."""
    random, count = np.random.default_rng(0), 6 * HOURS
    bias, disturbance = steps(random, count, 6), 10 * steps(random, count, 6)
    urea = 50 + bias + 0.9 * disturbance
    studied = study({"urea": urea, "bias": bias}, 100 + disturbance - urea, {"urea": "bias"}, "10m")
    (mode,) = map_modes(studied, "y", [measured("urea", "y", -1)])
    assert mode.cleanest["urea"] < mode.usual["urea"] and mode.cleanest["bias"] > mode.usual["bias"]
    assert mode.check == "holds"


def test_a_load_that_always_swings_a_little_is_steady():
    random, count = np.random.default_rng(0), 6 * HOURS
    tags = {"air": steps(random, count, 6), "steam": random.normal(32, 1.5, count)}
    modes = map_modes(study(tags, tags["air"], {"air": None}, "10m", "steam"), "y", UNKNOWN)
    assert len(modes) <= 2 and sum(mode.hours for mode in modes) > 0.8 * HOURS * 2 / 3
