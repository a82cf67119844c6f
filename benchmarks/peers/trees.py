"""LightGBM, fitted once with a bias filter, or again and again on the change since the last reading."""

from itertools import pairwise

import lightgbm
import numpy as np

from benchmarks.peers.problem import Problem, with_bias

TREES, REFITS = 300, 8
_SETTINGS = {"learning_rate": 0.05, "num_threads": 1, "force_col_wise": True, "verbose": -1}


def _fit(problem: Problem, features: np.ndarray, level: np.ndarray, row: int, **more) -> lightgbm.Booster:
    """On the readings that are known at `row`."""
    labels = (problem.readings - level)[: problem.known_until[row] + 1]
    known = np.flatnonzero(np.isfinite(labels))
    return lightgbm.train(_SETTINGS | more, lightgbm.Dataset(features[known], labels[known]), TREES)


def bias(problem: Problem) -> list[np.ndarray]:
    features, level = problem.static
    trees = _fit(problem, features, level, problem.first_test_row)
    return with_bias(problem, level + trees.predict(features, num_threads=1))


def refitted(problem: Problem) -> np.ndarray:
    features = np.hstack([problem.inputs, problem.recent, problem.since])
    predicted = problem.last.copy()
    for first, end in pairwise(np.linspace(problem.first_test_row, len(features), REFITS + 1, dtype=int)):
        # Fewer bins halve the time, and are as accurate.
        trees = _fit(problem, features, problem.last, first, objective="l1", max_bin=63)
        predicted[first:end] += trees.predict(features[first:end], num_threads=1)
    return predicted
