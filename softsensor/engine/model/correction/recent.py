"""What the recent readings alone suggest. These are members of the blend, beside the Kalman filters.

The first four follow the readings: the last one held, its trend, and two medians. An estimate has five more,
which add past errors to the network: the last, its trend, a median, and two means at like operating points.
"""

from typing import NamedTuple

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state.learned import RecentReadings
from softsensor.engine.tables.arrays import last_where
from softsensor.engine.values import NEVER

WINDOW = 25  # readings
FOLLOWERS = 4  # the members that owe nothing to the network
_KEPT = 1024
_TREND, _ERROR_TREND = 8, 4  # steps after which it has mostly died away
_BACK = np.arange(WINDOW)
_SPANS = (1, 8, WINDOW - 1)
_MEANS = np.array([(_BACK[:-1] < span) / span for span in _SPANS]).T


class Suggestions(NamedTuple):
    """Each begins with [steps, leads, ages]."""

    members: Floats
    sizes: Floats  # of recent changes, by which the gate tells calm from unrest
    distance: Floats  # in steps, from the last reading to the step that is predicted
    gap: Floats  # the mean steps between the readings; infinite while there are too few


def none_yet(coordinates: int) -> RecentReadings:
    point = np.zeros((1, coordinates), np.float32)
    return RecentReadings(np.array([NEVER]), np.zeros(1), np.zeros(1), point, np.zeros(1, np.int64))


def for_forecasts(known: Floats, leads: Ints) -> Suggestions:
    """`known` is [steps, WINDOW], with estimates where readings are missing."""
    window, distance = known[:, None, None, ::-1], np.zeros((len(known), 1, 1)) + leads[:, None]
    members, sizes = _follow(window, distance, 1)
    return Suggestions(members, sizes.repeat(len(leads), axis=1), distance, np.ones(distance.shape))


def for_estimates(
    state: RecentReadings, new: RecentReadings, before: Ints, steps: Ints, points: Floats, ages: int
) -> Suggestions:
    """Each step knows the `new` readings `before` it. At each age, it is denied those since that age's copy
    of the slopes was renewed. `points` are the steps' operating points, with the network's output last."""
    count = len(state.step) + before
    for name in state.__struct_fields__:
        setattr(state, name, np.concatenate([getattr(state, name), getattr(new, name)]))
    oldest = np.minimum(np.maximum(count - _KEPT, state.step[0] == NEVER), count - 1)[:, None]
    last = np.maximum(last_where(state.renewed[:, None] >= np.arange(ages))[count - 1], oldest)
    rows = np.maximum(last[..., None] - _BACK, oldest[..., None])  # [steps, ages, WINDOW], the newest first
    read, errors = state.step[rows], state.error[rows]
    distance = (steps[:, None] - read[..., 0]).astype(float)
    apart = np.maximum(read[..., 0] - read[..., 1], 1)
    followers, sizes = _follow(state.value[rows], distance, apart)
    trend = _trend(errors, distance, apart, _ERROR_TREND)[..., None]
    moves = points[:, None] - state.point[last]
    members = (
        followers,
        errors[..., :1],
        trend,
        _median(errors[..., :5]),
        _alike(state, steps, points, oldest, last),
    )
    changes = np.abs(errors[..., :-1] - errors[..., 1:]) @ _MEANS
    all_sizes = sizes, changes, np.sqrt(np.vecdot(moves, moves))[..., None], np.abs(moves[..., -1:])
    gap = np.where(last - oldest >= WINDOW, (read[..., 0] - read[..., -1]) / WINDOW, np.inf)
    for name in state.__struct_fields__:
        setattr(state, name, getattr(state, name)[-_KEPT:])
    parts = np.concatenate(members, axis=2), np.concatenate(all_sizes, axis=2), distance, gap
    return Suggestions(*(part[:, None] for part in parts))


def _follow(window: Floats, distance: Floats, gap: Ints | int) -> tuple[Floats, Floats]:
    changes = window[..., :-1] - window[..., 1:]
    members = np.empty((*distance.shape, FOLLOWERS))
    members[..., 0] = window[..., 0]
    members[..., 1] = _trend(window, distance, gap, _TREND)
    members[..., 2:3], members[..., 3:] = _median(window[..., :5]), _median(window)
    bends = np.abs(changes[..., :3] - changes[..., 1:4])
    sizes = np.abs(changes) @ _MEANS, bends[..., :1], bends.sum(axis=-1, keepdims=True) / 3
    return members, np.concatenate(sizes, axis=-1)


def _trend(window: Floats, distance: Floats, gap: Ints | int, lasting: int) -> Floats:
    return window[..., 0] + (window[..., 0] - window[..., 1]) / gap * lasting * np.tanh(distance / lasting)


def _median(window: Floats) -> Floats:
    return np.sort(window)[..., window.shape[-1] // 2, None]


def _alike(state: RecentReadings, steps: Ints, points: Floats, oldest: Ints, last: Ints) -> Floats:
    """Two means of the errors from `oldest` to `last`, weighted by nearness in time and operating point."""
    earlier = state.point.astype(float)
    squares = np.vecdot(points, points)[:, None] + np.vecdot(earlier, earlier) - 2 * points @ earlier.T
    apart = np.sqrt(np.abs(squares)) + 0.02
    waited = np.maximum(steps[:, None].astype(float) - state.step.astype(float), 1)
    broad = 1 / (apart * apart * apart * waited)
    narrow = broad * broad * waited * np.sqrt(waited)
    edges = np.concatenate([oldest, last[:, ::-1] + 1], axis=1)
    means = [_sums(each * state.error, edges) / _sums(each, edges) for each in (broad, narrow)]
    return np.stack(means, axis=2)[:, ::-1]


def _sums(table: Floats, edges: Ints) -> Floats:
    """In each row, from its first edge up to each of the others, which are in order."""
    places = edges + table.shape[1] * np.arange(len(table))[:, None]
    between = np.add.reduceat(np.append(table, 0), places.ravel()).reshape(edges.shape)
    return (between[:, :-1] * (edges[:, 1:] > edges[:, :-1])).cumsum(axis=1)
