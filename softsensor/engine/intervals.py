"""90 % intervals, as tracked quantiles of the absolute error, by channel and by the reading's age."""

from bisect import bisect

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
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

    def follow(self, issued: Floats, before: Ints, rows: Ints, errors: Floats, fresh: Bools) -> Floats:
        """Each new step's half-widths, after the lessons `before` it.

        A lesson's absolute errors are held against the intervals that were really issued. Its `rows` count
        through those `issued` earlier, and then the new steps.
        """
        count, earlier = len(rows), len(issued)
        lessons = np.arange(self.lessons + 16, self.lessons + 16 + count)
        rates = np.maximum(self._settled_rate, 10 / lessons[:, None, None]) * fresh[..., None]
        reaches = _STEEPNESS * (errors + _NARROWEST)
        widths = np.concatenate([issued, np.empty((count + 1, *issued.shape[1:]))])
        widths[0] = 1  # stands for all that are unknown, and must only not be zero
        path = widths[earlier:]  # the half-widths after each number of lessons
        path[0] = self.half_width
        rows = np.concatenate([np.arange(earlier), earlier + before])[rows]
        needed = (np.maximum.accumulate(rows.max(axis=1)) - earlier).tolist()
        channels, done = np.arange(issued.shape[1]), 0
        while done < count:  # as many lessons at once as are about intervals that are known by now
            run = slice(done, bisect(needed, done))
            beyond = reaches[run] / widths[rows[run], channels] - (_STEEPNESS - 0.5 + MISS_RATE)
            surplus = np.minimum(np.maximum(beyond, -MISS_RATE), 1 - MISS_RATE)
            path[done + 1 : run.stop + 1] = path[done] * np.exp((rates[run] * surplus).cumsum(axis=0))
            done = run.stop
        self.half_width, self.lessons = path[-1].copy(), self.lessons + count
        return path[before]
