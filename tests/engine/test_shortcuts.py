"""The shortcuts that make the engine fast and small, each against the plain way."""

import numpy as np
import pytest

from softsensor.domain.conditions import Condition
from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Samples
from softsensor.engine.correction import Bank, Correction
from softsensor.engine.held import Held
from tests.engine.rig import T0, assert_same, engine, feed, model, of, scans


@pytest.mark.parametrize("cut", [0, 1, 13])
def test_learning_in_rounds_equals_learning_one_by_one(cut):
    random, walk = np.random.default_rng(0), np.array([1e-2, 1e-3, 1e-3])
    features = np.column_stack([np.ones(50), random.normal(size=(50, 2))])
    errors, elapsed = features @ [1, 2, -1] + random.standard_t(2, 50), random.integers(1, 4, 50)
    slopes, covariance, usual, expected = np.zeros(3), 0.1 * np.eye(3), 0.3, []
    for row, error, time in zip(features, errors, elapsed, strict=True):
        expected.append(slopes @ row)
        covariance = covariance + np.diag(walk * time)
        surprise = error - slopes @ row
        usual += 0.01 * (abs(surprise) - usual)
        gain = min(1, 1.5 * usual / abs(surprise)) * covariance @ row / (1 + row @ covariance @ row)
        slopes, covariance = slopes + gain * surprise, covariance - np.outer(gain, row @ covariance)

    correction, found = Correction(1, 3, Bank([(1e-3, 1e-2, 0.1)], ages=(0,))), []
    for part in np.split(np.arange(50), [cut]):
        rows, known, before = features[part, None], np.ones((len(part), 1), bool), np.arange(len(part))
        opinions = correction.follow(rows, before, rows, errors[part, None], known, elapsed[part])
        found += opinions[:, 0, 0, 0].tolist()
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_held_signal_takes_samples_in_any_order_and_reads_back_what_it_has_squeezed():
    random, signal = np.random.default_rng(0), Held(max_age=10**9)
    time = np.arange(20_000) * 10
    value = np.where(random.random(len(time)) < 0.3, np.nan, random.random(len(time)) < 0.1)
    late = random.random(len(time)) < 0.01
    flag, moments = Condition("flag", "==", 1), time[5::97]
    for some in (~late, late):
        for rows in np.array_split(np.flatnonzero(some), 40):
            signal.add(time[rows], value[rows])
            signal.compact(before=time[-1])
        assert len(signal.time) < 3000
    so_far = (value[: moment // 10 + 1] for moment in moments)
    raised = [part[~np.isnan(part)][-1] == 1 for part in so_far]
    assert signal.met(flag, moments, settle=0).tolist() == raised
    signal.compact(before=time[-1])
    np.testing.assert_array_equal(signal.at(moments), value[moments // 10])


def test_a_compacted_engine_is_smaller_and_takes_late_samples_all_the_same():
    names = ["NOx", "CAL", *(f"tag{number}" for number in range(20))]
    time = T0 + 2000 * np.arange(8 * HOUR // 2000)
    table = np.random.default_rng(0).normal(100, 5, (len(time), len(names)))
    table[:, 1] = (time - T0) // 600_000 == 7  # a calibration in the second hour
    samples = Samples.from_table(names, time, table)
    late = (samples.time < T0 + 2 * HOUR) & (samples.time % 6000 == 0) & np.isin(samples.tag, [0, 5])
    sizes, revisions = [], []
    for compacts in (False, True):
        first, second = (engine(target={"invalid_when": "CAL == 1", "cadence": "2s"}) for _ in range(2))
        first.feed(samples[~late])
        if compacts:
            first.compact()
        sizes.append(len(first.state()))
        second.restore(first.state())
        revisions.append(of(second.feed(samples[late]) + second.tick(1), "average", revision=1))
    assert len(revisions[0]) == 4
    assert_same(*revisions)
    assert sizes[1] < 0.7 * sizes[0]


def test_estimates_do_not_wait_for_the_other_records():
    unit, plain, rows = engine(model()), engine(model()), scans(11)
    feed(unit, rows[:-4])
    feed(plain, rows[:-4])
    first = unit.begin(Samples.from_rows(rows[-4:]))
    assert [record.kind for record in first] == ["estimate"] and unit.unsettled
    assert_same(first + unit.settle(), feed(plain, rows[-4:]))
    assert not unit.unsettled
