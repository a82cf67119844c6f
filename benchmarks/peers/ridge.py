"""Least squares that forgets, with several memories side by side."""

import numpy as np
import pandas as pd

from benchmarks.peers.problem import Problem, with_bias

MEMORIES = np.array([100, 300, 1000, 5000])  # readings
PENALTY = 1.0  # on standardised features
_WARM_UP = 300  # rows before the test, for the bias filter


def ridge(problem: Problem) -> list[np.ndarray]:
    features, level = problem.static
    features, labels = pd.DataFrame(features).ffill().to_numpy(), problem.readings - level
    training = features[: problem.first_test_row]
    spread = np.nanstd(training, axis=0)
    scaled = np.nan_to_num((features - np.nanmean(training, axis=0)) / np.where(spread > 0, spread, 1))
    x = np.column_stack([scaled, np.ones(len(scaled))])
    penalty = np.diag([PENALTY] * scaled.shape[1] + [1e-6])
    usable = np.flatnonzero(np.isfinite(labels + problem.inputs[:, 0]))
    counts = np.searchsorted(usable, problem.known_until, side="right")
    every = 1 + x.shape[1] // 100  # readings between solutions, which are dear with hundreds of features
    predicted = np.full((len(MEMORIES), len(x)), np.nan)
    for row_of, keep in zip(predicted, 1 - 1 / MEMORIES, strict=True):
        gram, moment, learned, weights = np.zeros_like(penalty), np.zeros(x.shape[1]), 0, np.zeros(x.shape[1])
        for row in range(max(problem.first_test_row - _WARM_UP, 0), len(x)):
            if counts[row] >= learned + every:
                new = usable[learned : counts[row]]
                weighted = x[new].T * keep ** np.arange(len(new))[::-1]
                gram = keep ** len(new) * gram + weighted @ x[new]
                moment = keep ** len(new) * moment + weighted @ labels[new]
                learned, weights = counts[row], np.linalg.solve(gram + penalty, moment)
            row_of[row] = x[row] @ weights
    return [each for one in predicted for each in with_bias(problem, level + one)]
