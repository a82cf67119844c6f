import numpy as np
import pytest
from sklearn import metrics

from softsensor.evaluation.scores import Scores, coverage, last_reading, score, score_together

NAN = np.nan


def test_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    measured = random.uniform(20, 80, 500)
    predicted = measured + random.normal(1, 5, 500)
    scores = score(measured, predicted)
    assert scores.mae == pytest.approx(metrics.mean_absolute_error(measured, predicted))
    assert scores.mse == pytest.approx(metrics.mean_squared_error(measured, predicted))
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(measured, predicted))
    assert scores.r2 == pytest.approx(metrics.r2_score(measured, predicted))
    assert scores.mape == pytest.approx(100 * metrics.mean_absolute_percentage_error(measured, predicted))


def test_relative_scores_survive_a_reading_of_zero():
    scores = score(np.array([0.0, 10, 20]), np.array([3.0, 13, 17]))
    assert (scores.rmae, scores.rrmse, scores.mape, scores.bias) == pytest.approx((0.3, 0.3, 22.5, 1))


def test_undefined_scores_are_none():
    assert score(np.array([1.0, NAN]), np.array([NAN, 1.0])) == Scores()
    flat = score(np.zeros(3), np.ones(3))
    assert (flat.mae, flat.r2, flat.mape, flat.rmae) == (1, None, None, None)


def test_rivals_are_scored_on_the_same_rows():
    scores = score_together(np.zeros(3), one=np.array([1, 50, NAN]), other=np.array([2, NAN, 70]))
    assert [(each.count, each.mae) for each in scores.values()] == [(1, 1), (1, 2)]


def test_coverage_counts_only_rows_with_an_interval():
    assert coverage(np.array([1.0, 2, 3, NAN]), np.array([1, 0, NAN, 0]), np.ones(4)) == 0.5


def test_last_reading_bridges_gaps_and_never_looks_ahead():
    found = last_reading(np.array([10, 20, 50]), np.array([1.0, 2, 5]), np.array([9, 10, 49, 50]))
    np.testing.assert_array_equal(found, [NAN, 1, 2, 5])
