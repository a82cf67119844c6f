"""90 % intervals, as tracked quantiles of the absolute error, by channel and by the reading's age."""

import numpy as np

from softsensor.domain.samples import Bools
from softsensor.engine.state import Stateful

MISS_RATE = 0.1
_SETTLED_RATE = 0.04
_NARROWEST = 1e-4


class Intervals(Stateful):
    SAVED = ("half_width", "lessons")

    def __init__(self, channels: int, ages: int) -> None:
        self.half_width = np.ones((channels, ages))
        self.lessons = 0

    def learn(self, missed: Bools, counts: Bools, delay: int) -> None:
        """`missed` is about the intervals that were really issued, `delay` readings ago."""
        self.lessons += 1
        rate = max(_SETTLED_RATE, 2 / np.sqrt(self.lessons + 3)) / max(delay / 24, 1)
        self.half_width *= np.exp(rate * counts[:, None] * (missed - MISS_RATE))
        np.maximum(self.half_width, _NARROWEST, out=self.half_width)
