"""Weeks without a reading. No history shows the drift that is to come, so it is taken for a random walk.

This goes by the calendar and not by steps: real plants kept their level for days, whatever their step, and
left it over weeks.
"""

from typing import NamedTuple

import numpy as np

from softsensor.domain.durations import DAY
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.values import NEVER

_STEADY = 14 * DAY
_WIDEST = 2.5


class Drift(NamedTuple):
    """Each is in steps."""

    steady: float  # the wait that the intervals allow for by themselves
    lag: int
    trained_until: int | None  # stands for the last reading until one has come

    @classmethod
    def of(cls, step: int, lag: int, spacing: int, trained_until: int | None) -> "Drift":
        return cls(max(_STEADY / step, spacing), lag, trained_until and trained_until // step)

    def widening(self, steps: Ints, last_read: Ints, rare_gap: Ints) -> Floats:
        """The factor of each step's interval. Rare readings have already taught it their usual gap."""
        since = np.where(last_read > NEVER, last_read, self.trained_until or steps)
        overdue = (steps - self.lag - since) / np.maximum(rare_gap, self.steady)
        return np.sqrt(np.minimum(np.maximum(overdue, 1), _WIDEST**2))
