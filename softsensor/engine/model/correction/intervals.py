"""90 % intervals, as tracked quantiles of the absolute error, by lead and by the reading's age."""

from bisect import bisect

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state.learned import Intervals

MISS_RATE = 0.1
_FINAL_RATE, _RARE_RATE = 0.04, 0.2
_NARROWEST = 1e-6
_STEEPNESS = 20  # a near miss counts in part, or float rounding could send two runs apart


def final_rates(waits: Ints, spacing: int) -> Floats:
    """By age, at which an interval `waits` so many steps. Slow readings are few, so each must count for more.
    Errors after a wait come in runs as long as that, which must not be mistaken for a change."""
    return min(_FINAL_RATE * spacing**0.5, _RARE_RATE) / np.maximum(waits // spacing / 2, 1) ** 0.5


def learn(
    state: Intervals, least: Floats, issued: Floats, before: Ints, rows: Ints, errors: Floats, weights: Floats
) -> Floats:
    """Each new step's half-widths, after the labels `before` it.

    A label's absolute errors are held against the intervals that were really issued. Its `rows` count through
    those `issued` earlier, and then the new steps. The rate of learning falls to `least`.
    """
    count, earlier = len(rows), len(issued)
    labels = np.arange(state.labels + 16, state.labels + 16 + count)
    rates = np.maximum(least, 10 / labels[:, None, None]) * (weights > 0)[..., None]
    rates = np.maximum(rates, _RARE_RATE * (weights > 1)[..., None])  # each of those is news at every age
    reaches = _STEEPNESS * (errors + _NARROWEST)
    widths = np.concatenate([issued, np.empty((count + 1, *issued.shape[1:]))])
    widths[0] = 1  # stands for all that are unknown, and must only not be zero
    path = widths[earlier:]  # the half-widths after each number of labels
    path[0] = state.factor
    rows = np.concatenate([np.arange(earlier), earlier + before])[rows]
    needed = (np.maximum.accumulate(rows.max(axis=1)) - earlier).tolist()
    leads, done = np.arange(issued.shape[1]), 0
    while done < count:  # as many labels at once as are about intervals that are known by now
        run = slice(done, bisect(needed, done))
        beyond = reaches[run] / widths[rows[run], leads] - (_STEEPNESS - 0.5 + MISS_RATE)
        surplus = np.minimum(np.maximum(beyond, -MISS_RATE), 1 - MISS_RATE)
        path[done + 1 : run.stop + 1] = path[done] * np.exp((rates[run] * surplus).cumsum(axis=0))
        done = run.stop
    state.factor, state.labels = path[-1].copy(), state.labels + count
    return path[before]
