"""How far a target usually lies from its level at each hour of the day, and of the week."""

import numpy as np

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.lessons import Lessons
from softsensor.engine.state import Stateful


class Rhythm(Stateful):
    SAVED = ("level", "daily", "weekly")

    def __init__(self, step: int, spacing: int) -> None:
        """`spacing` is the steps between two readings."""
        self._step, self._pace = step, min(spacing * step / HOUR, 4)
        self.level, self.daily, self.weekly = 0.0, np.zeros(24), np.zeros(7 * 24)

    def follow(self, steps: Ints, leads: Ints, lessons: Lessons) -> Floats:
        """The usual values by day and by week, [steps, leads, 2], each after the lessons before its step."""
        levels = [self.level]
        for reading in lessons.value.tolist():
            levels.append(levels[-1] + 0.04 * self._pace * (reading - levels[-1]))
        self.level, before, after = levels[-1], lessons.before(steps)[:, None], np.array(levels)
        taught, wanted = lessons.step * self._step // HOUR, (steps[:, None] + leads) * self._step // HOUR
        offsets = (lessons.value - after[1:]).tolist()
        usual = [
            _follow(table, rate * self._pace, taught % len(table), offsets, wanted % len(table), before)
            for table, rate in ((self.daily, 0.15), (self.weekly, 0.25))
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
    # A version's key is its cell, and then the number of lessons behind it.
    span = len(offsets) + 1
    keys = np.concatenate([np.arange(len(table)) * span, taught * span + np.arange(1, span)])
    order = keys.argsort()
    return np.array(versions)[order][keys[order].searchsorted(wanted * span + before, side="right") - 1]
