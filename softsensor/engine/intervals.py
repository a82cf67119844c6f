"""90 % intervals, as tracked quantiles of the absolute error, by channel and by the reading's age."""

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.lessons import in_turn
from softsensor.engine.state import Stateful

MISS_RATE = 0.1
_SETTLED_RATE = 0.04
_NARROWEST = 1e-6
_STEEPNESS = 20  # a near miss counts in part, or float rounding could send two runs apart


class Intervals(Stateful):
    SAVED = ("half_width", "lessons")

    def __init__(self, channels: int, ages: tuple[int, ...], delay: int) -> None:
        """`delay` is the readings between an interval and its outcome."""
        # Errors in a long outage come in long runs, which must not be mistaken for a change.
        self._settled_rate = _SETTLED_RATE / np.maximum((np.array(ages) + delay) / 32, 1)
        self.half_width = np.ones((channels, len(ages)))
        self.lessons = 0

    def follow(self, issued: Floats, before: Ints, rows: Ints, errors: Floats, fresh: Bools) -> None:
        """Fills the last steps of `issued` with their half-widths, each after the lessons `before` it.

        A lesson's absolute errors are held against the intervals that were really issued, in `rows`.
        """
        lessons = self.lessons + 1 + np.arange(len(rows))
        issued[0] = 1  # stands for all that are unknown, and must only not be zero
        rates = np.maximum(self._settled_rate, 10 / (lessons[:, None, None] + 15)) * fresh[..., None]
        reaches = _STEEPNESS * (errors + _NARROWEST)
        channels, new = np.arange(issued.shape[1]), issued[len(issued) - len(before) :]
        for turn, row in in_turn(before, len(rows)):
            for lesson in turn:
                beyond = reaches[lesson] / issued[rows[lesson], channels] - (_STEEPNESS - 0.5 + MISS_RATE)
                surplus = np.minimum(np.maximum(beyond, -MISS_RATE), 1 - MISS_RATE)
                self.half_width *= np.exp(rates[lesson] * surplus)
            if row is not None:
                new[row] = self.half_width
        self.lessons += len(rows)
