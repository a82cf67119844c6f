"""Expected values are worked by hand, with t and F from printed tables."""

import numpy as np
import pytest

from softsensor.config.unit import TargetSettings
from softsensor.evaluation.agreement import Criteria, agreement

# Deviations of -4 to 4 have a sum of squares of 60, so a variance of 7.5.
SPREAD = np.arange(-4.0, 5)
# These have a mean of 0 and a standard deviation of 1; their products with SPREAD sum to -4.
NOISE = np.array([1, -1, 1, -1, 0, 1, -1, 1, -1.0])
CONFIDENCE = 2.306 * 1 / 3
PPM = Criteria(per_ppm=1)


def nine_runs(level, reads_low_by, criteria=PPM, spread=4):
    reference = level + spread * SPREAD
    return agreement(reference, reference - reads_low_by + NOISE, criteria, runs=True)


def test_worked_example():
    found = nine_runs(200, 3)
    assert found.difference == pytest.approx(3)
    assert found.confidence == pytest.approx(CONFIDENCE, abs=1e-4)
    assert found.relative_accuracy == pytest.approx(100 * (3 + CONFIDENCE) / 200, abs=1e-4)
    assert (found.accurate, found.unbiased, found.precise, found.waived) == (True, False, True, False)
    assert found.bias_factor == pytest.approx(1 + 3 / 197)
    # Sums of squares: reference 16 × 60 = 960, estimate 960 - 2 × 16 + 8 = 936, products 960 - 16 = 944.
    assert found.f == pytest.approx(936 / 960)
    assert found.f_critical == pytest.approx(3.438, abs=1e-3)
    assert found.correlation == pytest.approx(944 / (960 * 936) ** 0.5)


@pytest.mark.parametrize(("reads_low_by", "unbiased"), [(0.76, True), (0.78, False), (-30, True)])
def test_only_reading_low_beyond_the_confidence_coefficient_is_bias(reads_low_by, unbiased):
    found = nine_runs(200, reads_low_by)
    assert found.unbiased is unbiased
    assert (found.bias_factor == 1) is unbiased


@pytest.mark.parametrize(
    ("level", "reads_low_by", "limit", "accurate"),
    [
        (200, 19, "10 %", True),
        (200, -19.5, "10 %", False),
        (50, 9, "20 %", True),
        (50, 9.5, "20 %", False),
        (8, 1.9, "2 ppm", True),
        (8, -2.1, "2 ppm", False),
    ],
)
def test_the_allowed_error_depends_on_the_level(level, reads_low_by, limit, accurate):
    found = nine_runs(level, reads_low_by, spread=1)
    assert (found.accuracy_limit, found.accurate, found.waived) == (limit, accurate, level < 10)


def test_a_level_unknown_in_ppm_gets_the_strictest_limit():
    assert nine_runs(50, 9, Criteria()).accuracy_limit == "10 %"


def test_the_standard_is_the_denominator_below_half_of_it():
    assert nine_runs(140, 3, Criteria(1, 300)).relative_accuracy == pytest.approx(
        (3 + CONFIDENCE) / 3, abs=1e-4
    )
    assert not nine_runs(160, 3, Criteria(1, 300)).of_standard


def test_a_steady_reference_gets_a_floor_in_runs_but_not_in_hours():
    reference, estimate = 200 + NOISE, 200 + SPREAD
    assert agreement(reference, estimate, PPM, runs=True).f == pytest.approx(7.5 / 5**2)
    assert agreement(reference, estimate, Criteria(1, span=500), runs=True).f == pytest.approx(7.5 / 15**2)
    hours = agreement(reference, estimate, PPM, runs=False)
    assert (hours.f, hours.precise) == (pytest.approx(7.5), False)


def test_what_cannot_be_computed_has_no_verdict():
    assert agreement(np.ones(1), np.ones(1), PPM, runs=True) is None
    flat = agreement(np.zeros(3), np.ones(3), Criteria(), runs=True)
    assert (flat.f, flat.precise, flat.correlation, flat.relative_accuracy) == (None,) * 4


def test_criteria_come_from_the_target():
    target = TargetSettings(uom="mg/Nm3", range=(0, 500), limits={"1h": 300, "24h": 250})
    assert Criteria.of("NOX", target) == Criteria(pytest.approx(2.053, abs=1e-3), 250, 500)
    assert Criteria.of("dust", target).per_ppm is None
