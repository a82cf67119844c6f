"""90 % intervals, as tracked quantiles of the absolute error, by channel and by the reading's age."""

import numpy as np

from softsensor.domain.samples import Bools
from softsensor.engine.state import Stateful

MISS_RATE = 0.1
_SETTLED_RATE = 0.04
_NARROWEST = 1e-4


class Intervals(Stateful):
    SAVED = ("half_width", "lessons")

    def __init__(self, channels: int, ages: tuple[int, ...], delay: int) -> None:
        """`delay` is the readings between an interval and its outcome."""
        # Errors in a long outage come in long runs, which must not be mistaken for a change.
        self._settled_rate = _SETTLED_RATE / np.maximum((np.array(ages) + delay) / 32, 1)
        self.half_width = np.ones((channels, len(ages)))
        self.lessons = 0

    def learn(self, missed: Bools, counts: Bools) -> None:
        """`missed` is about the intervals that were really issued."""
        self.lessons += 1
        rate = np.maximum(self._settled_rate, 10 / (self.lessons + 15))
        self.half_width *= np.exp(rate * counts[:, None] * (missed - MISS_RATE))
        np.maximum(self.half_width, _NARROWEST, out=self.half_width)
