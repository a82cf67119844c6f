"""How far a target usually lies from its level at each hour of the day, and of the week."""

import numpy as np

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.correction.labels import Labels
from softsensor.engine.state.learned import SeasonalProfile


def learn(state: SeasonalProfile, labels: Labels, steps: Ints, leads: Ints, step: int) -> Floats:
    """The usual values by day and by week, [steps, leads, 2], each after the labels before its step."""
    levels, pace = [state.level], min(step / HOUR, 4)
    for reading in labels.value.tolist():
        levels.append(levels[-1] + 0.04 * pace * (reading - levels[-1]))
    state.level, before, after = levels[-1], labels.before(steps)[:, None], np.array(levels)
    taught, wanted = labels.step * step // HOUR, (steps[:, None] + leads) * step // HOUR
    offsets = (labels.value - after[1:]).tolist()
    usual = [
        _follow(table, rate * pace, taught % len(table), offsets, wanted % len(table), before)
        for table, rate in ((state.daily, 0.15), (state.weekly, 0.25))
    ]
    return np.stack(usual, axis=2) + after[before, None]


def _follow(
    table: Floats, rate: float, taught: Ints, offsets: list[float], wanted: Ints, before: Ints
) -> Floats:
    """Moves the table's `taught` cells, one by one. Returns the `wanted` cells as they were on the way."""
    cells, versions = table.tolist(), table.tolist()
    for cell, offset in zip(taught.tolist(), offsets, strict=True):
        cells[cell] += rate * (offset - cells[cell])
        versions.append(cells[cell])
    table[:] = cells
    # A version's key is its cell, and then the number of labels behind it.
    span = len(offsets) + 1
    keys = np.concatenate([np.arange(len(table)) * span, taught * span + np.arange(1, span)])
    order = keys.argsort()
    return np.array(versions)[order][keys[order].searchsorted(wanted * span + before, side="right") - 1]
